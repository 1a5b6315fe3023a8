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

/** Only 0/1 and true/false say by themselves which value is a case. */
function likelyEvent({ levels = [] }) {
  return levels.length && levels.every(({ value }) => value === 0 || value === 1) ? "1" : "";
}

export function outcomeStep(form) {
  const { draft } = form;
  const details = h("div.contents");
  const setter = (key) => (value) => {
    draft.outcome[key] = value;
    form.changed();
  };

  function control(key) {
    const [value, set] = [draft.outcome[key], setter(key)];
    if (key in COLUMNS) return field(COLUMNS[key][0], form.columnSelect(COLUMNS[key][1], value, set));
    if (key === "dispersion") return field("Dispersion", input(value, set, { placeholder: "1", inputMode: "decimal" }));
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
    return field(
      ["cox", "poisson"].includes(draft.family) ? "An event is" : "A case is",
      select([["", "Choose a value"], ...levels], value, set),
    );
  }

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
    Object.assign(draft.outcome, { column: name, event: likelyEvent(profile), transform: "" });
    draft.isStatus = likelyFamily(profile) === "logistic" && !likelyEvent(profile);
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
