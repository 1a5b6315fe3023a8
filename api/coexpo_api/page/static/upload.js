// Taking a file, or the example.

import * as api from "./api.js";
import { action, failure, field, fill, h, input, select } from "./dom.js";
import { keepExampleDraft } from "./form/draft.js";
import { count } from "./words.js";

const AUTOMATIC = ["", "Automatic"];
const CHOSEN = {
  delimiter: ["Delimiter", [",", "Comma"], [";", "Semicolon"], ["\t", "Tab"], ["|", "Bar"], [" ", "Space"]],
  decimal: ["Decimal mark", [".", "Point (1.5)"], [",", "Comma (1,5)"]],
  thousands: [
    "Thousands mark",
    [",", "Comma (1,000)"],
    [".", "Point (1.000)"],
    [" ", "Space (1 000)"],
    ["'", "Apostrophe (1'000)"],
  ],
  short_rows: ["Short rows", ["pad", "Pad with missing cells"]],
};
const TYPED = {
  sheet: ["Sheet", "Or member, or data frame"],
  header_row: ["Header row", "The row with the names"],
  last_row: ["Last row", "Before totals or notes"],
  skip_rows: ["Skip rows", "Such as 2, 3"],
  keep_rows: ["Keep rows", "Data that look like totals"],
  encoding: ["Encoding", "Such as cp1252"],
};

function readingOptions(values) {
  const set = (name) => (value) => (values[name] = value);
  return h(
    "div.fields",
    Object.entries(TYPED).map(([name, [label, placeholder]]) => field(label, input("", set(name), { placeholder }))),
    Object.entries(CHOSEN).map(([name, [label, ...each]]) => field(label, select([AUTOMATIC, ...each], "", set(name)))),
  );
}

function formOf(file, values) {
  const form = new FormData();
  for (const [name, value] of Object.entries(values)) {
    const items = ["skip_rows", "keep_rows"].includes(name) ? value.split(/[\s,]+/) : [value];
    for (const each of items) if (each) form.append(name, each);
  }
  form.append("file", file);
  return form;
}

export function uploader(account) {
  const [status, again, values] = [h("div"), h("p"), {}];
  const options = h("details", h("summary", "Reading options"), readingOptions(values), again);
  let busy = false;

  async function take(file) {
    if (!file || busy) return;
    const [bar, label] = [
      h("progress", { "aria-label": "Upload" }),
      h("p", { role: "status" }, `Sending ${file.name}`),
    ];
    fill(status, label, bar);
    busy = true;
    try {
      if (file.size > account.max_upload_bytes) {
        throw new Error(
          `${file.name} is over the limit of ${count(Math.floor(account.max_upload_bytes / 1e6))} MB. Gzip it, save it as Parquet, or drop columns.`,
        );
      }
      const dataset = await api.upload(formOf(file, values), (share) => {
        if (share < 1) return void (bar.value = share);
        bar.removeAttribute("value");
        label.textContent = `Reading ${file.name}`;
      });
      location.hash = `#/datasets/${dataset.id}`;
    } catch (error) {
      fill(status, failure(error));
      fill(again, h("button", { type: "button", onclick: () => take(file) }, `Read ${file.name} again`));
      options.open ||= error.status === 422;
    } finally {
      [busy, chooser.value] = [false, ""];
    }
  }

  async function takeExample() {
    const dataset = await api.json("datasets/example", { method: "POST" });
    keepExampleDraft(dataset);
    location.hash = `#/datasets/${dataset.id}`;
  }

  const chooser = h("input", { type: "file", hidden: true, onchange: () => take(chooser.files[0]) });
  const zone = h(
    "div.drop",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: (event) => {
        zone.classList.remove("over");
        take(event.dataTransfer.files[0]);
      },
    },
    h("p.lead", "Drop your study's file here"),
    h("p.hint", "CSV, Excel, SAS, Stata, SPSS, R or Parquet, with one row for each person"),
    h(
      "div.buttons",
      h("button.primary", { type: "button", onclick: () => chooser.click() }, "Choose a file"),
      action("button", "Try a simulated example", status, takeExample),
    ),
    chooser,
  );
  return h("section.card", { "aria-label": "New analysis" }, zone, status, options);
}
