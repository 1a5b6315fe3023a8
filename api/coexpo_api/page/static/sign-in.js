// The screen that asks for a key.

import * as api from "./api.js";
import { checkbox, failure, field, fill, h, heading, notice } from "./dom.js";
import * as session from "./session.js";

export function signInScreen(signedIn, message) {
  const key = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const errors = h("div", message && notice("bad", h("p", message)));
  let stay = false;

  async function submit(event) {
    event.preventDefault();
    const secret = encodeURIComponent(key.value.trim());
    try {
      await api.json("me", { key: secret || "-" });
      session.signIn(secret, stay);
      signedIn();
    } catch (error) {
      fill(errors, failure(error));
      key.select();
    }
  }

  queueMicrotask(() => key.focus());
  return h(
    "form.card.sign-in",
    { onsubmit: submit },
    heading("Sign in", h("p", "Bayesian models for exposures that are too correlated for ordinary regression.")),
    h("input", { autocomplete: "username", value: "coexpo", hidden: true }),
    field(
      "API key",
      key,
      "Your administrator gives you one. On your own computer, coexpo serve prints a link that signs you in.",
    ),
    checkbox("Stay signed in on this computer", false, (checked) => (stay = checked)),
    errors,
    h("button.primary", "Sign in"),
  );
}
