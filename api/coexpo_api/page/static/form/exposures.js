// The step that names the exposures, class by class.

import { field, fill, h, input, select } from "../dom.js";
import { exposureEntries, newGroup } from "./draft.js";
import { levelOrders } from "./levels.js";
import { picker } from "./picker.js";

export const TRANSFORMS = [
  ["", "None"],
  ["log", "Natural log"],
  ["log2", "Log base 2"],
  ["log10", "Log base 10"],
  ["log1p", "Log of 1 + value"],
  ["sqrt", "Square root"],
];
const SCALES = [
  ["", "Standard deviation"],
  ["iqr", "Interquartile range"],
  ["none", "Unit (after any transform)"],
  ["quartiles", "Quartile"],
  ["categorical", "Category"],
];
const SHAPES = [
  ["", "Straight line"],
  ["curve", "Curve"],
  ["quartiles", "Quartiles against the lowest"],
  ["cuts", "Groups at my cut points"],
];
const INTERACTIONS = [
  ["", "None"],
  ["all", "All pairs"],
  ["within", "Pairs within a class"],
  ["between", "Pairs from different classes"],
];
const SUBSTITUTES = [
  ["", "Choose a value"],
  ["impute", "Imputed values"],
  ["limit/sqrt2", "Limit / √2"],
  ["limit/2", "Limit / 2"],
  ["limit", "The limit"],
  ["zero", "Zero"],
];

const isFlag = ({ distinct }) => distinct === 2;

function groupFields(form, group, remove) {
  const setter = (key) => form.setter(group, key);
  const columns = picker(form, "exposures", () => group.columns, setter("columns"));
  const transform = field("Transform", select(TRANSFORMS, group.transform, setter("transform")));
  const scale = field("Report effects per", select(SCALES, group.scale, setter("scale")));
  const shape = field("Shape", select(SHAPES, group.shape, setter("shape")));
  const cuts = field("Cut points", input(group.cuts, setter("cuts"), { placeholder: "Such as 3.5, 5" }));
  const detection = field("Below the detection limit, use", select(SUBSTITUTES, group.detection, setter("detection")));
  const flag = field("Non-detects are flagged in", input(group.flag ?? "", setter("flag"), { placeholder: "Such as LBD*L" }));
  const divisor = field("Divide by", form.columnSelect("Nothing", group.divisor ?? "", setter("divisor")));
  const flags = h("p.hint", "An exposure with two values is compared as it is: the higher with the lower.");

  function refresh() {
    columns.refresh();
    const profiles = group.columns.map(form.profile);
    detection.hidden = !group.detection && !group.flag && !profiles.some(({ stray }) => stray);
    flags.hidden = !profiles.some(isFlag);
    const plain = !group.transform && !group.scale && !group.shape;
    transform.hidden = shape.hidden = profiles.length > 0 && profiles.every(isFlag) && plain;
    scale.hidden = transform.hidden || ["quartiles", "cuts"].includes(group.shape);
    flag.hidden = divisor.hidden = transform.hidden && !group.flag && !group.divisor;
    cuts.hidden = group.shape !== "cuts";
  }

  refresh();
  const name = field("Class (optional)", input(group.name, setter("name"), { placeholder: "Such as PCBs" }));
  const element = h(
    "div.group",
    columns.element,
    h("div.fields", transform, shape, cuts, scale, name, divisor, flag, detection),
    flags,
    form.problemsAt(() =>
      exposureEntries(form.draft).flatMap(([owner], at) => (owner === group ? `/exposures/${at}` : [])),
    ),
    remove && h("button.link", { type: "button", onclick: remove }, "Remove this class"),
  );
  return { element, refresh };
}

export function exposuresStep(form) {
  const { groups } = form.draft;
  const place = h("div");
  let shown = [];

  function show() {
    const remover = (at) => () => {
      groups.splice(at, 1);
      show();
      add.focus();
      form.changed();
    };
    shown = groups.map((group, at) => groupFields(form, group, groups.length > 1 && remover(at)));
    fill(place, ...shown.map(({ element }) => element));
  }

  const add = h("button", { type: "button" }, "Add another class");
  add.onclick = () => {
    groups.push({ ...newGroup(), transform: groups.at(-1).transform, scale: groups.at(-1).scale });
    show();
    place.lastChild.querySelector("input").focus();
    form.changed();
  };
  form.onChange(() => shown.forEach(({ refresh }) => refresh()));
  show();
  const interactions = field(
    "Interactions",
    select(INTERACTIONS, form.draft.interactions, form.setter(form.draft, "interactions")),
  );
  return [
    place,
    levelOrders(form),
    form.problemsAt("/exposures"),
    h("div.buttons", add, h("span.hint", "Each class gets a joint effect, and can have its own transform.")),
    h("div.fields", form.withProblems("/interactions", interactions)),
  ];
}
