"""How much more counts vary than Poisson counts would."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coexpo.families.base import Rows
from coexpo.families.likelihood import Likelihood
from coexpo.families.maximum_likelihood import Maximum, climb_with_ridge
from coexpo.numerics.arrays import Floats, renumbered
from coexpo.numerics.distributions import student_widening

_ONE_SIDED_FIVE_PERCENT, _ONE_SIDED_ONE_PERCENT = 1.645, 2.326
_ROWS_AT_ONCE = 8192
FEWEST_DEGREES, _MANY_DEGREES = 3, 30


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


def estimate_dispersion(rows: Rows, exposures: range, variance: float) -> float:
    """The factor on the likelihood's variance that is enough for every exposure's effect, or 1 if chance explains it.

    It is judged at the mode under normal priors with this `variance` per SD. A count's variance is taken as
    mu (a + b mu), so an effect that rests on the large counts needs more than Pearson's ratio, as a sandwich shows.
    """
    ridge, used = np.diag([*(column.var() / variance for column in rows.x.T), 0]), 0
    if rows.groupings is not None:
        rows, used = _within_groups(rows, ridge)
    likelihood, top, eta = _mode(rows, ridge)
    inverse, mean = np.linalg.inv(top.information + ridge), rows.expected_counts(eta)
    found, squares = pearson(rows, eta, used + np.sum(inverse * top.information)), (rows.y - mean) ** 2
    growing = np.sum(squares - rows.y) > _ONE_SIDED_ONE_PERCENT * np.sqrt(2 * mean @ mean)  # Dean and Lawless (1989)
    if not (found.beyond_chance or (growing and found.degrees >= FEWEST_DEGREES)):
        return 1.0
    if used:
        return max(found.ratio, 1.0)
    leverages, sums = np.empty(len(mean)), np.zeros((3, len(exposures)))
    for start in range(0, len(mean), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        influence = (x := np.c_[rows.x[some] - likelihood.centre, np.ones(len(mean[some]))]) @ inverse
        leverages[some] = np.minimum(mean[some] * np.sum(influence * x, axis=1), 0.95)
        parts = mean[some, None] * influence[:, exposures] ** 2
        sums += [parts.sum(axis=0), mean[some] @ parts, mean[some] ** 2 @ parts**2]
    level, slope = _variance_ratio(mean, squares / mean / (1 - leverages))
    # A sandwich that rests on a few large counts has few degrees of freedom.
    widening = np.maximum(student_widening(sums[1] ** 2 / sums[2]) / student_widening(_MANY_DEGREES), 1)
    return level + slope * float(np.max(sums[1] / sums[0] * widening))


def _mode(rows: Rows, ridge: Floats) -> tuple[Likelihood, Maximum, Floats]:
    likelihood = rows.family.build(rows, None)
    top = climb_with_ridge(likelihood, ridge, 1e-4)
    return likelihood, top, rows.x @ top.theta[:-1] + (top.theta[-1] - likelihood.centre @ top.theta[:-1])


def _within_groups(rows: Rows, ridge: Floats) -> tuple[Rows, int]:
    """The rows of groups that have events, with each group's own rate in its person-time; and the number of rates."""
    assert rows.groupings is not None
    rows = rows.take(np.all([np.bincount(group, rows.y)[group] > 0 for group in rows.groupings.T], axis=0))
    assert rows.groupings is not None
    groups = [renumbered(group) for group in rows.groupings.T]
    for _ in range(8):
        eta = _mode(rows, ridge)[2]
        for group in groups:
            rates = np.bincount(group, rows.y) / np.bincount(group, rows.expected_counts(eta))
            rows = replace(rows, person_time=rows.time_at_risk * rates[group])
    return rows, max(int(group.max()) for group in groups)


def _variance_ratio(mean: Floats, ratios: Floats) -> tuple[float, float]:
    """The line a + b mu, with a >= 1 and b >= 0, that fits squared Pearson residuals in proportion to its height."""
    level, slope = max(1.0, float(ratios.mean())), 0.0
    for _ in range(10):
        weights = (level + slope * mean) ** -2.0
        centre, height = np.average([mean, ratios], axis=1, weights=weights)
        slope = max(0.0, float(weights * (mean - centre) @ ratios / max(weights @ (mean - centre) ** 2, 1e-300)))
        if (level := height - slope * centre) < 1:
            level, slope = 1.0, max(0.0, float(weights * mean @ (ratios - 1) / (weights @ mean**2)))
    return float(level), float(slope)
