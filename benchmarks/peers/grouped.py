"""NumPyro's NUTS for P2 with random intercepts, in each parametrisation that an expert would try.

The coefficients are whitened by their Hessian with the intercepts integrated out. The intercepts are `centred`,
`noncentred`, `whitened` along with them, or, for a Gaussian outcome, `marginal`.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions

from benchmarks.peers.data import FIXED_VARIANCE, P1_VARIANCE, PHI_SCALE, PHI_SHAPE, Data
from benchmarks.peers.nuts import timed_chain

SD_PRIOR = distributions.StudentT(3, 0, 1)


def _laplace(data: Data) -> tuple[np.ndarray, ...]:
    """The modes of theta and u, theta's root covariance, u's slopes on theta and SDs, and the two log SDs."""
    x, y, group, gaussian = data.x, data.y, data.group, data.family == "gaussian"
    theta, u, variance, noise = np.zeros(data.p), np.zeros(group.max() + 1), 0.5, 1.0
    ridge = np.r_[np.full(data.k, 1 / P1_VARIANCE), np.full(data.p - data.k, 1 / FIXED_VARIANCE)]
    for _ in range(40):
        eta = x @ theta + u[group]
        mean = eta if gaussian else 1 / (1 + np.exp(-eta))
        weights = np.full(len(y), 1 / noise) if gaussian else mean * (1 - mean)
        working, own = (y - mean) / noise + weights * eta, np.bincount(group, weights) + 1 / variance
        cross, linear = np.column_stack([np.bincount(group, weights * c) for c in x.T]), np.bincount(group, working)
        covariance = np.linalg.inv(x.T * weights @ x - cross.T / own @ cross + np.diag(ridge))
        theta = covariance @ (working @ x - linear / own @ cross)
        u = (linear - cross @ theta) / own
        variance = np.mean(u**2 + 1 / own)
        noise = np.mean((y - x @ theta - u[group]) ** 2 + 1 / own[group]) if gaussian else 1.0
    return theta, u, np.linalg.cholesky(covariance), -cross / own[:, None], own**-0.5, np.log([variance, noise]) / 2


def run(data: Data, prior: str, setting: str, seconds: float, seed: int, now: Callable[[], Any]) -> tuple[Any, ...]:
    """The draws are the effects and then the SD between groups."""
    mode, u_mode, root, slopes, scales, logs = _laplace(data)
    k, p, count, gaussian = data.k, data.p, len(u_mode), data.family == "gaussian"
    widths, sizes = np.array([2 * count, 2 * len(data.y)]) ** -0.5, np.bincount(data.group).astype(float)
    latent = 0 if setting == "marginal" else count

    def model(x: Any, y: Any, group: Any, slopes: Any) -> None:
        z = numpyro.sample(
            "z", distributions.ImproperUniform(distributions.constraints.real, (), (p + 1 + gaussian + latent,))
        )
        step, own = root @ z[:p], z[len(z) - latent :]
        theta, sd = mode + step, jnp.exp(logs[0] + widths[0] * z[p])
        density = SD_PRIOR.log_prob(sd) + jnp.log(sd) - (theta[k:] ** 2).sum() / (2 * FIXED_VARIANCE)
        density -= (PHI_SHAPE + k / 2) * jnp.log(PHI_SCALE + (theta[:k] ** 2).sum() / 2)
        eta = x @ theta
        if setting == "noncentred":
            density, eta = density - (own**2).sum() / 2, eta + (sd * own)[group]
        elif latent:
            u = u_mode + scales * own + (slopes @ step if setting == "whitened" else 0)
            density, eta = density - (u**2).sum() / (2 * sd**2) - count * jnp.log(sd), eta + u[group]
        if gaussian:
            noise, squares = jnp.exp(2 * (logs[1] + widths[1] * z[p + 1])), ((y - eta) ** 2).sum()
            if not latent:
                totals = jax.ops.segment_sum(y - eta, group, count, indices_are_sorted=True)
                squares -= (totals**2 / (sizes + noise / sd**2)).sum()
                density -= jnp.log1p(sizes * sd**2 / noise).sum() / 2
            density -= (data.sigma_shape + len(y) / 2) * jnp.log(noise) + (data.sigma_scale + squares / 2) / noise
        else:
            density += (y * eta - jax.nn.softplus(eta)).sum()
        numpyro.factor("density", density)

    arrays = tuple(map(jnp.asarray, (data.x, data.y, data.group, slopes)))
    z, *marks = timed_chain(model, arrays, p + 1, seconds, seed, now, adapt=True, chunk=20, warmup=600)
    return np.c_[(mode + z[:, :p] @ root.T)[:, :k], np.exp(logs[0] + widths[0] * z[:, p])], *marks
