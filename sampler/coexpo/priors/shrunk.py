"""Shrunk terms beside any prior of the effects: curves' bends, products of exposures and a modifier's differences.

The chain sees them as further effects, each in a cluster of its own. A sweep draws all the values from the quadratic,
alternates the effects' own sweep given the shrunk terms with updates of those given the effects, and discards them.
"""

import math
from dataclasses import replace

import numpy as np

from coexpo.numerics.arrays import Floats, Vector
from coexpo.numerics.distributions import InverseGamma
from coexpo.numerics.jit import Compiled, helper
from coexpo.numerics.linear import copy, dot, fill
from coexpo.priors.base import Nested, PriorSampler, Scratch, Sweep, Target, draw_values, factorise
from coexpo.priors.effects import ShrunkPrior
from coexpo.priors.frame import Frame, new_frame
from coexpo.priors.variance_groups import VarianceGroups, set_precisions, update_groups


@helper
def _given_shrunk(target: Target, nested: Nested, values: Floats) -> Target:
    """The quadratic in the effects alone."""
    k = len(nested.linear)
    for j in range(k):
        nested.linear[j] = target.linear[j] - dot(target.precision[j, k:], values[k:], len(values) - k)
    return Target(nested.linear, nested.precision, target.settings, target.table)


@helper
def _spread(frame: Frame, values: Floats, out: Floats) -> None:
    for j, label in enumerate(frame.labels):
        out[j] = values[label - 1] if label else 0.0


@helper
def _refactor(target: Target, shrunk: Target, frame: Frame, own: Frame) -> None:
    """Fill in the frame, with the effects' state from their `own`."""
    k, size, total = len(own.labels), own.size[0], len(frame.labels)
    copy(own.hyperparameters, frame.hyperparameters[: len(own.hyperparameters)])
    copy(own.labels, frame.labels[:k])
    frame.size[0] = size + total - k
    fill(frame.prior_mean, 0.0)
    fill(frame.mean, 0.0)
    for i in range(size):
        frame.prior_mean[i], frame.prior_precision[i] = own.prior_mean[i], own.prior_precision[i]
    set_precisions(shrunk, frame.hyperparameters[len(own.hyperparameters) :], frame.prior_precision[size:])
    for i in range(frame.size[0]):
        fill(frame.root[i, :size], 0.0)
    for j in range(k, total):
        frame.labels[j] = size + 1 + j - k
        copy(target.precision[j, k:], frame.root[size + j - k, size : size + 1 + j - k])
    for j, label in enumerate(frame.labels):
        if label:
            frame.mean[label - 1] += target.linear[j]
            for other in range(k):
                if own.labels[other]:
                    frame.root[label - 1, own.labels[other] - 1] += target.precision[j, other]
    factorise(frame)


@Compiled
def nested_sweep(
    sweep: Sweep,
    nested: Nested,
    target: Target,
    frame: Frame,
    rounds: float,
    effects: Vector,
    scratch: Scratch,
    rng: np.random.Generator,
) -> None:
    """A sweep, around the effects' own. A step that follows the prior moves the effects alone."""
    own, k, values, drawn = nested.frame, len(nested.linear), nested.work[0], nested.work[4]
    shrunk = Target(target.linear, target.precision, nested.settings, nested.table)
    copy(frame.hyperparameters, own.hyperparameters)
    copy(frame.labels, own.labels)
    for j in range(k):
        if len(nested.precision) < k:  # the effects' sweep takes only the diagonal
            nested.precision[0, j] = target.precision[j, j]
        else:
            copy(target.precision[j], nested.precision[j])
    fill(values, 0.0)
    sweep(_given_shrunk(target, nested, values), own, 0.0, effects[:k], scratch, rng)
    if rounds and not len(effects):
        _refactor(target, shrunk, frame, own)
        draw_values(frame, drawn, rng)
        _spread(frame, drawn, values)
        state, share = frame.hyperparameters[len(own.hyperparameters) :], min(rounds, 1.0)
        for _ in range(math.ceil(rounds)):
            effects_first = rng.random() < 0.5
            for first in (True, False):
                if first == effects_first:
                    sweep(_given_shrunk(target, nested, values), own, share, effects, scratch, rng)
                    draw_values(own, drawn, rng)
                    _spread(own, drawn, values)
                else:
                    update_groups(shrunk, state, values, share, nested.work, rng)
    _refactor(target, shrunk, frame, own)


class ShrunkSampler(PriorSampler):
    """Its state is that of the effects' sampler, `inner`, and then that of the shrunk terms' groups."""

    def __init__(self, inner: PriorSampler, prior: ShrunkPrior) -> None:
        effects, m, stage = inner.effects, len(prior.group), inner.effects.second_stage
        self._means = np.array([math.prod(multiplier) for multiplier in prior.multipliers])
        typical = [InverseGamma(prior.shape, prior.shape * self._means[list(own)].prod()) for own in prior.factors]
        stage = stage and replace(stage, z=np.pad(stage.z, ((0, m), (0, 0))))
        group = np.r_[effects.variance_group, prior.group + len(effects.variances)]
        units = np.r_[effects.units, prior.units]
        mean, every = np.pad(effects.mean, (0, m)), (*effects.variances, *typical)
        super().__init__(
            replace(effects, mean=mean, variances=every, variance_group=group, second_stage=stage, units=units)
        )
        self.inner, self.shrunk = inner, slice(inner.k, self.k)
        self.sweep, self.nested_sweep = inner.sweep, nested_sweep
        self.offset, self.second_stage = np.pad(inner.offset, (0, m)), inner.second_stage and stage
        self.centre = np.r_[np.broadcast_to(inner.centre, inner.k), np.zeros(m)]
        variances = [InverseGamma(prior.shape, prior.shape)] * len(typical)
        self._groups = VarianceGroups(variances, prior.group, prior.multipliers, prior.factors, inner.k)
        self._typical, self._group = np.array([each.scale / each.shape for each in typical]), prior.group
        self._own = len(inner.start(np.random.default_rng(0)).hyperparameters)
        self.names = (*inner.names, *[""] * (self._own - len(inner.names) + len(self._groups.priors)))
        self.hyperpriors = inner.hyperpriors | dict(enumerate((*variances, *prior.multipliers), self._own))
        self.setup_work = self.k**3 / 2
        self.rounds = int(np.clip(self.setup_work / (20_000 * len(typical) + 40 * self.k**2), 2, 10))

    @staticmethod
    def takes(effects: object) -> bool:
        return False

    def bind(self, linear: Floats, precision: Floats) -> tuple[Target, Floats]:
        k, basis = self.inner.k, np.eye(self.k)
        own, own_basis = self.inner.bind(linear[:k], precision[:k, :k])
        basis[:k, :k] = basis[:k, :k] if own_basis is None else own_basis
        basis[k:, k:], eigenvalues = self._groups.diagonalise(precision[k:, k:])
        rotated = basis.T @ precision @ basis
        np.fill_diagonal(rotated, np.r_[np.maximum(rotated.diagonal()[:k], 0), eigenvalues])
        return own._replace(linear=linear @ basis, precision=rotated), basis

    def _joined(self, own: Frame, variances: Floats) -> Frame:
        return new_frame(
            np.r_[own.hyperparameters, variances, self._means], np.pad(own.labels, (0, self.k - self.inner.k))
        )

    def _inner_view(self, frame: Frame) -> Frame:
        return frame._replace(hyperparameters=frame.hyperparameters[: self._own], labels=frame.labels[: self.inner.k])

    def start(self, rng: np.random.Generator) -> Frame:
        return self._joined(self.inner.start(rng), self._typical * np.exp(rng.uniform(-2, 2, len(self._typical))))

    def work(self, frame: Frame) -> float:
        own = self.inner.work(frame._replace(size=frame.size - len(self._group)))
        return own + 20_000 * len(self._typical) + 40 * self.k**2

    def stand_in_variances(self) -> Floats:
        return np.r_[self.inner.stand_in_variances(), self._typical[self._group]]

    def scratch(self) -> Scratch:
        return self.inner.scratch()

    def nested(self) -> Nested:
        own, k = self.inner.start(np.random.default_rng(0)), self.inner.k
        precision, work = np.zeros((k if len(own.root) else 1, k)), np.zeros((5, self.k))
        return Nested(own, np.zeros(k), precision, self._groups.settings, self._groups.table, work)

    def variances_given(self, deviations: Floats, informed: Floats) -> Floats:
        own = self.inner.variances_given(deviations[: self.inner.k], informed[: self.inner.k])
        return np.r_[own, super().variances_given(deviations, informed)[self.shrunk]]

    def frame_given(self, deviations: Floats, variances: Floats) -> Frame:
        own = self.inner.frame_given(deviations[: self.inner.k], variances[: self.inner.k])
        return self._joined(own, variances[self.shrunk][np.unique(self._group, return_index=True)[1]])

    def log_hyperprior(self, hyperparameters: Floats) -> float:
        return self.inner.log_hyperprior(hyperparameters[: self._own]) + self._groups.log_prior(
            hyperparameters[self._own :]
        )

    def log_prior_of_labels(self, frame: Frame) -> float:
        return self.inner.log_prior_of_labels(self._inner_view(frame))

    def draw_labels(self, frame: Frame, rng: np.random.Generator) -> None:
        self.inner.draw_labels(self._inner_view(frame), rng)
