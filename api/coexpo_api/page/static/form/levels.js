// The order of an exposure's levels, asked for where the service cannot tell it.

import { fill, h, select } from "../dom.js";
import { levelName } from "../words.js";

function order(form, name) {
  const [{ levels = [] }, { draft }] = [form.profile(name), form];
  const choices = [["", "Choose"], ...levels.map((level) => [level.value, levelName(level)])];
  const places = levels.map((_, at) => {
    const place = select(choices, draft.levels[name]?.[at], () => {
      draft.levels[name] = places.map(({ value }) => value);
      form.changed();
    });
    place.ariaLabel = `Level ${at + 1} of ${name}`;
    return place;
  });
  return h("li", h("span.name", name), h("span.hint", "From least to most exposed"), places);
}

export function levelOrders(form) {
  const list = h("ul.codings");
  let shown = [];
  form.onCheck((check) => {
    const byColumn = Map.groupBy(check?.exposures ?? [], ({ column }) => column);
    const unknown = (name) => byColumn.get(name)?.every(({ joint_weight: weight }) => weight === 0);
    const names = form.draft.groups
      .flatMap(({ columns }) => columns)
      .filter((name) => shown.includes(name) || form.draft.levels[name] || unknown(name));
    if (JSON.stringify(names) === JSON.stringify(shown)) return;
    shown = names;
    fill(list, ...names.map((name) => order(form, name)));
  });
  return list;
}
