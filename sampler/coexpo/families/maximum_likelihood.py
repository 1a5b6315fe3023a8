"""Maximising a likelihood, alone or with a normal prior."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coexpo.families.base import Rows
from coexpo.families.likelihood import Expansion, Likelihood
from coexpo.families.sandwich import row_scores, score_variance
from coexpo.numerics.arrays import Bools, Floats
from coexpo.numerics.blas import one_thread

_DAMPING = 1e-9  # of the largest information, in units of each column's spread
_INESTIMABLE_SHARE = 0.01
_NUDGE = 0.01


class Maximum(NamedTuple):
    theta: Floats
    expansion: Expansion
    information: Floats


class Coefficients(NamedTuple):
    """Maximum likelihood for the columns of x and then any intercept (of the uncentred columns).

    A coefficient is `inestimable` if it runs to infinity or is not identified; its other entries then mean nothing.
    `residual_df` is the degrees of freedom of a Gaussian outcome's t intervals, or of a sampling design, under which
    the covariance is a sandwich. Otherwise it is None.
    """

    values: Floats
    covariance: Floats
    inestimable: Bools
    residual_df: int | None


def fit_block(likelihood: Likelihood, theta: Floats) -> tuple[Floats, Floats]:
    """The mode and SD of the log of each parameter in a likelihood's block, given theta, by Newton's method."""

    def density(logs: Floats) -> float:
        there = likelihood.given(np.exp(logs))
        return likelihood.block.density(there.data.outcome, there.expand(theta).value)

    centre, sd = np.log(likelihood.data.outcome.block), np.ones(len(likelihood.block.names))
    for j, nudge in enumerate(np.eye(len(sd)) * _NUDGE):
        for _ in range(40):
            below, here, above = (density(centre + side * nudge) for side in (-1, 0, 1))
            slope, curvature = (above - below) / (2 * _NUDGE), max((2 * here - above - below) / _NUDGE**2, 1e-6)
            step, sd[j] = min(max(slope / curvature, -1), 1), min(curvature**-0.5, 3)
            if not (abs(step) > 1e-4 * sd[j] and np.isfinite(density(centre + 2 * step / _NUDGE * nudge))):
                break
            centre[j] += step
    return centre, sd


def climb(
    likelihood: Likelihood,
    precision: Floats,
    pull: Callable[[Floats], tuple[float, Floats]],
    tolerance: float,
    start: Floats | None = None,
) -> Maximum:
    """Newton's method with step halving on the log likelihood plus `pull`, which gives a value and a gradient.

    `precision` is added to the information in each step. It stops when a step promises less than `tolerance`. Any
    block of the likelihood is maximised in turn.
    """
    theta = likelihood.start if start is None else start.copy()
    here = likelihood.expand(theta)
    for _ in range(100):
        if likelihood.block.names:
            likelihood = likelihood.given(np.exp(fit_block(likelihood, theta)[0]))
            here = likelihood.expand(theta)
        information = likelihood.information(here.eta)
        penalty, slope = pull(theta)
        step = np.linalg.solve(information + precision, here.gradient + slope)
        if step @ (here.gradient + slope) < tolerance:
            break
        for _ in range(40):
            there = likelihood.expand(theta + step)
            if there.value + pull(theta + step)[0] >= here.value + penalty - 1e-13 * abs(here.value):
                break
            step /= 2
        else:
            break
        theta, here = theta + step, there
    return Maximum(theta, here, information)


def climb_with_ridge(likelihood: Likelihood, ridge: Floats, tolerance: float) -> Maximum:
    """The mode under a normal prior about zero with this precision."""
    return climb(likelihood, ridge, lambda theta: (float(-theta @ ridge @ theta / 2), -ridge @ theta), tolerance)


@one_thread
def maximise(rows: Rows) -> Coefficients:
    """Steps are slightly damped. A coefficient whose variance comes from the damping is inestimable."""
    family, measured = rows.family, rows.family.measured
    variance = float(rows.y.var()) or 1.0
    likelihood = family.build(replace(rows, merged=False) if rows.sample else rows, variance if measured else None)
    spread = np.r_[[column.std() or 1.0 for column in rows.x.T], [1.0] * bool(family.level)]
    size = len(rows.y) if measured else rows.y.sum() / rows.dispersion
    damping = _DAMPING * size * spread**2 / (variance if measured else 1)
    peak = climb(likelihood, np.diag(damping), lambda theta: (0.0, np.zeros(len(theta))), min(1e-12, _DAMPING * size))

    inverse = np.linalg.inv(peak.information + np.diag(damping))
    uncentre = np.eye(len(spread))
    if family.level:
        uncentre[-1, :-1] = -likelihood.centre
    damped = (uncentre @ inverse * damping) @ inverse @ uncentre.T
    covariance = uncentre @ inverse @ uncentre.T
    inestimable = ~(np.diag(damped) <= _INESTIMABLE_SHARE * np.diag(covariance))
    covariance += damped  # undoes the damping, to first order
    residual_df = None
    if rows.sample:
        if likelihood.block.names:
            likelihood = likelihood.given(np.exp(fit_block(likelihood, peak.theta)[0]))
        influence = row_scores(likelihood, peak.expansion.eta, len(rows.y)) @ (uncentre @ inverse).T
        covariance, residual_df = score_variance(rows, influence), rows.sample.degrees
        inestimable |= residual_df < 1 or len(rows.y) <= len(spread)
    elif measured:
        residual_df = len(rows.y) - round(float(np.sum(inverse * peak.information)))
        inestimable |= residual_df < 1
        covariance *= -2 * peak.expansion.value / max(residual_df, 1)
    return Coefficients(uncentre @ peak.theta, covariance, inestimable, residual_df)
