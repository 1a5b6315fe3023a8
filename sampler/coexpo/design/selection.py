"""Which columns a spec names, and in what role."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

from coexpo import limits
from coexpo.design import codebook
from coexpo.design.findings import Findings
from coexpo.design.lookup import captures, matches, no_match
from coexpo.errors import remedy
from coexpo.spec.base import pointer
from coexpo.spec.spec import Spec
from coexpo.spec.variables import AnyOf, CodebookEntry, Coding, Condition, Covariate, Detection
from coexpo.wording import quoted

ROLES = {
    "column": "the outcome",
    "person_time": "the person-time",
    "matched_set": "the matched set",
    "time": "the time",
    "entry": "the entry time",
    "strata": "a stratum",
    "imputation": "the imputation column",
    "random_intercepts": "a grouping",
    "exposures": "an exposure",
    "covariates": "a covariate",
}
LABELS = ("matched_set", "random_intercepts", "survey_strata", "psu", "cycle")
"""The roles of columns that only name groups, in which a code for missing in all columns may be a name."""
MAY_ALSO_BE_ADJUSTED_FOR = ("person_time", "entry")


@dataclass(frozen=True)
class Variable:
    """A column in one of the `ROLES`, with the part of the spec that says how it is coded.

    `companions` has the missing codes of its flag, limit and divisor. If it is `as_recorded`, as the `recorded`
    columns are, no value is taken for a code, and if it is `exact`, numbers that differ by rounding differ. The
    `modifier` is a covariate, whether or not the spec lists it as one.
    """

    name: str
    role: str
    pointer: str
    coding: Any = None
    missing_codes: tuple[Any, ...] = ()
    companions: dict[str, list[Any]] = field(default_factory=dict)
    as_recorded: bool = False
    recorded: frozenset[str] = frozenset()
    exact: bool = False
    modifier: bool = False

    @property
    def categorical(self) -> bool:
        return getattr(self.coding, "type", None) == "categorical"

    @property
    def detection(self) -> Detection | None:
        return getattr(self.coding, "detection", None)

    @property
    def divide_by(self) -> str | None:
        return getattr(self.coding, "divide_by", None)

    @property
    def recoded(self) -> bool:
        """Whether its values may differ from the table's."""
        return bool(self.missing_codes or self.detection or self.divide_by or getattr(self.coding, "spellings", None))

    def width(self, levels: int | None) -> int:
        """Its number of terms, given its number of levels if it is categorical. An exposure's bends are not counted."""
        if groups := getattr(self.coding, "categories", None):
            return len(groups) if isinstance(groups, list) else groups - 1
        return levels - 1 if levels else (self.role == "covariates" and self.coding.spline) or 1

    def pointer_to(self, *keys: str) -> str:
        """The pointer to a key of the list entry that names this column."""
        return "/".join([*self.pointer.split("/")[:3], *keys])


@dataclass(frozen=True)
class Selection:
    """`design` has the outcome and the columns beside it. A row must pass one test of each list in `filter`.

    Each of the `groupings` is made by the combinations of some columns of the design.
    """

    design: list[Variable]
    terms: list[Variable]
    filter: list[list[Variable]]
    imputation: Variable | None
    survey: list[Variable]
    groupings: dict[str, list[Variable]]

    @property
    def modelled(self) -> list[Variable]:
        return self.design + self.terms


def select(spec: Spec, names: Collection[str], findings: Findings) -> Selection:
    """Look up every name and pattern of a spec. What is not found is a fault, and is left out."""

    def exact(name: str, role: str, at: str, coding: Any = None) -> list[Variable]:
        found = matches(name, names)
        if len(found) == 1:
            _other_capitals(name, found[0], at, findings)
            return [Variable(found[0], role, at, coding)]
        detail = f"{quoted(name)} matches several columns. Name one." if found else no_match(name, names, "column")
        findings.fault("unknown_column", at, detail)
        return []

    design = exact(spec.outcome.column, "column", "/outcome")
    for role in spec.outcome.given("person_time", "matched_set", "time", "entry", "strata"):
        value = getattr(spec.outcome, role)
        for name in value if isinstance(value, list) else [value]:
            design += exact(name, role, pointer("outcome", role))
    groupings: dict[str, list[Variable]] = {}
    for entry in spec.random_intercepts or ():
        path = [entry] if entry in names else entry.split("/")
        nested = [v for name in path for v in exact(name, "random_intercepts", "/random_intercepts")]
        groupings |= {"/".join(v.name for v in nested[:depth]): nested[:depth] for depth in range(1, len(nested) + 1)}
    design += {variable.name: variable for own in groupings.values() for variable in own}.values()
    survey = []
    for key in spec.survey.given("weights", "strata", "psu", "cycle") if spec.survey else ():
        survey += exact(getattr(spec.survey, key), key.replace("strata", "survey_strata"), pointer("survey", key))
    for pattern in spec.survey.replicates if spec.survey else ():
        others = [name for name in matches(pattern, names) if all(name != v.name for v in survey)] or [pattern]
        survey += [
            v for name in others[: limits.REPLICATES + 1] for v in exact(name, "replicates", "/survey/replicates")
        ]
    imputation = exact(spec.imputation, "imputation", "/imputation") if spec.imputation else []
    tests = [
        [v for at, test in _tests(place, entry) for v in exact(test.column, "filter", at, test)]
        for place, entry in enumerate(spec.filter)
    ]
    modifier = exact(spec.modifier, "covariates", "/modifier") if spec.modifier else []
    terms = _terms(spec, names, design + imputation, next((each.name for each in modifier), None), findings)
    codes, recorded = codes_by_column(spec, names, findings), recorded_columns(spec, names, findings)

    def coded(variables: list[Variable]) -> list[Variable]:
        everywhere = spec.missing_codes if isinstance(spec.missing_codes, list) else []
        return [
            replace(
                v,
                missing_codes=tuple(codes.get(v.name, [] if v.role in LABELS else everywhere)),
                companions={name: codes.get(name, everywhere) for name in _companions(v, v.name, names).values()},
                as_recorded=v.name in recorded,
                recorded=recorded,
                exact=spec.near_ties == "keep",
            )
            for v in variables
        ]

    return Selection(
        coded(design), coded(terms), list(map(coded, tests)), next(iter(imputation), None), coded(survey), groupings
    )


def _tests(place: int, entry: Condition | AnyOf) -> list[tuple[str, Condition]]:
    if isinstance(entry, AnyOf):
        return [(pointer("filter", place, "any", i), test) for i, test in enumerate(entry.any)]
    return [(pointer("filter", place), entry)]


def _terms(
    spec: Spec, names: Collection[str], design: list[Variable], modifier: str | None, findings: Findings
) -> list[Variable]:
    """The exposures and then the covariates. A pattern passes over columns that are named exactly elsewhere."""
    listed = [
        Variable(name, "exposures", pointer("exposures", i, *("columns", j) * (len(group.columns) > 1)), group)
        for i, group in enumerate(spec.exposures)
        for j, name in enumerate(group.columns)
    ] + [Variable(each.column, "covariates", pointer("covariates", i), each) for i, each in enumerate(spec.covariates)]
    if len(listed) > limits.EXPOSURES + limits.COVARIATES:
        detail = f"A model may have {limits.EXPOSURES:,} exposures and {limits.COVARIATES:,} covariates."
        findings.fault("too_many_terms", "/exposures", detail)
        return []
    taken, book = dict[str, Variable](), codebook.entries(spec, names)

    def column(entry: Variable, name: str) -> Variable:
        return _with_detection(_with_codebook(entry, book.get(name)), name, names, findings)

    def claim(variable: Variable) -> bool:
        first = taken.setdefault(variable.name, variable)
        shared = MAY_ALSO_BE_ADJUSTED_FOR + ("strata",) * (variable.name == modifier)
        if first is variable or (first.role in shared and variable.role == "covariates"):
            taken[variable.name] = variable
            return True
        hint = ' To put it in two classes, give "class" a list.' * (first.role == variable.role == "exposures")
        detail = f"{quoted(variable.name)} is already {ROLES[first.role]}. Use it once.{hint}"
        findings.fault("column_used_twice", variable.pointer, detail)
        return False

    for variable in design:
        claim(variable)
    is_pattern = ["*" in entry.name and entry.name not in names for entry in listed]
    found: list[list[Variable]] = [[] for _ in listed]
    for place, entry in enumerate(listed):
        if is_pattern[place]:
            continue
        for name in matches(entry.name, names):
            _other_capitals(entry.name, name, entry.pointer, findings)
            found[place] = [v for v in [column(entry, name)] if claim(v)]
            break
        else:
            _unknown(entry, names, findings)
    named = dict(taken)
    for place, entry in enumerate(listed):
        if is_pattern[place]:
            hits = [name for name in matches(entry.name, names) if not name.startswith("(column ")]
            companions = {
                other
                for name in hits
                for other in _companions(_with_codebook(entry, book.get(name)), name, names).values()
            }
            free = [name for name in hits if name not in named and name not in companions]
            if not hits:
                _unknown(entry, names, findings)
            elif not free and entry.role == "exposures":
                detail = f"{quoted(entry.name)} matches only columns that are named elsewhere. Remove it."
                findings.fault("column_used_twice", entry.pointer, detail)
            for name in hits:
                if name in named and named[name].role not in ("exposures", "covariates"):
                    detail = f"{quoted(entry.name)} passes over {quoted(name)}, which is {ROLES[named[name].role]}."
                    findings.warn("pattern_passes_over", entry.pointer, detail)
            again = [name for name in free if name not in taken or taken[name].pointer_to() != entry.pointer_to()]
            found[place] = [v for name in again if claim(v := column(entry, name))]
    terms = [variable for variables in found for variable in variables]
    if modifier in taken and taken[modifier].role == "exposures":
        detail = (
            f"{quoted(modifier)} is an exposure. Make it a covariate or, for its products, {remedy('interactions')}."
        )
        findings.fault("column_used_twice", "/modifier", detail)
    elif modifier and all(variable.name != modifier for variable in terms):
        terms += filter(claim, [Variable(modifier, "covariates", "/modifier", Covariate(column=modifier))])
    return [replace(v, modifier=True) if (v.name, v.role) == (modifier, "covariates") else v for v in terms]


def _unknown(entry: Variable, names: Collection[str], findings: Findings) -> None:
    """Looking for near names is slow, so a long list of unknown ones gets only a few suggestions."""
    brief = f"There is no column {quoted(entry.name)}."
    detail = no_match(entry.name, names, "column") if len(findings.faults) < 20 else brief
    findings.fault("unknown_column", entry.pointer, detail)


def _companions(entry: Variable, name: str, names: Collection[str]) -> dict[str, str]:
    """The flag, limit and divisor of the column `name`, with each * filled in from the pattern that matched it.

    If no pattern did, a * stands for the name or for its stem, as PFHS is that of both LBXPFHS and LBDPFHSL.
    """
    found = {}
    for key, part in ("flag", entry.detection), ("limit", entry.detection), ("divide_by", entry.coding):
        if isinstance(column := getattr(part, key, None), str):
            pieces, stars = column.split("*"), captures(entry.name, name) if "*" in entry.name else None
            choices = [stars] if stars else [[stem] for stem in _stems(name)] if len(pieces) == 2 else []
            filled = [
                "".join(a + b for a, b in zip(pieces, [*stars, ""], strict=True))
                for stars in choices
                if len(pieces) == len(stars) + 1
            ] or [column]
            known = (each for each in [column, *filled] if each in names and (each != name or "*" not in column))
            found[key] = next(known, filled[0])
    return found


def _stems(name: str) -> list[str]:
    """The name, and then what is left of it without a few letters at each end, from the longest."""
    starts = [i for i in range(len(name)) if not any(map(str.isdigit, name[:i])) and (i <= 3 or name[i - 1] in "_. ")]
    ends = [len(name), *(i for i in range(len(name)) if name[i:] in ("LA", "L") or name[i] in "_. ")]
    stems = (name[start:end] for start in starts for end in ends if not any(map(str.isdigit, name[end:])))
    return sorted((stem for stem in stems if len(stem) > 1 or stem == name), key=len, reverse=True)


def _with_codebook(entry: Variable, known: CodebookEntry | None) -> Variable:
    """With the class and the keys of a detection rule that the spec's entry leaves unsaid."""
    coding = entry.coding
    if known and known.classes and entry.role == "exposures" and not coding.classes:
        coding = coding.replace(classes=known.classes)
    if known and known.detection and not (entry.categorical or coding.categorical_keys()):
        own = {key: value for key, value in coding.detection or () if value is not None}
        coding = coding.replace(detection=known.detection.replace(**own))
    return entry if coding is entry.coding else replace(entry, coding=coding)


def _with_detection(entry: Variable, name: str, names: Collection[str], findings: Findings) -> Variable:
    coding: Coding = entry.coding
    columns: dict[str, str | None] = {}
    for key, column in _companions(entry, name, names).items():
        columns[key] = found[0] if len(found := matches(column, names)) == 1 and "*" not in column else None
        columns[key] = column if column in names else columns[key]
        if columns[key] is None:
            at = entry.pointer_to(key) if key == "divide_by" else entry.pointer_to("detection", key)
            detail = f"For {quoted(name)}: {no_match(column.replace('*', ''), names, 'column')}"
            findings.fault("unknown_column", at, detail)
    if "divide_by" in columns:
        coding = coding.replace(divide_by=columns.pop("divide_by"))
    if coding.detection:
        coding = coding.replace(detection=coding.detection.replace(**columns))
    return replace(entry, name=name, coding=coding)


def _other_capitals(written: str, name: str, at: str, findings: Findings) -> None:
    if written != name and written.casefold() == name.casefold():
        findings.warn("other_spelling", at, f"{quoted(written)} was taken as the column {quoted(name)}.")


def recorded_columns(spec: Spec, names: Collection[str], findings: Findings) -> frozenset[str]:
    recorded: set[str] = set()
    for place, pattern in enumerate(spec.as_recorded):
        recorded.update(found := matches(pattern, names))
        if not found:
            _unknown(Variable(pattern, "", pointer("as_recorded", place)), names, findings)
    return frozenset(recorded)


def codes_by_column(spec: Spec, names: Collection[str], findings: Findings) -> dict[str, list[Any]]:
    if not isinstance(spec.missing_codes, dict):
        return {}
    codes: dict[str, list[Any]] = {}
    for pattern in sorted(spec.missing_codes, key=lambda pattern: pattern in names):
        if not (found := matches(pattern, names)):
            _unknown(Variable(pattern, "", pointer("missing_codes", pattern)), names, findings)
        for name in found:
            codes[name] = spec.missing_codes[pattern] + ([] if pattern in names else codes.get(name, []))
    return codes
