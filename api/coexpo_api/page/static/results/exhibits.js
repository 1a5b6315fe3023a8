// The tables and figures of a finished job or batch, in tabs, each with its downloads.

import * as api from "../api.js";
import { action, field, fill, h, loading, select } from "../dom.js";
import * as session from "../session.js";
import { table } from "../table.js";

const LEVELS = ["0.8", "0.9", "0.95", "0.99"];
const FORMATS = { csv: "CSV", xlsx: "Excel", svg: "SVG", pdf: "PDF", png: "PNG" };
const MAX_ROWS = 2000;

const level = () => session.recall("level") ?? "0.95";
const fileName = (name, format) => `${name}${level() === "0.95" ? "" : `-${100 * level()}pct`}.${format}`;
const exhibit = (text, load) => h("div.exhibit", loading(text, load));

/** Builds a job's or a batch's tables, figures and download buttons. `path` is like jobs/ID. */
export function exhibits(path) {
  const address = (route, format) => `${path}/${route}?level=${level()}${format ? `&format=${format}` : ""}`;

  /** The address and the request of a table or a figure. One with `options` is posted. */
  const request = (route, options, format) =>
    options ? [`${path}/${route}`, { body: { ...options, level: level(), format } }] : [address(route, format)];

  function downloads(route, name, formats, options) {
    const errors = h("div");
    const buttons = formats.map((format) => {
      const [source, sending] = request(route, options, format);
      const button = action("button.link", FORMATS[format], errors, () =>
        api.download(source, fileName(name, format), sending),
      );
      button.ariaLabel = `Download ${name} as ${FORMATS[format]}`;
      return button;
    });
    return [h("p.downloads", "Download", buttons), errors];
  }

  async function shownTable(name, options) {
    const found = await api.json(...request(`tables/${name}`, options));
    const notes =
      found.rows.length > MAX_ROWS ? [`Only the first ${MAX_ROWS} rows are shown. Download the table for all.`] : [];
    return [
      table({ ...found, rows: found.rows.slice(0, MAX_ROWS), notes: [...notes, ...found.notes] }),
      downloads(`tables/${name}`, name, ["csv", "xlsx"], options),
    ];
  }

  async function shownFigure(name, alt, options) {
    const [source, sending] = request(`figures/${name}`, options);
    return [
      h("div.picture", { tabIndex: 0, role: "region", "aria-label": alt }, await api.image(source, alt, 1.45, sending)),
      downloads(`figures/${name}`, name, ["svg", "pdf", "png"], options),
    ];
  }

  async function shownSection(wanted) {
    const found = (await api.json(`${path}/exhibits`)).exhibits.filter(({ section }) => section === wanted);
    return found.map(({ kind, name, description }) => (kind === "table" ? show.table(name) : show.figure(name, description)));
  }

  const show = {
    table: (name, options) => exhibit("Computing", () => shownTable(name, options)),
    figure: (name, alt, options) => exhibit("Drawing", () => shownFigure(name, alt, options)),
    /** Whatever the service's registries place in this section. */
    section: (name) => h("div.exhibits", loading("Loading", () => shownSection(name))),
    files: (errors) => [
      action("button.primary", "Download the report", errors, () =>
        api.download(address("report"), fileName("report", "html")),
      ),
      action("button", "All files (zip)", errors, () => api.download(address("archive"), fileName("coexpo-results", "zip"))),
    ],
  };
  return show;
}

/** `panels` maps a name in the address to a title and a function that makes the content. */
export function tabs(path, panels, chosen) {
  const names = Object.keys(panels).filter((name) => panels[name]);
  const panel = h("div.panel", { role: "tabpanel" });

  function open(name) {
    chosen = name;
    history.replaceState(null, "", `#/${path}/${name}`);
    for (const [at, button] of buttons.entries()) {
      Object.assign(button, { ariaSelected: names[at] === name, tabIndex: names[at] === name ? 0 : -1 });
    }
    panel.ariaLabel = panels[name][0];
    fill(panel, panels[name][1]());
  }

  function move(event) {
    const at = names.indexOf(chosen);
    const to =
      { ArrowRight: at + 1, ArrowLeft: at - 1 + names.length, Home: 0, End: names.length - 1 }[event.key] %
      names.length;
    if (Number.isNaN(to)) return;
    event.preventDefault();
    open(names[to]);
    buttons[to].focus();
  }

  const buttons = names.map((name) =>
    h("button", { type: "button", role: "tab", onclick: () => open(name) }, panels[name][0]),
  );
  const levels = select(
    LEVELS.map((each) => [each, `${100 * each}%`]),
    level(),
    (value) => {
      session.keep("level", value);
      open(chosen);
    },
  );
  open(names.includes(chosen) ? chosen : names[0]);
  return h(
    "section.card.results",
    h("div.tabs", h("div", { role: "tablist", onkeydown: move }, buttons), field("Intervals", levels)),
    panel,
  );
}

/** The panel that describes the data, which is the same for a job and a batch. */
export function dataPanel(show, withFigure) {
  const figure = withFigure && show.figure("correlations", "Heat map of the correlations between the exposures");
  const content = () => [show.table("flow"), show.table("descriptives"), figure, show.table("terms")];
  return ["Data", () => [content(), show.section("data")]];
}

/** The panels of curves, groups and interactions, and of a modifier, for a job or a batch that has them. */
export function shapePanels(show, { spec, exposures }) {
  const measured = exposures.some(({ step_kind: kind }) => kind === "increase");
  const shaped = measured || spec.interactions || spec.exposures.some((group) => group.categories);
  return {
    shape: shaped && ["Shape", () => show.section("shape")],
    modification: spec.modifier && [`By ${spec.modifier}`, () => show.section("modification")],
  };
}
