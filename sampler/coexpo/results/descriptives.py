"""The rows used: each column in its own units, overall and by case status, and the exposures' correlations."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from coexpo.design.design import Design
from coexpo.design.masking import Mask
from coexpo.design.terms.encodings import TRANSFORMS, EncodedVariable, Flag, Indicators
from coexpo.numerics.arrays import quantiles
from coexpo.results.schema.answers import Correlations, Described, Descriptives, Spread
from coexpo.wording import MASKED

if TYPE_CHECKING:
    from coexpo.results.fit import Fit


def correlations(fit: "Fit") -> Correlations:
    pearson = np.where(np.isnan(found := fit.design.correlation), None, found)  # type: ignore[call-overload]
    return Correlations(names=[term.name for term in fit.design.exposures], pearson=pearson.tolist())


def descriptives(fit: "Fit") -> Descriptives:
    design, mask = fit.design, fit.design.mask
    rows, outcome = design.model.copies[0], design.spec.outcome
    groups = {"All": np.ones(len(rows.y), dtype=bool)}
    if rows.family.outcome == "event":
        groups |= {"Cases": rows.y == 1, "Non-cases": rows.y == 0}
    parts = list(groups.values())
    measured = {
        outcome.column: TRANSFORMS[outcome.transform or "none"][1](rows.y) if len(groups) == 1 else None,
        outcome.person_time: rows.person_time,
        outcome.entry: rows.entry,
        outcome.time: rows.time,
    }
    columns = [
        Described(name=name, role="outcome", unit=None, groups=_spreads(values, parts, mask))
        for name, values in measured.items()
        if name and values is not None
    ]
    columns += [row for variable in design.variables for row in _variable(design, variable, parts)]
    notes = ["These are the values of the first imputed copy."] if len(design.model.copies) > 1 else []
    if any(None in column.groups for column in columns):
        notes.append("A cell is blank where it, or what it leaves of the total, would describe only a few people.")
    sizes = [design.flow.rows_used, *(MASKED if mask.hides_events else int(part.sum()) for part in parts[1:])]
    return Descriptives(groups=list(groups), sizes=sizes, columns=columns, notes=notes)


def _variable(design: Design, variable: EncodedVariable, parts: list[np.ndarray]) -> Iterator[Described]:
    """One row, or one for each level."""
    name, encoding, places, x = variable.name, variable.encoding, variable.columns, design.model.copies[0].x
    role = "exposure" if places[0] in design.model.layout["exposures"] else "covariate"
    found: list[tuple[str, np.ndarray, Sequence[int]]] = [(name, variable.values(x), places)]
    if isinstance(encoding, Flag | Indicators):
        terms, several = design.exposures + design.covariates, len(places) > 1
        found = [(f"{name}={terms[places[0]].reference}", variable.values(x) == 0, places)] * several
        for j in places:
            level = terms[j].level
            found.append((f"{name}={level}" if level not in (None, "1") or several else name, x[:, j] != 0, [j]))
    for label, values, own in found:
        yield Described(name=label, role=role, unit=None, groups=_spreads(values, parts, design.mask, own))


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
