// Numbers, dates and states in words. Results are not formatted here: the service sends their text.

export const count = (value) => value.toLocaleString("en");
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const brief = (value) =>
  (Number.isInteger(value) ? value : Number(value.toPrecision(3))).toLocaleString("en", { maximumFractionDigits: 9 });
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const when = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short", hour12: false });

export function duration(seconds) {
  if (seconds < 90) return counted(Math.ceil(seconds), "second");
  return seconds < 5400 ? counted(Math.round(seconds / 60), "minute") : counted(Math.round(seconds / 3600), "hour");
}

/** A job's or a batch's state, and the kind of badge that shows it. */
export function state({ status, converged }) {
  if (status === "succeeded") return converged ? ["Converged", "good"] : ["Not converged", "bad"];
  return [capital(status), { failed: "bad", running: "busy", queued: "busy" }[status] ?? "plain"];
}

export const levelName = ({ value, label }) => (label ? `${value} (${label})` : `${value}`);

/** What a column holds, in a few words. */
export function contents({ type, levels = [], minimum, maximum, distinct, stray, problem }) {
  if (problem || type === "empty") return problem ?? "empty";
  if (levels.length === 2)
    return levels.map((level) => `${levelName(level)} in ${counted(level.count, "row")}`).join(", ");
  if (levels.length && (levels.length <= 6 || minimum === undefined)) {
    return (
      levels.slice(0, 6).map(levelName).join(", ") + (levels.length > 6 ? ` and ${count(levels.length - 6)} more` : "")
    );
  }
  if (minimum === undefined) return distinct ? counted(distinct, "value") : "many values";
  return `${brief(minimum)} to ${brief(maximum)}${stray ? `, and ${stray.examples.slice(0, 2).join(", ")}` : ""}`;
}
