// The screen that signs in, through the institution or with a key.

import * as api from "./api.js";
import { checkbox, failure, field, fill, h, heading, notice } from "./dom.js";
import * as session from "./session.js";

const REFUSALS = {
  sign_on_stale: "That sign-in was cancelled, took too long or was used before. Sign in again.",
  sign_on_failed:
    "Your institution's answer could not be verified, so you are not signed in. Try again, or tell the administrator.",
  provider_unavailable: "Your institution's sign-on does not answer. Try again shortly. API keys still work.",
  forbidden:
    "Your account may not use this service: it has neither a verified address in an allowed domain nor an allowed group. Ask the administrator.",
  name_taken: "Another account has signed in with your address. Tell the administrator.",
};
export const refusalText = (code) =>
  Object.hasOwn(REFUSALS, code) ? REFUSALS[code] : "The service could not sign you in. Try again shortly.";

function toProvider() {
  if (location.hash.startsWith("#/")) session.keep("destination", location.hash);
  location.assign("auth/login");
}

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

  const withKey = [
    h("input", { autocomplete: "username", value: "coexpo", hidden: true }),
    field(
      "API key",
      key,
      "Your administrator gives you one. On your own computer, coexpo serve prints a link that signs you in.",
    ),
    checkbox("Stay signed in on this computer", false, (checked) => (stay = checked)),
  ];
  const signOn = h("button.primary", { type: "button", onclick: toProvider }, "Sign in with your institution");
  queueMicrotask(() => (session.signOn.provider ? signOn : key).focus());
  return h(
    "form.card.sign-in",
    { onsubmit: submit },
    heading("Sign in", h("p", "Bayesian models for exposures that are too correlated for ordinary regression.")),
    session.signOn.provider
      ? [errors, signOn, h("details", h("summary", "Use a key instead"), withKey, h("button", "Use this key"))]
      : [withKey, errors, h("button.primary", "Sign in")],
  );
}
