// A fit's spec, and the command that repeats it.

import * as api from "../api.js";
import { h } from "../dom.js";

const quoted = (word) =>
  /^[\w@%+=:,./][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replace(/^-/, "./-").replaceAll("'", `'"'"'`)}'`;

/** JSON.parse rounds a seed beyond 2^53, which would repeat some other fit. */
const exact = (key, value, { source } = {}) =>
  key === "seed" && source && JSON.rawJSON ? JSON.rawJSON(source) : value;

export async function rerunPanel(job, dataset) {
  const finished = job.status === "succeeded";
  const { spec } = JSON.parse(await api.text(`jobs/${job.id}${finished ? "/summary" : ""}`), exact);
  const { options } = dataset.reading;
  const files = { "spec.json": spec, ...(Object.keys(options).length && { "read.json": options }) };
  const command = `coexpo fit ${quoted(dataset.name)} --spec spec.json${files["read.json"] ? " --read read.json" : ""}`;
  const shown = Object.entries(files).map(([name, content]) => {
    const text = JSON.stringify(content, null, 2);
    const save = h(
      "button.link",
      { type: "button", onclick: () => api.save(new Blob([`${text}\n`]), name) },
      `Download ${name}`,
    );
    return [h("h3", name), h("p.downloads", save), h("pre", { tabIndex: 0 }, text)];
  });
  return [
    h("h3", "The command"),
    h(
      "p",
      finished
        ? "With your data file and what follows, this gives the same draws."
        : "With your data file and what follows, this runs the same fit.",
    ),
    h("pre", { tabIndex: 0 }, command),
    shown,
  ];
}
