"""Multiple imputation of a study's missing values and non-detects, from its seed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from coexpo.design import defaults
from coexpo.design.defaults import MOST_SUBSTITUTED
from coexpo.design.detection import Cleaned, cleaned
from coexpo.design.findings import Findings
from coexpo.design.imputation import predictors
from coexpo.design.imputation.chained import Category, Measurement, completions
from coexpo.design.selection import Variable
from coexpo.design.terms.building import knots_of
from coexpo.design.terms.encodings import TRANSFORMS, NaturalSpline, transformed
from coexpo.design.validation import missing_codes
from coexpo.errors import remedy
from coexpo.families.base import Rows
from coexpo.numerics.arrays import Bools, Floats, Ints, renumbered
from coexpo.spec.spec import Spec
from coexpo.table.stored import Table
from coexpo.wording import listed, quoted

FEWEST_MEASURED, LEAST_MEASURED = 10, 0.05
"""The distinct values, and the share of a column, that it takes to learn its distribution."""
OUTCOME_WEIGHT = 10
"""The outcome's columns are this much larger than others, so that the penalty does not weaken the effects."""
STREAM = 2**32
"""Sets these random numbers apart from any chain's."""


@dataclass(frozen=True)
class Gaps:
    """Which of a column's cells were imputed: those `missing`, and those `censored` by a limit."""

    name: str
    missing: Bools
    censored: Bools

    @property
    def rows(self) -> Ints:
        return np.flatnonzero(self.missing | self.censored)


class Source(NamedTuple):
    """A variable as it was read. `scale` is the transform under which it is imputed, or None for categories."""

    variable: Variable
    read: Cleaned
    gaps: Gaps
    scale: str | None


class Imputation:
    """The `variables` say which columns' non-detects are imputed. With no `gaps` there is one copy, as it was read."""

    def __init__(self, table: Table, variables: list[Variable], study: Rows, spec: Spec, findings: Findings) -> None:
        self.table, self.study, self.spec, self.findings = table, study, spec, findings
        self.variables = [self._decided(v) if v.detection and not spec.imputation else v for v in variables]
        wanted = spec.missing == "impute" or any(_imputes_non_detects(v) for v in self.variables)
        self._sources = {v.name: self._source(v) for v in self.variables} if wanted else {}
        self.gaps = tuple(source.gaps for source in self._sources.values() if len(source.gaps.rows))
        self.copies = (spec.imputed_copies or defaults.IMPUTED_COPIES) if self.gaps else 1
        self._drawn: dict[str, Floats] = {}

    def _decided(self, variable: Variable) -> Variable:
        """With "impute" as its substitute, if none is stated and many values are below a known limit."""
        if not variable.detection or variable.detection.substitute:
            return variable
        imputed = replace(
            variable, coding=variable.coding.replace(detection=variable.detection.replace(substitute="impute"))
        )
        read = cleaned(self.table, imputed, self.study.row, trial := Findings())
        if trial.faults or read.below is None:
            return variable
        known = ~read.column.missing
        many = read.below[known].sum() > MOST_SUBSTITUTED * known.sum()
        return imputed if many and _enough(read.column.values[known & ~read.below], int(known.sum())) else variable

    def _source(self, variable: Variable) -> Source:
        read = cleaned(self.table, variable, self.study.row, self.findings)
        column, missing = read.column, read.column.missing
        censored = np.zeros(len(column), bool) if read.limits is None else np.isfinite(read.limits).any(axis=0)
        gaps = Gaps(variable.name, missing, censored & ~missing)
        measured = column.values[~(missing | censored)]
        if missing.all() or (censored.any() and not _enough(measured, int((~missing).sum()))):
            advice = remedy("detection", {"substitute": "limit/sqrt2"}, variable.name)
            detail = f"{quoted(variable.name)} has too few measured values to impute the others from."
            self.findings.fault(
                "too_few_values", variable.pointer, detail, f"Leave it out{f', or {advice}' * bool(censored.any())}."
            )
        scale = variable.coding.transform or "none"
        if variable.categorical or (not censored.any() and len(np.unique(measured)) <= 2):
            return Source(variable, read, gaps, None)
        # What lies below a limit is a concentration, which a normal distribution would make negative.
        concentration = censored.any() and scale in ("none", "sqrt", "log1p") and measured.min(initial=1) > 0
        return Source(variable, read, gaps, "log" if concentration else scale)

    def run(self) -> Rows:
        """Draw every copy. Return the study's rows, once for each."""
        if not self.gaps:
            return self.study
        for variable, read, _, _ in self._sources.values():
            values = read.column.values
            missing_codes.undeclared(variable, read.column, np.sort(values[~np.isnan(values)]), self.findings)
        self.findings.stop_if_faulty()
        self._caution()
        self.variables = [replace(variable, as_recorded=True) for variable in self.variables]
        rng, n = np.random.default_rng([self.spec.sampling.seed or 0, STREAM]), len(self.study.y)
        self._drawn = {gaps.name: np.empty((self.copies, len(gaps.rows))) for gaps in self.gaps}
        for part in self._parts():
            self._impute(part, rng)
        copy = np.repeat(np.arange(self.copies), n)
        study = replace(self.study.take(np.tile(np.arange(n), self.copies)), copy=copy)
        return (
            study
            if study.group is None
            else replace(study, group=renumbered(copy * (study.group.max() + 1) + study.group))
        )

    def _parts(self) -> list[Bools]:
        """Each level of a modifier is imputed by itself, and a numeric one by thirds, so that effects may differ.

        That takes measured values of every column in each.
        """
        everyone = [np.ones(len(self.study.y), bool)]
        if not (modifier := next((s for s in self._sources.values() if s.variable.modifier), None)):
            return everyone
        values = modifier.read.column.values
        places = (
            np.searchsorted(np.quantile(values, [1 / 3, 2 / 3]), values)
            if modifier.scale
            else modifier.read.column.levels()[1]
        )
        parts = [places == place for place in np.unique(places)]
        if all(part.sum() - part[gaps.rows].sum() >= 2 * FEWEST_MEASURED for part in parts for gaps in self.gaps):
            return parts
        detail = f"Some level of {quoted(modifier.variable.name)} has too few measured values to be imputed by itself."
        self.findings.warn("imputed_linearly", "/modifier", detail, "Differences between levels may be understated.")
        return everyone

    def _impute(self, part: Bools, rng: np.random.Generator) -> None:
        study = self.study.take(part)
        (others, groups), outcomes = (
            predictors.design_columns(study, len(self._sources)),
            list(predictors.outcome_columns(study)),
        )
        columns = [OUTCOME_WEIGHT * _standard(each)[0] for each in outcomes]
        others += [predictors.mean_of_others(each, group) for each in outcomes for group in groups]
        blocks: list[Measurement | Category] = []
        targets: list[tuple[Source, float, float, Ints | None]] = []
        for source in self._sources.values():
            column, gaps = source.read.column.take(part), (source.gaps.missing | source.gaps.censored)[part]
            missing, rows, start = source.gaps.missing[part], np.flatnonzero(gaps), len(columns)
            if source.scale:
                values = transformed(column.values, source.scale)
                known = [values]
                standard, centre, spread = _standard(np.where(missing, values[~missing].mean(), values))
                columns.append(standard)
                if len(rows):
                    bounds = (_bounds(source, np.flatnonzero(part)[rows]) - centre) / spread
                    blocks.append(Measurement(start, rows, *bounds))
                    targets.append((source, centre, spread, None))
                else:
                    others += _bends(source.variable, values)
            else:
                levels = column.levels()[1]
                donors = np.flatnonzero(part)[~missing][np.unique(levels[~missing], return_index=True)[1]]
                codes = 2 * np.eye(len(donors))[:, 1:]
                levels[missing] = rng.choice(levels[~missing], len(rows))
                known = [np.where(missing, np.nan, each) for each in codes[levels].T]
                columns += list(codes[levels].T)
                if len(rows) and len(donors) > 1:
                    blocks.append(Category(list(range(start, len(columns))), rows, codes))
                    targets.append((source, 0, 1, donors))
                elif len(rows):
                    self._drawn[source.gaps.name][:, part[source.gaps.rows]] = donors[0]
            others += [predictors.mean_of_others(each, group) for each in known for group in groups if len(rows)]
        z = np.column_stack(columns + [_standard(each)[0] for each in others])
        for copy, drawn in enumerate(completions(z, blocks, self.copies, rng) if blocks else ()):
            for values, (source, centre, spread, rows_of_levels) in zip(drawn, targets, strict=True):
                if rows_of_levels is None:
                    values = TRANSFORMS[str(source.scale)][1](centre + spread * values)
                else:
                    values = rows_of_levels[values.astype(int)].astype(float)
                self._drawn[source.gaps.name][copy, part[source.gaps.rows]] = values

    def _caution(self) -> None:
        shaped = [
            source.variable.name
            for source in self._sources.values()
            if source.gaps.missing.mean() > MOST_SUBSTITUTED
            and source.variable.role == "exposures"
            and (source.variable.coding.spline or self.spec.interactions)
        ]
        if shaped:
            cause = f"Over a tenth of {listed(shaped)} is missing, and is imputed by straight lines."
            self.findings.warn("imputed_linearly", "/missing", cause, "Bends and interactions may be understated.")

    def read(self, variable: Variable, findings: Findings) -> Cleaned:
        """A variable in all the copies. `below` leaves out the cells that were missing."""
        if not self.gaps:
            return cleaned(self.table, variable, self.study.row, findings)
        _, read, gaps, scale = self._sources[variable.name]
        rows = np.tile(np.arange(len(read.column)), (self.copies, 1))
        if len(gaps.rows) and not scale:
            rows[:, gaps.rows] = self._drawn[gaps.name]
        column = read.column.take(rows.ravel())
        if len(gaps.rows) and scale:
            column.values.reshape(rows.shape)[:, gaps.rows] = self._drawn[gaps.name]
        return read._replace(column=column, below=None if read.below is None else read.below[~gaps.missing])


def _imputes_non_detects(variable: Variable) -> bool:
    return bool(variable.detection and "impute" in (variable.detection.substitute, variable.detection.above))


def _enough(measured: Floats, of: int) -> bool:
    return len(measured) >= LEAST_MEASURED * of and len(measured) >= FEWEST_MEASURED and len(np.unique(measured)) > 2


def _standard(values: Floats) -> tuple[Floats, float, float]:
    centre, spread = float(values.mean()), float(values.std())
    spread = spread if spread > 1e-12 * abs(centre) else 1.0
    return (values - centre) / spread, centre, spread


def _bounds(source: Source, rows: Ints) -> Floats:
    """The lowest and highest values of some cells, on the scale on which they are imputed."""
    values, scale = source.read.column.values, source.variable.coding.transform or "none"
    bounds = np.tile([[-np.inf], [np.inf]], len(rows)) if source.read.limits is None else source.read.limits[:, rows]
    bounds = np.where(np.isnan(values[rows]), [[-np.inf], [np.inf]], bounds)
    floor = 0.0 if source.scale != "none" and np.nanmin(values) >= 0 else -1.0 if source.scale == "log1p" else -np.inf
    # A lognormal's tail, untransformed, would outweigh everything that was measured.
    ceiling = np.maximum(np.nanmax(values), 10 * bounds[0]) if source.scale != scale else np.inf
    with np.errstate(divide="ignore"):
        return transformed(np.array([np.maximum(bounds[0], floor), np.minimum(bounds[1], ceiling)]), source.scale)


def _bends(variable: Variable, values: Floats) -> Iterator[Floats]:
    if (degrees := variable.coding.spline) and len(np.unique(values)) > degrees:
        yield from NaturalSpline("none", knots_of(np.sort(values), degrees)).encode(values)
