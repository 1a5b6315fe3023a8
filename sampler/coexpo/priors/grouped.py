"""P2 with several variances: one for each class, or for each exposure, which may share a multiplier."""

import numpy as np

from coexpo.numerics.arrays import Floats, Vector
from coexpo.numerics.jit import Compiled, helper
from coexpo.numerics.linear import copy
from coexpo.priors.base import PriorSampler, Scratch, Target, draw_values, factorise, start_variances
from coexpo.priors.effects import EffectPrior
from coexpo.priors.frame import Frame, new_frame
from coexpo.priors.variance import follow_prior
from coexpo.priors.variance_groups import VarianceGroups, scale_of, set_precisions, update_groups


@helper
def _refactor(target: Target, frame: Frame) -> None:
    set_precisions(target, frame.hyperparameters, frame.prior_precision)
    for j in range(len(frame.labels)):
        copy(target.precision[j], frame.root[j, : j + 1])
    copy(target.linear, frame.mean)
    factorise(frame)


@Compiled
def sweep(
    target: Target, frame: Frame, rounds: float, effects: Vector, scratch: Scratch, rng: np.random.Generator
) -> None:
    """Draw the effects, update groups chosen at random, and discard the effects. That is reversible."""
    state, starts, values = frame.hyperparameters, target.table[0], scratch.values[0]
    if len(effects):
        g = int(rng.random() * (len(starts) - 1))
        shape, own = target.settings[2 * g], effects[starts[g] : starts[g + 1]]
        if shape:
            state[g] = follow_prior(shape, scale_of(target, g, state), state[g], own, rng)
    elif rounds:
        _refactor(target, frame)
        draw_values(frame, values, rng)
        update_groups(target, state, values, rounds, scratch.values, rng)
    _refactor(target, frame)


class GroupedSampler(PriorSampler):
    sweep = sweep
    most_rounds = 3

    def __init__(self, effects: EffectPrior) -> None:
        super().__init__(effects)
        shared = [effects.variance_multiplier] if effects.variance_multiplier else []
        self.names = (*effects.variance_names, *["variance_multiplier"] * len(shared))
        self.hyperpriors |= dict(enumerate(shared, len(effects.variances)))
        factors = [range(len(shared))] * len(effects.variances)
        self._groups = VarianceGroups(effects.variances, effects.variance_group, shared, factors)

    @staticmethod
    def takes(effects: EffectPrior) -> bool:
        return not effects.model.clusters

    def bind(self, linear: Floats, precision: Floats) -> tuple[Target, Floats]:
        basis, eigenvalues = self._groups.diagonalise(precision)
        rotated = basis.T @ precision @ basis
        np.fill_diagonal(rotated, eigenvalues)
        return Target(linear @ basis, rotated, self._groups.settings, self._groups.table), basis

    def start(self, rng: np.random.Generator) -> Frame:
        variances, multiplier = start_variances(self.effects, rng), self.effects.variance_multiplier
        if multiplier:
            variances = np.r_[variances, multiplier.shape * multiplier.scale]
        return new_frame(variances, np.arange(1, self.k + 1))

    def log_hyperprior(self, hyperparameters: Floats) -> float:
        return self._groups.log_prior(hyperparameters)

    def work(self, frame: Frame) -> float:
        return 6000 * len(self.effects.variances) + 40 * self.k**2 + self.k**3 / 4

    def scratch(self) -> Scratch:
        return Scratch(np.empty((4, self.k)))
