// The service's public routes.

import { h } from "./dom.js";
import { worded } from "./remedies.js";
import * as session from "./session.js";

const UNREACHABLE = "The service cannot be reached. Check your connection. Fits that were running carry on.";
const ROUTES = new URL("../v1/", import.meta.url);
let screen = new AbortController();

/** An RFC 9457 problem. Its status is 0 if there was no answer. */
export class ApiError extends Error {
  constructor({ status, errors = [], ...problem }) {
    super((errors.length ? errors : [problem]).map(worded).join("\n"));
    Object.assign(this, { status, errors });
  }
}

/** Drop every request of the screen that the user is leaving. */
export function leaveScreen() {
  screen.abort();
  screen = new AbortController();
}

export const screenSignal = () => screen.signal;

export async function pause(seconds, signal = screen.signal) {
  await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  signal.throwIfAborted();
}

function problemOf(status, text, ofSession = true) {
  let problem = {
    status,
    detail: status ? `The service answered with status ${status}. Try again soon.` : UNREACHABLE,
  };
  try {
    problem = { ...problem, ...JSON.parse(text) };
  } catch {
    // A proxy's error page is no problem document.
  }
  const error = new ApiError(problem);
  if (status === 401 && ofSession) dispatchEvent(new CustomEvent("keyrefused", { detail: error.message }));
  return error;
}

/** A result that a worker is still computing comes as a 202 with no Location, and is asked for again. */
async function send(path, { method, body, key, idempotencyKey, signal = screen.signal } = {}) {
  const headers = key ? { Authorization: `Bearer ${key}` } : session.credentials();
  if (body) headers["Content-Type"] = "application/json";
  if (idempotencyKey) headers["Idempotency-Key"] = idempotencyKey;
  const request = { method: method ?? (body ? "POST" : "GET"), headers, body: body && JSON.stringify(body), signal };
  for (;;) {
    const response = await fetch(new URL(path, ROUTES), request).catch((error) => {
      throw error.name === "AbortError" ? error : problemOf(0);
    });
    if (!response.ok) throw problemOf(response.status, await response.text(), !key);
    if (response.status !== 202 || response.headers.has("Location")) return response;
  }
}

export async function json(path, options) {
  const response = await send(path, options);
  return response.status === 204 ? null : response.json();
}

/** A whole list. */
export async function all(path, filters = {}) {
  const query = new URLSearchParams({ ...filters, limit: 1000 });
  const { items, next_cursor: cursor } = await json(`${path}?${query}`);
  return cursor ? [...items, ...(await all(path, { ...filters, cursor }))] : items;
}

export const text = async (path) => (await send(path)).text();

/** An image that the service draws, at `scale` times its printed size. */
export async function image(path, alt, scale, options) {
  const source = URL.createObjectURL(await (await send(path, options)).blob());
  screen.signal.addEventListener("abort", () => URL.revokeObjectURL(source));
  const element = h("img", { src: source, alt });
  await element.decode();
  element.width = element.naturalWidth * scale;
  return element;
}

export function save(blob, name) {
  const link = h("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** A download goes on if the user moves to another screen. */
export async function download(path, name, options) {
  save(await (await send(path, { ...options, signal: null })).blob(), name);
}

/** fetch cannot report how much has been sent. */
export function upload(form, progress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", new URL("datasets", ROUTES));
    for (const header of Object.entries(session.credentials())) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => progress(event.loaded / event.total);
    request.onabort = () => reject(new DOMException("The user left.", "AbortError"));
    request.onerror = () => reject(problemOf(0));
    request.onload = () => {
      if (request.status === 201) resolve(JSON.parse(request.responseText));
      else reject(problemOf(request.status, request.responseText));
    };
    screen.signal.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}
