"""Maximising a likelihood, alone or with a normal prior."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coexpo.families import FAMILIES
from coexpo.families.likelihood import Expansion, Likelihood
from coexpo.model import Floats, Rows
from coexpo.numerics.blas import one_thread

_DAMPING = 1e-9  # of the largest information, in units of each column's spread
_INESTIMABLE_SHARE = 0.01


class Peak(NamedTuple):
    theta: Floats
    expansion: Expansion
    information: Floats


class Estimate(NamedTuple):
    """Maximum likelihood for the columns of x and then any intercept (of the uncentred columns).

    A coefficient is `inestimable` if it runs to infinity or is not identified; its other entries then mean nothing.
    `residual_df` is the degrees of freedom of a Gaussian outcome's t intervals, and None in the other families.
    """

    coefficients: Floats
    covariance: Floats
    inestimable: NDArray[np.bool_]
    residual_df: int | None


def climb(
    likelihood: Likelihood,
    precision: Floats,
    pull: Callable[[Floats], tuple[float, Floats]],
    tolerance: float,
    start: Floats | None = None,
) -> Peak:
    """Newton's method with step halving on the log likelihood plus `pull`, which gives a value and a gradient.

    `precision` is added to the information in each step. It stops when a step promises less than `tolerance`.
    """
    theta = likelihood.start if start is None else start.copy()
    here = likelihood.expand(theta)
    for _ in range(100):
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
    return Peak(theta, here, information)


@one_thread
def maximise(rows: Rows) -> Estimate:
    """Steps are slightly damped. A coefficient whose variance comes from the damping is inestimable."""
    family, gaussian = FAMILIES[rows.family], rows.family == "gaussian"
    variance = float(rows.y.var()) or 1.0
    likelihood = family.build(rows, variance if gaussian else None)
    spread = np.r_[[column.std() or 1.0 for column in rows.x.T], [1.0] * family.intercept]
    size = len(rows.y) if gaussian else rows.y.sum() / rows.dispersion
    damping = _DAMPING * size * spread**2 / (variance if gaussian else 1)
    peak = climb(likelihood, np.diag(damping), lambda theta: (0.0, np.zeros(len(theta))), min(1e-12, _DAMPING * size))

    inverse = np.linalg.inv(peak.information + np.diag(damping))
    uncentre = np.eye(len(spread))
    if family.intercept:
        uncentre[-1, :-1] = -likelihood.centre
    damped = (uncentre @ inverse * damping) @ inverse @ uncentre.T
    covariance = uncentre @ inverse @ uncentre.T
    inestimable = ~(np.diag(damped) <= _INESTIMABLE_SHARE * np.diag(covariance))
    covariance += damped  # undoes the damping, to first order
    residual_df = None
    if gaussian:
        residual_df = len(rows.y) - round(float(np.sum(inverse * peak.information)))
        inestimable |= residual_df < 1
        covariance *= -2 * peak.expansion.value / max(residual_df, 1)
    return Estimate(uncentre @ peak.theta, covariance, inestimable, residual_df)
