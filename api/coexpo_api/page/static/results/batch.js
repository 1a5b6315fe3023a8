// Several fits side by side: their progress, or their results.

import * as api from "../api.js";
import { h, notice } from "../dom.js";
import { families } from "../models.js";
import { count, counted, when } from "../words.js";
import { dataPanel, exhibits, shapePanels, tabs } from "./exhibits.js";
import { cautions, cautionsOf } from "./job.js";
import { running } from "./running.js";
import { badge, isRunning, progressText, statusHeading } from "./status.js";

const MAX_LISTED = 200;
const MAX_IN_FULL = 12;

function members({ jobs }, linked) {
  const line = (job) =>
    h(
      "li",
      linked ? h("a", { href: `#/jobs/${job.id}` }, job.label) : h("strong", job.label),
      badge(job),
      h("span.hint", isRunning(job) ? progressText(job.progress) : job.error && new api.ApiError(job.error).message),
    );
  const rest = jobs.length > MAX_LISTED && h("p.hint", `And ${count(jobs.length - MAX_LISTED)} more.`);
  return [h("ul.members", jobs.slice(0, MAX_LISTED).map(line)), rest];
}

function panels(show, batch, summaries) {
  const few = summaries.length > 0;
  const { family, exposures = [] } = summaries[0] ?? {};
  const alike = (text) => few && summaries.every((summary) => text(summary) === text(summaries[0]));
  const sameRows = alike(({ spec, provenance }) =>
    JSON.stringify([spec.outcome, spec.exposures, spec.covariates, spec.filter, provenance.data_hash]),
  );
  const ranked = sameRows && !families[family].unchecked;
  const sampled = summaries.some(({ data }) => data.survey || data.groupings);
  return {
    effects: [
      "Effects",
      () => [show.figure("comparison", "Forest plot"), show.table("comparison"), few && show.section("effects")],
    ],
    ...(few && shapePanels(show, summaries[0])),
    joint: exposures.length > 1 && ["Joint effects", () => show.section("joint")],
    sensitivity: [
      "Sensitivity",
      () => [show.table("changes"), show.figure("sensitivity", "Each effect under every model")],
    ],
    data: few && dataPanel(show, sameRows && exposures.length > 1),
    checks: ["Checks", () => [show.table("convergence"), ranked && !sampled && show.table("ranking")]],
    fits: ["Each fit", () => [h("p", "Each fit has its own tables, figures, spec and command."), members(batch, true)]],
  };
}

/** A caution that not every fit has is given with the names of those that do. */
function sharedCautions(jobs, summaries) {
  const found = summaries.flatMap((summary, at) => cautionsOf(summary).map((text) => [text, jobs[at].label]));
  const grouped = [...Map.groupBy(found, ([text]) => text)];
  return cautions(
    grouped.map(([text, each]) =>
      each.length < jobs.length ? `${each.map(([, label]) => label).join("; ")}: ${text}` : text,
    ),
  );
}

export async function batchScreen({ id, tab, refresh }) {
  const [batch, errors] = [await api.json(`batches/${id}`), h("div")];
  const first = batch.jobs[0] && (await api.json(`jobs/${batch.jobs[0].id}`));
  const dataset = first && (await api.json(`datasets/${first.dataset_id}`));
  const about = [
    dataset && h("a", { href: `#/datasets/${dataset.id}` }, dataset.name),
    counted(batch.jobs.length, "fit"),
    when(batch.created_at),
  ];
  const top = statusHeading(batch.label, batch, about);
  if (isRunning(batch)) return [top, running("batches", batch, (now) => [now.fraction, members(now, false)], refresh)];

  const done = batch.jobs.filter(({ status }) => status === "succeeded");
  const unconverged = batch.jobs.filter(({ converged }) => !converged);
  const lacking =
    done.length < batch.jobs.length
      ? "did not finish or did not converge"
      : "did not converge, and must not be reported";
  const trouble =
    unconverged.length > 0 &&
    notice(
      "bad",
      h(
        "p",
        `${count(unconverged.length)} of ${counted(batch.jobs.length, "fit")} ${lacking}. Open one to see why, or to run it further.`,
      ),
      members({ jobs: unconverged }, true),
    );
  if (!done.length) return [top, trouble];
  const summaries = await Promise.all(
    (done.length <= MAX_IN_FULL ? done : []).map((job) => api.json(`jobs/${job.id}/summary`)),
  );
  const show = exhibits(`batches/${id}`);
  return [
    top,
    trouble,
    summaries.length
      ? sharedCautions(done, summaries)
      : notice("caution", h("p", "The cautions of so many fits are not shown here. Read them in the report.")),
    h("div.buttons", show.files(errors)),
    errors,
    tabs(`batches/${id}`, panels(show, batch, summaries), tab),
  ];
}
