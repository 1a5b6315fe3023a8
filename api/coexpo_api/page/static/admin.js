// The administrator's screen: people, the queue and the workers.

import * as api from "./api.js";
import { failure, fill, h, heading, notice } from "./dom.js";
import { table } from "./table.js";
import { brief, count, duration, when } from "./words.js";

const REFRESH_SECONDS = 5;
const UNITS = ["B", "kB", "MB", "GB", "TB"];

function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(size || 1) / 3), UNITS.length - 1);
  return `${brief(size / 1000 ** power)} ${UNITS[power]}`;
}

/** Each column is a label and the text of a row. Those after the first are numbers, unless they say otherwise. */
function card(title, rows, empty, columns) {
  const grid = table({
    title,
    headings: columns.map(([label, , numeric = true], at) => ({ label, numeric: numeric && at > 0 })),
    rows: rows.map((row) => ({ cells: columns.map(([, text]) => ({ text: text(row) })) })),
    notes: rows.length ? [] : [empty],
  });
  return h("section.card", grid);
}

function overview({ people, queue, workers }, quota) {
  return [
    !workers.some(({ alive }) => alive) && notice("bad", h("p", "No worker is alive, so no fit can run.")),
    card("Workers", workers, "No worker has started.", [
      ["Worker", (row) => row.name],
      ["State", (row) => (row.alive ? "Alive" : "Silent"), false],
      ["Busy slots", (row) => `${row.busy} of ${row.slots}`],
      ["Started", (row) => when(row.started_at), false],
    ]),
    card("Queue", queue, "Nothing is running or waiting.", [
      ["User", (row) => row.user],
      ["Running steps", (row) => count(row.running_steps)],
      ["Waiting steps", (row) => count(row.waiting_steps)],
      ["Longest wait", (row) => duration(row.longest_wait_seconds)],
    ]),
    card("People", people.toSorted((a, b) => b.stored_bytes - a.stored_bytes), "", [
      ["User", (row) => row.user],
      ["Datasets", (row) => count(row.datasets)],
      ["Jobs", (row) => count(row.jobs)],
      ["Unfinished", (row) => count(row.unfinished_jobs)],
      ["Stored", (row) => bytes(row.stored_bytes)],
      ["Of quota", (row) => `${Math.round((100 * row.stored_bytes) / quota)}%`],
      ["Compute time", (row) => duration(row.compute_seconds)],
    ]),
  ];
}

export async function adminScreen({ account }) {
  const [place, trouble, signal] = [h("div"), h("div"), api.screenSignal()];
  let shown;

  async function load() {
    const text = await api.text("admin/overview");
    if (text !== shown) fill(place, overview(JSON.parse((shown = text)), account.quota_bytes));
    fill(trouble);
  }

  async function keepFresh() {
    for (;;) {
      await api.pause(REFRESH_SECONDS, signal);
      await load().catch((error) => fill(trouble, failure(error)));
    }
  }

  await load();
  keepFresh().catch(() => {});
  return [heading("Administration", h("p", "This screen keeps itself up to date.")), trouble, place];
}
