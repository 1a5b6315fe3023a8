"""NumPyro's NUTS for P1 and P2, whitened by the Hessian at the mode, with phi2 and sigma2 integrated out."""

import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions

from benchmarks.peers.data import FIXED_VARIANCE, P1_VARIANCE, PHI_SCALE, PHI_SHAPE, Data

_MOST_DRAWS = 100_000


def _row_terms(data: Data, eta: Any, y: Any, trials: Any) -> Any:
    if data.family == "logistic":
        return y * eta - trials * jax.nn.softplus(eta)
    if data.family == "poisson":
        return y * eta - trials * jnp.exp(eta)
    if data.family == "matched":
        return (y * eta).reshape(-1, data.set_size).sum(1) - jnp.log(jnp.exp(eta).reshape(-1, data.set_size).sum(1))
    if data.family == "cox":
        return y * (eta - jnp.log(jnp.cumsum(jnp.exp(eta))))
    return -(data.sigma_shape + len(y) / 2) * jnp.log(data.sigma_scale + ((y - eta) ** 2).sum() / 2)


def run(data: Data, prior: str, setting: str, seconds: float, seed: int, now: Callable[[], Any]) -> tuple[Any, ...]:
    """`setting` is "fixed32" or "adapted64": whether a diagonal mass matrix is adapted, and the floats' width."""
    numpyro.enable_x64(setting.endswith("64"))
    mode, precision = data.laplace(prior)
    matrix, k = np.linalg.cholesky(np.linalg.inv(precision)), data.k

    def model(mode: Any, matrix: Any, x: Any, y: Any, trials: Any, baseline: Any) -> None:
        z = numpyro.sample("z", distributions.ImproperUniform(distributions.constraints.real, (), (data.p,)))
        theta = mode + matrix @ z
        squares = (theta[:k] ** 2).sum() / 2
        effects = squares / P1_VARIANCE if prior == "P1" else (PHI_SHAPE + k / 2) * jnp.log(PHI_SCALE + squares)
        likelihood = (_row_terms(data, x @ theta, y, trials) - baseline).sum()
        numpyro.factor("density", likelihood - effects - (theta[k:] ** 2).sum() / (2 * FIXED_VARIANCE))

    # Subtracting each row's value at the mode keeps the sum small enough for single precision.
    baseline = _row_terms(data, data.x @ mode, data.y, data.trials)
    arrays = tuple(map(jnp.asarray, (mode, matrix, data.x, data.y, data.trials, baseline)))
    chunk, warmup = (10, 300) if data.x.size > 1_000_000 else (100, 1000)
    z, *marks = timed_chain(model, arrays, data.p, seconds, seed, now, setting.startswith("adapted"), chunk, warmup)
    return (mode + z @ matrix.T)[:, :k], *marks


def timed_chain(
    model: Any, arrays: Any, kept: int, seconds: float, seed: int, now: Any, adapt: bool, chunk: int, warmup: int
) -> tuple[Any, ...]:
    """The first `kept` columns of the model's site z, and the clock at the ends of compiling, warm-up and sampling."""
    kernel = numpyro.infer.NUTS(model, adapt_mass_matrix=adapt)
    state = kernel.init(jax.random.PRNGKey(seed), warmup, model_args=arrays)

    def steps(state: Any, arrays: Any) -> Any:
        def step(state: Any, _: None) -> Any:
            state = kernel.sample(state, arrays, {})
            return state, state.z["z"][:kept]

        return jax.lax.scan(step, state, length=chunk)

    state = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), state)
    advance = jax.jit(steps).lower(state, arrays).compile()
    compiled = now()
    for _ in range(warmup // chunk):
        state, _ = jax.block_until_ready(advance(state, arrays))
    warm, deadline, chunks = now(), time.perf_counter() + seconds, []
    while time.perf_counter() < deadline and len(chunks) * chunk < _MOST_DRAWS:
        state, z = jax.block_until_ready(advance(state, arrays))
        chunks.append(z)
    done = now()
    return np.concatenate(chunks), compiled, warm, done
