"""The rows used: each column in its own units, overall and by case status, and the exposures' correlations."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from coexpo.masking import Mask
from coexpo.model import Floats, Rows
from coexpo.results.intervals import quantiles
from coexpo.results.schema.answers import Correlations, Described, Descriptives, Spread
from coexpo.schemas.design import Term
from coexpo.wording import MASKED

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
    pearson = np.where(np.isnan(found := fit.design.correlation), None, found)  # type: ignore[call-overload]
    return Correlations(names=[term.name for term in fit.design.exposures], pearson=pearson.tolist())


def descriptives(fit: "Fit") -> Descriptives:
    design, mask = fit.design, fit.design.mask
    rows, outcome = design.model.copies[0], design.spec.outcome
    groups = {"All": np.ones(len(rows.y), dtype=bool)}
    if rows.family not in ("gaussian", "poisson"):
        groups |= {"Cases": rows.y == 1, "Non-cases": rows.y == 0}
    parts = list(groups.values())
    measured = {
        outcome.column: INVERSES[outcome.transform or "none"](rows.y) if len(groups) == 1 else None,
        outcome.person_time: rows.person_time,
        outcome.entry: rows.entry,
        outcome.time: rows.time,
    }
    columns = [
        Described(name=name, role="outcome", unit=None, groups=_spreads(values, parts, mask))
        for name, values in measured.items()
        if name and values is not None
    ]
    columns += _terms(rows, design.exposures, 0, "exposure", parts, mask)
    columns += _terms(rows, design.covariates, len(design.exposures), "covariate", parts, mask)
    notes = ["These are the values of the first imputed copy."] if len(design.model.copies) > 1 else []
    if any(None in column.groups for column in columns):
        notes.append(
            "A cell is blank where it, or what it leaves of the total, would describe only a few people. A variable "
            "entered as a spline or by quantiles is described for all rows only."
        )
    sizes = [design.flow.rows_used, *(MASKED if mask.hides_events else int(part.sum()) for part in parts[1:])]
    return Descriptives(groups=list(groups), sizes=sizes, columns=columns, notes=notes)


def _terms(
    rows: Rows, terms: Sequence[Term], first: int, role: str, parts: list[np.ndarray], mask: Mask
) -> Iterator[Described]:
    for column, run in groupby(enumerate(terms, first), lambda pair: pair[1].column):
        places, (term, *others) = zip(*run, strict=True)
        if term.kind in ("quantile", "spline"):
            found = {column: [_recorded(term) or mask.blank, *[None] * (len(parts) - 1)]}
        elif term.kind == "continuous":
            values = INVERSES[term.transform](rows.x[:, places[0]] * term.divisor)
            found = {column: _spreads(values, parts, mask, places)}
        else:
            reference = rows.x[:, list(places)].sum(axis=1) == 0
            found = {f"{column}={term.reference}": _spreads(reference, parts, mask, places)} if others else {}
            for j, level in zip(places, (term, *others), strict=True):
                name = column + (f"={level.level}" if level.level not in (None, "1") or others else "")
                found[name] = _spreads(rows.x[:, j] != 0, parts, mask, [j])
        yield from (Described(name=name, role=role, unit=None, groups=groups) for name, groups in found.items())


def _spreads(values: np.ndarray, parts: list[np.ndarray], mask: Mask, places: Sequence[int] = ()) -> list[Any]:
    """A column in all rows and then in each group. `places` are those of the terms that it stands for."""
    ordered = [np.sort(values[part]) for part in parts]
    shown = mask.described(ordered, places)
    return [*map(_spread, ordered[:shown]), *[mask.blank] * (len(parts) - shown)]


def _spread(ordered: np.ndarray) -> Spread | None:
    if not len(ordered):
        return None
    q1, median, q3 = quantiles(ordered.astype(float), (0.25, 0.5, 0.75))
    count = int(ordered.sum()) if ordered.dtype == bool else None
    return Spread(mean=ordered.mean(), sd=ordered.std(ddof=1), median=median, q1=q1, q3=q3, count=count)


def _recorded(term: Term) -> Spread | None:
    """Scores and splines cannot be turned back, but the design noted the column's spread before making them."""
    if not (s := term.spread):
        return None
    return Spread(mean=s.mean, sd=s.sd, median=s.median, q1=s.lower_quartile, q3=s.upper_quartile, count=None)
