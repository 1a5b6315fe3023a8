"""Building the design matrix in place, one variable at a time."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from coexpo.design.findings import Findings
from coexpo.design.imputation.imputing import Imputation
from coexpo.design.lookup import shown
from coexpo.design.selection import Variable
from coexpo.design.terms.building import numeric_encoding, scale_of, spread_of
from coexpo.design.terms.encodings import EncodedVariable, Encoding, Indicators
from coexpo.design.terms.levels import Levels, levels_of, order_of, unordered
from coexpo.design.terms.modifier import modifier_of
from coexpo.design.terms.surface import Modifier
from coexpo.design.validation import missing_codes, sparse_data
from coexpo.design.validation.separation import comparable, constant_within, separates
from coexpo.families.base import Rows
from coexpo.numerics.arrays import Floats, sorted_with, standard_deviation, two_valued
from coexpo.schemas.design import Term
from coexpo.spec.variables import Detection
from coexpo.table.column import Column
from coexpo.table.stored import in_threads
from coexpo.wording import quoted

LARGEST = 1e40
"""Beyond this size, or below its reciprocal in range, sums of squares would leave the range of a float."""


class DesignMatrix:
    """The terms of some variables. Scales, knots, levels and means come from all imputed copies together.

    Counts are unweighted, and those of the first copy. `units` has each column's SD or, if it has two values, their
    distance.
    """

    def __init__(self, source: Imputation, study: Rows, findings: Findings) -> None:
        self.source, self.study, self.findings = source, study, findings
        self.variables = variables = source.variables
        self.family = family = study.family
        self.levels = {
            v.name: levels_of(v, source.read(v, Findings()).column, findings) for v in variables if v.categorical
        }
        self.copies = [slice(*ends) for ends in pairwise([0, *np.cumsum(np.bincount(study.copy)).tolist()])]
        self.first = study.take(self.copies[0])
        self.sets, self.cases = comparable(self.first), np.flatnonzero(self.first.y > 0)
        # In a study of rates, every row is compared with the cases.
        timed = family.outcome == "count" or study.time is not None
        self.controls = np.arange(len(self.first.y)) if timed else np.flatnonzero(self.first.y == 0)
        self.widths = [v.width(len(self.levels[v.name].terms) if v.name in self.levels else None) for v in variables]
        self.modifier: Modifier | None = None
        for place, variable in enumerate(variables):
            if variable.modifier and self._read_modifier(variable):
                self.widths[place] = 0

    def _read_modifier(self, variable: Variable) -> bool:
        """Return whether its own effect cancels from the likelihood, as a matching factor's does."""
        column, levels = (
            self.source.read(variable, Findings()).column,
            self.levels.get(variable.name),
        )
        self.modifier_values = values = levels.numbers(column) if levels else column.values
        if values.min() == values.max():
            return False
        self.modifier = modifier_of(
            variable, values, levels.terms if levels else [], self.first, self.study.weight, self.findings
        )
        return self.sets is not None and constant_within(self.modifier.values, self.sets)

    def width(self, role: str) -> int:
        return sum(width for v, width in zip(self.variables, self.widths, strict=True) if v.role == role)

    def fill(self) -> list[Term]:
        """Set `x`, a column-major matrix for each imputed copy, and `encoded`. Return the terms."""
        width = sum(self.widths)
        self.x = [np.empty((rows.stop - rows.start, width), order="F") for rows in self.copies]
        self.means, self.units, self.two_valued = np.empty(width), np.ones(width), np.zeros(width, bool)
        self.encoded: dict[int, EncodedVariable] = {}
        self.rules: dict[str, Detection | None] = {}
        made: list[Term] = []
        placed = zip(self.variables, accumulate(self.widths, initial=0), self.widths, strict=False)
        starts = [
            (variable, start) for variable, start, width in placed if width or not (variable.modifier and self.modifier)
        ]
        for found, findings in in_threads(lambda pair: self._fill(*pair), starts, len(self.study.y)):
            made += found
            self.findings.extend(findings)
        return made

    def insert(self, place: int, count: int, columns: list[Iterator[Floats]]) -> None:
        """Put so many more columns, given for each copy, before the one at `place`."""
        wider = [np.empty((len(x), x.shape[1] + count), order="F") for x in self.x]
        for new, old, own in zip(wider, self.x, columns, strict=True):
            new[:, :place], new[:, place + count :] = old[:, :place], old[:, place:]
            for j, column in enumerate(own, place):
                new[:, j] = column
        self.x, added = wider, [x[:, place : place + count] for x in wider]
        self.means = np.insert(self.means, place, np.mean([x.mean(axis=0) for x in added], axis=0))
        self.units = np.insert(self.units, place, [column.std() for column in added[0].T])
        self.two_valued = np.insert(self.two_valued, place, np.zeros(count, bool))
        for start, each in self.encoded.items():
            if each.columns.start >= place:
                self.encoded[start] = replace(
                    each, columns=range(each.columns.start + count, each.columns.stop + count)
                )

    def _fill(self, variable: Variable, start: int) -> tuple[list[Term], Findings]:
        findings, name = Findings(), quoted(variable.name)
        column, below, self.rules[variable.name], _ = self.source.read(variable, findings)
        levels, is_exposure = self.levels.get(variable.name), variable.role == "exposures"
        weight = self.study.weight
        ordered, by = (
            (np.sort(column.values[~np.isnan(column.values)]), None) if levels else sorted_with(column.values, weight)
        )
        shared: dict[str, object] = {
            "name": variable.name,
            "column": variable.name,
            "label": column.label,
            "classes": list(dict.fromkeys(variable.coding.classes)) if is_exposure else [],
            "missing": next((int(gaps.missing.sum()) for gaps in self.source.gaps if gaps.name == variable.name), None),
            "detected": None if below is None else 1 - float(below.mean()),
        }
        if len(levels.terms) == 1 if levels else ordered[0] == ordered[-1]:
            detail = f"{name} has only one value in the rows that are used, so it holds no information. Leave it out."
            findings.fault("constant_column", variable.pointer, detail)
            return [], findings
        if not levels and not moderate(variable, ordered, findings):
            return [], findings
        missing_codes.undeclared(variable, column, ordered, findings)
        encoding: Encoding | None
        if levels:
            cases = None if self.family.measured else self.cases
            sparse_data.thin_levels(variable, column, levels.terms, cases, findings)
            encoding, values = Indicators(tuple(map(shown, levels.terms))), levels.numbers(column)
        else:
            shared["spread"] = spread = spread_of(ordered, by)
            if is_exposure:
                sparse_data.nearly_constant(variable, ordered, len(self.copies), findings)
            encoding, values = numeric_encoding(variable, column, ordered, by, spread, findings), column.values
        if not encoding:
            return [], findings
        made, weights = [], _joint_weights(variable, column, ordered, levels, findings) if is_exposure else None
        for place, (encoded, fields) in enumerate(
            zip(encoding.encode(values), encoding.describe(variable.name), strict=True), start
        ):
            for x, rows in zip(self.x, self.copies, strict=True):
                x[:, place] = encoded[rows]
            self.means[place], self.two_valued[place] = (
                np.average(encoded, weights=weight),
                fields["kind"] == "flag" or two_valued(ordered),
            )
            if getattr(encoding, "scale", None) != "sd":
                self.units[place] = np.ptp(encoded) if self.two_valued[place] else standard_deviation(encoded, weight)
            shared["joint_weight"] = weights and weights[place - start]
            made.append(Term(**shared | fields | self._information(variable, fields, self.x[0][:, place], findings)))
        recorded = None if encoding.decode else [values[rows].copy() for rows in self.copies]
        self.encoded[start] = EncodedVariable(variable.name, encoding, range(start, start + len(made)), recorded)
        return made, findings

    def _information(
        self, variable: Variable, fields: dict[str, object], values: Floats, findings: Findings
    ) -> dict[str, object]:
        """What the outcome can say about one term."""
        if self.sets is not None and constant_within(values, self.sets):
            grouped = self.study.group is not None
            among = f"within any {self.family.groups}" if grouped else "among those at risk at any event"
            detail = (
                f"{quoted(fields.get('name', variable.name))} never varies {among}, so its effect cancels from the "
                "likelihood and cannot be estimated. Leave it out: the design already holds it fixed."
            )
            findings.fault("constant_within_sets", variable.pointer, detail)
        facts: dict[str, object] = {"exposed": int(values.sum())} if fields["kind"] == "flag" else {}
        if not self.family.measured:
            if facts:
                cases = int((values * self.first.y).sum())
                facts |= {"exposed_cases": cases, "no_exposed_cases": not cases}
            matched = self.sets if self.study.time is None else None
            facts["separated"] = separates(values, self.cases, self.controls, matched)
        return facts

    def resolved(self) -> list[Variable]:
        """The variables, each with every default of its coding filled in."""

        def filled(variable: Variable) -> dict[str, object]:
            is_exposure = variable.role == "exposures"
            if levels := self.levels.get(variable.name):
                return levels.resolved() | ({"scale": None} if is_exposure else {})
            return {
                "transform": variable.coding.transform or "none",
                "detection": self.rules.get(variable.name),
            } | ({"scale": scale_of(variable)} if is_exposure else {})

        return [replace(variable, coding=variable.coding.replace(**filled(variable))) for variable in self.variables]


def _joint_weights(
    variable: Variable, column: Column, ordered: Floats, levels: Levels | None, findings: Findings
) -> list[int]:
    """An exposure's weights in a joint effect. Two numbers may be codes, as a categorical column's are."""
    if not levels:
        if variable.coding.categories or not two_valued(ordered) or variable.coding.detection:
            return [0] * (variable.width(None) - 1) + [1]
        two = column.take(np.array([column.values.argmin(), column.values.argmax()])).profile().levels
        levels = Levels(two, order_of(column, two))
    if not levels.order:
        unordered(variable, levels.terms, findings)
    return levels.joint_weights()


def moderate(variable: Variable, ordered: Floats, findings: Findings) -> bool:
    """Whether sorted values are of a size that can be computed with."""
    size, reach = max(abs(ordered[0]), abs(ordered[-1])), ordered[-1] - ordered[0]
    if size > LARGEST or reach < max(1 / LARGEST, 1e-13 * size):
        detail = (
            f"{quoted(variable.name)} runs from {ordered[0]:.17g} to {ordered[-1]:.17g}, too large or too narrow a "
            "range to compute with. Change its units or, if an extreme value is a code, "
            f"{missing_codes.as_missing(variable.name, [float(max(ordered[[0, -1]], key=abs))])}."
        )
        findings.fault("extreme_values", variable.pointer, detail)
        return False
    return True
