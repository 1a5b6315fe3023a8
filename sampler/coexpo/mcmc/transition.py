"""The chain's compiled loop: propose from a surrogate posterior, and test on the exact likelihood.

Under a quadratic surrogate of the likelihood, the prior's state is independent of a standard normal vector z, which the
frame and the geometry turn into the coefficients. The exact posterior is the surrogate one times exp(r), where the
remainder r is the exact log likelihood less the surrogate. A move sweeps the prior's state and rotates z against a
fresh momentum, in random order. Both leave the surrogate posterior as it is, so the move is accepted with probability
exp(r' - r). Kicks from the gradient of r during the rotation (split Hamiltonian Monte Carlo) make that likelier, and
add their change of kinetic energy to the test.
"""

import math
from typing import NamedTuple

import numpy as np

from coexpo.families.likelihood import JointDensity, PassData, Terms, log_likelihood
from coexpo.mcmc.space import Buffers, Space, locate, outcome_at, weight_of
from coexpo.mcmc.trajectory import travel
from coexpo.numerics.arrays import Floats, Matrix, Vector
from coexpo.numerics.jit import Compiled, inlined
from coexpo.numerics.linear import combine, copy, dot, scaled
from coexpo.priors.base import NestedSweep, Sweep, Target, log_evidence, whiten
from coexpo.priors.frame import Frame

TESTED, UNTESTED, LOCAL, BLOCK = range(4)
_ANGLE_JITTER = 0.1


class Move(NamedTuple):
    """A move that is chosen with probability `share`.

    An `UNTESTED` one draws from the surrogate posterior. A `LOCAL` one, with no rounds and no angle, is a small step
    that keeps the prior, and is tested on the likelihood alone. A `BLOCK` one moves the likelihood's block: through
    `angle` in its proposal or, with no angle, by a random step.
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
def _height(
    terms: Terms, density: JointDensity, space: Space, frame: Frame, z: Floats, kind: int, buffers: Buffers
) -> Height:
    """Set `theta` and measure it. The frame gives the surrogate's value without its matrix."""
    locate(space, frame, z, buffers)
    copy(space.geometry.origin, buffers.theta)
    combine(space.geometry.mapping, buffers.point, 0, buffers.theta)
    if kind == UNTESTED:
        return Height(0.0, 0.0, 0.0)
    columns, offset, constant, cuts, _ = space.data
    data = PassData(columns, offset, constant, cuts, outcome_at(space, frame))
    exact = log_likelihood(terms, data, buffers.theta, buffers.eta, buffers.likelihood)
    others, standardised = z[len(frame.labels) :], buffers.standardised
    direct = density(data.outcome, exact)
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
def step_in_log(value: float, centre: float, sd: float, angle: float, rng: np.random.Generator) -> tuple[float, float]:
    """Propose a positive value, with the log of the proposal's ratio.

    Its log turns through `angle` in a normal law or, with no angle, takes a random step of about `sd` or less.
    """
    if not angle:
        return value * math.exp(sd * 3 * rng.standard_normal() * rng.random() ** 2), 0.0
    before = (math.log(value) - centre) / sd
    after = math.cos(angle) * before + math.sin(angle) * rng.standard_normal()
    return math.exp(centre + sd * after), (after**2 - before**2) / 2


@inlined
def _move_block(space: Space, move: Move, block: Floats, rng: np.random.Generator) -> float:
    """Return the log of the proposal's ratio."""
    total = 0.0
    for j in range(len(block)):
        centre, sd = (space.block.centre[j], space.block.sd[j]) if move.angle else (0.0, 1.0)
        block[j], ratio = step_in_log(block[j], centre, sd, move.angle, rng)
        total += ratio
    return total


@inlined
def _copy_state(frame: Frame, spare: Frame) -> None:
    copy(frame.hyperparameters, spare.hyperparameters)
    copy(frame.labels, spare.labels)
    copy(frame.block, spare.block)


@inlined
def _target(space: Space, frame: Frame, buffers: Buffers) -> Target:
    """The quadratic that a frame is swept against."""
    linear, precision, settings, table = space.target
    if space.block.weighted:
        linear, precision = buffers.weighted_linear, buffers.weighted_precision[: len(precision)]
        scaled(weight_of(space, frame), space.target.linear, linear)
        for row in range(len(precision)):
            scaled(weight_of(space, frame), space.target.precision[row], precision[row])
    return Target(linear, precision, settings, table)


@inlined
def _choose(moves: Floats, uniform: float) -> Move:
    row = 0
    while row < len(moves) - 1 and uniform >= moves[row, 3]:
        row, uniform = row + 1, uniform - moves[row, 3]
    return Move(moves[row, 0], int(moves[row, 1]), moves[row, 2], moves[row, 3], int(moves[row, 4]))


@Compiled
def run(
    terms: Terms,
    density: JointDensity,
    sweep: Sweep,
    nested_sweep: NestedSweep,
    space: Space,
    moves: Matrix,
    thinning: int,
    frame: Frame,
    spare: Frame,
    z: Vector,
    buffers: Buffers,
    rng: np.random.Generator,
    out: Matrix,
) -> bool:
    """Make `thinning` moves for each row of `out`, and return whether the state has ended up in `spare`.

    A row gets theta, the second stage, the hyperparameters, the block, the log likelihood and the remainder.
    """
    swapped, width, effects = False, len(buffers.theta), buffers.point[: len(frame.labels)]
    height = _height(terms, density, space, frame, z, int(moves[0, 4]), buffers)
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
                if first != sweep_first and move.angle and move.kind != BLOCK:
                    angle = move.angle * (1 + _ANGLE_JITTER * (2 * rng.random() - 1))
                    energy = travel(terms, space, proposal, move.kicks, angle, buffers, rng)
                elif first == sweep_first and sweeps:
                    _copy_state(frame, spare)
                    if move.kind == BLOCK:
                        energy = -_move_block(space, move, spare.block, rng)
                    target = _target(space, spare, buffers)
                    given = effects if local else effects[:0]
                    if len(buffers.nested.linear):
                        nested_sweep(sweep, buffers.nested, target, spare, move.rounds, given, buffers.prior, rng)
                    else:
                        sweep(target, spare, move.rounds, given, buffers.prior, rng)
                    proposal = spare
            if local:
                _recover(proposal, effects, buffers.trial, rng)
            new = _height(terms, density, space, proposal, buffers.trial, move.kind, buffers)
            log_ratio = new.direct - height.direct if local else new.remainder - height.remainder - energy
            if move.kind == BLOCK:
                change = math.log(weight_of(space, proposal) / weight_of(space, frame))
                log_ratio += log_evidence(proposal) - log_evidence(frame) - (len(z) - len(effects)) * change / 2
            chance = 1.0 if log_ratio >= 0 else math.exp(log_ratio) if log_ratio < 0 else 0.0  # NaN is a rejection
            if rng.random() < chance:
                height = new
                copy(buffers.trial, z)
                copy(buffers.theta, row[:width])
                if sweeps:
                    frame, spare, swapped = spare, frame, not swapped
        copy(frame.hyperparameters, row[width : -2 - len(frame.block)])
        copy(frame.block, row[-2 - len(frame.block) : -2])
        row[-2], row[-1] = height.exact, height.remainder
    return swapped
