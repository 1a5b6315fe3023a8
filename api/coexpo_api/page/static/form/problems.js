// Putting each of a check's problems at the field that it concerns.

import { fill, h, newId } from "../dom.js";
import { fieldOf, worded } from "../remedies.js";

const MOST_AT_A_FIELD = 3;

export function problemPlaces() {
  let places = [];

  /** A place for the problems under some JSON pointers. Pointers that move are given as a function. */
  function at(...pointers) {
    const element = h("div.problems", { id: newId(), tabIndex: -1 });
    places.push({ element, pointers });
    return element;
  }

  function nearest(pointer) {
    const own = places.flatMap(({ element, pointers }) =>
      pointers.flatMap((each) => (each instanceof Function ? each() : each)).map((each) => [each, element]),
    );
    const above = own.filter(([each]) => `${pointer}/`.startsWith(`${each}/`));
    return above.sort(([one], [other]) => other.length - one.length)[0]?.[1];
  }

  /** Show these in place of the last. Returns the places used, and the problems that have none. */
  function show(problems) {
    places = places.filter(({ element }) => element.isConnected);
    const found = Map.groupBy(problems, (problem) => nearest(fieldOf(problem)));
    for (const { element } of places) {
      const texts = [...new Set((found.get(element) ?? []).map(worded))];
      const rest = texts.length > MOST_AT_A_FIELD && h("p", `And ${texts.length - MOST_AT_A_FIELD} more.`);
      fill(element, ...texts.slice(0, MOST_AT_A_FIELD).map((text) => h("p", text)), rest);
      const control = element.parentElement.matches(".field") && element.parentElement.querySelector("select, input");
      if (control) control.ariaInvalid = texts.length ? "true" : null;
      if (texts.length) element.closest("details")?.setAttribute("open", "");
    }
    const homeless = (found.get(undefined) ?? []).map(worded);
    return { used: [...found.keys()].filter(Boolean), homeless };
  }

  return { at, show };
}
