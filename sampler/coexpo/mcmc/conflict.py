"""Whether the prior and the data conflict, which is when a posterior can have a mode that chains never find.

Every fit is screened, at the cost of two passes over the rows. There is a conflict if the pilot ended far out in the
prior, or if it left much of the likelihood unexplained. Distances are in nats.
"""

import math
from typing import NamedTuple

import numpy as np

from coexpo.families.likelihood import Likelihood
from coexpo.mcmc.geometry import Parameters
from coexpo.numerics.arrays import Floats, Ints
from coexpo.numerics.distributions import InverseGamma
from coexpo.priors.base import typical_variances

_SURPRISING = 9.0  # a chance of about 1 in 50,000, before allowing for the number of tries
_SMALLEST_EIGENVALUE = 1e-12
_MOST_DIRECTIONS = 4
_CANCELLING = 50  # as for two opposite effects of exposures that are correlated at 0.99
_NORMAL = 1e9  # the shape at which a Student prior is normal


class Marginals(NamedTuple):
    """Under the prior, each entry of `rows @ theta - means` is Student's t with 2 `shapes` degrees of freedom."""

    rows: Floats
    means: Floats
    shapes: Floats

    def surprise(self, theta: Floats, covariance: Floats | None = None) -> Floats:
        """How far each coefficient lies out in its prior, as a share of what is surprising.

        An estimate with a `covariance` may give way by as much as its errors allow.
        """
        deviations = self.rows @ theta - self.means
        kept, own = np.ones((1, 1)), np.zeros((1, 1))
        if covariance is not None:
            kept = np.linspace(0, 1, 101)[:, None]
            own = ((1 - kept) * deviations) ** 2 / np.sum(self.rows @ covariance * self.rows, axis=1) / 2
        cost = (self.shapes + 0.5) * np.log1p((kept * deviations) ** 2 / (2 * self.shapes)) + own
        return cost.min(axis=0) / (_SURPRISING + math.log(len(theta)))


def marginals(parameters: Parameters) -> Marginals:
    effects, k, p = parameters.prior.effects, parameters.k, parameters.p
    mean, variance = parameters.effect_moments(typical_variances(effects)[effects.variance_group])
    shapes = np.array([v.shape if isinstance(v, InverseGamma) else _NORMAL for v in effects.variances])
    rows, means = parameters.other_priors()
    return Marginals(
        np.r_[np.eye(k, p) / np.sqrt(variance)[:, None], rows],
        np.r_[mean / np.sqrt(variance), means],
        np.r_[shapes[effects.variance_group], np.full(p - k, _NORMAL)],
    )


def unexplained(likelihood: Likelihood, theta: Floats, information: Floats, rows: int) -> list[Floats]:
    """Steps from `theta` along which the likelihood rises by more than chance.

    Score tests suggest them: for each eigenvector of the information, for the difference of each pair of columns, and
    for everything at once. The exact likelihood confirms them, since a score test can be far off when events are few.
    """
    here, p = likelihood.expand(theta.copy()), len(theta)
    scale = 1 / np.sqrt(np.maximum(information.diagonal(), np.finfo(float).tiny))
    score, correlation = here.gradient * scale, information * np.outer(scale, scale)
    values, vectors = np.linalg.eigh(correlation)
    values, vectors = values[values > _SMALLEST_EIGENVALUE], vectors[:, values > _SMALLEST_EIGENVALUE]
    along, least = score @ vectors, _SURPRISING + math.log(p)

    def rises(step: Floats, enough: float, tries: int = 4) -> bool:
        return any(likelihood.expand(theta + step / 2**i).value - here.value > enough for i in range(tries))

    steps = [vectors[:, j] * (along[j] / values[j]) * scale for j in _largest(along**2 / values / 2, least)]
    sign = np.sign(correlation)
    slopes, curvatures = score[:, None] - sign * score, np.maximum(2 - 2 * np.abs(correlation), _SMALLEST_EIGENVALUE)
    for pair in _largest(np.triu(slopes**2 / curvatures / 2, 1).ravel(), least + math.log(p)):
        (i, j), step = divmod(pair, p), np.zeros(p)
        step[[i, j]] = np.array([1, -sign[i, j]]) * slopes[i, j] / curvatures[i, j]
        steps.append(step * scale)
    steps = [step for step in steps if rises(step, least)]
    if not steps and rows > p:  # the bound is that of a chi-square, and few rows to spare inflate the gain
        enough = (len(values) / 2 + math.sqrt(len(values) * _SURPRISING) + _SURPRISING) * rows / (rows - p)
        everything = vectors @ (along / values) * scale
        steps = [everything] * rises(everything, enough, 4 if along**2 @ (1 / values) / 2 > enough else 1)
    return steps


def cancelling(parameters: Parameters, theta: Floats, information: Floats) -> Ints:
    """The effects that matter only because they nearly cancel, if the prior clusters them.

    Labels change one at a time, and each such effect is absurd alone. So a chain cannot pool them or part them, however
    wide the prior is.
    """
    effects, own = theta[: parameters.k], information[: parameters.k, : parameters.k]
    together = effects @ own @ effects / 2
    if parameters.prior.effects.concentration is None or together < _SURPRISING / 2:
        return np.empty(0, np.int64)
    return np.flatnonzero(effects**2 * own.diagonal() / 2 > _CANCELLING * together)


def _largest(gains: Floats, least: float) -> list[int]:
    found = np.flatnonzero(gains > least)
    return found[np.argsort(-gains[found], kind="stable")[:_MOST_DIRECTIONS]].tolist()
