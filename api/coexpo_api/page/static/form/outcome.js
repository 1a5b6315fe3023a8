// The step that names the outcome and the kind of study.

import { field, fill, h, input, select } from "../dom.js";
import { families, hasRatios } from "../models.js";
import { count, levelName } from "../words.js";
import { outcomeKeys } from "./draft.js";
import { TRANSFORMS } from "./exposures.js";

export const COLUMNS = {
  person_time: ["Person-time", "None: plain counts"],
  matched_set: ["Matched set", "Choose a column"],
  time: ["Time of event or censoring", "Choose a column"],
  entry: ["Time of entry", "None: all start at 0"],
  strata: ["Strata", "None"],
};

export function outcomeStep(form) {
  const { draft } = form;
  const details = h("div.contents");
  const unchosen = h("option", { value: "" });

  function control(key) {
    const [value, set] = [draft.outcome[key], form.setter(draft.outcome, key)];
    if (key in COLUMNS) return field(COLUMNS[key][0], form.columnSelect(COLUMNS[key][1], value, set));
    if (key === "dispersion")
      return field("Dispersion", input(value, set, { placeholder: "From the data", inputMode: "decimal" }));
    if (key === "transform") return field("Transform the outcome", select(TRANSFORMS, value, set));
    const levels = (form.profile(draft.outcome.column)?.levels ?? []).map((each) => [
      each.value,
      `${levelName(each)} (${count(each.count)} rows)`,
    ]);
    const choice = select(levels, value, set);
    choice.prepend(unchosen);
    choice.value = value ?? "";
    unchosen.text = "Choose a value";
    return field(families[draft.family].measure === "odds ratio" ? "A case is" : "An event is", choice);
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

  function setFamily(name) {
    if (hasRatios(name) !== hasRatios(draft.family)) draft.range = ["", ""];
    family.value = draft.family = name;
    showDetails();
    form.changed();
  }

  const kinds = Object.entries(families).map(([name, { title }]) => [name, title]);
  const family = select([["", "Choose the kind"], ...kinds], draft.family, (name) => {
    draft.familyChosen = true;
    setFamily(name);
  });
  const column = form.columnSelect("Choose a column", draft.outcome.column, (name) => {
    const suggested = form.suggested.get(name) ?? "";
    Object.assign(draft.outcome, { column: name, event: "", transform: "" });
    draft.isStatus = families[suggested]?.outcome === "event";
    setFamily(draft.familyChosen || !name ? draft.family : suggested);
  });
  showDetails();
  return [
    h("div.fields", field("Outcome", column), field("Kind of outcome", family), details),
    form.problemsAt("/outcome", "/family"),
  ];
}
