// A table in the form that the service sends: headings, rows of cells with their text, notes and a warning.

import { h } from "./dom.js";

export function table({ title, headings, rows, notes = [], warning, incomplete }) {
  const wide = headings.length > 7;

  function cell({ text, strong }, place) {
    const { numeric } = headings[place];
    const look = (numeric ? ".number" : text.length < 30 ? ".brief" : "") + (strong ? ".strong" : "");
    return place
      ? h(`td${look}`, wide && numeric ? text.replace(" (", "\n(") : text)
      : h(`th${look}`, { scope: "row" }, text);
  }

  const body = rows.map(({ section, cells }, at) => [
    section && section !== rows[at - 1]?.section && h("tr.section", h("th", { colSpan: headings.length }, section)),
    h("tr", cells.map(cell)),
  ]);
  const head = headings.map(({ label, numeric }) => h(numeric ? "th.number" : "th", { scope: "col" }, label));
  const grid = h(wide ? "table.wide" : "table", h("thead", h("tr", head)), h("tbody", body));
  return h(
    "figure.coexpo-table",
    title && h("figcaption", title),
    [warning, incomplete].map((text) => text && h("p.alarm", text)),
    rows.length > 0 &&
      h(
        rows.length > 45 ? "div.scroll.long" : "div.scroll",
        { tabIndex: 0, role: "region", "aria-label": title ?? "Table" },
        grid,
      ),
    notes.length > 0 && h("p.notes", notes.join(" ")),
  );
}
