// The step that names the outcome and the kind of study.

import { field, fill, h, input, select } from "../dom.js";
import { count, levelName } from "../words.js";
import { FAMILIES, outcomeKeys } from "./draft.js";

const COLUMNS = {
  person_time: ["Person-time", "None: plain counts"],
  matched_set: ["Matched set", "Choose a column"],
  time: ["Time of event or censoring", "Choose a column"],
  entry: ["Time of entry", "None: all start at 0"],
  strata: ["Strata", "None"],
};

/** A first guess, which the user sees and can change. A few whole numbers could be anything. */
function likelyFamily({ distinct, whole, type }) {
  if ((distinct && distinct <= 2) || type === "text") return "logistic";
  return whole && distinct && distinct <= 20 ? "" : "gaussian";
}

export function outcomeStep(form) {
  const { draft } = form;
  const details = h("div.contents");
  const unchosen = h("option", { value: "" });
  const setter = (key) => (value) => {
    draft.outcome[key] = value;
    form.changed();
  };

  function control(key) {
    const [value, set] = [draft.outcome[key], setter(key)];
    if (key in COLUMNS) return field(COLUMNS[key][0], form.columnSelect(COLUMNS[key][1], value, set));
    if (key === "dispersion")
      return field("Dispersion", input(value, set, { placeholder: "From the data", inputMode: "decimal" }));
    if (key === "transform")
      return field(
        "Transform the outcome",
        select(
          [
            ["", "No"],
            ["log", "Natural log"],
            ["log10", "Log base 10"],
            ["sqrt", "Square root"],
          ],
          value,
          set,
        ),
      );
    const levels = (form.profile(draft.outcome.column)?.levels ?? []).map((each) => [
      each.value,
      `${levelName(each)} (${count(each.count)} rows)`,
    ]);
    const choice = select(levels, value, set);
    choice.prepend(unchosen);
    choice.value = value ?? "";
    unchosen.text = "Choose a value";
    return field(["cox", "poisson"].includes(draft.family) ? "An event is" : "A case is", choice);
  }

  // Until the user chooses, the service alone says whether the values tell which of them is a case.
  form.onCheck((check) => {
    const found = check?.ok && !draft.outcome.event && (check.flow.event ?? "each unit of the count");
    unchosen.text = found ? `Automatic: ${found}` : "Choose a value";
  });

  function showDetails() {
    fill(
      details,
      outcomeKeys(draft).map((key) => form.withProblems(`/outcome/${key}`, control(key))),
    );
  }

  const kinds = Object.entries(FAMILIES).map(([name, { text }]) => [name, text]);
  const family = select([["", "Choose the kind"], ...kinds], draft.family, (name) => {
    if ((name === "gaussian") !== (draft.family === "gaussian")) draft.range = ["", ""];
    Object.assign(draft, { family: name, familyChosen: true });
    showDetails();
    form.changed();
  });
  const column = form.columnSelect("Choose a column", draft.outcome.column, (name) => {
    const profile = form.profile(name) ?? {};
    Object.assign(draft.outcome, { column: name, event: "", transform: "" });
    draft.isStatus = likelyFamily(profile) === "logistic";
    if (!draft.familyChosen && name) {
      if (likelyFamily(profile) !== draft.family && draft.family) draft.range = ["", ""];
      family.value = draft.family = likelyFamily(profile);
    }
    showDetails();
    form.changed();
  });
  showDetails();
  return [
    h("div.fields", field("Outcome", column), field("Kind of outcome", family), details),
    form.problemsAt("/outcome", "/family"),
  ];
}
