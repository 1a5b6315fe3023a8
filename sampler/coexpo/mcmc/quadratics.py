"""Quadratics that stand in for a likelihood. A better one is accepted more often; any one leaves the chain exact."""

import numpy as np

from coexpo.families.likelihood import Likelihood
from coexpo.families.maximum_likelihood import climb
from coexpo.mcmc.geometry import Parameters, Quadratic
from coexpo.numerics.arrays import Floats


def at_mode(likelihood: Likelihood, parameters: Parameters, variance: Floats, start: Floats | None = None) -> Quadratic:
    """The likelihood's expansion at a posterior mode under a normal prior with these variances."""
    (mean, variance), (rows, means) = parameters.effect_moments(variance), parameters.other_priors()
    precision = rows.T @ rows + np.diag(np.r_[1 / variance, np.zeros(len(rows))])
    linear = means @ rows + np.r_[mean / variance, np.zeros(len(rows))]

    def pull(theta: Floats) -> tuple[float, Floats]:
        return theta @ (linear - precision @ theta / 2), linear - precision @ theta

    peak = climb(likelihood, precision, pull, 0.05, start)
    return Quadratic(peak.expansion.gradient + peak.information @ peak.theta, peak.information)


def averaged(likelihood: Likelihood, thetas: Floats) -> Quadratic:
    """The quadratic whose gradient and Hessian are the likelihood's, on average over posterior draws."""
    gradient, weights, centre = np.zeros(thetas.shape[1]), np.zeros(len(likelihood.data.offset)), thetas.mean(axis=0)
    for theta in thetas:
        expansion = likelihood.expand(theta.copy())
        gradient += expansion.gradient / len(thetas)
        if likelihood.curvature:
            weights += likelihood.weights(expansion.eta) / len(thetas)
    precision = (
        likelihood.gram(weights) if likelihood.curvature else likelihood.information(likelihood.expand(centre).eta)
    )
    return Quadratic(gradient + precision @ centre, precision)


def given_weights(likelihood: Likelihood, linear: Floats, weights: Floats) -> Quadratic:
    """`linear . eta - weights . eta^2 / 2`, as a function of theta."""
    return Quadratic(likelihood.project(linear - weights * likelihood.data.offset), likelihood.gram(weights))
