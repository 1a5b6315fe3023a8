"""Turning one variable into its columns of the design matrix."""

from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from coexpo.design.findings import Findings
from coexpo.design.lookup import shown
from coexpo.design.rounding import snapped_to_any
from coexpo.design.selection import Variable
from coexpo.model import Floats
from coexpo.schemas.design import Spread
from coexpo.table.column import Column
from coexpo.table.description import Level
from coexpo.wording import plain, quoted

TRANSFORMS = {"log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p, "sqrt": np.sqrt}
PER_UNIT = {"log2": "doubling", "log10": "tenfold increase"}


class Made(NamedTuple):
    """A term's values, and the fields of its `Term` that depend on how it was coded."""

    values: Floats
    fields: dict[str, Any]


def transformed(values: Floats, transform: str | None) -> Floats:
    return TRANSFORMS[transform](values) if transform in TRANSFORMS else values


def quantiles(ordered: Floats, shares: Any) -> Floats:
    """Quantiles of sorted values, interpolated as R and NumPy do by default."""
    at = np.asarray(shares) * (len(ordered) - 1)
    at = np.where(np.abs(at - np.rint(at)) < 1e-9, np.rint(at), at)
    below, above = ordered[np.floor(at).astype(int)], ordered[np.ceil(at).astype(int)]
    return below + (at % 1) * (above - below)


def spread_of(ordered: Floats) -> Spread:
    names = ("lower_quartile", "median", "upper_quartile")
    ends = dict(zip(names, quantiles(ordered, (0.25, 0.5, 0.75)).tolist(), strict=True))
    mean, pieces = ordered.mean(), range(0, len(ordered), 2**15)  # pieces that stay in the processor's cache
    squares = sum(np.square(ordered[start : start + 2**15] - mean).sum() for start in pieces)
    return Spread(mean=mean, sd=np.sqrt(squares / (len(ordered) - 1)), **ends)


def two_valued(ordered: Floats) -> bool:
    return bool(ordered[np.searchsorted(ordered, ordered[0], "right") % len(ordered)] == ordered[-1])


def indicators(column: Column, levels: list[Level]) -> Iterator[Made]:
    values, places = column.levels()
    reference = shown(levels[0])
    for level in levels[1:]:
        name = shown(level)
        fields = {
            "name": f"{column.name}={name}",
            "per": f"{name} vs {reference}",
            "level": name,
            "reference": reference,
        }
        yield Made((places == values.index(level.value)).astype(float), fields | {"kind": "flag"})


def numbers(variable: Variable, column: Column, ordered: Floats, spread: Spread, findings: Findings) -> Iterator[Made]:
    """The terms of a numeric variable, whose sorted values are `ordered`."""
    coding, name = variable.coding, quoted(variable.name)
    transform, groups = coding.transform or "none", getattr(coding, "quantiles", None)
    scale = scale_of(variable)
    if getattr(coding, "spline", None):
        yield from _spline(variable, column, ordered, findings)
    elif two_valued(ordered) and (
        scale in ("sd", "iqr") or groups or (scale == transform == "none" and (ordered[0], ordered[-1]) == (0, 1))
    ):
        labels = {0.0: "false", 1.0: "true"} if column.type == "boolean" else column.value_labels
        low, high = (labels.get(end) or plain(end) for end in ordered[[0, -1]].tolist())
        yield Made(
            (column.values == ordered[-1]).astype(float),
            {"kind": "flag", "per": f"{high} vs {low}", "level": high, "reference": low},
        )
    elif groups:
        cuts = quantiles(ordered, np.arange(1, groups) / groups)
        scores = np.searchsorted(cuts, column.values if variable.exact else snapped_to_any(column.values, cuts)).astype(
            float
        )
        if (found := len(np.unique(scores))) == 1:
            findings.fault(
                variable.pointer, f'{name} has so many equal values that all fall in one group. Remove "quantiles".'
            )
        elif found < groups:
            findings.warn(f"{name} has many equal values, so only {found} of its {groups} quantile groups have rows.")
        unit = {3: "tertile", 4: "quartile", 5: "quintile", 10: "decile"}.get(groups, f"quantile group (of {groups})")
        yield Made(scores, {"kind": "quantile", "per": unit, "cut_points": cuts.tolist()})
    else:
        of = "" if transform == "none" else f" of {transform}"
        if scale in ("sd", "iqr"):
            spread = spread if transform == "none" else spread_of(transformed(ordered, transform))
            divisor = spread.sd if scale == "sd" else spread.upper_quartile - spread.lower_quartile
            per = f"{scale.upper()}{of} ({float(f'{divisor:.3g}'):g})"
            if not divisor:
                detail = f'Most values of {name} are equal, so its IQR is zero. Use "scale": "sd", or a number.'
                findings.fault(variable.pointer, detail)
                return
        else:
            divisor = 1.0 if scale == "none" else scale
            per = PER_UNIT.get(transform, f"unit{of}") if divisor == 1 else f"{plain(divisor)} units{of}"
        values = transformed(column.values, transform)
        yield Made(
            values if divisor == 1 else values / divisor,
            {"kind": "continuous", "per": per, "transform": transform, "divisor": divisor},
        )


def scale_of(variable: Variable) -> Any:
    coding = variable.coding
    return "none" if variable.role == "covariates" or coding.quantiles else coding.scale or "sd"


def _spline(variable: Variable, column: Column, ordered: Floats, findings: Findings) -> Iterator[Made]:
    """A natural cubic spline with knots at equally spaced quantiles, the extremes included, as R's ns places them.

    The truncated-power basis is recombined so that term j is 1 at knot j and 0 at the others. Its coefficient is then
    the difference between the curve at that knot and at the first.
    """
    df, transform = variable.coding.spline, variable.coding.transform or "none"
    shares, ordered = np.linspace(0, 1, df + 1), transformed(ordered, transform)
    knots = quantiles(ordered, shares)
    if not np.diff(knots).all():
        knots = quantiles(np.unique(ordered), shares)
    if (distinct := np.count_nonzero(np.diff(ordered)) + 1) <= df:
        detail = f'{quoted(variable.name)} has only {distinct} values. Give it a lower "spline", or none.'
        findings.fault(variable.pointer, detail)
        return
    unit = (knots - knots[0]) / (knots[-1] - knots[0])

    def basis(u: Floats) -> list[Floats]:
        def cubic(knot: float) -> Floats:
            return np.maximum(u - knot, 0) ** 3 / (1 - knot)

        last = cubic(unit[-2])
        return [u, *(cubic(knot) - last for knot in unit[:-2])]

    weights = np.linalg.inv(np.column_stack(basis(unit[1:])))
    pieces = basis((transformed(column.values, transform) - knots[0]) / (knots[-1] - knots[0]))
    of = "" if transform == "none" else f" on the {transform} scale"
    ends = [*(f"{knot:.4g}{of}" for knot in knots[1:-1]), "highest"]  # an extreme is one person's value
    for j in range(df):
        yield Made(
            reduce(np.add, map(np.multiply, weights[:, j], pieces)),
            {
                "name": f"{variable.name}:spline{j + 1}",
                "kind": "spline",
                "per": f"{ends[j]} vs lowest",
                "transform": transform,
                "cut_points": knots[1:-1].tolist(),
            },
        )
