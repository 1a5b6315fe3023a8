// A dataset's columns, and the form that turns them into a model.

import * as api from "../api.js";
import { h, heading, notice, select } from "../dom.js";
import { table } from "../table.js";
import { contents, count, counted } from "../words.js";
import { checkPanel } from "./check.js";
import { covariatesStep } from "./covariates.js";
import { draftOf, keepDraft, taken } from "./draft.js";
import { exposuresStep } from "./exposures.js";
import { options } from "./options.js";
import { outcomeStep } from "./outcome.js";
import { priorStep } from "./prior.js";
import { problemPlaces } from "./problems.js";
import { samplingDesign } from "./sampling-design.js";

const FORMATS = {
  csv: "delimited text",
  excel: "Excel",
  parquet: "Parquet",
  xpt: "SAS transport",
  sas7bdat: "SAS",
  stata: "Stata",
  spss: "SPSS",
  rds: "R",
  json: "JSON",
};
const STEPS = [
  ["Outcome", "", outcomeStep],
  ["Exposures", "Their effects are estimated together, and shrunk toward each other.", exposuresStep],
  ["Covariates", "Optional. Confounders are adjusted for, and never shrunk.", covariatesStep],
  ["Prior", "", priorStep],
];

function howRead({ format, sheet, delimiter, decimal, encoding, header_row: headerRow }) {
  const details = [
    sheet && `sheet “${sheet}”`,
    delimiter && { ",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces" }[delimiter],
    decimal === "," && "decimal commas",
    encoding,
    headerRow > 1 && `names in row ${headerRow}`,
  ].filter(Boolean);
  return `read as ${FORMATS[format] ?? format}${details.length ? ` (${details.join(", ")})` : ""}`;
}

function columnTable({ columns }) {
  const parts = [
    ["Column", ({ name }) => name],
    ...(columns.some(({ label }) => label) ? [["Label", ({ label }) => label ?? ""]] : []),
    ["Type", ({ type }) => (type === "mixed" ? "numbers and words" : type)],
    ["Missing", ({ missing }) => count(missing)],
    ["Values", contents],
  ];
  const made = () =>
    table({
      headings: parts.map(([label]) => ({ label, numeric: label === "Missing" })),
      rows: columns.map((column) => ({ cells: parts.map(([, text]) => ({ text: text(column) })) })),
    });
  const details = h("details.card", h("summary", `See the ${counted(columns.length, "column")}`));
  details.addEventListener("toggle", () => details.append(made()), { once: true });
  return details;
}

/** What the steps share: the dataset, the draft, places for problems, and word of every change and every check. */
function formOf(dataset, suggested, problems) {
  const profiles = new Map(dataset.columns.map((column) => [column.name, column]));
  const [draft, changing, checked] = [draftOf(dataset), [], []];
  if (!draft.familyChosen) draft.family = suggested.get(draft.outcome.column) ?? "";
  function changed() {
    keepDraft(dataset, draft);
    for (const listener of changing) listener();
  }
  return {
    dataset,
    suggested,
    draft,
    profile: (name) => profiles.get(name),
    taken: () => taken(draft),
    columnSelect: (none, value, set) =>
      select([["", none], ...dataset.columns.map(({ name }) => [name, name])], value, set),
    problemsAt: problems.at,
    withProblems: (pointer, field) => (field.append(problems.at(pointer)), field),
    onChange: (listener) => changing.push(listener),
    onCheck: (listener) => checked.push(listener),
    report: (check) => (checked.forEach((listener) => listener(check)), check),
    changed,
    setter: (object, key) => (value) => ((object[key] = value), changed()),
  };
}

export async function datasetScreen({ id }) {
  const [dataset, { suggested }] = await Promise.all([api.json(`datasets/${id}`), api.json(`models?dataset_id=${id}`)]);
  if (!dataset.columns.length)
    return [heading(dataset.name), notice("plain", h("p", "As a viewer you see this dataset's fits, and not its contents."))];
  const problems = problemPlaces();
  const form = formOf(dataset, new Map(Object.entries(suggested)), problems);
  const steps = STEPS.map(([title, about, step], at) =>
    h(
      "section.card.step",
      { "aria-label": `${title} step` },
      h("h2", h("span.ordinal", at + 1), title, about && h("span.hint", about)),
      step(form),
    ),
  );
  const { notes, sheets = [] } = dataset.reading;
  const remarks = [
    ...notes,
    ...(sheets.length > 1 ? ["For another sheet, upload the file again and name it under Reading options."] : []),
  ];
  const screen = [
    heading(
      dataset.name,
      h(
        "p",
        `${counted(dataset.rows, "row")} and ${counted(dataset.columns.length, "column")}, ${howRead(dataset.reading)}.`,
      ),
    ),
    remarks.length > 0 && notice("plain", h("p", remarks.join(" "))),
    h("div.model", h("div", columnTable(dataset), steps, samplingDesign(form), options(form)), checkPanel(form, problems, form.report)),
  ];
  requestAnimationFrame(form.changed);
  return screen;
}
