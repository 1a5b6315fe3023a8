"""The plain Gibbs kernel: given Polya-Gamma weights, or a residual variance, the likelihood is exactly quadratic."""

import numpy as np

from coexpo.mcmc.quadratics import given_weights
from coexpo.mcmc.transition import UNTESTED, Move
from coexpo.mcmc.walker import Trace, Walker, make_space
from coexpo.model import Floats


def gibbs_walk(walker: Walker, theta: Floats, draws: int) -> Trace:
    """Alternate the latent variables with the prior's state and the coefficients, starting from `theta`."""
    likelihood, p = walker.likelihood, walker.parameters.p
    assert likelihood.augment
    traces, eta = [], likelihood.expand(theta[:p]).eta
    for _ in range(draws):
        quadratic = given_weights(likelihood, *likelihood.augment(eta, walker.rng))
        space = make_space(likelihood, walker.parameters, quadratic, kicks=False)
        walker.z = walker.rng.standard_normal(len(walker.z))
        trace = walker.walk(space, [Move(1, 0, 0, kind=UNTESTED)], 1)
        value, _, eta = likelihood.expand(trace.parameters[0, :p])
        traces.append(trace._replace(log_likelihood=np.array([value])))
    return Trace._make(map(np.concatenate, zip(*traces, strict=True)))
