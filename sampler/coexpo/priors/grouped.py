"""P2 with several variances: one for each class, or for each exposure."""

import math

import numpy as np

from coexpo.model import EffectPrior, Floats
from coexpo.numerics.jit import helper, kernel
from coexpo.numerics.linear import copy, fill
from coexpo.priors.base import (
    LARGEST_VARIANCE,
    SWEEP,
    Prior,
    Scratch,
    Target,
    draw_values,
    draw_variance,
    factorise,
    pair,
    start_variances,
)
from coexpo.priors.frame import Frame, new_frame


@helper
def _refactor(target: Target, frame: Frame) -> float:
    """Fill in the frame, and return the log likelihood of its variances with the effects integrated out."""
    group = target.table[0]
    for j in range(len(group)):
        copy(target.precision[j], frame.root[j, : j + 1])
        frame.prior_precision[j] = 1 / frame.hyperparameters[group[j]]
    copy(target.linear, frame.mean)
    factorise(frame)
    total = frame.peak[0]
    for j in range(len(group)):
        total += math.log(frame.scale[j] * math.sqrt(frame.prior_precision[j]))
    return total


@helper
def _redraw_all(target: Target, frame: Frame, scratch: Scratch, rng: np.random.Generator) -> float:
    """Draw the effects, then every variance given them. With the effects discarded, this is reversible."""
    group, sizes, values, squares = target.table[0], target.table[1], scratch.values[0], scratch.values[1]
    draw_values(frame, values, rng)
    fill(squares, 0.0)
    for j in range(len(group)):
        squares[group[j]] += values[j] ** 2
    for g in range(len(frame.hyperparameters)):
        shape, scale = target.settings[2 * g], target.settings[2 * g + 1]
        if shape:
            frame.hyperparameters[g] = draw_variance(shape, scale, sizes[g], squares[g], rng)
    return _refactor(target, frame)


@helper
def _walk_one(target: Target, frame: Frame, evidence: float, rng: np.random.Generator) -> float:
    """A Metropolis step on one log variance. It does not slow down, as `_redraw_all` does, when the variance is small."""
    g = int(rng.random() * len(frame.hyperparameters))
    shape, scale, old = target.settings[2 * g], target.settings[2 * g + 1], frame.hyperparameters[g]
    step = rng.standard_normal() * (0.5 + 2 * rng.random())
    new = old * math.exp(step)
    if not shape or new > LARGEST_VARIANCE:
        return evidence
    frame.hyperparameters[g] = new
    proposed = _refactor(target, frame)
    if math.log(rng.random()) < proposed - evidence - shape * step - scale / new + scale / old:
        return proposed
    frame.hyperparameters[g] = old
    return _refactor(target, frame)


@kernel(SWEEP)
def sweep(target: Target, frame: Frame, rounds: float, scratch: Scratch, rng: np.random.Generator) -> None:
    evidence = _refactor(target, frame)
    for _ in range(math.ceil(rounds)):
        walk = rng.random() < 0.4
        evidence = _walk_one(target, frame, evidence, rng) if walk else _redraw_all(target, frame, scratch, rng)


class GroupedPrior(Prior):
    sweep = sweep

    def __init__(self, effects: EffectPrior) -> None:
        super().__init__(effects)
        self.names = effects.variance_names
        self._settings = np.array([pair(variance) for variance in effects.variances], dtype=float).ravel()

    @staticmethod
    def takes(effects: EffectPrior) -> bool:
        return effects.concentration is None

    def bind(self, linear: Floats, precision: Floats) -> tuple[Target, None]:
        group = self.effects.variance_group
        return Target(linear, precision, self._settings, np.array([group, np.bincount(group, minlength=self.k)])), None

    def start(self, rng: np.random.Generator) -> Frame:
        return new_frame(start_variances(self.effects, rng), np.arange(1, self.k + 1))

    def work(self, frame: Frame) -> float:
        return 2000 + 60 * self.k**2 + self.k**3 / 2

    def scratch(self) -> Scratch:
        return Scratch(np.empty((2, self.k)))
