// The lists of datasets, fits and batches: the user's own, or a project's.

import * as api from "./api.js";
import { action, fill, h, loading } from "./dom.js";
import { badge, follow, jobTitle } from "./results/status.js";
import { counted, when } from "./words.js";

const PAGE_SIZE = 8;
const LISTS = {
  datasets: {
    title: "Datasets",
    empty: "Files that you upload appear here.",
    name: (dataset) => dataset.name,
    about: (dataset) => `${counted(dataset.rows, "row")}, ${counted(dataset.column_count, "column")}`,
    deleting: ["?cascade=true", " and all its fits"],
  },
  jobs: {
    title: "Single fits",
    empty: "A model under one prior appears here.",
    name: jobTitle,
    about: (job) => job.parent_id && "Extended",
    shown: (job) => !job.batch_id,
  },
  batches: {
    title: "Batches",
    empty: "Several fits side by side appear here.",
    name: (batch) => batch.label,
    about: (batch) =>
      counted(
        Object.values(batch.counts).reduce((sum, each) => sum + each, 0),
        "fit",
      ),
    deleting: ["", " and all its fits"],
  },
};

function entry(kind, item, errors, refresh, project) {
  const { name, about, deleting: [query, also] = ["", ""] } = LISTS[kind];
  const remove = action("button.link", "Delete", errors, async () => {
    if (!confirm(`Delete ${name(item)}${also}? This cannot be undone.`)) return;
    await api.json(`${kind}/${item.id}${query}`, { method: "DELETE" });
    refresh();
  });
  remove.ariaLabel = `Delete ${name(item)}`;
  const state = h("span", item.status && badge(item));
  return {
    state,
    element: h(
      "li",
      h("a", { href: `#/${kind}/${item.id}` }, name(item)),
      state,
      h(
        "span.hint.about",
        [about(item), when(item.created_at)].map((each) => each && h("span", each)),
      ),
      project?.role !== "viewer" && remove,
    ),
  };
}

/** Badges of unfinished work are kept true one at a time, so that a long list holds one connection. */
async function watch(kind, unfinished) {
  for (const [item, state] of unfinished)
    fill(state, badge(await follow(kind, item, (now) => fill(state, badge(now)), 5)));
}

async function listing(kind, refresh, project) {
  const { shown = () => true, empty } = LISTS[kind];
  const [list, errors, found] = [h("ul.entries"), h("div"), []];
  const scope = project ? `&project_id=${project.id}` : "";
  let cursor = "";

  async function showMore() {
    for (let limit = 50; cursor !== null && found.length <= PAGE_SIZE; limit = 1000) {
      const page = await api.json(`${kind}?limit=${limit}${scope}${cursor && `&cursor=${cursor}`}`);
      found.push(...page.items.filter(shown));
      cursor = page.next_cursor;
    }
    const entries = found.splice(0, PAGE_SIZE).map((item) => [item, entry(kind, item, errors, refresh, project)]);
    list.append(...entries.map(([, each]) => each.element));
    more.hidden = cursor === null && !found.length;
    watch(
      kind,
      entries.filter(([item]) => item.status).map(([item, each]) => [item, each.state]),
    ).catch(() => {});
  }

  const more = action("button.link", "Show more", errors, showMore);
  await showMore();
  return list.children.length ? [list, errors, more] : h("p.empty", project ? "None yet." : empty);
}

export function workLists(refresh, project) {
  const lists = Object.entries(LISTS).map(([kind, { title }]) =>
    h(
      "section.card",
      { "aria-label": title },
      h("h2", title),
      loading("Loading", () => listing(kind, refresh, project)),
    ),
  );
  return h("div.lists", lists);
}
