"""Finding the modes of a posterior whose prior conflicts with its data.

With every variance fixed, the likelihoods and the normal priors are log-concave. So modes differ in their variances:
the effects' may be small and leave the data unexplained, or be large, and so may a Gaussian outcome's residual
variance. From each of several starts, on the prior's side and on the likelihood's, the coefficients and the
variances are maximised in turn.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from coexpo.families.likelihood import Likelihood
from coexpo.families.maximum_likelihood import climb
from coexpo.mcmc.geometry import Parameters, Quadratic
from coexpo.mcmc.quadratics import at_mode, given_weights
from coexpo.numerics.arrays import Floats, Ints
from coexpo.priors.frame import Frame

_DAMPING = 1e-12
_APART = 3.0  # SDs, in some coefficient


class Peak(NamedTuple):
    """A local maximum, with the normal approximation there and a state of the prior that goes with it."""

    theta: Floats
    sd: Floats
    quadratic: Quadratic
    frame: Frame

    def is_apart_from(self, other: "Peak") -> bool:
        return bool((np.abs(self.theta - other.theta) > _APART * np.maximum(self.sd, other.sd)).any())


def _sd(parameters: Parameters, covariance: Floats) -> Floats:
    """Shrunk terms tell no modes apart: their priors' tails are heavy, and no normal law describes them."""
    sd = np.sqrt(covariance.diagonal())
    sd[parameters.prior.shrunk] = 1e100
    return sd


def data_alone(likelihood: Likelihood, theta: Floats, information: Floats) -> tuple[Floats, Floats]:
    """The maximum-likelihood estimate, or a point far toward it, and its covariance."""
    damping = np.diag(_DAMPING * information.diagonal() + np.finfo(float).tiny)
    top = climb(likelihood, damping, lambda x: (0.0, np.zeros(len(x))), 0.05, theta)
    damped: Floats = top.information + damping + np.diag(_DAMPING * top.information.diagonal())
    return top.theta, np.asarray(np.linalg.inv(damped), np.float64)


def peak_at(parameters: Parameters, theta: Floats, quadratic: Quadratic, frame: Frame) -> Peak:
    """Where a chain has settled, which under a clustering prior need not be a maximum for normal effects."""
    variances = parameters.prior.variances_given(parameters.deviations(theta), np.ones(parameters.k))
    return Peak(theta, _sd(parameters, parameters.normal_posterior(quadratic, variances)[1]), quadratic, frame)


def _pooled_peak(likelihood: Likelihood, parameters: Parameters, pilot: Peak, pooled: Ints) -> Peak:
    """Where some effects are held near zero, each within what the data would allow it alone."""
    prior, units = parameters.prior, parameters.prior.effects.units
    variances = prior.variances_given(parameters.deviations(pilot.theta), np.ones(prior.k))
    variances[pooled] = 1 / (pilot.quadratic.precision.diagonal()[pooled] * units[pooled] ** 2)
    quadratic = at_mode(likelihood, parameters, variances)
    theta, covariance, deviations, informed = parameters.normal_posterior(quadratic, variances)
    return Peak(
        theta,
        _sd(parameters, covariance),
        quadratic,
        prior.frame_given(deviations, prior.variances_given(deviations, informed)),
    )


def find_peaks(
    likelihood: Likelihood, parameters: Parameters, pilot: Peak, estimate: Floats, steps: Sequence[Floats], pooled: Ints
) -> list[Peak]:
    """Start from the pilot, the prior's centre and the data's `estimate`, and from each with some of the `steps`."""
    starts = [pilot.theta, parameters.prior_centre(), estimate]
    starts += [pilot.theta + step for step in (*steps, *list(accumulate(steps))[1:])]
    starts += [estimate - step for step in steps[: len(steps) * (len(steps) > 1)]]
    peaks: list[Peak] = []
    others = [pilot, _pooled_peak(likelihood, parameters, pilot, pooled)] if len(pooled) else [pilot]
    for peak in (*(_ascend(likelihood, parameters, start) for start in starts), *others):
        if all(peak.is_apart_from(other) for other in peaks):
            peaks.append(peak)
    return peaks


def _ascend(likelihood: Likelihood, parameters: Parameters, theta: Floats) -> Peak:
    """With few rows, the best fit overstates the residual precision, so that is set by the degrees of freedom left."""
    prior, (*_, shape, precision), rows = parameters.prior, likelihood.block, len(likelihood.data.offset)
    variances, used, weight = prior.variances_given(parameters.deviations(theta), np.ones(prior.k)), 0.0, 1.0
    for _ in range(60):
        earlier = np.r_[variances, weight]
        if shape:
            weight = (shape - used / 2) / precision * np.exp(likelihood.expand(theta).value / shape)
            quadratic = given_weights(likelihood, np.zeros(rows), np.full(rows, weight * precision))
        else:
            quadratic = at_mode(likelihood, parameters, variances, theta)
        theta, covariance, deviations, informed = parameters.normal_posterior(quadratic, variances)
        variances, used = prior.variances_given(deviations, informed), np.sum(covariance * quadratic.precision)
        if np.allclose(np.r_[variances, weight], earlier, rtol=0.002, atol=0):
            break
    frame = prior.frame_given(deviations, variances)
    frame.block[0] = weight
    return Peak(theta, _sd(parameters, covariance), quadratic, frame)
