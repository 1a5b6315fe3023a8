"""What a prior provides. It works against a quadratic log likelihood and knows nothing of rows or families.

Its kernel `sweep(target, frame, rounds, effects, scratch, rng)` moves the frame's hyperparameters and labels and then
fills in the rest of the frame. A Metropolis test follows, so the move must be reversible:

- If `effects` is empty, for the posterior of the state with the effects integrated out. `rounds` says how far to move,
  and 0 only fills in the frame.
- Otherwise, for the prior of the state and `effects` together, and it may change both. This small step ignores the
  quadratic, so it works where that is far from the likelihood.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
from numba import types

from coexpo.model import EffectPrior, Floats, Ints, InverseGamma, SecondStage
from coexpo.numerics.jit import GENERATOR, INDEX_MATRIX, INDICES, MATRIX, VECTOR, Kernel, inlined, record
from coexpo.numerics.linear import add, cholesky, dot, solve_lower, solve_upper
from coexpo.priors.frame import Frame


class Target(NamedTuple):
    """The log likelihood `linear . effects - effects . precision . effects / 2`, and the prior's own constants."""

    linear: Floats
    precision: Floats
    settings: Floats
    table: Ints = np.empty((0, 0), np.int64)


class Scratch(NamedTuple):
    values: Floats = np.empty((0, 0))
    indices: Ints = np.empty((0, 0), np.int64)


TARGET = record(Target, VECTOR, MATRIX, VECTOR, INDEX_MATRIX)
FRAME = record(Frame, VECTOR, INDICES, VECTOR, INDICES, VECTOR, VECTOR, VECTOR, VECTOR, MATRIX, VECTOR)
SCRATCH = record(Scratch, MATRIX, INDEX_MATRIX)
SWEEP = types.none(TARGET, FRAME, types.float64, VECTOR, SCRATCH, GENERATOR)


class Prior(ABC):
    """The sweep sees the effects less `offset` and less `second_stage`, which is integrated out like a covariate.

    `names` label the frame's hyperparameters. A sweep gains nothing from more than `most_rounds`.
    """

    sweep: ClassVar[Kernel]
    most_rounds: ClassVar[int] = 10_000
    names: tuple[str, ...]

    def __init__(self, effects: EffectPrior) -> None:
        self.effects, self.k = effects, len(effects.mean)
        self.offset: Floats = effects.mean
        self.second_stage: SecondStage | None = effects.second_stage

    @staticmethod
    @abstractmethod
    def takes(effects: EffectPrior) -> bool:
        """Whether this sampler can run these settings."""

    @abstractmethod
    def bind(self, linear: Floats, precision: Floats) -> tuple[Target, Floats | None]:
        """The sweep's view of a quadratic and, if it changes basis, the matrix that turns its effects into ours."""

    @abstractmethod
    def start(self, rng: np.random.Generator) -> Frame:
        """A dispersed state."""

    @abstractmethod
    def work(self, frame: Frame) -> float:
        """The time of one round, in multiply-adds of a pass over the rows. Zero if there is nothing to move."""

    def stand_in_variances(self) -> Floats:
        """The variances of a normal prior that shrinks about as much as this one, for a first surrogate."""
        return typical_variances(self.effects)[self.effects.variance_group]

    def scratch(self) -> Scratch:
        return Scratch()


def typical_variances(effects: EffectPrior) -> Floats:
    """Each variance if it is fixed, and else a central value of it. A vague prior has none, and is drawn toward 1."""

    def central(shape: float, scale: float) -> float:
        return scale / shape if shape >= 0.5 else (scale + 0.5) / (shape + 0.5)

    return np.array([central(*v) if isinstance(v, InverseGamma) else v for v in effects.variances])


def start_variances(effects: EffectPrior, rng: np.random.Generator) -> Floats:
    random = np.array([isinstance(variance, InverseGamma) for variance in effects.variances])
    return typical_variances(effects) * np.exp(random * rng.uniform(-2, 2, len(random)))


def pair(hyperparameter: float | tuple[float, float] | None) -> tuple[float, float]:
    """A hyperprior's two parameters as a sweep takes them: zeros if the hyperparameter is fixed."""
    return hyperparameter if isinstance(hyperparameter, tuple) else (0.0, 0.0)


@inlined
def factorise(frame: Frame) -> None:
    """Fill in a frame whose `root` and `mean` hold the precision and linear term of the quadratic in its values."""
    size, peak = frame.size[0], 0.0
    for i in range(size):
        frame.root[i, i] += frame.prior_precision[i]
        frame.mean[i] += frame.prior_precision[i] * frame.prior_mean[i]
        peak -= frame.prior_precision[i] * frame.prior_mean[i] ** 2 / 2
    cholesky(frame.root, size, frame.scale)
    solve_lower(frame.root, frame.scale, size, frame.mean)
    frame.peak[0] = peak + dot(frame.mean, frame.mean, size) / 2
    solve_upper(frame.root, frame.scale, size, frame.mean)


@inlined
def log_evidence(frame: Frame) -> float:
    """The log of the quadratic likelihood's mean over the values' prior."""
    total = frame.peak[0]
    for i in range(frame.size[0]):
        total += math.log(frame.scale[i] * math.sqrt(frame.prior_precision[i]))
    return total


@inlined
def colour(frame: Frame, values: Floats) -> None:
    """Turn standard normals into the frame's values."""
    solve_upper(frame.root, frame.scale, frame.size[0], values)
    for i in range(frame.size[0]):
        values[i] += frame.mean[i]


@inlined
def whiten(frame: Frame, values: Floats) -> None:
    """Undo `colour`."""
    for i in range(frame.size[0]):
        deviation = values[i] - frame.mean[i]
        if len(frame.root):
            add(deviation, frame.root[i], values[:i])
        values[i] = deviation / frame.scale[i]


@inlined
def draw_values(frame: Frame, values: Floats, rng: np.random.Generator) -> None:
    for i in range(frame.size[0]):
        values[i] = rng.standard_normal()
    colour(frame, values)
