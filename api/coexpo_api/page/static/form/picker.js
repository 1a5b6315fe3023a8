// Choosing many columns among hundreds: search, select all, shift-click, and one tab stop for the whole list.

import { fill, h, input } from "../dom.js";
import { contents, count } from "../words.js";

const MOST_SHOWN = 400;

/** A * matches any run of characters in a whole name. Other text is looked for in names and labels. */
function matcher(query) {
  const wanted = query.trim().toLowerCase();
  if (!wanted.includes("*")) return ({ name, label = "" }) => `${name}\n${label}`.toLowerCase().includes(wanted);
  const [first, ...parts] = wanted.split("*");
  const last = parts.pop();
  return ({ name }) => {
    const text = name.toLowerCase();
    const end = parts.reduce(
      (at, part) => (at < 0 || !text.includes(part, at) ? -1 : text.indexOf(part, at) + part.length),
      first.length,
    );
    return text.startsWith(first) && end >= 0 && text.slice(end).endsWith(last);
  };
}

/** `chosen()` gives the names now chosen, and `choose(names)` takes new ones. Call `refresh` when roles change. */
export function picker(form, noun, chosen, choose) {
  const rows = new Map();
  let [query, matching, shown, anchor] = ["", [], [], null];

  function set(names, on) {
    const [now, order] = [new Set(chosen()), form.dataset.columns.map(({ name }) => name)];
    for (const name of names) on ? now.add(name) : now.delete(name);
    choose(order.filter((name) => now.has(name)));
  }

  function row(profile) {
    const box = h("input", { type: "checkbox", tabIndex: -1, "aria-label": profile.name });
    box.onclick = (event) => {
      const ends = [profile, event.shiftKey && shown.includes(anchor) ? anchor : profile].map((each) =>
        shown.indexOf(each),
      );
      anchor = profile;
      set(
        shown.slice(Math.min(...ends), Math.max(...ends) + 1).map(({ name }) => name),
        box.checked,
      );
    };
    const about = [profile.label, contents(profile)].filter(Boolean).join(" · ");
    const missing = profile.missing > 0 && h("span.missing", `${count(profile.missing)} missing`);
    return {
      box,
      element: h("label", box, h("span.name", profile.name), h("span.hint", { title: about }, about), missing),
    };
  }

  function move(event) {
    const boxes = shown.map((profile) => rows.get(profile).box);
    const at = boxes.indexOf(event.target);
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + 8, PageUp: at - 8, Home: 0, End: boxes.length }[
      event.key
    ];
    if (to === undefined || (at < 0 && event.key !== "ArrowDown")) return;
    event.preventDefault();
    boxes[Math.max(0, Math.min(boxes.length - 1, to))]?.focus();
  }

  function refresh() {
    const [mine, used, matches] = [new Set(chosen()), form.taken(), matcher(query)];
    matching = form.dataset.columns.filter((each) => (mine.has(each.name) || !used.has(each.name)) && matches(each));
    const next = matching.slice(0, MOST_SHOWN);
    for (const profile of next) if (!rows.has(profile)) rows.set(profile, row(profile));
    if (next.length !== shown.length || next.some((each, at) => each !== shown[at]) || !next.length) {
      const rest =
        matching.length > MOST_SHOWN && h("p.hint", `Search to see the other ${count(matching.length - MOST_SHOWN)}.`);
      fill(
        list,
        next.map((each) => rows.get(each).element),
        rest,
        !next.length && h("p.hint", "No free column matches."),
      );
    }
    shown = next;
    for (const [at, profile] of shown.entries()) {
      Object.assign(rows.get(profile).box, { checked: mine.has(profile.name), tabIndex: at ? -1 : 0 });
    }
    all.textContent = `Select ${query.trim() ? "these" : "all"} ${count(matching.length)}`;
    tally.textContent = `${count(mine.size)} chosen`;
  }

  const names = () => matching.map(({ name }) => name);
  const all = h("button", { type: "button", onclick: () => set(names(), true) });
  const none = h("button", { type: "button", onclick: () => set(names(), false) }, "Clear");
  const tally = h("span.tally", { role: "status" });
  const list = h("div.choices", { role: "group", "aria-label": `Columns for ${noun}`, onkeydown: move });
  const search = input("", (text) => ((query = text), refresh()), {
    type: "search",
    placeholder: "Search, or a pattern like pcb_*",
    "aria-label": `Search ${noun}`,
    onkeydown: (event) => (event.key === "Enter" && query.trim() ? set(names(), true) : move(event)),
  });
  refresh();
  return { element: h("div.picker", h("div.tools", search, all, none, tally), list), refresh };
}
