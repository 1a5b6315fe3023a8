"""P2 with several variances: one for each class, or for each exposure.

The basis puts each variance's effects side by side and makes their own block of the precision diagonal. A
multiplier m ~ Gamma of every variance's scale, if there is one, follows the variances in the state and the settings.
"""

import math

import numpy as np

from coexpo.numerics.arrays import Floats, Vector
from coexpo.numerics.jit import Compiled, helper
from coexpo.numerics.linear import add, copy, dot, fill
from coexpo.priors.base import PriorSampler, Scratch, Target, draw_values, factorise, pair, start_variances
from coexpo.priors.effects import EffectPrior
from coexpo.priors.frame import Frame, new_frame
from coexpo.priors.variance import Group, diagonalise, follow_prior, slice_variance

_VISITS = 3  # to each group in a round, on average: they cost little beside the two Cholesky factors of a sweep
_SMALLEST = 1e-100


@helper
def _refactor(target: Target, frame: Frame) -> None:
    starts = target.table[0]
    for g, variance in enumerate(frame.hyperparameters[: len(starts) - 1]):
        fill(frame.prior_precision[starts[g] : starts[g + 1]], 1 / variance)
    for j in range(len(frame.labels)):
        copy(target.precision[j], frame.root[j, : j + 1])
    copy(target.linear, frame.mean)
    factorise(frame)


@helper
def _scale(target: Target, g: int, variances: Floats) -> float:
    """The scale of a variance's prior."""
    groups = target.table.shape[1] - 1
    return target.settings[2 * g + 1] * (variances[groups] if len(variances) > groups else 1.0)


@helper
def _redraw_multiplier(target: Target, variances: Floats, rng: np.random.Generator) -> None:
    """m is conjugate given the variances."""
    shape, rate = target.settings[-2], 1 / target.settings[-1]
    for g in range(len(variances) - 1):
        shape, rate = shape + target.settings[2 * g], rate + target.settings[2 * g + 1] / variances[g]
    variances[-1] = max(rng.standard_gamma(shape) / rate, _SMALLEST)


@helper
def _stretch(target: Target, variances: Floats, values: Floats, scratch: Floats, rng: np.random.Generator) -> None:
    """Multiply m and the variances by c^2, and their effects by c, by Metropolis steps in log c.

    The variances pin m and the effects pin them, so where the data say little, only this moves them far. A variance
    over `limit` times its scale is held by the data and stays. So that the move can be undone, it must remain over.
    """
    starts, moving, held, follows, k = target.table[0], scratch[1], scratch[2], scratch[3], len(values)
    shape, pull, limit = target.settings[-2], variances[-1] / target.settings[-1], math.exp(4 * rng.random())
    largest = math.inf
    for g in range(len(starts) - 1):
        scale = _scale(target, g, variances)
        follows[g] = variances[g] <= limit * scale
        if scale and not follows[g]:
            shape, pull = shape + target.settings[2 * g], pull + scale / variances[g]
            largest = min(largest, variances[g] / (limit * scale))
        for j in range(starts[g], starts[g + 1]):
            moving[j], held[j] = values[j] * follows[g], values[j] * (1 - follows[g])
    slope = 0.0
    for j in range(k):
        slope += moving[j] * (target.linear[j] - dot(target.precision[j], held, k))
        pull += moving[j] * dot(target.precision[j], moving, k) / 2
    factor, height = 1.0, slope - pull
    for _ in range(12):
        trial = factor * math.exp(rng.standard_normal() * rng.random())
        trial_height = (slope - pull * trial) * trial + 2 * shape * math.log(trial)
        if math.log(rng.random()) < trial_height - height and _SMALLEST / variances[-1] < trial**2 < largest:
            factor, height = trial, trial_height
    add(factor - 1, moving, values)
    for g in range(len(starts) - 1):
        variances[g] *= factor**2 if follows[g] else 1.0
    variances[-1] *= factor**2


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
        variances[g] = slice_variance(
            Group(shape, _scale(target, g, variances), linear, eigenvalues), variances[g], rng
        )
    for i in range(len(own)):
        sd = 1 / math.sqrt(eigenvalues[i] + 1 / variances[g])
        own[i] = sd * (sd * linear[i] + rng.standard_normal())


@Compiled
def sweep(
    target: Target, frame: Frame, rounds: float, effects: Vector, scratch: Scratch, rng: np.random.Generator
) -> None:
    """Draw the effects, update groups chosen at random, and discard the effects. That is reversible."""
    variances, starts, values = frame.hyperparameters, target.table[0], scratch.values[0]
    groups = len(starts) - 1
    if len(effects):
        g = int(rng.random() * groups)
        shape, scale = target.settings[2 * g], _scale(target, g, variances)
        if shape:
            variances[g] = follow_prior(shape, scale, variances[g], effects[starts[g] : starts[g + 1]], rng)
    elif rounds:
        _refactor(target, frame)
        draw_values(frame, values, rng)
        choices = groups + 2 * min(1 + groups // 8, 4) * (len(variances) - groups)
        for _ in range(math.ceil(_VISITS * rounds * choices)):
            g = int(rng.random() * choices)
            if g < groups:
                _redraw(target, g, variances, values, scratch.values, rng)
            elif g % 2:
                _stretch(target, variances, values, scratch.values, rng)
            else:
                _redraw_multiplier(target, variances, rng)
    _refactor(target, frame)


class GroupedSampler(PriorSampler):
    sweep = sweep
    most_rounds = 3

    def __init__(self, effects: EffectPrior) -> None:
        super().__init__(effects)
        multiplier = [effects.variance_multiplier] if effects.variance_multiplier else []
        self.names = (*effects.variance_names, *["variance_multiplier"] * len(multiplier))
        self._settings = np.array([*map(pair, effects.variances), *multiplier], dtype=float).ravel()
        self.hyperpriors |= {len(effects.variances): prior for prior in multiplier}
        self._members = [np.flatnonzero(effects.variance_group == g) for g in range(len(effects.variances))]
        self._starts = np.cumsum([0, *map(len, self._members)])

    @staticmethod
    def takes(effects: EffectPrior) -> bool:
        return not effects.model.clusters

    def bind(self, linear: Floats, precision: Floats) -> tuple[Target, Floats]:
        basis, eigenvalues = np.zeros((self.k, self.k)), np.zeros(self.k)
        for members, first, stop in zip(self._members, self._starts, self._starts[1:], strict=False):
            eigenvalues[first:stop], basis[members, first:stop] = diagonalise(precision[np.ix_(members, members)])
        rotated = basis.T @ precision @ basis
        np.fill_diagonal(rotated, eigenvalues)
        return Target(linear @ basis, rotated, self._settings, self._starts[None]), basis

    def start(self, rng: np.random.Generator) -> Frame:
        variances, multiplier = start_variances(self.effects, rng), self.effects.variance_multiplier
        if multiplier:
            variances = np.r_[variances, multiplier.shape * multiplier.scale]
        return new_frame(variances, np.arange(1, self.k + 1))

    def log_hyperprior(self, hyperparameters: Floats) -> float:
        if self.effects.variance_multiplier:
            hyperparameters = np.r_[hyperparameters[:-1] / hyperparameters[-1], hyperparameters[-1]]
        return super().log_hyperprior(hyperparameters)

    def work(self, frame: Frame) -> float:
        return 6000 * len(self._members) + 40 * self.k**2 + self.k**3 / 4

    def scratch(self) -> Scratch:
        return Scratch(np.empty((4, self.k)))
