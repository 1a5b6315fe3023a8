"""The chain's compiled loop: propose from a surrogate posterior, and test on the exact likelihood.

Under a quadratic surrogate of the likelihood, the prior's state is independent of a standard normal vector z, which the
frame and the geometry turn into the coefficients. The exact posterior is the surrogate one times exp(r), where the
remainder r is the exact log likelihood less the surrogate. A move sweeps the prior's state and rotates z against a
fresh momentum, in random order. Both leave the surrogate posterior as it is, so the move is accepted with probability
exp(r' - r). Kicks from the gradient of r during the rotation (split Hamiltonian Monte Carlo) make that likelier, and
add their change of kinetic energy to the test.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types

from coexpo.families.likelihood import TERMS, log_likelihood
from coexpo.mcmc.space import BUFFERS, SPACE, Buffers, Space, locate
from coexpo.mcmc.trajectory import travel
from coexpo.model import Floats
from coexpo.numerics.jit import GENERATOR, MATRIX, VECTOR, inlined, kernel
from coexpo.numerics.linear import combine, copy, dot, scaled
from coexpo.priors.base import FRAME, SWEEP, Target, log_evidence, whiten
from coexpo.priors.frame import Frame

TESTED, UNTESTED, LOCAL, REWEIGH = range(4)
_ANGLE_JITTER = 0.1


class Move(NamedTuple):
    """A move that is chosen with probability `share`.

    An `UNTESTED` one draws from the surrogate posterior. A `LOCAL` one, with no rounds and no angle, is a small step
    that keeps the prior, and is tested on the likelihood alone. `REWEIGH` moves the weight of a `Mixture`.
    """

    rounds: float
    kicks: int
    angle: float
    share: float = 1.0
    kind: int = TESTED


class Height(NamedTuple):
    """At one position: r, the log likelihood, and the log likelihood plus the log priors of all but the effects."""

    remainder: float
    exact: float
    direct: float


@inlined
def _height(terms: Any, space: Space, frame: Frame, z: Floats, kind: int, buffers: Buffers) -> Height:
    """Set `theta` and measure it. The frame gives the surrogate's value without its matrix."""
    locate(space, frame, z, buffers)
    copy(space.geometry.origin, buffers.theta)
    combine(space.geometry.mapping, buffers.point, 0, buffers.theta)
    if kind == UNTESTED:
        return Height(0.0, 0.0, 0.0)
    exact = log_likelihood(terms, space.data, buffers.theta, buffers.eta, buffers.likelihood)
    others, standardised = z[len(frame.labels) :], buffers.standardised
    (shape, precision), weight = space.mixture, frame.weight[0]
    direct = shape * math.log(weight) - weight * precision * math.exp(-exact / shape) if shape else exact
    direct -= dot(standardised, standardised, len(standardised)) / 2
    twice = dot(others, others, len(others))
    for i in range(frame.size[0]):
        twice += z[i] ** 2 - frame.prior_precision[i] * (buffers.values[i] - frame.prior_mean[i]) ** 2
    return Height(direct - frame.peak[0] + twice / 2, exact, direct)


@inlined
def _recover(frame: Frame, effects: Floats, z: Floats, rng: np.random.Generator) -> None:
    """Set z to the position of these effects. Coordinates that the frame does not use are standard normal."""
    for j, label in enumerate(frame.labels):
        if label:
            z[label - 1] = effects[j]
    whiten(frame, z)
    for i in range(frame.size[0], len(effects)):
        z[i] = rng.standard_normal()


@inlined
def _copy_state(
    space: Space, frame: Frame, spare: Frame, kind: int, buffers: Buffers, rng: np.random.Generator
) -> Target:
    """Start a proposal in `spare`, and return the quadratic that it is to be swept against."""
    copy(frame.hyperparameters, spare.hyperparameters)
    for j, label in enumerate(frame.labels):
        spare.labels[j] = label
    step = 3 * rng.standard_normal() * rng.random() ** 2 if kind == REWEIGH else 0.0
    spare.weight[0] = frame.weight[0] * math.exp(step) if step else frame.weight[0]
    linear, precision, settings, table = space.target
    if space.mixture.shape:
        linear, precision = buffers.weighted_linear, buffers.weighted_precision[: len(precision)]
        scaled(spare.weight[0], space.target.linear, linear)
        for row in range(len(precision)):
            scaled(spare.weight[0], space.target.precision[row], precision[row])
    return Target(linear, precision, settings, table)


@inlined
def _choose(moves: Floats, uniform: float) -> Move:
    row = 0
    while row < len(moves) - 1 and uniform >= moves[row, 3]:
        row, uniform = row + 1, uniform - moves[row, 3]
    return Move(moves[row, 0], int(moves[row, 1]), moves[row, 2], moves[row, 3], int(moves[row, 4]))


@kernel(
    types.boolean(
        types.FunctionType(TERMS),
        types.FunctionType(SWEEP),
        SPACE,
        MATRIX,
        types.int64,
        FRAME,
        FRAME,
        VECTOR,
        BUFFERS,
        GENERATOR,
        MATRIX,
    )
)
def run(
    terms: Any,
    sweep: Any,
    space: Space,
    moves: Floats,
    thinning: int,
    frame: Frame,
    spare: Frame,
    z: Floats,
    buffers: Buffers,
    rng: np.random.Generator,
    out: Floats,
) -> bool:
    """Make `thinning` moves for each row of `out`, and return whether the state has ended up in `spare`.

    A row gets theta, the second stage, the hyperparameters, the log likelihood and the remainder.
    """
    swapped, width, effects = False, len(buffers.theta), buffers.point[: len(frame.labels)]
    height = _height(terms, space, frame, z, int(moves[0, 4]), buffers)
    for draw in range(len(out)):
        row = out[draw]
        copy(out[draw - 1] if draw else buffers.theta, row[:width])
        for _ in range(thinning):
            move, proposal, energy = _choose(moves, rng.random()), frame, 0.0
            local, sweep_first = move.kind == LOCAL, rng.random() < 0.5
            sweeps = move.rounds > 0 or move.kind >= LOCAL
            copy(z, buffers.trial)
            if local:
                locate(space, frame, z, buffers)
            for first in (True, False):
                if first != sweep_first and move.angle:
                    angle = move.angle * (1 + _ANGLE_JITTER * (2 * rng.random() - 1))
                    energy = travel(terms, space, proposal, move.kicks, angle, buffers, rng)
                elif first == sweep_first and sweeps:
                    target = _copy_state(space, frame, spare, move.kind, buffers, rng)
                    sweep(target, spare, move.rounds, effects if local else effects[:0], buffers.prior, rng)
                    proposal = spare
            if local:
                _recover(proposal, effects, buffers.trial, rng)
            new = _height(terms, space, proposal, buffers.trial, move.kind, buffers)
            log_ratio = new.direct - height.direct if local else new.remainder - height.remainder - energy
            if move.kind == REWEIGH:
                shrinking = (len(z) - len(effects)) * math.log(proposal.weight[0] / frame.weight[0]) / 2
                log_ratio += log_evidence(proposal) - log_evidence(frame) - shrinking
            chance = 1.0 if log_ratio >= 0 else math.exp(log_ratio) if log_ratio < 0 else 0.0  # NaN is a rejection
            if rng.random() < chance:
                height = new
                copy(buffers.trial, z)
                copy(buffers.theta, row[:width])
                if sweeps:
                    frame, spare, swapped = spare, frame, not swapped
        copy(frame.hyperparameters, row[width:-2])
        row[-2], row[-1] = height.exact, height.remainder
    return swapped
