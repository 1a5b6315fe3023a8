"""NumPyro's NUTS for logistic P2 with curves and all products, written from docs/curves.md, as a reference.

The table has the columns of the design: the lines `x*`, and then as `c*` each curve's three weighted bends and the
products of all pairs.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions as laws

from benchmarks.peers.data import FIXED_VARIANCE, PHI_SCALE, PHI_SHAPE, Data


def run(data: Data, prior: str, setting: str, seconds: float, seed: int, now: Callable[[], Any]) -> tuple[Any, ...]:
    """The draws are the effects and the shrunk terms. `setting` is their number."""
    numpyro.enable_x64()
    k, (first, second) = data.k, np.array(list(combinations(range(data.k), 2))).T

    def model() -> None:
        variance = numpyro.sample("variance", laws.InverseGamma(PHI_SHAPE, PHI_SCALE))
        kinds = numpyro.sample("kinds", laws.Exponential(1 / jnp.array([0.033, min(0.15 / len(first), 0.035)])))
        own = numpyro.sample("own", laws.Gamma(0.3, 0.3).expand([k]))
        scales = jnp.concatenate([kinds[0] * own, kinds[1] * own[first] * own[second]])
        groups = scales * numpyro.sample("groups", laws.InverseGamma(1, 1).expand([len(scales)]))
        variances = jnp.concatenate(
            [jnp.full(k, variance), jnp.array([FIXED_VARIANCE]), jnp.repeat(groups[:k], 3), groups[k:]]
        )
        theta = numpyro.deterministic("theta", variances**0.5 * numpyro.sample("z", laws.Normal().expand([data.p])))
        numpyro.sample("y", laws.Binomial(data.trials, logits=data.x @ theta), obs=data.y)

    began = now()
    chain = numpyro.infer.MCMC(
        numpyro.infer.NUTS(model, target_accept_prob=0.97),
        num_warmup=1000,
        num_samples=int(setting),
        progress_bar=False,
    )
    chain.run(jax.random.PRNGKey(seed))
    return np.delete(chain.get_samples()["theta"], k, axis=1), began, began, now()
