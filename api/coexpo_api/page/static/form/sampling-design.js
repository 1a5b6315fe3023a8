// How the rows were sampled: a survey's design, or groups such as centres and people with several visits.

import { checkbox, field, h } from "../dom.js";

const SURVEY = { weights: "Survey weights", strata: "Survey strata", psu: "Sampling units", cycle: "Survey cycle" };
const GROUPS = ["Groups", "Further groups"];

export function samplingDesign(form) {
  const { survey, groupings, independent } = form.draft;
  const column = (label, object, key) => field(label, form.columnSelect("None", object[key], form.setter(object, key)));
  const surveyed = Object.entries(SURVEY).map(([key, label]) => form.withProblems(`/survey/${key}`, column(label, survey, key)));
  return h(
    "details.card",
    { open: [...Object.values(survey), ...groupings, independent].some(Boolean) },
    h("summary", "Survey or groups"),
    h("div.fields", surveyed),
    form.problemsAt("/survey"),
    h("p.hint", "Or give random intercepts to centres, families or people who have several rows."),
    h("div.fields", GROUPS.map((label, at) => column(label, groupings, at))),
    checkbox("Take the rows as independent, even if people repeat", independent, form.setter(form.draft, "independent")),
    form.problemsAt("/random_intercepts"),
  );
}
