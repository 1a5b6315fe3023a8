// Projects: the list of them, and one project's members and work.

import * as api from "./api.js";
import { action, field, h, heading, loading, select } from "./dom.js";
import { workLists } from "./lists.js";
import { capital } from "./words.js";

const ROLES = ["viewer", "editor", "owner"].map((role) => [role, capital(role)]);
const ABOUT_ROLES =
  "A viewer sees results, and never a person's row. An editor also adds data and fits. An owner also chooses the members.";

export function projectsScreen() {
  const [name, errors] = [h("input", { type: "text", maxLength: 200 }), h("div")];
  const create = action("button.primary", "Create", errors, async () => {
    location.hash = `#/projects/${(await api.json("projects", { body: { name: name.value.trim() } })).id}`;
  });
  const list = loading("Loading", async () => {
    const projects = await api.all("projects");
    const line = ({ id, name, role }) => h("li", h("a", { href: `#/projects/${id}` }, name), h("span.badge", role));
    return projects.length ? h("ul.entries", projects.map(line)) : h("p.empty", "You are in no project yet.");
  });
  return [
    heading("Projects", h("p", "Your work is private until you move its dataset into a project.")),
    h("section.card", { "aria-label": "Your projects" }, list),
    h("section.card", h("div.inline", field("Name of a new project", name), create), errors),
  ];
}

function membersCard({ id, role, members }, account, refresh) {
  const [path, errors, owner] = [`projects/${id}/members`, h("div"), role === "owner"];

  function line(member) {
    const self = member.user === account.user;
    const remove = action("button.link", self ? "Leave" : "Remove", errors, async () => {
      if (!confirm(`End ${self ? "your" : `${member.user}'s`} access? What ${self ? "you" : "they"} made stays here.`)) return;
      await api.json(`${path}?user=${encodeURIComponent(member.user)}`, { method: "DELETE" });
      if (self) location.hash = "#/projects";
      else refresh();
    });
    remove.ariaLabel = self ? "Leave" : `Remove ${member.user}`;
    return h("li", h("span", member.user, " ", h("span.badge", member.role)), (owner || self) && remove);
  }

  const [user, chosen] = [h("input", { type: "text", autocomplete: "off" }), select(ROLES, "viewer", () => {})];
  const share = action("button", "Add or change", errors, async () => {
    await api.json(path, { body: { user: user.value.trim(), role: chosen.value } });
    refresh();
  });
  return h(
    "section.card",
    { "aria-label": "Members" },
    h("h2", "Members"),
    h("p.hint", ABOUT_ROLES),
    h("ul.entries", members.map(line)),
    owner && h("div.inline", field("User", user), field("Role", chosen), share),
    errors,
  );
}

async function datasetsCard({ id, role }, refresh) {
  const [own, here, errors] = [await api.all("datasets"), await api.all("datasets", { project_id: id }), h("div")];
  const inside = new Set(here.map((dataset) => dataset.id));

  function mover(label, button, datasets, to) {
    const chosen = select(datasets.map((each) => [each.id, each.name]), datasets[0]?.id, () => {});
    const move = action("button", button, errors, async () => {
      await api.json(`datasets/${chosen.value}/move`, { body: { project_id: to } });
      refresh();
    });
    return datasets.length > 0 && h("div.inline", field(label, chosen), move);
  }

  const remove = action("button.link", "Delete this project", errors, async () => {
    await api.json(`projects/${id}`, { method: "DELETE" });
    location.hash = "#/projects";
  });
  return h(
    "section.card",
    h("h2", "Share a dataset"),
    h("p.hint", "Upload it on the first screen, and move it here. Its fits come with it, as do all later ones."),
    mover("One of your datasets", "Move into this project", own.filter((each) => !inside.has(each.id)), id),
    role === "owner" && mover("One that is here", "Make private", own.filter((each) => inside.has(each.id)), null),
    role === "owner" && !here.length && h("p", remove),
    errors,
  );
}

export async function projectScreen({ id, account, refresh }) {
  const project = await api.json(`projects/${id}`);
  return [
    heading(project.name, h("span.badge", project.role)),
    workLists(refresh, project),
    project.role !== "viewer" && (await datasetsCard(project, refresh)),
    membersCard(project, account, refresh),
  ];
}
