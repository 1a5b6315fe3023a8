// The card that is shown while a job or a batch runs.

import * as api from "../api.js";
import { action, failure, fill, h, notice } from "../dom.js";
import { follow } from "./status.js";

/** `describe(work)` gives the fraction done and what to say of it. `ended` is called when there is no more to wait for. */
export function running(kind, work, describe, ended) {
  const [bar, status, trouble, errors] = [h("progress", { "aria-label": "Progress" }), h("div"), h("div"), h("div")];

  function update(now, error) {
    const [fraction, content] = describe(now);
    if (fraction > 0) bar.value = fraction;
    fill(status, content);
    fill(trouble, error && notice("caution", h("p", `${error.message} Trying again.`)));
  }

  follow(kind, work, update, work.jobs?.length > 50 ? 3 : undefined).then(ended, (error) => {
    if (error.name !== "AbortError") fill(trouble, failure(error));
  });
  const cancel = action("button", "Cancel", errors, () => api.json(`${kind}/${work.id}/cancel`, { method: "POST" }));
  const hint = h("span.hint", "You can close this page. The work goes on, and stays in your list.");
  return h("section.card.running", bar, status, trouble, errors, h("div.buttons", cancel, hint));
}
