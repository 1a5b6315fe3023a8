"""P1, and P2 with one shared variance. In the eigenvectors of the precision the effects are independent."""

import math

import numpy as np

from coexpo.numerics.arrays import Floats, Vector
from coexpo.numerics.distributions import InverseGamma
from coexpo.numerics.jit import Compiled
from coexpo.numerics.linear import dot
from coexpo.priors.base import PriorSampler, Scratch, Target, pair, start_variances
from coexpo.priors.effects import EffectPrior
from coexpo.priors.frame import Frame, new_frame
from coexpo.priors.variance import Group, diagonalise, follow_prior, slice_variance


@Compiled
def sweep(
    target: Target, frame: Frame, rounds: float, effects: Vector, scratch: Scratch, rng: np.random.Generator
) -> None:
    shape, scale, variance = target.settings[0], target.settings[1], frame.hyperparameters
    eigenvalues = target.precision[0]
    if shape and len(effects):
        variance[0] = follow_prior(shape, scale, variance[0], effects, rng)
    elif shape and rounds:
        variance[0] = slice_variance(Group(shape, scale, target.linear, eigenvalues), variance[0], rng)
    precision = 1 / variance[0]
    for j in range(len(eigenvalues)):
        sd = 1 / math.sqrt(eigenvalues[j] + precision)
        frame.prior_precision[j], frame.scale[j], frame.mean[j] = precision, sd, target.linear[j] * sd * sd
    frame.peak[0] = dot(frame.mean, target.linear, len(eigenvalues)) / 2


class NormalSampler(PriorSampler):
    """Fixed variances are scaled into the basis, which leaves phi2 = 1."""

    sweep = sweep
    most_rounds = 1

    def __init__(self, effects: EffectPrior) -> None:
        super().__init__(effects)
        self.names = effects.variance_names[:1]
        self._random = isinstance(effects.variances[0], InverseGamma)
        self._sd = np.ones(self.k) if self._random else np.sqrt(np.array(effects.variances)[effects.variance_group])

    @staticmethod
    def takes(effects: EffectPrior) -> bool:
        return len(effects.variances) == 1 or not any(isinstance(v, InverseGamma) for v in effects.variances)

    def bind(self, linear: Floats, precision: Floats) -> tuple[Target, Floats]:
        eigenvalues, vectors = diagonalise(precision * np.outer(self._sd, self._sd))
        basis = self._sd[:, None] * vectors
        settings = np.array(pair(self.effects.variances[0]), dtype=float)
        return Target(linear @ basis * (eigenvalues > 0), eigenvalues[None], settings), basis

    def start(self, rng: np.random.Generator) -> Frame:
        variance = start_variances(self.effects, rng) if self._random else np.ones(1)
        return new_frame(variance, np.arange(1, self.k + 1), diagonal=True)

    def work(self, frame: Frame) -> float:
        return self._random * (2000 + 60 * self.k)
