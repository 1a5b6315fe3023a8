"""Groups of normal effects, each with a variance of its own, whose scales may share gamma multipliers.

Group g's variance is InvGamma(shape_g, scale_g x the product of its multipliers), or is fixed if its shape is 0.
The state is the variances and then the multipliers, and a target's `settings` have the shape and scale of each. Row 0
of its `table` has where each group starts, and the other rows the places of its multipliers in the state, or else 0.
A group's own block of the precision must be diagonal.
"""

import math
from collections.abc import Sequence

import numpy as np

from coexpo.numerics.arrays import Floats, Ints
from coexpo.numerics.distributions import Gamma, InverseGamma
from coexpo.numerics.jit import helper
from coexpo.numerics.linear import add, copy, dot, fill
from coexpo.priors.base import Target, pair
from coexpo.priors.variance import Group, diagonalise, slice_variance

_VISITS = 3  # to each group in a round, on average: they cost little beside the two Cholesky factors of a sweep
_SMALLEST = 1e-100


class VarianceGroups:
    """`group` has each effect's, and `factors` the numbers of each group's multipliers. Effects start at `first`."""

    def __init__(
        self,
        variances: Sequence[float | InverseGamma],
        group: Ints,
        multipliers: Sequence[Gamma],
        factors: Sequence[Sequence[int]],
        first: int = 0,
    ) -> None:
        self.priors = (*variances, *multipliers)
        self.members = [np.flatnonzero(group == g) for g in range(len(variances))]
        self.settings = np.array(list(map(pair, self.priors)), dtype=float).ravel()
        self.table = np.zeros((1 + max(map(len, factors)), len(variances) + 1), np.int64)
        self.table[0] = np.cumsum([first, *map(len, self.members)])
        for g, own in enumerate(factors):
            self.table[1 : 1 + len(own), g] = np.add(own, len(variances))

    def diagonalise(self, precision: Floats) -> tuple[Floats, Floats]:
        """A basis that puts each group's effects side by side and makes their block diagonal, and that diagonal."""
        basis, eigenvalues = np.zeros_like(precision), np.zeros(len(precision))
        starts = self.table[0] - self.table[0, 0]
        for members, first, stop in zip(self.members, starts, starts[1:], strict=False):
            eigenvalues[first:stop], basis[members, first:stop] = diagonalise(precision[np.ix_(members, members)])
        return basis, eigenvalues

    def log_prior(self, state: Floats) -> float:
        """Of the logs of all that is random in a state."""
        factors = np.r_[np.where(self.table[1:, :-1], state[self.table[1:, :-1]], 1).prod(axis=0), np.ones(len(state))]
        triples = zip(self.priors, state, factors, strict=False)
        return sum(prior.log_density(value / factor) for prior, value, factor in triples if isinstance(prior, tuple))


@helper
def scale_of(target: Target, g: int, state: Floats) -> float:
    """The scale of a variance's prior."""
    scale = target.settings[2 * g + 1]
    for row in range(1, len(target.table)):
        scale *= state[target.table[row, g]] if target.table[row, g] else 1.0
    return scale


@helper
def _has(target: Target, g: int, multiplier: int) -> bool:
    found = False
    for row in range(1, len(target.table)):
        found |= target.table[row, g] == multiplier
    return found


@helper
def _redraw_multiplier(target: Target, place: int, state: Floats, rng: np.random.Generator) -> None:
    """It is conjugate given the variances."""
    shape, rate = target.settings[2 * place], 1 / target.settings[2 * place + 1]
    state[place] = 1.0
    for g in range(target.table.shape[1] - 1):
        if _has(target, g, place):
            shape, rate = shape + target.settings[2 * g], rate + scale_of(target, g, state) / state[g]
    state[place] = max(rng.standard_gamma(shape) / rate, _SMALLEST)


@helper
def _stretch(
    target: Target, place: int, state: Floats, values: Floats, scratch: Floats, rng: np.random.Generator
) -> None:
    """Multiply a multiplier and its variances by c^2, and their effects by c, by Metropolis steps in log c.

    The variances pin it and the effects pin them, so where the data say little, only this moves them far. A variance
    over `limit` times its scale is held by the data and stays. So that the move can be undone, it must remain over.
    """
    starts, moving, held, follows, k = target.table[0], scratch[1], scratch[2], scratch[3], len(values)
    shape, pull = target.settings[2 * place], state[place] / target.settings[2 * place + 1]
    limit, largest = math.exp(4 * rng.random()), math.inf
    fill(moving, 0.0)
    copy(values, held)
    for g in range(len(starts) - 1):
        scale = scale_of(target, g, state) if _has(target, g, place) else 0.0
        follows[g] = state[g] <= limit * scale
        if follows[g]:
            for j in range(starts[g], starts[g + 1]):
                moving[j], held[j] = values[j], 0.0
        elif scale:
            shape, pull = shape + target.settings[2 * g], pull + scale / state[g]
            largest = min(largest, state[g] / (limit * scale))
    slope = 0.0
    for j in range(k):
        if moving[j]:
            slope += moving[j] * (target.linear[j] - dot(target.precision[j], held, k))
            pull += moving[j] * dot(target.precision[j], moving, k) / 2
    factor, height = 1.0, slope - pull
    for _ in range(12):
        trial = factor * math.exp(rng.standard_normal() * rng.random())
        trial_height = (slope - pull * trial) * trial + 2 * shape * math.log(trial)
        if math.log(rng.random()) < trial_height - height and _SMALLEST / state[place] < trial**2 < largest:
            factor, height = trial, trial_height
    add(factor - 1, moving, values)
    for g in range(len(starts) - 1):
        state[g] *= factor**2 if follows[g] else 1.0
    state[place] *= factor**2


@helper
def _redraw(target: Target, g: int, state: Floats, values: Floats, scratch: Floats, rng: np.random.Generator) -> None:
    """Given the other effects, move one variance with its own effects integrated out, and then draw those."""
    first, stop, shape = target.table[0, g], target.table[0, g + 1], target.settings[2 * g]
    own, linear, eigenvalues = values[first:stop], scratch[1, : stop - first], scratch[2, : stop - first]
    fill(own, 0.0)
    for i in range(len(own)):
        row = target.precision[first + i]
        eigenvalues[i] = row[first + i]
        linear[i] = target.linear[first + i] - dot(row, values, len(values)) if eigenvalues[i] else 0.0
    if shape:
        state[g] = slice_variance(Group(shape, scale_of(target, g, state), linear, eigenvalues), state[g], rng)
    for i in range(len(own)):
        sd = 1 / math.sqrt(eigenvalues[i] + 1 / state[g])
        own[i] = sd * (sd * linear[i] + rng.standard_normal())


@helper
def update_groups(
    target: Target, state: Floats, values: Floats, rounds: float, scratch: Floats, rng: np.random.Generator
) -> None:
    """Update groups and multipliers that are chosen at random, which is reversible. `scratch` lends its rows 1 to 3."""
    groups = target.table.shape[1] - 1
    multipliers = len(state) - groups
    choices = groups + 2 * max(multipliers, min(1 + groups // 8, 4) if multipliers else 0)
    for _ in range(math.ceil(_VISITS * rounds * choices)):
        g = int(rng.random() * choices)
        if g < groups:
            _redraw(target, g, state, values, scratch, rng)
        elif g % 2:
            _stretch(target, groups + (g - groups) // 2 % multipliers, state, values, scratch, rng)
        else:
            _redraw_multiplier(target, groups + (g - groups) // 2 % multipliers, state, rng)


@helper
def set_precisions(target: Target, state: Floats, precisions: Floats) -> None:
    starts = target.table[0]
    for g in range(len(starts) - 1):
        fill(precisions[starts[g] - starts[0] : starts[g + 1] - starts[0]], 1 / state[g])
