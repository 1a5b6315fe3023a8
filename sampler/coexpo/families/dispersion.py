"""Pearson's estimate of the dispersion of counts."""

from typing import NamedTuple

import numpy as np

from coexpo.families.base import Rows
from coexpo.families.maximum_likelihood import climb
from coexpo.numerics.arrays import Floats

_ONE_SIDED_FIVE_PERCENT = 1.645
FEWEST_DEGREES = 3


class Pearson(NamedTuple):
    """Pearson's chi-square in units of the assumed dispersion, with its mean and variance if that is right."""

    statistic: float
    degrees: float
    variance: float

    @property
    def ratio(self) -> float:
        return float(self.statistic / self.degrees)

    @property
    def beyond_chance(self) -> bool:
        bound = self.degrees + _ONE_SIDED_FIVE_PERCENT * np.sqrt(abs(self.variance))
        return bool(self.degrees >= FEWEST_DEGREES and self.statistic > bound)


def pearson(rows: Rows, eta: Floats, used: float) -> Pearson:
    """For a fit with the predictor `eta` that has `used` some degrees of freedom."""
    mean, degrees = rows.expected_counts(eta), len(eta) - used
    # A term's variance is 2 + 1 / mu, but a tiny mean adds to the sum only if its event did occur.
    skew = np.sum(rows.y * rows.dispersion / mean**2 * (mean < 1) + rows.dispersion / mean * (mean >= 1))
    return Pearson(np.sum((rows.y - mean) ** 2 / (mean * rows.dispersion)), degrees, 2 * degrees + skew)


def ridge_pearson(rows: Rows, variance: float) -> Pearson:
    """For the mode under normal priors with this variance per SD."""
    likelihood, ridge = rows.family.build(rows, None), np.diag([*(column.var() / variance for column in rows.x.T), 0])
    top = climb(likelihood, ridge, lambda theta: (-theta @ ridge @ theta / 2, -ridge @ theta), 1e-4)
    eta = rows.x @ top.theta[:-1] + (top.theta[-1] - likelihood.centre @ top.theta[:-1])
    return pearson(rows, eta, np.trace(np.linalg.solve(top.information + ridge, top.information)))
