// The contrast between two exposure profiles that the user types in.

import { fill, h, input } from "../dom.js";

const MAX_LISTED = 200;
const typed = (values) => Object.fromEntries(Object.entries(values).filter(([, text]) => text));

export function profilesPanel(show, { exposures }) {
  const [reference, profile, place] = [{}, {}, h("div")];
  const classes = exposures.flatMap((group) => group.class ?? []);
  const names = [...new Set([...classes, ...exposures.flatMap((group) => group.columns)])].slice(0, MAX_LISTED);
  const box = (values, name, side) =>
    input("", (text) => (values[name] = text.trim()), { ariaLabel: `${name} ${side}`, placeholder: side });
  const lines = names.map((name) => h("li", h("span.name", name), box(reference, name, "from"), box(profile, name, "to")));

  function compare(event) {
    event.preventDefault();
    const options = { profile: typed(profile), reference: typed(reference) };
    if (!Object.keys(options.profile).length) return fill(place, h("p.empty", "Fill in at least one “to”."));
    fill(place, show.figure("profile_contrast", "The contrast", options), show.table("profile_contrast", options));
  }

  const hint = "Give a value in the exposure's own units, a level, or a percentile such as p75. A blank is the median.";
  return [h("form", { onsubmit: compare }, h("p.hint", hint), h("ul.codings", lines), h("button.primary", "Compare")), place];
}
