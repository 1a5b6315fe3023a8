// What few analyses need: a filter, missing codes, imputed copies and the length of the run.

import { field, fill, h, input, select } from "../dom.js";
import { usedFilters } from "./draft.js";

const TESTS = [
  ["equals", "is"],
  ["not_equals", "is not"],
  ["at_least", "is at least"],
  ["at_most", "is at most"],
];

const ODD = [
  ["", "Ask me"],
  ["real", "Are real"],
  ["limits", "Are minus a detection limit"],
];

/** Rows of fields that the user adds and removes: one for each of `items`. */
function rows(form, items, label, blank, fieldsOf) {
  const list = h("div");

  function row(each, at) {
    const remove = () => {
      items.splice(at, 1);
      show();
      add.focus();
      form.changed();
    };
    const [fields, problems] = fieldsOf(each, (key) => form.setter(each, key));
    return h("div.fields", fields, h("button.link", { type: "button", onclick: remove }, "Remove"), problems);
  }

  const show = () => fill(list, items.map(row));
  const add = h("button", { type: "button" }, label);
  add.onclick = () => {
    items.push({ ...blank });
    show();
    list.lastChild.querySelector("select").focus();
    form.changed();
  };
  show();
  return [list, h("div.buttons", add)];
}

const filters = (form) =>
  rows(form, form.draft.filter, "Keep only some rows", { column: "", test: "equals", value: "" }, (each, set) => [
    [
      field("Keep rows where", form.columnSelect("Choose a column", each.column, set("column"))),
      field("Test", select(TESTS, each.test, set("test"))),
      field("Value", input(each.value, set("value"))),
    ],
    form.problemsAt(() => `/filter/${usedFilters(form.draft).indexOf(each)}`),
  ]);

const codedColumns = (form) =>
  rows(form, form.draft.coded, "Codes in one column", { column: "", codes: "", odd: "" }, (each, set) => [
    [
      field("Column with codes", form.columnSelect("Choose a column", each.column, set("column"))),
      field("Codes that mean missing", input(each.codes, set("codes"), { placeholder: "Such as 7, 9" })),
      field("Other odd values", select(ODD, each.odd, set("odd"))),
    ],
  ]);

export function options(form) {
  const { draft } = form;
  const typed = (object, key, placeholder) => input(object[key], form.setter(object, key), { placeholder });
  const fields = {
    "/missing_codes": field(
      "Missing in every column",
      typed(draft, "codes", "None"),
      "Only codes that no measurement could be.",
    ),
    "/imputation": field(
      "Imputed copies",
      form.columnSelect("None", draft.imputation, form.setter(draft, "imputation")),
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
  const { filter, coded, codes, imputation, minCell, sampling } = draft;
  const open = [...filter, ...coded, codes, imputation, minCell, ...Object.values(sampling)].some(Boolean);
  const placed = Object.entries(fields).map(([pointer, each]) => form.withProblems(pointer, each));
  return h(
    "details.card",
    { open },
    h("summary", "More options"),
    h("div.fields", placed),
    codedColumns(form),
    form.problemsAt("/filter"),
    filters(form),
  );
}
