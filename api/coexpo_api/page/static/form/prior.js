// The step that states the prior, with a preview of what it implies.

import * as api from "../api.js";
import { bullets, checkbox, field, fill, h, input, newId, select } from "../dom.js";
import { families, hasRatios, priors } from "../models.js";
import { brief, capital } from "../words.js";
import { priorOf, usedGroups } from "./draft.js";

/** The prior as the check resolved it is the one that would be fitted. Before that, the draft's own will do. */
function previewRequest(draft, check) {
  const family = draft.family || undefined;
  if (check?.ok) {
    const flags = check.exposures.filter(({ kind }) => kind === "flag").length;
    return { prior: check.spec.prior, family, exposures: check.exposures.length, flags };
  }
  const [prior, exposures] = [priorOf(draft), usedGroups(draft).flatMap(({ columns }) => columns).length];
  const ends = Object.values(prior)[1];
  const sound =
    ends?.every((end) => typeof end === "number") && ends[0] < ends[1] && (!hasRatios(family) || ends[0] > 0);
  return sound && exposures ? { prior, family, exposures } : null;
}

function preview(form) {
  const place = h("div.preview", { "aria-live": "polite" });
  let latest;
  form.onCheck(async (check) => {
    const body = previewRequest(form.draft, check);
    const asked = JSON.stringify(body);
    if (asked === latest) return;
    latest = asked;
    place.ariaBusy = "true";
    let content = h("p.empty", "A preview of the prior appears once the model is complete.");
    try {
      if (body) {
        const [{ statements }, image] = await Promise.all([
          api.json("priors/preview", { body }),
          api.image("priors/figure", "The effects that the prior expects", 1.3, { body }),
        ]);
        content = [image, bullets(statements)];
      }
    } catch (error) {
      content = h("p.empty", error.message);
    }
    if (asked === latest) fill(place, content).ariaBusy = null;
  });
  return place;
}

export function priorStep(form) {
  const { draft } = form;
  const name = newId();
  const set = (key) => form.setter(draft, key);
  const names = Object.keys(priors);
  const cards = [
    ["all", "All four", "See whether the conclusions depend on the prior"],
    ...names.map((each) => [each, each, capital(priors[each].description)]),
  ].map(([value, title, meaning]) => {
    const radio = h("input", { type: "radio", name, checked: draft.prior === value });
    radio.onchange = () => set("prior")(value);
    return h("label", radio, h("strong", title), h("span.hint", meaning));
  });
  const ends = ["Lower end of the range", "Upper end of the range"].map((label, at) =>
    input(draft.range[at], (text) => set("range")(draft.range.with(at, text)), {
      "aria-label": label,
      inputMode: "decimal",
    }),
  );
  const measure = h("span");
  const choices = names.map((each) => [each, each]);
  const previewed = field("Preview", select(choices, draft.previewed, set("previewed")));

  function refresh() {
    measure.textContent = `95% of ${families[draft.family]?.measure ?? "ratio"}s lie between`;
    previewed.hidden = draft.prior !== "all";
    for (const [at, end] of ends.entries()) if (end.value !== draft.range[at]) end.value = draft.range[at];
  }

  form.onChange(refresh);
  form.onCheck((check) => {
    if (check?.ok && !draft.range.some(Boolean))
      for (const [at, end] of ends.entries()) end.placeholder = brief(check.prior_range[at]);
  });
  refresh();
  const fixed = names.filter((each) => !priors[each].learns);
  const belief = h(
    "div",
    h("p.belief", "Before seeing the data, I expect that ", measure, " ", h("span.ends", ends[0], " and ", ends[1])),
    h(
      "p.hint",
      `Leave both empty for the default. ${fixed} keeps to the range; the others start from it and learn from the data.`,
    ),
    form.problemsAt("/prior"),
    checkbox("Also fit with a range half as wide and twice as wide", draft.widths, set("widths")),
    previewed,
  );
  return [
    h("div.priors", { role: "radiogroup", "aria-label": "Prior" }, cards),
    h("div.beside", belief, preview(form)),
  ];
}
