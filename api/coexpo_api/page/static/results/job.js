// One fit: its progress, or its results.

import * as api from "../api.js";
import { action, bullets, failure, h, loading, notice } from "../dom.js";
import { families, priors } from "../models.js";
import { worded } from "../remedies.js";
import { count, counted, when } from "../words.js";
import { dataPanel, exhibits, shapePanels, tabs } from "./exhibits.js";
import { profilesPanel } from "./profiles.js";
import { rerunPanel } from "./rerun.js";
import { running } from "./running.js";
import { isRunning, jobTitle, progressText, statusHeading } from "./status.js";

function extendButton(job, selector, label, errors) {
  return action(selector, label, errors, async () => {
    location.hash = `#/jobs/${(await api.json(`jobs/${job.id}/extend`, { method: "POST" })).id}`;
  });
}

/** The words of a fit's cautions, without the verdict, which is shown apart. */
export const cautionsOf = ({ diagnostics }) =>
  diagnostics.cautions.filter(({ code }) => code !== "not_converged").map(worded);

export function cautions(warnings) {
  if (!warnings.length) return null;
  const title = h("summary", `Read with care${warnings.length > 3 ? ` (${warnings.length} cautions)` : ""}`);
  return h("details.notice.caution", { open: warnings.length <= 3 }, title, bullets(warnings));
}

function panels(show, summary, rerun) {
  const { prior, family, exposures } = summary;
  const several = exposures.length > 1;
  return {
    effects: ["Effects", () => [show.figure("forest", "Forest plot"), show.table("estimates"), show.section("effects")]],
    comparison: [
      "Beside ordinary regression",
      () => [show.figure("comparison", "Forest plot with maximum likelihood"), show.table("comparison")],
    ],
    ...shapePanels(show, summary),
    joint: several && [
      "Joint effects",
      () => [
        show.section("joint"),
        priors[prior].clusters && [show.table("clusters"), show.figure("same_effect", "Heat map of equal effects")],
      ],
    ],
    profiles: ["Profiles", () => profilesPanel(show, summary.spec)],
    prior: ["Prior and posterior", () => [priors[prior].zeros && show.table("selection"), show.section("learned")]],
    data: dataPanel(show, several),
    checks: [
      "Checks",
      () => [
        show.table("convergence"),
        show.figure("trace", "Traces of the chains"),
        !families[family].unchecked && !summary.data.survey && show.figure("predictive", "Predictive check"),
        show.table("diagnostics"),
        show.section("checks"),
      ],
    ],
    repeat: ["Spec and command", rerun],
  };
}

function results(job, summary, tab, rerun) {
  const [path, errors] = [`jobs/${job.id}`, h("div")];
  const [show, { converged, verdict, cautions: found }] = [exhibits(path), summary.diagnostics];
  const draws = action("button", "Draws (CSV)", errors, () => api.download(`${path}/draws?format=csv`, "draws.csv"));
  const extend = extendButton(job, converged ? "button" : "button.primary", "Run twice as long", errors);
  return [
    converged ? h("p.hint", verdict) : notice("bad", h("p", worded(found[0])), extend),
    cautions(cautionsOf(summary)),
    h("div.buttons", show.files(errors), draws, converged && extend),
    errors,
    tabs(path, panels(show, summary, rerun), tab),
  ];
}

function stopped(job) {
  const errors = h("div");
  const cause = job.error
    ? failure(new api.ApiError(job.error))
    : h("p", "This fit was cancelled. Its draws so far are kept.");
  const resume = job.error?.status !== 422 && extendButton(job, "button.primary", "Resume", errors);
  return h(
    "section.card",
    cause,
    errors,
    h("div.buttons", resume, h("a", { href: `#/datasets/${job.dataset_id}` }, "Change the model")),
  );
}

export async function jobScreen({ id, tab, refresh }) {
  const job = await api.json(`jobs/${id}`);
  const [dataset, summary] = await Promise.all([
    api.json(`datasets/${job.dataset_id}`),
    job.status === "succeeded" && api.json(`jobs/${id}/summary`),
  ]);
  const rerun = () => loading("Loading", () => rerunPanel(job, dataset));
  const about = [
    h("a", { href: `#/datasets/${dataset.id}` }, dataset.name),
    families[job.spec.family]?.title,
    summary &&
      `${counted(summary.data.rows_used, "row")}${summary.data.events === null ? "" : `, ${count(summary.data.events)} events`}`,
    when(job.created_at),
    job.batch_id && h("a", { href: `#/batches/${job.batch_id}` }, "Part of a batch"),
    job.parent_id && h("a", { href: `#/jobs/${job.parent_id}` }, "Extends an earlier fit"),
  ];
  const top = statusHeading(jobTitle(job), job, about);
  if (summary) return [top, results(job, summary, tab, rerun)];
  const describe = ({ progress }) => [progress.fraction, h("p", progressText(progress))];
  return [
    top,
    isRunning(job) ? running("jobs", job, describe, refresh) : stopped(job),
    h("details.card", h("summary", "Spec and command"), rerun()),
  ];
}
