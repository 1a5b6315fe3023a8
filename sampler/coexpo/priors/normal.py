"""P1, and P2 with one shared variance phi2.

In the eigenvectors of the precision the effects are independent. With eigenvalues d and linear terms c, integrating
them out leaves log p(phi2) + sum_j [c_j^2 phi2 / (1 + d_j phi2) - log(1 + d_j phi2)] / 2, which costs O(k).
"""

import math

import numpy as np

from coexpo.model import EffectPrior, Floats, InverseGamma
from coexpo.numerics.elementary import log
from coexpo.numerics.jit import helper, kernel, summing
from coexpo.numerics.linear import dot
from coexpo.priors.base import (
    LARGEST_VARIANCE,
    SWEEP,
    Prior,
    Scratch,
    Target,
    draw_stretch,
    draw_variance,
    pair,
    start_variances,
)
from coexpo.priors.frame import Frame, new_frame

_SLICE_WIDTH = 2.5
_LOG_LIMIT = math.log(LARGEST_VARIANCE)


@summing
def _log_density(target: Target, log_variance: float) -> float:
    if abs(log_variance) > _LOG_LIMIT:
        return -math.inf
    linear, eigenvalues, variance = target.linear, target.precision[0], math.exp(log_variance)
    total = 0.0
    for j in range(len(linear)):
        spread = 1.0 + eigenvalues[j] * variance
        total += linear[j] * linear[j] * variance / spread - log(spread)
    shape, scale = target.settings[0], target.settings[1]
    return total / 2 - shape * log_variance - scale / variance


@helper
def _slice(target: Target, log_variance: float, rng: np.random.Generator) -> float:
    """Slice sampling with stepping out and shrinkage (Neal 2003), which is reversible."""
    level = _log_density(target, log_variance) + math.log(rng.random())
    low = log_variance - _SLICE_WIDTH * rng.random()
    high = low + _SLICE_WIDTH
    while _log_density(target, low) > level:
        low -= _SLICE_WIDTH
    while _log_density(target, high) > level:
        high += _SLICE_WIDTH
    for _ in range(100):
        trial = low + (high - low) * rng.random()
        if _log_density(target, trial) > level:
            return trial
        low, high = (trial, high) if trial < log_variance else (low, trial)
    return log_variance


@kernel(SWEEP)
def sweep(
    target: Target, frame: Frame, rounds: float, effects: Floats, scratch: Scratch, rng: np.random.Generator
) -> None:
    shape, scale, variance = target.settings[0], target.settings[1], frame.hyperparameters
    if shape and len(effects):
        if rng.random() < 0.5:
            variance[0] = draw_variance(shape, scale, len(effects), dot(effects, effects, len(effects)), rng)
        else:
            stretch = draw_stretch(shape, scale, variance[0], rng)
            variance[0] *= stretch**2
            for j in range(len(effects)):
                effects[j] *= stretch
    elif shape and rounds:
        variance[0] = math.exp(_slice(target, math.log(variance[0]), rng))
    precision, eigenvalues = 1 / variance[0], target.precision[0]
    for j in range(len(eigenvalues)):
        sd = 1 / math.sqrt(eigenvalues[j] + precision)
        frame.prior_precision[j], frame.scale[j], frame.mean[j] = precision, sd, target.linear[j] * sd * sd
    frame.peak[0] = dot(frame.mean, target.linear, len(eigenvalues)) / 2


class NormalPrior(Prior):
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
        eigenvalues, vectors = np.linalg.eigh(precision * np.outer(self._sd, self._sd))
        basis, informed = self._sd[:, None] * vectors, eigenvalues > 0
        settings = np.array(pair(self.effects.variances[0]), dtype=float)
        return Target(linear @ basis * informed, (eigenvalues * informed)[None], settings), basis

    def start(self, rng: np.random.Generator) -> Frame:
        variance = start_variances(self.effects, rng) if self._random else np.ones(1)
        return new_frame(variance, np.arange(1, self.k + 1), diagonal=True)

    def work(self, frame: Frame) -> float:
        return self._random * (2000 + 60 * self.k)
