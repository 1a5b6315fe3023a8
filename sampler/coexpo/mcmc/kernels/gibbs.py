"""The plain Gibbs kernel: given Polya-Gamma weights, or a residual variance, the likelihood is exactly quadratic."""

import numpy as np

from coexpo.mcmc.quadratics import given_weights
from coexpo.mcmc.transition import UNTESTED, Move
from coexpo.mcmc.walker import Trace, Walker, make_space
from coexpo.numerics.arrays import Floats


class GibbsKernel:
    warmup, batch = 500, 20

    def walk(self, walker: Walker, theta: Floats, draws: int, warming: bool = False) -> Trace:
        """Alternate the latent variables with the prior's state and the coefficients."""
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
        return Trace.joined(traces)
