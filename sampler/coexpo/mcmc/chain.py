"""Starting a chain and advancing it. The draws depend on the seed alone, and not on how the work is cut up."""

import math
import time
from typing import Any

import numpy as np

from coexpo.mcmc.checkpoint import State
from coexpo.mcmc.sampler import Sampler
from coexpo.mcmc.transition import UNTESTED, Move
from coexpo.numerics.arrays import Floats
from coexpo.numerics.blas import one_thread
from coexpo.priors.frame import Frame

_DISPERSION = 1.5


def _generator(state: dict[str, Any]) -> np.random.Generator:
    bits = np.random.PCG64(0)
    bits.state = state  # type: ignore[assignment]
    return np.random.Generator(bits)


def _states(*generators: np.random.Generator) -> tuple[dict[str, Any], ...]:
    return tuple(dict(generator.bit_generator.state) for generator in generators)


@one_thread
def start(sampler: Sampler, seed: int, chain: int) -> State:
    """A dispersed start. Its labels relax on the surrogate first, as the exact test is no guide far from its fit."""
    began, plan, parameters = time.thread_time(), sampler.plan, sampler.parameters
    rng, after = (np.random.Generator(np.random.PCG64([seed, chain, stream])) for stream in range(2))
    z = _DISPERSION * rng.standard_normal(len(parameters.offset))
    frame, space = (
        plan.starts[chain % len(plan.starts)] if plan.starts else (parameters.prior.start(rng), plan.surrogate.space)
    )
    walker = sampler.walker(frame.duplicate(), z, rng)
    walker.disperse(2 * _DISPERSION)
    if len(sd := space.block.sd):
        walker.frame.block[:] = np.exp(space.block.centre + sd * rng.uniform(-_DISPERSION, _DISPERSION, len(sd)))
    walker.enter(space)
    rounds = 0 if plan.starts else min(plan.surrogate.moves[0].rounds, 4)  # a surrogate could lead out of the mode
    trace = walker.walk(space, [Move(rounds, 0, 0, kind=UNTESTED)], 10)
    theta = trace.parameters[-1, : len(z)].copy()
    return State(
        walker.frame._asdict(),
        z,
        theta,
        plan.fingerprint,
        _states(rng, after),
        plan.kernel.warmup,
        warmup_seconds=time.thread_time() - began,
        latent=walker.latent(theta),
    )


@one_thread
def advance(sampler: Sampler, state: State, target: int, seconds: float = math.inf) -> tuple[State, Floats]:
    """Run until the chain has `target` draws after its warm-up, or for about `seconds`, and return the new draws."""
    clock, plan = time.thread_time(), sampler.plan
    deadline = time.monotonic() + seconds
    warmup_seconds, sampling_seconds = state.warmup_seconds + time.thread_time() - clock, state.sampling_seconds
    clock = time.thread_time()
    rng, after = map(_generator, state.generators)
    walker = sampler.walker(Frame(**state.frame).duplicate(), state.z.copy(), rng)
    walker.resume(state.latent, state.theta, state.surrogate == plan.fingerprint)
    if state.surrogate != plan.fingerprint:
        walker.carry_over(plan.surrogate.space, state.theta)
    theta, done, total = state.theta, state.warmup_done + state.draws, state.warmup_total
    kept = [np.empty((0, sum(map(len, sampler.model.layout.values()))))]
    while done < total + target:
        warming = done < total
        count = min(plan.kernel.batch, total - done if warming else total + target - done)
        trace = plan.kernel.walk(walker, theta, count, warming)
        theta, done = trace.parameters[-1, : len(theta)].copy(), done + count
        if not warming:
            kept.append(sampler.draws(trace, after))
        spent, clock = time.thread_time() - clock, time.thread_time()
        warmup_seconds, sampling_seconds = warmup_seconds + spent * warming, sampling_seconds + spent * (not warming)
        if time.monotonic() >= deadline:
            break
    counts = total, min(done, total), max(done - total, 0)
    position = walker.frame._asdict(), walker.z, theta, plan.fingerprint, _states(rng, after)
    return State(*position, *counts, warmup_seconds, sampling_seconds, walker.latent(theta)), np.concatenate(kept)
