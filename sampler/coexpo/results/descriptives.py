"""The rows used: each column in its own units, overall and by case status, and the exposures' correlations."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from coexpo.design.schema import Term
from coexpo.model import Floats, Rows
from coexpo.results.schema.answers import Correlations, Described, Descriptives, Spread
from coexpo.summary.estimates import quantiles

if TYPE_CHECKING:
    from coexpo.results.fit import Fit

INVERSES: dict[str, Callable[[Floats], Floats]] = {
    "none": np.asarray,
    "log": np.exp,
    "log2": np.exp2,
    "log10": lambda values: 10**values,
    "log1p": np.expm1,
    "sqrt": np.square,
}


def correlations(fit: "Fit") -> Correlations:
    return Correlations(names=[term.name for term in fit.design.exposures], pearson=fit.design.correlation.tolist())


def descriptives(fit: "Fit") -> Descriptives:
    design = fit.design
    rows, outcome = design.model.copies[0], design.spec.outcome
    groups = {"All": np.ones(len(rows.y), dtype=bool)}
    if rows.family not in ("gaussian", "poisson"):
        groups |= {"Cases": rows.y == 1, "Non-cases": rows.y == 0}
    masks = list(groups.values())
    measured = {
        outcome.column: INVERSES[outcome.transform or "none"](rows.y) if len(groups) == 1 else None,
        outcome.person_time: rows.person_time,
        outcome.entry: rows.entry,
        outcome.time: rows.time,
    }
    columns = [_described(n, "outcome", values, masks) for n, values in measured.items() if n and values is not None]
    columns += _terms(rows, design.exposures, 0, "exposure", masks)
    columns += _terms(rows, design.covariates, len(design.exposures), "covariate", masks)
    notes = ["These are the values of the first imputed copy."] if len(design.model.copies) > 1 else []
    if any(None in column.groups for column in columns):
        notes.append("A variable entered as a spline or by quantiles is described for all rows only.")
    return Descriptives(groups=list(groups), sizes=[int(m.sum()) for m in masks], columns=columns, notes=notes)


def _terms(rows: Rows, terms: Sequence[Term], first: int, role: str, masks: list[np.ndarray]) -> Iterator[Described]:
    for column, run in groupby(enumerate(terms, first), lambda pair: pair[1].column):
        indexes, (term, *others) = zip(*run, strict=True)
        if term.kind in ("quantile", "spline"):
            yield Described(name=column, role=role, unit=None, groups=[_recorded(term), *[None] * (len(masks) - 1)])
            continue
        if term.kind == "continuous":
            yield _described(column, role, INVERSES[term.transform](rows.x[:, indexes[0]] * term.divisor), masks)
            continue
        if others:
            yield _described(f"{column}={term.reference}", role, rows.x[:, list(indexes)].sum(axis=1) == 0, masks)
        for j, level in zip(indexes, (term, *others), strict=True):
            name = column + (f"={level.level}" if level.level not in (None, "1") or others else "")
            yield _described(name, role, rows.x[:, j] != 0, masks)


def _described(name: str, role: str, values: np.ndarray, masks: list[np.ndarray]) -> Described:
    return Described(name=name, role=role, unit=None, groups=[_spread(values[mask]) for mask in masks])


def _spread(values: np.ndarray) -> Spread | None:
    if not len(values):
        return None
    q1, median, q3 = quantiles(np.sort(values).astype(float), (0.25, 0.5, 0.75))
    count = int(values.sum()) if values.dtype == bool else None
    sd = values.std(ddof=min(1, len(values) - 1))
    return Spread(mean=values.mean(), sd=sd, median=median, q1=q1, q3=q3, count=count)


def _recorded(term: Term) -> Spread | None:
    """Scores and splines cannot be turned back, but the design noted the column's spread before making them."""
    if not (s := term.spread):
        return None
    return Spread(mean=s.mean, sd=s.sd, median=s.median, q1=s.lower_quartile, q3=s.upper_quartile, count=None)
