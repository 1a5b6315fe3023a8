"""SP1 and SP2: the effects come from a Dirichlet process. SP1 is SP2 with a null probability of 0.

A partition with n0 zeros and K clusters of n_c effects has the prior
Gamma(lambda) / Gamma(lambda + k) * Gamma(lambda pi + n0) / Gamma(lambda pi) * (lambda (1 - pi))^K * prod_c (n_c - 1)!.
"""

import math

import numpy as np

from coexpo.model import Beta, EffectPrior, Floats, Gamma
from coexpo.numerics.jit import helper, kernel
from coexpo.priors.base import SWEEP, Prior, Scratch, Target, draw_values, draw_variance, pair, start_variances
from coexpo.priors.clusters import (
    CONCENTRATION,
    MEAN,
    NULL_PROBABILITY,
    VARIANCE,
    Clusters,
    fill_frame,
    open_clusters,
    refactor,
)
from coexpo.priors.frame import Frame, new_frame
from coexpo.priors.label_moves import exchange, scan, swap_with_zero

_NEIGHBOURS = 8
_TINY = 1e-150  # a vague prior's draws of lambda and pi underflow without a floor


@helper
def _draw_beta(alpha: float, beta: float, rng: np.random.Generator) -> float:
    first, second = rng.standard_gamma(alpha), rng.standard_gamma(beta)
    return min(max(first / (first + second), _TINY), 1 - 1e-16)


@helper
def _redraw_weights(clusters: Clusters, rng: np.random.Generator) -> None:
    """lambda and pi are conjugate given two auxiliary draws; with those discarded, the step is reversible.

    One is the number of fresh draws among the zeros. The other has the law Beta(lambda + 1, k - 1), because
    Gamma(lambda) / Gamma(lambda + k) is proportional to B(lambda + 1, k - 1) / lambda.
    """
    settings, hyperparameters = clusters.target.settings, clusters.frame.hyperparameters
    concentration, k, size = hyperparameters[CONCENTRATION], len(clusters.labels), clusters.frame.size[0]
    fresh, fresh_zeros = concentration * hyperparameters[NULL_PROBABILITY], min(clusters.counts[0], 1)
    for earlier in range(1, clusters.counts[0]):
        fresh_zeros += rng.random() * (fresh + earlier) < fresh
    shape, scale = settings[2 * CONCENTRATION], settings[2 * CONCENTRATION + 1]
    if shape:
        rate = 1 / scale - (math.log(_draw_beta(concentration + 1, k - 1.0, rng)) if k > 1 else 0.0)
        hyperparameters[CONCENTRATION] = max(rng.standard_gamma(shape + (size + fresh_zeros - 1)) / rate, _TINY)
    alpha, beta = settings[2 * NULL_PROBABILITY], settings[2 * NULL_PROBABILITY + 1]
    if alpha:
        hyperparameters[NULL_PROBABILITY] = _draw_beta(alpha + fresh_zeros, beta + size, rng)


@helper
def _redraw_base(clusters: Clusters, rng: np.random.Generator) -> None:
    """Draw the K cluster values, then phi2 and mu given them in random order, and discard the values."""
    settings, frame, values = clusters.target.settings, clusters.frame, clusters.spare
    hyperparameters, size = frame.hyperparameters, frame.size[0]
    fill_frame(clusters)
    draw_values(frame, values, rng)
    first = MEAN if rng.random() < 0.5 else VARIANCE
    for which in (first, MEAN + VARIANCE - first):
        a, b = settings[2 * which], settings[2 * which + 1]
        total = squares = 0.0
        for value in values[:size]:
            total, squares = total + value, squares + (value - hyperparameters[MEAN]) ** 2
        if b and which == VARIANCE:
            hyperparameters[VARIANCE] = draw_variance(a, b, size, squares, rng)
        elif b:
            precision = 1 / b + size / hyperparameters[VARIANCE]
            mean = (a / b + total / hyperparameters[VARIANCE]) / precision
            hyperparameters[MEAN] = mean + rng.standard_normal() / math.sqrt(precision)


@kernel(SWEEP)
def sweep(target: Target, frame: Frame, rounds: float, scratch: Scratch, rng: np.random.Generator) -> None:
    """A round runs its steps forwards or backwards at random. Less than a round visits only some of the labels."""
    clusters = open_clusters(target, frame, scratch)
    count, stale = math.ceil(rounds), True
    sites = math.ceil(len(frame.labels) * min(rounds, 1.0))
    for _ in range(count):
        backwards = rng.random() < 0.5
        for position in range(4):
            step = 3 - position if backwards else position
            if step == 0:
                _redraw_weights(clusters, rng)
                _redraw_base(clusters, rng)
                stale = True
                continue
            if stale:
                refactor(clusters)
                stale = False
            if step == 1:
                scan(clusters, sites, rng)
            elif step == 2:
                exchange(clusters, sites, rng)
            elif frame.hyperparameters[NULL_PROBABILITY]:
                swap_with_zero(clusters, rng)
    fill_frame(clusters)


class DirichletPrior(Prior):
    """Zero stays zero whatever mu is, so mu is a hyperparameter here and not an offset or a second stage."""

    sweep = sweep

    def __init__(self, effects: EffectPrior) -> None:
        super().__init__(effects)
        self.offset, self.second_stage = np.zeros(self.k), None
        stage, self._mean = effects.second_stage, float(effects.mean[0])
        self._mean += float(stage.mean[0]) if stage else 0.0
        mean_name = stage.names[0] if stage else "mean"
        self.names = (mean_name, effects.variance_names[0], "concentration", "null_probability", "clusters")
        hyperpriors = map(pair, (effects.variances[0], effects.concentration, effects.null_probability))
        self._settings = np.array([(self._mean, stage.variance[0] if stage else 0), *hyperpriors], dtype=float).ravel()

    @staticmethod
    def takes(effects: EffectPrior) -> bool:
        return effects.concentration is not None

    def bind(self, linear: Floats, precision: Floats) -> tuple[Target, None]:
        likeness = precision / np.sqrt(np.maximum(precision.diagonal(), _TINY))
        np.fill_diagonal(likeness, -np.inf)
        neighbours = np.argsort(-likeness, axis=1, kind="stable")[:, : min(_NEIGHBOURS, self.k - 1)]
        return Target(linear, precision, self._settings, np.ascontiguousarray(neighbours)), None

    def start(self, rng: np.random.Generator) -> Frame:
        """Random labels, in from one to twelve clusters and with any share of zeros."""
        concentration, null = self.effects.concentration, self.effects.null_probability or 0.0
        if isinstance(concentration, Gamma):
            concentration = concentration.shape * concentration.scale * np.exp(rng.uniform(-1, 1))
        if isinstance(null, Beta):
            null = rng.uniform(0.02, 0.98)
        labels = rng.integers(rng.integers(1, 13), size=self.k)
        nonzero = rng.random(self.k) >= null
        labels[nonzero] = 1 + np.unique(labels[nonzero], return_inverse=True)[1]
        variance = start_variances(self.effects, rng)[0]
        return new_frame(np.array([self._mean, variance, concentration, null, 0.0]), labels * nonzero)

    def work(self, frame: Frame) -> float:
        size = int(frame.size[0]) + 2
        return 4000 + self.k * (200 * size + 10 * size**2 + self.k)

    def scratch(self) -> Scratch:
        return Scratch(np.zeros((2 * self.k + 8, self.k + 2)), np.zeros((3, self.k + 2), np.int64))
