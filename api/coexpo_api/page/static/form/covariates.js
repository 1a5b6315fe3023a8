// The step that names the covariates, and how each enters the model.

import { field, fill, h, select } from "../dom.js";
import { levelName } from "../words.js";
import { picker } from "./picker.js";

const FORMS = [
  ["numeric", "As a number"],
  ["categorical", "Categories"],
  ["spline", "Smooth curve (spline)"],
  ["log", "Natural log"],
];

/** A few whole numbers are often codes, and as categories they are never misread. */
function likelyForm({ type, levels = [], whole, distinct, minimum }) {
  const labelled = levels.length && levels.every(({ label }) => label);
  const flag = distinct === 2 && minimum === 0;
  return type === "text" || labelled || (whole && distinct && distinct <= 10 && !flag) ? "categorical" : "numeric";
}

function coding(form, covariate, at) {
  const { name, levels = [] } = form.profile(covariate.column);
  const choices = levels.map((level) => [level.value, `Reference: ${levelName(level)}`]);
  const reference = select(choices, covariate.reference ?? levels[0]?.value, form.setter(covariate, "reference"));
  const showReference = () => (reference.hidden = covariate.form !== "categorical" || !levels.length);
  const kind = select(FORMS, covariate.form, (value) => {
    covariate.form = value;
    showReference();
    form.changed();
  });
  [kind.ariaLabel, reference.ariaLabel] = [`How ${name} enters`, `Reference level of ${name}`];
  showReference();
  return h("li", h("span.name", name), kind, reference, form.problemsAt(`/covariates/${at}`));
}

export function covariatesStep(form) {
  const { draft } = form;
  const codings = h("ul.codings");
  const show = () => fill(codings, ...draft.covariates.map((each, at) => coding(form, each, at)));

  function choose(names) {
    const known = new Map(draft.covariates.map((each) => [each.column, each]));
    draft.covariates = names.map((column) => known.get(column) ?? { column, form: likelyForm(form.profile(column)) });
    show();
    form.changed();
  }

  const columns = picker(form, "covariates", () => draft.covariates.map(({ column }) => column), choose);
  form.onChange(columns.refresh);
  show();
  const modifier = field("Effects differ by", form.columnSelect("Nothing", draft.modifier, form.setter(draft, "modifier")));
  return [
    columns.element,
    codings,
    form.problemsAt("/covariates"),
    h("div.fields", form.withProblems("/modifier", modifier)),
  ];
}
