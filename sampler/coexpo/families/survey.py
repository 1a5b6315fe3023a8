"""Adjusting a weighted likelihood for a survey's design, which gives a pseudo-posterior.

With information H and a score of variance J, the estimate has the precision H inv(J) H. The likelihood is given that
curvature by stretching theta about its peak (Ribatet, Cooley and Davison 2012). That is only a new matrix and offset,
so the priors' zeros and clusters are untouched.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coexpo.families.base import ParameterPrior, Rows
from coexpo.families.likelihood import Likelihood
from coexpo.families.maximum_likelihood import climb_with_ridge, fit_block
from coexpo.families.sandwich import row_scores, score_variance
from coexpo.numerics.arrays import Floats
from coexpo.numerics.blas import one_thread
from coexpo.numerics.distributions import student_widening

_WEAK = 0.25  # the precision of the prior that keeps a peak finite, for a column of about one SD
_FAINT = 1e-6  # the same for a quadratic, as a share of its information: it only settles dependent columns
_MOST_LEVERAGE = 0.8
_FEW_DEGREES = 20  # beyond the number of terms. With many more, the sandwich is trusted as it is
_JITTER = 1e-9


class Adjustment(NamedTuple):
    """The likelihood's weights are multiplied by `temper`, and it is taken at `peak + stretch @ (theta - peak)`.

    `design_effects` are the coefficients' variances over those of an unweighted analysis.
    """

    temper: float
    peak: Floats
    stretch: Floats
    design_effects: Floats

    def likelihood(self, rows: Rows, parameter: ParameterPrior) -> Likelihood:
        plain = rows.family.build(replace(rows, weight=self.temper * rows.weights), parameter)
        x = plain.matrix()
        offset = plain.data.offset + (self.peak - self.stretch @ self.peak) @ x
        start = self.peak if plain.separable else plain.start  # a stretch can carry the usual one far from any data
        return replace(plain.with_matrix(self.stretch.T @ x, offset), start=start)


def _peak(rows: Rows, parameter: ParameterPrior, ridge: Floats) -> tuple[Likelihood, Floats, Floats, Floats]:
    """The likelihood with its block fitted, its peak as a step from the weak prior's mode, and eta and H there."""
    likelihood = rows.family.build(rows, parameter)
    top = climb_with_ridge(likelihood, ridge, 1e-3)
    if likelihood.block.names:
        likelihood = likelihood.given(np.exp(fit_block(likelihood, top.theta)[0]))
    information = top.information + 1e-3 * ridge + np.diag(_JITTER * top.information.diagonal())
    return likelihood, top.theta + np.linalg.solve(information, top.expansion.gradient), top.expansion.eta, information


def _power(matrix: Floats, power: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.maximum(values, _JITTER * values[-1]) ** power @ vectors.T


def _design_effects(observed: Floats, clustered: Floats, degrees: int, caution: float) -> Floats:
    """The sampling units' J against the rows', which is noisy, and singular where the units are fewer than the terms.

    With full `caution` it is drawn toward a matrix of the same size that is large where the terms themselves are
    `clustered`, and no eigenvalue is under 1. An excess over 1 is widened as Student's t widens an interval.
    """
    terms = len(observed)
    expected = np.eye(terms) + max(np.trace(observed) - terms, 0) / max(np.trace(clustered), 1e-300) * clustered
    values, vectors = np.linalg.eigh(observed + 0.7 * caution * (expected - observed))
    return (
        vectors
        * (np.maximum(values, (1 + caution) / 2) + np.maximum(values - 1, 0) * (student_widening(degrees) - 1))
        @ vectors.T
    )


@one_thread
def adjust(rows: Rows, parameter: ParameterPrior) -> Adjustment:
    """J is the rows' own, corrected for leverage, times the design effects, in units in which H is 1."""
    assert rows.sample
    family, centred = rows.family, rows.x - rows.x.mean(axis=0)
    widths = (centred**2).mean(axis=0) / np.maximum(np.abs(centred).mean(axis=0), 1e-300)  # a half for a 0/1 column
    weak = _FAINT * len(rows.y) / rows.y.var() if family.measured else _WEAK
    ridge = np.diag(np.r_[widths**2 * weak, [0] * bool(family.level)])
    likelihood, peak, eta, information = _peak(replace(rows, merged=False), parameter, ridge)
    root = np.linalg.cholesky(information)
    whiten = np.linalg.inv(root).T
    scores, x = row_scores(likelihood, eta, len(rows.y)) @ whiten, likelihood.matrix().T @ whiten
    curvature, leverages, pulls = likelihood.derivatives(eta)[1], np.zeros(len(scores)), np.zeros_like(scores)
    leverages[likelihood.order] = curvature * np.einsum("ij,ij->i", x, x)
    # A Gaussian likelihood's rows hold the root of their weights.
    pulls[likelihood.order] = x * (curvature * np.sqrt(rows.weights) if family.measured else curvature)[:, None]
    caution = min(1, ((len(peak) + _FEW_DEGREES) / rows.sample.degrees) ** 2)
    corrected = scores / (1 - np.minimum(leverages, _MOST_LEVERAGE))[:, None] ** ((1 + caution) / 2)
    plain = scores.T @ scores
    inward, outward = _power(plain, -0.5), _power(plain, 0.5)
    outward = outward @ _power(inward @ corrected.T @ corrected @ inward, 0.5)
    observed, clustered = (inward @ score_variance(rows, each) @ inward for each in (scores, pulls))
    variance = outward @ _design_effects(observed, clustered, rows.sample.degrees, caution) @ outward.T

    # Where cases are few, the scores understate J. But no design tells more than the same rows would with no weights.
    unweighted = whiten.T @ _peak(replace(rows, weight=None), parameter, ridge)[3] @ whiten
    up, down, least = _power(unweighted, 0.5), _power(unweighted, -0.5), 0.25 if family.measured else 1.0
    values, vectors = np.linalg.eigh(up @ variance @ up)
    variance = down @ (vectors * np.maximum(values, least) @ vectors.T) @ down
    # Tempering first means that no stretch steepens the likelihood, which would make an exposure with no case
    # protective.
    temper = 1.0 if family.measured else 1 / float(np.linalg.eigvalsh(variance)[0])
    effects = np.sum(whiten @ variance * whiten, axis=1) / np.sum((whiten @ down) ** 2, axis=1)
    return Adjustment(temper, peak, whiten @ _power(temper * variance, -0.5) @ root.T, effects)
