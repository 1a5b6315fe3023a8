"""How a variable becomes columns of the design matrix. An encoding keeps what it learned from the rows used.

`encode` takes values in the variable's own units, or for `Indicators` the numbers of its levels, and so serves new rows
as well. `decode` gives them back from the columns, if it can. `describe` has the fields of each column's `Term`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from coexpo.design.rounding import snapped_to_any
from coexpo.numerics.arrays import Floats
from coexpo.wording import plain

Function = Callable[[Floats], Floats]
TRANSFORMS: dict[str, tuple[Function, Function]] = {
    "none": (np.asarray, np.asarray),
    "log": (np.log, np.exp),
    "log2": (np.log2, np.exp2),
    "log10": (np.log10, lambda values: 10**values),
    "log1p": (np.log1p, np.expm1),
    "sqrt": (np.sqrt, np.square),
}
"""Each with its inverse."""
PER_UNIT = {"log2": "doubling", "log10": "tenfold increase"}
GROUPS = {3: "tertile", 4: "quartile", 5: "quintile", 10: "decile"}


def transformed(values: Floats, transform: str | None) -> Floats:
    return TRANSFORMS[transform or "none"][0](values)


@dataclass(frozen=True)
class Linear:
    """The transformed value over `divisor`, which is its SD, its IQR or a number as `scale` says."""

    transform: str
    scale: str | float
    divisor: float

    def encode(self, values: Floats) -> Iterator[Floats]:
        values = transformed(values, self.transform)
        yield values if self.divisor == 1 else values / self.divisor

    def decode(self, columns: Floats) -> Floats:
        return TRANSFORMS[self.transform][1](columns[:, 0] * self.divisor)

    def describe(self, name: str) -> Iterator[dict[str, Any]]:
        of = "" if self.transform == "none" else f" of {self.transform}"
        if self.scale in ("sd", "iqr"):
            step = f"{str(self.scale).upper()}{of}"
            per = f"{step} ({float(f'{self.divisor:.3g}'):g})"
        else:
            units = f"{plain(self.divisor)} units{of}"
            step = per = PER_UNIT.get(self.transform, f"unit{of}") if self.divisor == 1 else units
        yield {"kind": "continuous", "per": per, "step": step, "transform": self.transform, "divisor": self.divisor}


@dataclass(frozen=True)
class Flag:
    """1 for the higher of two `values`, which are shown as `labels`."""

    values: tuple[float, float]
    labels: tuple[str, str]

    def encode(self, values: Floats) -> Iterator[Floats]:
        yield (values == self.values[1]).astype(float)

    def decode(self, columns: Floats) -> Floats:
        return np.where(columns[:, 0], *self.values[::-1])

    def describe(self, name: str) -> Iterator[dict[str, Any]]:
        yield _comparison(*self.labels)


@dataclass(frozen=True)
class Indicators:
    """A 0/1 column for each of the `levels` but the first, which is the reference."""

    levels: tuple[str, ...]

    def encode(self, values: Floats) -> Iterator[Floats]:
        return ((values == number).astype(float) for number in range(1, len(self.levels)))

    def decode(self, columns: Floats) -> Floats:
        return columns @ np.arange(1.0, len(self.levels))

    def describe(self, name: str) -> Iterator[dict[str, Any]]:
        return (_comparison(self.levels[0], level) | {"name": f"{name}={level}"} for level in self.levels[1:])


def _comparison(reference: str, level: str) -> dict[str, Any]:
    return {"kind": "flag", "per": f"{level} vs {reference}", "level": level, "reference": reference}


@dataclass(frozen=True)
class QuantileScore:
    """0, 1, ... by the groups that end at `cuts`, or that start there if the cuts were `stated`.

    Unless it is `exact`, a value within rounding of a cut is on it.
    """

    cuts: Floats
    exact: bool
    stated: bool = False
    decode = None

    def encode(self, values: Floats) -> Iterator[Floats]:
        values = values if self.exact else snapped_to_any(values, self.cuts)
        yield np.searchsorted(self.cuts, values, "right" if self.stated else "left").astype(float)

    def ranges(self) -> list[str]:
        """Each group's values, with enough digits to tell the cuts apart."""
        digits = next((d for d in range(3, 17) if len({f"{c:.{d}g}" for c in self.cuts}) == len(set(self.cuts))), 17)
        cuts = [plain(cut if self.stated else float(f"{cut:.{digits}g}")) for cut in self.cuts.tolist()]
        lowest, between, highest = ("<{}", "{} to <{}", "≥{}") if self.stated else ("≤{}", ">{} to {}", ">{}")
        return [lowest.format(cuts[0]), *map(between.format, cuts, cuts[1:]), highest.format(cuts[-1])]

    def names(self) -> list[str]:
        return self.ranges() if self.stated else [f"Q{group + 1}" for group in range(len(self.cuts) + 1)]

    def describe(self, name: str) -> Iterator[dict[str, Any]]:
        groups = len(self.cuts) + 1
        per = GROUPS.get(groups, f"quantile group (of {groups})")
        yield {"kind": "quantile", "per": per, "cut_points": self.cuts.tolist()}


@dataclass(frozen=True)
class Categories:
    """A 0/1 column for each of a score's groups but the lowest."""

    score: QuantileScore
    decode = None

    def encode(self, values: Floats) -> Iterator[Floats]:
        return Indicators(tuple(self.score.names())).encode(next(self.score.encode(values)))

    def describe(self, name: str) -> Iterator[dict[str, Any]]:
        described = Indicators(tuple(self.score.names())).describe(name)
        return (fields | {"cut_points": self.score.cuts.tolist()} for fields in described)


@dataclass(frozen=True)
class NaturalSpline:
    """Cubic between its `knots` on the transformed scale, and straight beyond them.

    The truncated-power basis is recombined so that column j is 1 at knot j and 0 at the others. Its coefficient is then
    the difference between the curve at that knot and at the first.
    """

    transform: str
    knots: Floats
    decode = None

    def encode(self, values: Floats) -> Iterator[Floats]:
        weights = np.linalg.inv(np.column_stack(self._powers(self.knots[1:])))
        pieces = self._powers(transformed(values, self.transform))
        return (reduce(np.add, map(np.multiply, column, pieces)) for column in weights.T)

    def _powers(self, values: Floats) -> list[Floats]:
        knots, u = ((each - self.knots[0]) / (self.knots[-1] - self.knots[0]) for each in (self.knots, values))
        beyond = np.maximum(u - 1, 0) ** 3
        cubics = [(np.maximum(u - knot, 0) ** 3 - beyond) / (1 - knot) for knot in knots[:-1]]
        return [u, *(cubic - cubics[-1] for cubic in cubics[:-1])]

    def describe(self, name: str) -> Iterator[dict[str, Any]]:
        """An extreme knot is one person's value, and is not shown."""
        of, inner = "" if self.transform == "none" else f" on the {self.transform} scale", self.knots[1:-1].tolist()
        for number, end in enumerate([*(f"{knot:.4g}{of}" for knot in inner), "highest"], 1):
            fields = {"name": f"{name}:spline{number}", "kind": "spline", "per": f"{end} vs lowest"}
            yield fields | {"transform": self.transform, "cut_points": inner}


Encoding = Linear | Flag | Indicators | QuantileScore | Categories | NaturalSpline


@dataclass(frozen=True)
class EncodedVariable:
    """A variable and the `columns` of the design matrix that it owns. What cannot be decoded is `recorded`."""

    name: str
    encoding: Encoding
    columns: range
    recorded: list[Floats] | None = None

    def values(self, x: Floats, copy: int = 0) -> Floats:
        """In the rows of one imputed copy, whose matrix is `x`."""
        if self.recorded is not None:
            return self.recorded[copy]
        assert self.encoding.decode
        return self.encoding.decode(x[:, self.columns.start : self.columns.stop])
