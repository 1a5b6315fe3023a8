"""P2 with several variances: one for each class, or for each exposure.

The basis puts each variance's effects side by side and makes their own block of the precision diagonal.
"""

import math

import numpy as np

from coexpo.model import EffectPrior, Floats
from coexpo.numerics.jit import helper, kernel
from coexpo.numerics.linear import copy, dot, fill
from coexpo.priors.base import SWEEP, Prior, Scratch, Target, draw_values, factorise, pair, start_variances
from coexpo.priors.frame import Frame, new_frame
from coexpo.priors.variance import Group, diagonalise, follow_prior, slice_variance

_VISITS = 3  # to each group in a round, on average: they cost little beside the two Cholesky factors of a sweep


@helper
def _refactor(target: Target, frame: Frame) -> None:
    starts = target.table[0]
    for g, variance in enumerate(frame.hyperparameters):
        fill(frame.prior_precision[starts[g] : starts[g + 1]], 1 / variance)
    for j in range(len(frame.labels)):
        copy(target.precision[j], frame.root[j, : j + 1])
    copy(target.linear, frame.mean)
    factorise(frame)


@helper
def _redraw(
    target: Target, g: int, variances: Floats, values: Floats, scratch: Floats, rng: np.random.Generator
) -> None:
    """Given the other groups' effects, move one variance with its own effects integrated out, and then draw those."""
    first, stop, shape = target.table[0, g], target.table[0, g + 1], target.settings[2 * g]
    own, linear, eigenvalues = values[first:stop], scratch[1, : stop - first], scratch[2, : stop - first]
    fill(own, 0.0)
    for i in range(len(own)):
        row = target.precision[first + i]
        eigenvalues[i] = row[first + i]
        linear[i] = target.linear[first + i] - dot(row, values, len(values)) if eigenvalues[i] else 0.0
    if shape:
        variances[g] = slice_variance(Group(shape, target.settings[2 * g + 1], linear, eigenvalues), variances[g], rng)
    for i in range(len(own)):
        sd = 1 / math.sqrt(eigenvalues[i] + 1 / variances[g])
        own[i] = sd * (sd * linear[i] + rng.standard_normal())


@kernel(SWEEP)
def sweep(
    target: Target, frame: Frame, rounds: float, effects: Floats, scratch: Scratch, rng: np.random.Generator
) -> None:
    """Draw the effects, update groups chosen at random, and discard the effects. That is reversible."""
    variances, starts, values = frame.hyperparameters, target.table[0], scratch.values[0]
    if len(effects):
        g = int(rng.random() * len(variances))
        shape, scale = target.settings[2 * g], target.settings[2 * g + 1]
        if shape:
            variances[g] = follow_prior(shape, scale, variances[g], effects[starts[g] : starts[g + 1]], rng)
    elif rounds:
        _refactor(target, frame)
        draw_values(frame, values, rng)
        for _ in range(math.ceil(_VISITS * rounds * len(variances))):
            _redraw(target, int(rng.random() * len(variances)), variances, values, scratch.values, rng)
    _refactor(target, frame)


class GroupedPrior(Prior):
    sweep = sweep
    most_rounds = 3

    def __init__(self, effects: EffectPrior) -> None:
        super().__init__(effects)
        self.names = effects.variance_names
        self._settings = np.array([pair(variance) for variance in effects.variances], dtype=float).ravel()
        self._members = [np.flatnonzero(effects.variance_group == g) for g in range(len(effects.variances))]
        self._starts = np.cumsum([0, *map(len, self._members)])

    @staticmethod
    def takes(effects: EffectPrior) -> bool:
        return effects.concentration is None

    def bind(self, linear: Floats, precision: Floats) -> tuple[Target, Floats]:
        basis, eigenvalues = np.zeros((self.k, self.k)), np.zeros(self.k)
        for members, first, stop in zip(self._members, self._starts, self._starts[1:], strict=False):
            eigenvalues[first:stop], basis[members, first:stop] = diagonalise(precision[np.ix_(members, members)])
        rotated = basis.T @ precision @ basis
        np.fill_diagonal(rotated, eigenvalues)
        return Target(linear @ basis, rotated, self._settings, self._starts[None]), basis

    def start(self, rng: np.random.Generator) -> Frame:
        return new_frame(start_variances(self.effects, rng), np.arange(1, self.k + 1))

    def work(self, frame: Frame) -> float:
        return 6000 * len(self._members) + 40 * self.k**2 + self.k**3 / 4

    def scratch(self) -> Scratch:
        return Scratch(np.empty((3, self.k)))
