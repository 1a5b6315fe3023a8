// Words faults and cautions for this page: a remedy becomes the field that sets its key.

import { families } from "./models.js";
import { capital } from "./words.js";

const CODES = "under More options, “Codes in one column”";
const FIELDS = {
  missing_codes: (value) =>
    Object.entries(value).map(([name, codes]) => `give "${name}" the codes ${codes.join(", ")} ${CODES}`)[0],
  as_recorded: ([name]) => `say that the odd values of "${name}" are real ${CODES}`,
  detection: ({ negative_limits: minus, substitute }) =>
    minus ? `say so ${CODES}` : substitute === "impute" ? "choose “Imputed values”" : "choose what to use in their place",
  "detection.limit": () => "write its cell as <LIMIT in the file",
  random_intercepts: (names) =>
    `${names?.length ? `choose "${names.at(-1)}" as “Groups”` : "tick “Take the rows as independent”"} under Survey or groups`,
  survey: () => "fill in Survey or groups",
  imputation: (name) => `choose ${name ? `"${name}"` : "it"} as “Imputed copies” under More options`,
  levels: (_, column) => `put the levels of "${column}" in order under Exposures`,
  reference: (_, column) => `set the reference level of "${column}"`,
  type: (type, column) => `enter "${column}" as ${type === "numeric" ? "a number" : "categories"}`,
  transform: (name) => (name ? "use the log of 1 + value" : "remove the transform"),
  "outcome.transform": (name) => FIELDS.transform(name),
  "outcome.event": (value) => (value === null ? "choose a kind with events" : `choose ${value}`),
  "outcome.entry": () => "choose a “Time of entry”",
  "outcome.person_time": () => "choose the “Person-time”",
  "outcome.dispersion": (value) => `set the “Dispersion” to ${value}`,
  family: (name) => `choose “${families[name].title}”`,
  scale: () => "report effects per standard deviation",
  quantiles: () => "report effects per something other than quartiles",
  spline: (value, column) => (column && !value ? `put "${column}" in a class of straight lines` : "set the “Shape” to a curve"),
  categories: () => "change the “Shape”",
  interactions: () => "change the “Interactions”",
  modifier: () => "change “Effects differ by”",
  "sampling.draws": () => "run the fit for longer",
};

function remedy({ action, key, value, column, text }) {
  if (!key.startsWith("reading.")) return FIELDS[key]?.(value, column) ?? text;
  const field = `“${key.slice("reading.".length).replace("_", " ")}”`;
  return action === "remove" ? `clear ${field}` : value === null ? `fill in ${field}` : `set ${field} to ${value}`;
}

export function worded({ code, detail, parts = [detail] }) {
  if (code === "invalid_api_key") return "This key is unknown, expired or revoked. Ask your administrator for another.";
  return parts.reduce((text, part) => {
    if (!part.key) return text + (part.text ?? part);
    return text + (["", ". ", "? "].includes(text.slice(-2)) ? capital(remedy(part)) : remedy(part));
  }, "");
}

/** The pointer of the field that puts a fault right. An event that is wanted has no place in the spec yet. */
export const fieldOf = ({ code, pointer }) => (code === "ambiguous_event" ? "/outcome/event" : pointer);
