"""P2 with several variances: one for each class, or for each exposure."""

import math

import numpy as np

from coexpo.model import EffectPrior, Floats
from coexpo.numerics.jit import helper, kernel
from coexpo.numerics.linear import copy, fill
from coexpo.priors.base import (
    SWEEP,
    Prior,
    Scratch,
    Target,
    draw_stretch,
    draw_values,
    draw_variance,
    factorise,
    log_evidence,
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
    return log_evidence(frame)


@helper
def _redraw_all(target: Target, variances: Floats, effects: Floats, squares: Floats, rng: np.random.Generator) -> None:
    group, sizes = target.table[0], target.table[1]
    fill(squares, 0.0)
    for j in range(len(group)):
        squares[group[j]] += effects[j] ** 2
    for g in range(len(variances)):
        shape, scale = target.settings[2 * g], target.settings[2 * g + 1]
        if shape:
            variances[g] = draw_variance(shape, scale, sizes[g], squares[g], rng)


@helper
def _stretch_one(target: Target, variances: Floats, effects: Floats, rng: np.random.Generator) -> None:
    """Move one variance reversibly for its prior, and with it any `effects` that have it."""
    g = int(rng.random() * len(variances))
    shape, scale = target.settings[2 * g], target.settings[2 * g + 1]
    stretch = draw_stretch(shape, scale, variances[g], rng) if shape else 1.0
    variances[g] *= stretch**2
    for j in range(len(effects)):
        effects[j] *= stretch if target.table[0, j] == g else 1.0


@kernel(SWEEP)
def sweep(
    target: Target, frame: Frame, rounds: float, effects: Floats, scratch: Scratch, rng: np.random.Generator
) -> None:
    """A round draws the effects and every variance given them, which is reversible once the effects are discarded.

    That slows down where a variance is small, so other rounds are Metropolis steps with the effects integrated out.
    """
    variances, values, spare = frame.hyperparameters, scratch.values[0], scratch.values[1]
    if len(effects) and rng.random() < 0.5:
        _redraw_all(target, variances, effects, spare, rng)
    elif len(effects):
        _stretch_one(target, variances, effects, rng)
    evidence = _refactor(target, frame)
    for _ in range(math.ceil(rounds)):
        if rng.random() < 0.6:
            draw_values(frame, values, rng)
            _redraw_all(target, variances, values, spare, rng)
        else:
            copy(variances, spare[: len(variances)])
            _stretch_one(target, variances, values[:0], rng)
            if math.log(rng.random()) >= _refactor(target, frame) - evidence:
                copy(spare, variances)
        evidence = _refactor(target, frame)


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
