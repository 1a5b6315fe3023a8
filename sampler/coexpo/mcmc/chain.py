"""Starting a chain and advancing it. The draws depend on the seed alone, and not on how the work is cut up."""

import math
import time
from typing import Any

import numpy as np

from coexpo.mcmc.checkpoint import State
from coexpo.mcmc.kernels.gibbs import gibbs_walk
from coexpo.mcmc.sampler import Problem
from coexpo.mcmc.transition import UNTESTED, Move
from coexpo.mcmc.walker import Walker
from coexpo.model import Floats
from coexpo.numerics.blas import one_thread
from coexpo.priors.frame import Frame

_BLOCK_WORK = 1e8  # about 10 ms between looks at the clock
_WARMUP_WORK = 1e8
_GIBBS_WARMUP, _GIBBS_BLOCK = 500, 20
_JUMPING_WARMUP = 100
_DISPERSION = 1.5


def _generator(state: dict[str, Any]) -> np.random.Generator:
    bits = np.random.PCG64(0)
    bits.state = state  # type: ignore[assignment]
    return np.random.Generator(bits)


def _states(*generators: np.random.Generator) -> tuple[dict[str, Any], ...]:
    return tuple(dict(generator.bit_generator.state) for generator in generators)


@one_thread
def start(problem: Problem, seed: int, chain: int) -> State:
    """A dispersed start. Its labels relax on the surrogate first, as the exact test is no guide far from its fit."""
    began, plan, parameters = time.thread_time(), problem.plan, problem.parameters
    rng, after = (np.random.Generator(np.random.PCG64([seed, chain, stream])) for stream in range(2))
    z = _DISPERSION * rng.standard_normal(len(parameters.offset))
    frame, space = plan.starts[chain % len(plan.starts)] if plan.starts else (parameters.prior.start(rng), plan.space)
    walker = Walker(problem.likelihood, parameters, frame.duplicate(), z, rng)
    walker.enter(space)
    rounds = 0 if plan.starts else min(plan.moves[0].rounds, 4)  # a surrogate could lead out of the mode
    trace = walker.walk(space, [Move(rounds, 0, 0, kind=UNTESTED)], 10)
    total = int(np.clip(_WARMUP_WORK / plan.work, 30 / min(1, max(plan.efficiency, 0.05)), 1000))
    theta = trace.parameters[-1, : len(z)].copy()
    total = _GIBBS_WARMUP if problem.kernel == "gibbs" else _JUMPING_WARMUP if plan.jumper else total
    return State(
        walker.frame._asdict(),
        z,
        theta,
        plan.fingerprint,
        _states(rng, after),
        total,
        warmup_seconds=time.thread_time() - began,
    )


@one_thread
def advance(problem: Problem, state: State, target: int, seconds: float = math.inf) -> tuple[State, Floats]:
    """Run until the chain has `target` draws after its warm-up, or for about `seconds`, and return the new draws."""
    clock, plan = time.thread_time(), problem.plan
    deadline = time.monotonic() + seconds
    warmup_seconds, sampling_seconds = state.warmup_seconds + time.thread_time() - clock, state.sampling_seconds
    clock = time.thread_time()
    rng, after = map(_generator, state.generators)
    walker = Walker(problem.likelihood, problem.parameters, Frame(**state.frame).duplicate(), state.z.copy(), rng)
    if state.surrogate != plan.fingerprint:
        walker.carry_over(plan.space, state.theta)
    gibbs = problem.kernel == "gibbs"
    block = _GIBBS_BLOCK if gibbs or plan.jumper else max(1, 16 // plan.thinning, int(_BLOCK_WORK / plan.work))
    theta, done, total = state.theta, state.warmup_done + state.draws, state.warmup_total
    kept = [np.empty((0, len(problem.columns)))]
    while done < total + target:
        warming = done < total
        count = min(block, total - done if warming else total + target - done)
        moves = plan.warmup_moves if warming else plan.moves
        if plan.jumper:
            trace = plan.jumper.walk(walker, theta, count, gibbs)
        elif gibbs:
            trace = gibbs_walk(walker, theta, count)
        else:
            trace = walker.walk(plan.space, moves, count, plan.thinning)
        theta, done = trace.parameters[-1, : len(theta)].copy(), done + count
        if not warming:
            kept.append(problem.draws(trace, after))
        spent, clock = time.thread_time() - clock, time.thread_time()
        warmup_seconds, sampling_seconds = warmup_seconds + spent * warming, sampling_seconds + spent * (not warming)
        if time.monotonic() >= deadline:
            break
    counts = total, min(done, total), max(done - total, 0)
    position = walker.frame._asdict(), walker.z, theta, plan.fingerprint, _states(rng, after)
    return State(*position, *counts, warmup_seconds, sampling_seconds), np.concatenate(kept)
