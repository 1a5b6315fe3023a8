"""The exposure-response surface: the columns of the exposures and of the shrunk terms, at any values.

Every shrunk term is centred, and a curve's bends are orthogonal to its line. So an exposure's own coefficient stays its
straight-line effect, on average over the other exposures and the modifier in the rows used.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from statistics import NormalDist
from typing import Self

import numpy as np

from coexpo.design.terms.encodings import Encoding, NaturalSpline
from coexpo.numerics.arrays import Floats

_STEPS = 20  # between two knots, to measure roughness


@dataclass(frozen=True)
class Curve:
    """A natural spline's departures from its straight line, each with unit variance in the rows used.

    They are uncorrelated there, and run from the smoothest to the roughest. `sizes` are their relative SDs under a
    penalty on curvature, and their squares sum to 1.
    """

    spline: NaturalSpline
    weights: Floats
    sizes: Floats

    @classmethod
    def through(cls, knots: Floats, column: Floats, row_weights: Floats | None = None) -> Self:
        """Curvature is measured as if the knots were a normal sample's, so that a skewed exposure can bend low."""
        spline = NaturalSpline("none", knots)
        between = np.linspace(knots[:-1], knots[1:], _STEPS + 1)
        widths = np.diff([-3, *map(NormalDist().inv_cdf, np.linspace(0, 1, len(knots))[1:-1]), 3])
        curvature = (np.diff(list(spline.encode(between)), 2, axis=1) / widths**1.5).reshape(len(widths), -1)
        roughness, shapes = np.linalg.eigh(curvature @ curvature.T)
        penalised = shapes[:, 1:] / np.sqrt(roughness[1:])
        basis = _basis(spline, column) * (1 if row_weights is None else np.sqrt(row_weights)[:, None])
        line = np.linalg.lstsq(basis[:, :2], basis[:, 2:] @ penalised, rcond=None)[0]
        bends = basis @ (weights := np.vstack([-line, penalised]))
        variances, axes = (each[..., ::-1] for each in np.linalg.eigh(bends.T @ bends / len(column)))
        variances = np.maximum(variances, 1e-12 * variances[0])
        weights = weights @ axes / np.sqrt(variances)
        upward = np.sign(_basis(spline, knots[-1:]) @ weights + 1e-300)
        return cls(spline, weights * upward, np.sqrt(variances / variances.sum()))

    def bends(self, column: Floats) -> Floats:
        return _basis(self.spline, column) @ self.weights


def _basis(spline: NaturalSpline, column: Floats) -> Floats:
    line = (column - spline.knots[0]) / np.ptp(spline.knots)
    return np.column_stack([np.ones(len(column)), line, *spline.encode(column)])


@dataclass(frozen=True)
class Modifier:
    """A covariate by which effects differ. `levels` are the values at which to report them, the reference first.

    `contrasts` turn its centred columns into ones under which all pairs of levels differ alike. `values` are those of
    the first imputed copy, as `encoding` takes them, and a `numeric` modifier's levels are its quartiles.
    """

    name: str
    encoding: Encoding
    means: Floats
    contrasts: Floats
    levels: dict[str, float]
    values: Floats
    numeric: bool

    def centred(self, values: Floats) -> Floats:
        return np.column_stack(list(self.encoding.encode(values))) - self.means


@dataclass(frozen=True)
class Surface:
    """`means` are those of the exposures' columns, and `curves` and `pairs` go by those columns' places."""

    means: Floats
    curves: dict[int, Curve] = field(default_factory=dict)
    pairs: list[tuple[int, int]] = field(default_factory=list)
    modifier: Modifier | None = None

    @cached_property
    def bend_columns(self) -> dict[int, range]:
        """Where each curve's terms are in a draw. The products follow them, and then the differences."""
        ends = accumulate((len(curve.sizes) for curve in self.curves.values()), initial=len(self.means))
        return dict(zip(self.curves, starmap(range, pairwise(ends)), strict=True))

    @property
    def product_columns(self) -> range:
        start = len(self.means) + sum(map(len, self.bend_columns.values()))
        return range(start, start + len(self.pairs))

    @property
    def difference_columns(self) -> range:
        start = self.product_columns.stop
        return range(start, start + len(self.means) * (len(self.modifier.means) if self.modifier else 0))

    def shrunk(self, exposures: Floats, modifier: Floats | None = None) -> Iterator[Floats]:
        """The shrunk terms' columns: bends, products and differences. Without values, the modifier is averaged over."""
        for j, curve in self.curves.items():
            yield from curve.bends(exposures[:, j]).T
        centred = (exposures - self.means).T
        for i, j in self.pairs:
            yield centred[i] * centred[j]
        if own := self.modifier:
            by = np.zeros((1, len(own.means))) if modifier is None else own.centred(modifier) @ own.contrasts
            yield from (column * contrast for column in centred for contrast in by.T)

    def columns(self, exposures: Floats, modifier: Floats | None = None) -> Floats:
        """What multiplies the first columns of a draw: the exposures' effects, and then the shrunk terms."""
        return np.column_stack([exposures, *self.shrunk(exposures, modifier)])
