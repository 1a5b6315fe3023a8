// The user's own API keys, and the approval of one that `coexpo login` made.

import * as api from "./api.js";
import { action, field, fill, h, heading, loading, notice } from "./dom.js";
import * as session from "./session.js";
import { counted, when } from "./words.js";

const signedOn = () => !session.key();

function keyList() {
  const [place, errors] = [h("div"), h("div")];

  function line({ id, label, created_at: made, expires_at: ends }) {
    const revoke = action("button.link", "Revoke", errors, async () => {
      if (!confirm(`Revoke the key ${id}? Whatever uses it stops working.`)) return;
      await api.json(`keys/${id}`, { method: "DELETE" });
      load();
    });
    revoke.ariaLabel = `Revoke ${label ?? id}`;
    const about = [`cx_${id}_…`, `made ${when(made)}`, ends && `ends ${when(ends)}`].filter(Boolean);
    return h("li", h("strong", label ?? "From the administrator"), revoke, h("span.hint.about", about.map((each) => h("span", each))));
  }

  async function lines() {
    const { items } = await api.json("keys");
    return items.length ? h("ul.entries", items.map(line)) : h("p.empty", "You have no keys.");
  }

  const load = () => fill(place, loading("Loading", lines), errors);
  return [load(), load];
}

export function keysScreen({ account }) {
  const [[list, reload], label, made] = [keyList(), h("input", { type: "text", maxLength: 200 }), h("div")];
  const create = action("button.primary", "Make a key", made, async () => {
    const { key } = await api.json("keys", { body: { label: label.value.trim() || "A script" } });
    fill(made, notice("plain", h("p", "Copy this key now. It cannot be shown again."), h("pre", key)));
    reload();
  });
  const life = h("p.hint", `A key lasts ${counted(account.key_days, "day")}. For the command line and Python, run coexpo login.`);
  return [
    heading("Your keys", h("p", "A key lets a script do all that you can.")),
    h("section.card", { "aria-label": "Keys" }, list),
    signedOn() && h("section.card", h("div.inline", field("What it is for", label), create), life, made),
  ];
}

/** The link has the key's digest and the terminal shows its id, so a link alone approves nothing. */
export function loginScreen({ id: digest, account }) {
  const [code, errors] = [h("input", { type: "text", autocomplete: "off" }), h("div")];
  const approve = action("button.primary", "Approve", errors, async () => {
    const id = code.value.trim().toLowerCase();
    if (!/^[0-9a-f]{8}$/.test(id)) throw new Error("The code has eight letters and digits.");
    await api.json("keys", { body: { label: "coexpo login", fingerprint: id + digest } });
    fill(card, heading("Approved"), h("p", "Go back to your terminal."));
  });
  const card = h(
    "section.card.sign-in",
    heading("Sign in a command line"),
    h("p", `It will act as ${account.user} for ${counted(account.key_days, "day")}.`),
    notice("caution", h("p", "Go on only if you ran coexpo login yourself, just now. Never type a code that someone sent you.")),
    field("The code in your terminal", code),
    errors,
    approve,
  );
  return card;
}
