"""The compiled moves of random intercepts and their SDs, given theta, and the loop that alternates them with theta's.

Under a quadratic, one grouping's intercepts are independent normals. Their standardised values z rotate with kicks from
the exact likelihood, as theta's do. The SD then moves with z held, which suits large groups and small ones alike.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from coexpo.families.likelihood import JointDensity, Terms, predict
from coexpo.mcmc.space import Buffers, Space, outcome_at
from coexpo.mcmc.trajectory import rotate
from coexpo.mcmc.transition import step_in_log
from coexpo.numerics.arrays import Floats, IndexMatrix, Indices, Ints, Matrix, Vector
from coexpo.numerics.elementary import log
from coexpo.numerics.jit import Compiled, helper, inlined, summing
from coexpo.numerics.linear import add, combine, copy, dot, fill, project, scaled
from coexpo.priors.base import NestedSweep, Sweep
from coexpo.priors.frame import Frame

CENTRE, SPREAD, STEP, KICKS = range(4)
"""Of a grouping's `settings`: a normal law for the log of its SD, a random step for that, and the kicks for z."""
Run = Callable[
    [
        Terms,
        JointDensity,
        Sweep,
        NestedSweep,
        Space,
        Matrix,
        int,
        Frame,
        Frame,
        Vector,
        Buffers,
        np.random.Generator,
        Matrix,
    ],
    bool,
]


class Groups(NamedTuple):
    """Grouping f has the groups from `starts[f]`, and row i is in its group `members[f, i]`, counted from there.

    The quadratic gives a row a weight, and a group the sums of those (`curvature`) and of its `linear` terms. For each
    grouping, A is `basis.T` times a square of `triangles`. Adding a number to the intercepts that have one label in a
    row of `shifts`, times their `signs`, leaves the likelihood as it is. `prior` is the SDs' degrees of freedom and
    scale.
    """

    members: IndexMatrix
    starts: Indices
    weights: Vector
    curvature: Vector
    linear: Vector
    basis: Matrix
    triangles: Matrix
    shifts: IndexMatrix
    signs: Matrix
    prior: Vector
    settings: Matrix
    stride: int


class GroupState(NamedTuple):
    """The chain's own. `counts` has the draws until the next move, and then each grouping's accepted rotations."""

    sds: Vector
    residuals: Vector
    counts: Indices
    by_row: Matrix
    by_group: Matrix
    small: Vector


class Conditional(NamedTuple):
    """One grouping given all else: the predictor without it, and the quadratic in its intercepts."""

    member: Ints
    fixed: Floats
    buffer: Floats
    curvature: Floats
    linear: Floats


@inlined
def _add_to_rows(sign: float, values: Floats, member: Ints, rows: Floats) -> None:
    for i in range(len(rows)):
        rows[i] += sign * values[np.uint64(member[i])]


@helper
def _pass(
    terms: Terms, space: Space, frame: Frame, given: Conditional, u: Floats, score: Floats, scratch: Floats
) -> float:
    """Return the log likelihood or, if `score` has room, add its gradient in u to that."""
    total, cuts = 0.0, space.data.cuts
    for run in range(len(cuts) - 1):
        start = cuts[run]
        eta, member, fixed = given.buffer[: cuts[run + 1] - start], given.member[start:], given.fixed[start:]
        for i in range(len(eta)):
            eta[i] = fixed[i] + u[np.uint64(member[i])]
        total += terms(outcome_at(space, frame), start, eta, len(score) > 0, scratch)
        for i in range(len(eta) if len(score) else 0):
            score[np.uint64(member[i])] += eta[i]
    return total


@inlined
def _set_scales(given: Conditional, sd: float, scales: Floats) -> None:
    for g in range(len(scales)):
        scales[g] = 1 / math.sqrt(given.curvature[g] + 1 / sd**2)


@inlined
def _place(given: Conditional, scales: Floats, z: Floats, u: Floats) -> None:
    for g in range(len(u)):
        u[g] = scales[g] * (scales[g] * given.linear[g] + z[g])


@summing
def _log_prior(prior: Floats, sd: float, scales: Floats, u: Floats) -> float:
    """Of z and the log of a half-t SD."""
    total = 0.0
    for g in range(len(u)):
        total += log(scales[g]) - u[g] * u[g] * (0.5 / sd**2)
    return total + (1 - len(u)) * math.log(sd) - (prior[0] + 1) / 2 * math.log1p((sd / prior[1]) ** 2 / prior[0])


@helper
def _move_grouping(
    terms: Terms,
    groups: Groups,
    f: int,
    space: Space,
    frame: Frame,
    state: GroupState,
    scratch: Floats,
    rng: np.random.Generator,
) -> None:
    """The intercepts are in row 0 of `by_group`, and the whole predictor in row 0 of `by_row`."""
    first, stop, work, eta = groups.starts[f], groups.starts[f + 1], state.by_group, state.by_row[0]
    u, linear, scales, z = work[0, first:stop], work[2, first:stop], work[3, first:stop], work[4, first:stop]
    trial, momentum, score = work[5, first:stop], work[6, first:stop], work[7, first:stop]
    member, settings, size, sd = groups.members[f], groups.settings[f], len(u), state.sds[f]
    given = Conditional(member, eta, state.by_row[1], groups.curvature[first:stop], linear)
    _add_to_rows(-1.0, u, member, eta)
    copy(groups.linear[first:], linear)
    for i in range(len(eta)):
        linear[np.uint64(member[i])] -= groups.weights[i] * eta[i]
    _set_scales(given, sd, scales)
    for g in range(size):
        z[g] = u[g] / scales[g] - scales[g] * linear[g]
    for g in range(size):
        momentum[g] = rng.standard_normal()
    value = _pass(terms, space, frame, given, u, score[:0], scratch)
    before = value - (dot(u, u, size) / sd**2 + dot(momentum, momentum, size)) / 2
    kicks = int(settings[KICKS])
    step = (1.4 + 0.4 * rng.random()) * (1.0 if rng.random() < 0.9 else 0.2) / max(kicks, 1)
    for leg in range(kicks + 1):
        if leg:
            _place(given, scales, z, trial)
            scaled(-1 / sd**2, trial, score)
            _pass(terms, space, frame, given, trial, score, scratch)
            strength = 2 * math.sin(step / 2)
            for g in range(size):
                momentum[g] += strength * (scales[g] * score[g] + z[g])
        rotate(z, momentum, step / 2 if kicks and leg in (0, kicks) else step)
    _place(given, scales, z, trial)
    new = _pass(terms, space, frame, given, trial, score[:0], scratch)
    if math.log(rng.random()) < new - (dot(trial, trial, size) / sd**2 + dot(momentum, momentum, size)) / 2 - before:
        copy(trial, u)
        value, state.counts[1 + f] = new, state.counts[1 + f] + 1
    for g in range(size):
        z[g] = u[g] / scales[g] - scales[g] * linear[g]
    height = value + _log_prior(groups.prior, sd, scales, u)
    for angle in (1.8, 0.0):
        proposed, ratio = step_in_log(sd, settings[CENTRE], settings[SPREAD if angle else STEP], angle, rng)
        _set_scales(given, proposed, scales)
        _place(given, scales, z, trial)
        new = _pass(terms, space, frame, given, trial, score[:0], scratch) + _log_prior(
            groups.prior, proposed, scales, trial
        )
        if math.log(rng.random()) < new - height + ratio and proposed > 1e-8 * groups.prior[1]:
            copy(trial, u)
            sd, height = proposed, new
    state.sds[f] = sd
    _add_to_rows(1.0, u, member, eta)


@helper
def _shift(groups: Groups, state: GroupState, rng: np.random.Generator) -> None:
    """Draw from the prior along each direction that the likelihood cannot see."""
    u, precision, linear = state.by_group[0], state.by_group[2], state.by_group[3]
    for row in range(len(groups.shifts)):
        labels, signs, most = groups.shifts[row], groups.signs[row], 0
        fill(precision, 0.0)
        fill(linear, 0.0)
        for f in range(len(state.sds)):
            for g in range(groups.starts[f], groups.starts[f + 1]):
                precision[labels[g]] += (signs[g] / state.sds[f]) ** 2
                linear[labels[g]] -= signs[g] * u[g] / state.sds[f] ** 2
                most = max(most, labels[g])
        for label in range(most + 1):
            linear[label] = (linear[label] + math.sqrt(precision[label]) * rng.standard_normal()) / precision[label]
        for g in range(len(u)):
            u[g] += signs[g] * linear[labels[g]]


@helper
def _move_intercepts(
    terms: Terms,
    groups: Groups,
    space: Space,
    frame: Frame,
    theta: Floats,
    state: GroupState,
    scratch: Floats,
    rng: np.random.Generator,
) -> None:
    u, following, eta, p = state.by_group[0], state.by_group[1], state.by_row[0], len(state.small)
    fill(following, 0.0)
    for f in range(len(state.sds)):
        fill(state.small, 0.0)
        project(groups.triangles[f * p : (f + 1) * p], theta[:p], 0, state.small)
        combine(groups.basis, state.small, groups.starts[f], following[groups.starts[f] : groups.starts[f + 1]])
    copy(state.residuals, u)
    add(1.0, following, u)
    _shift(groups, state, rng)
    predict(space.data, theta, 0.0, 0, eta)
    for f in range(len(state.sds)):
        _add_to_rows(1.0, u[groups.starts[f] :], groups.members[f], eta)
        _add_to_rows(-1.0, following[groups.starts[f] :], groups.members[f], eta)
    for f in range(len(state.sds)):
        _move_grouping(terms, groups, f, space, frame, state, scratch, rng)
    copy(u, state.residuals)
    add(-1.0, following, state.residuals)


@helper
def _condition(groups: Groups, state: GroupState, shared: Space, own: Space) -> None:
    """Make a chain's `own` offsets and priors from those that are for residuals of 0 and SDs of 1."""
    p, offset, penalty, origin = len(state.small), own.data.offset, own.geometry.penalty, own.geometry.penalty_origin
    copy(shared.data.offset, offset)
    for f, sd in enumerate(state.sds):
        residuals, first = (
            state.residuals[groups.starts[f] : groups.starts[f + 1]],
            len(origin) - (len(state.sds) - f) * p,
        )
        _add_to_rows(1.0, residuals, groups.members[f], offset)
        copy(shared.geometry.penalty_origin[first:], state.small)
        project(groups.basis, residuals, groups.starts[f], state.small)
        scaled(1 / sd, state.small, origin[first : first + p])
        for row in range(first, first + p):
            scaled(1 / sd, shared.geometry.penalty[row], penalty[row])
    for i in range(len(offset)):
        own.rough.offset[i] = shared.rough.offset[i] + (offset[i] - shared.data.offset[i])


@Compiled
def run_with_groups(
    run: Run,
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
    shared: Space,
    groups: Groups,
    state: GroupState,
    theta: Vector,
    sds: Matrix,
) -> bool:
    """`run` in the chain's own `space`. Unless `theta` is empty, the intercepts move every `stride` draws."""
    swapped, done = False, 0
    while done < len(out):
        if len(theta) and not state.counts[0]:
            _move_intercepts(
                terms, groups, shared, frame, out[done - 1] if done else theta, state, buffers.likelihood, rng
            )
            state.counts[0] = groups.stride
        _condition(groups, state, shared, space)
        count = min(state.counts[0], len(out) - done) if len(theta) else len(out)
        if run(
            terms,
            density,
            sweep,
            nested_sweep,
            space,
            moves,
            thinning,
            frame,
            spare,
            z,
            buffers,
            rng,
            out[done : done + count],
        ):
            frame, spare, swapped = spare, frame, not swapped
        for draw in range(done, done + count):
            copy(state.sds, sds[draw])
        done, state.counts[0] = done + count, state.counts[0] - count * (len(theta) > 0)
    return swapped
