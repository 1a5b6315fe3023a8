// Building elements. Text only ever becomes text nodes, so no name or message can become markup.

/** h("button.primary", {onclick, "aria-label": "..."}, "text", child, [more]). Null and false children are left out. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const properties = parts[0]?.constructor === Object ? parts.shift() : {};
  fill(element, parts);
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined || value === null) continue;
    if (name.includes("-") || name === "role") element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const bullets = (items, selector = "ul") => h(selector, ...items.map((item) => h("li", item)));

let made = 0;
export const newId = () => `element-${++made}`;

export function field(label, control, hint) {
  control.id ||= newId();
  const help = hint && h("span.hint", { id: newId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div.field", h("label", { htmlFor: control.id }, label), control, help);
}

/** `choices` are pairs of a value and its text. */
export function select(choices, value, onchange) {
  const options = choices.map(([each, text]) => h("option", { value: each }, text));
  return h("select", { value: value ?? "", onchange: (event) => onchange(event.target.value) }, options);
}

export function input(value, oninput, properties) {
  const handler = (event) => oninput(event.target.value);
  return h("input", { type: "text", value: value ?? "", autocomplete: "off", oninput: handler, ...properties });
}

export function checkbox(label, checked, onchange) {
  const box = h("input", { type: "checkbox", checked, onchange: () => onchange(box.checked) });
  return h("label.check", box, h("span", label));
}

export function notice(kind, ...children) {
  return h(`div.notice.${kind}`, { role: kind === "bad" ? "alert" : null }, children);
}

export function failure(error, retry) {
  const again = retry && h("button", { type: "button", onclick: retry }, "Try again");
  return notice(
    "bad",
    error.message.split("\n").map((line) => h("p", line)),
    again,
  );
}

export const waiting = (text) => h("p.waiting", { role: "status" }, text);

/** A place that shows a waiting state, then what `load` gives, or else the error and a way to try again. */
export function loading(text, load) {
  const place = h("div");
  const attempt = async () => {
    fill(place, waiting(text));
    try {
      fill(place, await load());
    } catch (error) {
      if (error.name === "AbortError") return;
      fill(place, error.status === 422 ? h("p.empty", error.message) : failure(error, attempt));
    }
  };
  attempt();
  return place;
}

/** A button that is busy while `act` runs, and shows its error in `errors`. */
export function action(selector, label, errors, act) {
  const button = h(selector, { type: "button" }, label);
  button.onclick = async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    fill(errors);
    try {
      await act();
    } catch (error) {
      if (error.name !== "AbortError") fill(errors, failure(error));
    } finally {
      button.ariaBusy = null;
    }
  };
  return button;
}

/** The top of a screen. It takes the focus, so that a screen reader announces where the user now is. */
export function heading(title, ...below) {
  document.title = `${title} · coexpo`;
  const element = h("h1", { tabIndex: -1 }, title);
  requestAnimationFrame(() => document.activeElement === document.body && element.focus({ preventScroll: true }));
  return h("header.heading", element, below);
}
