// What few analyses need: a filter, missing codes, imputed copies and the length of the run.

import { field, fill, h, input, select } from "../dom.js";
import { usedFilters } from "./draft.js";

const TESTS = [
  ["equals", "is"],
  ["not_equals", "is not"],
  ["at_least", "is at least"],
  ["at_most", "is at most"],
];

function setter(form, object, key) {
  return (value) => {
    object[key] = value;
    form.changed();
  };
}

function filters(form) {
  const { filter } = form.draft;
  const list = h("div");

  function condition(each, at) {
    const remove = () => {
      filter.splice(at, 1);
      show();
      add.focus();
      form.changed();
    };
    return h(
      "div.fields",
      field("Keep rows where", form.columnSelect("Choose a column", each.column, setter(form, each, "column"))),
      field("Test", select(TESTS, each.test, setter(form, each, "test"))),
      field("Value", input(each.value, setter(form, each, "value"))),
      h("button.link", { type: "button", onclick: remove }, "Remove"),
      form.problemsAt(() => `/filter/${usedFilters(form.draft).indexOf(each)}`),
    );
  }

  const show = () => fill(list, filter.map(condition));
  const add = h("button", { type: "button" }, "Keep only some rows");
  add.onclick = () => {
    filter.push({ column: "", test: "equals", value: "" });
    show();
    list.lastChild.querySelector("select").focus();
    form.changed();
  };
  show();
  return [list, form.problemsAt("/filter"), h("div.buttons", add)];
}

export function options(form) {
  const { draft } = form;
  const typed = (object, key, placeholder) => input(object[key], setter(form, object, key), { placeholder });
  const fields = {
    "/missing_codes": field(
      "Codes for missing",
      typed(draft, "codes", "Such as -99, 999"),
      "In every column that is used.",
    ),
    "/imputation": field(
      "Imputed copies",
      form.columnSelect("None", draft.imputation, setter(form, draft, "imputation")),
      "The column that numbers them.",
    ),
    "/min_cell": field("Mask counts under", typed(draft, "minCell", "Such as 5"), "And all that would reveal them."),
    "/sampling/target_ess": field(
      "Effective draws wanted",
      typed(draft.sampling, "target_ess", "1000"),
      "More is more precise, and slower.",
    ),
    "/sampling/seed": field("Seed", typed(draft.sampling, "seed", "Random"), "It is recorded either way."),
  };
  const open =
    draft.filter.length > 0 || Boolean(draft.codes || draft.imputation || draft.minCell || Object.values(draft.sampling).some(Boolean));
  const placed = Object.entries(fields).map(([pointer, each]) => form.withProblems(pointer, each));
  return h("details.card", { open }, h("summary", "More options"), h("div.fields", placed), filters(form));
}
