// What jobs and batches have in common: a state, progress, and waiting for the end.

import * as api from "../api.js";
import { h, heading } from "../dom.js";
import { capital, count, duration, state } from "../words.js";

const RETRY_SECONDS = 3;
const PHASES = {
  waiting: "Waiting for a worker",
  compiling: "Compiling the sampler, which happens once after an install",
};

export const isRunning = ({ status }) => status === "queued" || status === "running";
export const jobTitle = ({ spec, label }) => `Effects on ${spec.outcome.column} under ${label}`;

export function badge(work) {
  const [text, kind] = state(work);
  return h(`span.badge.${kind}`, text);
}

/** The top of a job's or a batch's screen. Empty items of `about` are left out. */
export function statusHeading(title, work, about) {
  const items = about.filter(Boolean).map((each) => h("span", each));
  return heading(title, !isRunning(work) && badge(work), h("p.about", items));
}

export function progressText({ phase, draws, target_draws: target, seconds_left: left }) {
  const drawn = phase === "sampling" && draws && target ? `: ${count(draws)} of ${count(target)} draws a chain` : "";
  return (PHASES[phase] ?? capital(phase)) + drawn + (left > 2 ? `, about ${duration(left)} left` : "");
}

/** Call `update(work, trouble)` until the work ends, and return its last state. A lost connection is waited out. */
export async function follow(kind, work, update, seconds = 0.7) {
  const signal = api.screenSignal();
  while (isRunning(work)) {
    update(work);
    try {
      work = await api.json(`${kind}/${work.id}?wait=${document.hidden ? 20 : seconds}`, { signal });
    } catch (error) {
      if (!(error.status === 0 || error.status === 429 || error.status >= 500)) throw error;
      update(work, error);
      await api.pause(RETRY_SECONDS, signal);
    }
  }
  return work;
}
