// The panel that checks the model as it is being written, and runs it.

import * as api from "../api.js";
import { action, bullets, checkbox, failure, fill, h, notice, waiting } from "../dom.js";
import { families } from "../models.js";
import { worded } from "../remedies.js";
import { count, counted } from "../words.js";
import { specOf, submissionOf, usedFilters, usedGroups } from "./draft.js";
import { COLUMNS } from "./outcome.js";

const SETTLE_SECONDS = 0.25;

/** What must be chosen before the service is worth asking. */
function lacking(draft) {
  const { family, outcome, range } = draft;
  return [
    !outcome.column && ["/outcome", "Choose the outcome."],
    outcome.column && !family && ["/family", "Choose the kind of outcome."],
    ...(families[family]?.needs ?? []).map(
      (key) => !outcome[key] && [`/outcome/${key}`, `Choose the column for “${COLUMNS[key][0]}”.`],
    ),
    !usedGroups(draft).length && ["/exposures", "Choose at least one exposure."],
    usedFilters(draft).length < draft.filter.length && ["/filter", "Complete or remove the condition on rows."],
    range.filter((end) => end.trim()).length === 1 && ["/prior", "Give both ends of the prior's range, or neither."],
  ]
    .filter(Boolean)
    .map(([pointer, detail]) => ({ pointer, detail }));
}

/** Missing values are let through here, so that the panel can say what leaving them out would cost. */
async function ask(dataset, draft) {
  const missing = draft.impute ? "impute" : "drop";
  try {
    return await api.json("checks", { body: { dataset_id: dataset.id, spec: { ...specOf(draft), missing } } });
  } catch (error) {
    if (error.status !== 422) throw error;
    const problems = error.errors.map((each) => ({ ...each, pointer: each.pointer.replace(/^\/spec/, "") }));
    return { ok: false, problems };
  }
}

function facts({ flow, exposures, covariates, correlations: [pair] }) {
  const rows = [
    ["Rows", flow.rows_dropped ? `${count(flow.rows_used)} of ${count(flow.rows_read)}` : count(flow.rows_used)],
    ...flow.dropped.map(({ reason, rows: dropped }) => [
      h("span.hint", `Left out: ${reason}`),
      h("span.hint", count(dropped)),
    ]),
    flow.events !== null && ["Events", count(flow.events)],
    flow.sets && ["Sets or strata", count(flow.sets)],
    flow.copies > 1 && ["Imputed copies", count(flow.copies)],
    ["Exposures", count(exposures.length)],
    ["Covariate terms", count(covariates.length)],
    pair && [
      h("span", "Strongest correlation", h("span.hint.pair", `${pair.first}, ${pair.second}`)),
      pair.r.toFixed(2),
    ],
  ];
  return h(
    "dl",
    rows.filter(Boolean).map(([term, value]) => [h("dt", term), h("dd", value)]),
  );
}

const hasMissing = (check) => Object.values(check.flow.missing).some(Boolean);

export function checkPanel(form, problems, report) {
  const { dataset, draft } = form;
  const [body, errors, signal] = [h("div", { "aria-live": "polite" }), h("div"), api.screenSignal()];
  const drop = checkbox("Leave out the rows with missing values", draft.drop, form.setter(draft, "drop"));
  const impute = checkbox("Or impute exposures and covariates", draft.impute, form.setter(draft, "impute"));
  const missing = h("div.notice.caution", { hidden: true }, h("p"), drop, impute);
  let [latest, current, idempotencyKey] = [0, null, null];

  function showProblems(found) {
    const { used, homeless } = problems.show(found);
    const link = (place) =>
      h("button.link", { type: "button", onclick: () => place.focus() }, place.firstChild.textContent);
    const title = h("p", h("strong", `${counted(found.length, "problem")} to fix`));
    fill(body, notice("bad", title, bullets([...used.slice(0, 5).map(link), ...homeless])));
    return used[0];
  }

  function show(check) {
    missing.hidden = !(check.ok && hasMissing(check));
    if (!check.ok) return showProblems(check.problems);
    problems.show([]);
    const worst = Object.entries(check.flow.missing).sort(([, one], [, other]) => other - one)[0];
    if (worst)
      fill(missing.firstChild, `Some rows have missing values, most often in ${worst[0]} (${count(worst[1])}).`);
    fill(body, facts(check), check.cautions.length > 0 && notice("caution", bullets(check.cautions.map(worded))));
  }

  async function check(turn) {
    const absent = lacking(draft);
    if (absent.length) {
      problems.show([]);
      missing.hidden = true;
      fill(body, bullets(absent.map(worded), "ul.to-do"));
      return report(null);
    }
    if (!body.querySelector("dl, .notice")) fill(body, waiting("Checking"));
    body.ariaBusy = "true";
    await api.pause(SETTLE_SECONDS, signal);
    const found = turn === latest && (await ask(dataset, draft));
    if (turn !== latest) return null;
    show(found);
    report(found);
    return found;
  }

  function refresh() {
    const turn = ++latest;
    run.textContent = draft.prior === "all" ? "Fit all four priors" : `Fit ${draft.prior}`;
    fill(errors);
    current = check(turn)
      .catch((error) => void (turn === latest && fill(body, failure(error, refresh))))
      .finally(() => turn === latest && (body.ariaBusy = null));
    idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join("-");
  }

  const run = action("button.primary.run", "Fit", errors, async () => {
    let [found, awaited] = [null, null];
    while (awaited !== current) found = await (awaited = current);
    if (lacking(draft).length) return showProblems(lacking(draft))?.focus();
    if (!found?.ok) return found ? show(found)?.focus() : refresh();
    if (hasMissing(found) && !draft.drop && !draft.impute) {
      drop.firstChild.focus();
      throw new Error("Tick the box above to use the complete rows only, or the one to impute the missing values.");
    }
    const [kind, request] = submissionOf(dataset, draft);
    location.hash = `#/${kind}/${(await api.json(kind, { body: request, idempotencyKey })).id}`;
  });
  form.onChange(refresh);
  return h("aside.card.check", { "aria-label": "Check" }, h("h2", "Check"), body, missing, errors, run);
}
