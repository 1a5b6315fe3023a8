// What the user has chosen so far, and the spec that it stands for.

import { defaultPrior, families, hasRatios, priors } from "../models.js";
import * as session from "../session.js";

export const newGroup = () => ({ columns: [], name: "", transform: "", scale: "", detection: "", shape: "", cuts: "" });

function blank() {
  return {
    family: "",
    outcome: { column: "" },
    groups: [newGroup()],
    covariates: [],
    interactions: "",
    modifier: "",
    filter: [],
    drop: false,
    impute: false,
    codes: "",
    coded: [],
    levels: {},
    survey: {},
    groupings: [],
    independent: false,
    imputation: "",
    minCell: "",
    prior: "all",
    previewed: defaultPrior,
    range: ["", ""],
    widths: false,
    sampling: {},
  };
}

export const draftOf = (dataset) => ({ ...blank(), ...session.recall(`draft.${dataset.id}`) });
export const keepDraft = (dataset, draft) => session.keep(`draft.${dataset.id}`, draft);

export function keepExampleDraft(dataset) {
  const columns = dataset.columns.map(({ name }) => name).filter((name) => name.startsWith("herbicide_"));
  keepDraft(dataset, {
    ...blank(),
    outcome: { column: "case" },
    groups: [{ ...newGroup(), columns }],
    covariates: [
      { column: "smoker", form: "numeric" },
      { column: "age_band", form: "categorical" },
    ],
  });
}

/** The outcome's keys that its family has a use for. A rate has an event only if its outcome is a status. */
export function outcomeKeys({ family, isStatus }) {
  const { needs = [], allows = [], outcome } = families[family] ?? {};
  const event = allows.includes("event") && (outcome === "event" || isStatus) ? ["event"] : [];
  return [...event, ...needs, ...allows.filter((key) => key !== "event")];
}

export function outcomeOf(draft) {
  return given(Object.fromEntries(["column", ...outcomeKeys(draft)].map((key) => [key, draft.outcome[key]])));
}

/** The columns that have a role, and so cannot be given another. */
export function taken(draft) {
  const { column, time, matched_set, strata } = outcomeOf(draft);
  const covariates = draft.covariates.map((each) => each.column);
  return new Set([
    column,
    time,
    matched_set,
    strata,
    draft.imputation,
    ...draft.groups.flatMap((group) => group.columns),
    ...covariates,
  ]);
}

export const usedGroups = (draft) => draft.groups.filter((group) => group.columns.length);
export const usedFilters = (draft) => draft.filter.filter(({ column, value }) => column && value.trim());
const rangeKey = (draft) => (hasRatios(draft.family) ? "ratio_range" : "difference_range");
const given = (object) => Object.fromEntries(Object.entries(object).filter(([, value]) => value));

/** Text that is no number is sent as it is, for the service to name the fault. */
function number(text) {
  const value = Number(text.replace("−", "-"));
  return text.trim() && Number.isFinite(value) ? value : text;
}

function exposures({ name, transform, scale, detection, flag, divisor, shape, cuts }) {
  const line = { quartiles: { quantiles: 4 }, categorical: { type: "categorical" } }[scale] ?? { scale };
  const shapes = { curve: { ...line, spline: 4 }, quartiles: { categories: 4 }, cuts: { categories: codesIn(cuts ?? "") } };
  const coding = shapes[shape] ?? line;
  return given({
    class: name.trim(),
    transform,
    ...coding,
    detection: (detection || flag?.trim()) && given({ substitute: detection, flag: flag?.trim() }),
    divide_by: divisor,
  });
}

const withOdd = (draft, odd) =>
  draft.coded.filter((each) => each.column && each.odd === odd).map(({ column }) => column);

/** An entry of the spec, with what the user has said of one of its columns. */
function withOwn(draft, column, entry, levels = []) {
  if (levels.length > 1) return given({ class: entry.class, levels });
  const minus = withOdd(draft, "limits").includes(column);
  return minus ? { ...entry, detection: { ...entry.detection, negative_limits: true } } : entry;
}

/** Pairs of a class and its entry in the spec. A column with settings of its own splits the class's entry. */
export function exposureEntries(draft) {
  return usedGroups(draft).flatMap((group) => {
    const [shared, runs] = [exposures(group), []];
    for (const column of group.columns) {
      const own = withOwn(draft, column, shared, draft.levels[column]?.filter(Boolean));
      if (own !== runs.at(-1)?.[0]) runs.push([own, []]);
      runs.at(-1)[1].push(column);
    }
    return runs.map(([own, columns]) => [group, { columns, ...own }]);
  });
}

/** Numbers may be parted by spaces too, but a code such as "not measured" stays whole. */
const codesIn = (text) =>
  text
    .split(/[,;]|(?<=\d)\s+(?=[-−\d])/)
    .map((code) => code.trim().replace(/^"(.*)"$/, "$1"))
    .filter(Boolean)
    .map(number);

function missingCodes({ codes, coded }) {
  const everywhere = codesIn(codes);
  const own = [...Map.groupBy(coded, ({ column }) => column)]
    .map(([column, rows]) => [column, rows.flatMap((row) => codesIn(row.codes))])
    .filter(([column, found]) => column && found.length)
    .map(([column, found]) => [column, [...everywhere, ...found]]);
  if (!own.length) return everywhere.length && everywhere;
  return given({ "*": everywhere.length && everywhere, ...Object.fromEntries(own) });
}

function covariate({ column, form, reference }) {
  const codings = { categorical: { type: form, reference }, spline: { spline: 4 }, log: { transform: "log" } };
  return given({ column, ...(codings[form] ?? { type: "numeric" }) });
}

export function priorOf(draft) {
  const model = draft.prior === "all" ? draft.previewed : draft.prior;
  return draft.range.some((end) => end.trim()) ? { model, [rangeKey(draft)]: draft.range.map(number) } : { model };
}

export function specOf(draft) {
  const [survey, groupings] = [given(draft.survey), draft.groupings.filter(Boolean)];
  const real = withOdd(draft, "real");
  const filter = usedFilters(draft).map(({ column, test, value }) => ({ column, [test]: value.trim() }));
  return given({
    family: draft.family,
    outcome: outcomeOf(draft),
    exposures: exposureEntries(draft).map(([, entry]) => entry),
    covariates: draft.covariates.map((each) => withOwn(draft, each.column, covariate(each))),
    interactions: draft.interactions,
    modifier: draft.modifier,
    filter: filter.length && filter,
    missing: draft.impute ? "impute" : draft.drop && "drop",
    missing_codes: missingCodes(draft),
    as_recorded: real.length && real,
    survey: Object.keys(survey).length && survey,
    random_intercepts: (groupings.length > 0 || draft.independent) && groupings,
    imputation: draft.imputation,
    min_cell: draft.minCell.trim() && number(draft.minCell),
    prior: priorOf(draft),
    sampling: Object.fromEntries(Object.entries(given(draft.sampling)).map(([key, text]) => [key, number(text)])),
  });
}

/** The route and the body that run a draft. */
export function submissionOf(dataset, draft) {
  const spec = specOf(draft);
  const body = { dataset_id: dataset.id, spec };
  if (draft.prior !== "all" && !draft.widths) return ["jobs", body];
  const grid = { priors: draft.prior === "all" ? Object.keys(priors) : [draft.prior] };
  if (draft.widths) grid.width_factors = [0.5, 1, 2];
  const under = draft.prior === "all" ? "four priors" : draft.prior;
  return [
    "batches",
    {
      ...body,
      grid,
      label: `Effects on ${spec.outcome.column.slice(0, 100)} under ${under}${draft.widths ? ", at three widths" : ""}`,
    },
  ];
}
