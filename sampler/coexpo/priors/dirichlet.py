"""SP1 and SP2: the effects come from a Dirichlet process. SP1 is SP2 with a null probability of 0.

A partition with n0 zeros and K clusters of n_c effects has the prior
Gamma(lambda) / Gamma(lambda + k) * Gamma(lambda pi + n0) / Gamma(lambda pi) * (lambda (1 - pi))^K * prod_c (n_c - 1)!.
"""

import math

import numpy as np

from coexpo.numerics.arrays import Floats, Ints, Vector
from coexpo.numerics.distributions import Beta, Gamma, InverseGamma, Normal
from coexpo.numerics.jit import Compiled, helper
from coexpo.priors.base import PriorSampler, Scratch, Target, draw_values, pair, start_variances, typical_variances
from coexpo.priors.clusters import (
    CONCENTRATION,
    MEAN,
    NULL_PROBABILITY,
    VARIANCE,
    fill_frame,
    open_clusters,
    refactor,
)
from coexpo.priors.effects import EffectPrior
from coexpo.priors.frame import Frame, new_frame
from coexpo.priors.label_moves import exchange, pick, scan, split_or_merge, swap_with_zero
from coexpo.priors.variance import draw_variance

_NEIGHBOURS = 8
_STEPS = 6
_SPLIT_SHARE = 0.25  # of the rounds; it costs about a scan, and pays only where the posterior has several modes
_TINY = 1e-150  # a vague prior's draws of lambda and pi underflow without a floor


@helper
def _draw_beta(alpha: float, beta: float, rng: np.random.Generator) -> float:
    first, second = rng.standard_gamma(alpha), rng.standard_gamma(beta)
    return min(max(first / (first + second), _TINY), 1 - 1e-16)


@helper
def _redraw_weights(
    settings: Floats, hyperparameters: Floats, k: int, zeros: int, size: int, rng: np.random.Generator
) -> None:
    """lambda and pi are conjugate given two auxiliary draws; with those discarded, the step is reversible.

    One is the number of fresh draws among the zeros. The other has the law Beta(lambda + 1, k - 1), because
    Gamma(lambda) / Gamma(lambda + k) is proportional to B(lambda + 1, k - 1) / lambda.
    """
    concentration = hyperparameters[CONCENTRATION]
    fresh, fresh_zeros = concentration * hyperparameters[NULL_PROBABILITY], min(zeros, 1)
    for earlier in range(1, zeros):
        fresh_zeros += rng.random() * (fresh + earlier) < fresh
    shape, scale = settings[2 * CONCENTRATION], settings[2 * CONCENTRATION + 1]
    if shape:
        rate = 1 / scale - (math.log(_draw_beta(concentration + 1, k - 1.0, rng)) if k > 1 else 0.0)
        hyperparameters[CONCENTRATION] = max(rng.standard_gamma(shape + (size + fresh_zeros - 1)) / rate, _TINY)
    alpha, beta = settings[2 * NULL_PROBABILITY], settings[2 * NULL_PROBABILITY + 1]
    if alpha:
        hyperparameters[NULL_PROBABILITY] = _draw_beta(alpha + fresh_zeros, beta + size, rng)


@helper
def _redraw_base(settings: Floats, hyperparameters: Floats, values: Floats, rng: np.random.Generator) -> None:
    """phi2 and mu given the K cluster values, in random order."""
    first = MEAN if rng.random() < 0.5 else VARIANCE
    for which in (first, MEAN + VARIANCE - first):
        a, b = settings[2 * which], settings[2 * which + 1]
        total = squares = 0.0
        for value in values:
            total, squares = total + value, squares + (value - hyperparameters[MEAN]) ** 2
        if b and which == VARIANCE:
            hyperparameters[VARIANCE] = draw_variance(a, b, len(values), squares, rng)
        elif b:
            precision = 1 / b + len(values) / hyperparameters[VARIANCE]
            mean = (a / b + total / hyperparameters[VARIANCE]) / precision
            hyperparameters[MEAN] = mean + rng.standard_normal() / math.sqrt(precision)


@helper
def _label(effects: Floats, labels: Ints, values: Floats) -> int:
    """Set the labels and the distinct non-zero values of these effects, and return how many of those there are."""
    size = 0
    for j, effect in enumerate(effects):
        values[size], slot = effect, 0
        while slot < size and values[slot] != effect:
            slot += 1
        labels[j] = slot + 1 if effect else 0
        size = max(size, labels[j])
    return size


@helper
def _follow_prior(settings: Floats, frame: Frame, effects: Floats, values: Floats, rng: np.random.Generator) -> None:
    """Redraw one effect from the Polya urn of the others, or phi2 and mu given the effects."""
    hyperparameters, k = frame.hyperparameters, len(effects)
    if rng.random() < 0.2:
        _redraw_base(settings, hyperparameters, values[: _label(effects, frame.labels, values)], rng)
        return
    j, other = pick(k, rng), pick(k - 1, rng)
    if rng.random() * (hyperparameters[CONCENTRATION] + (k - 1)) < k - 1:
        effects[j] = effects[other + (other >= j)]
    elif rng.random() < hyperparameters[NULL_PROBABILITY]:
        effects[j] = 0.0
    else:
        effects[j] = hyperparameters[MEAN] + math.sqrt(hyperparameters[VARIANCE]) * rng.standard_normal()
    _label(effects, frame.labels, values)


@Compiled
def sweep(
    target: Target, frame: Frame, rounds: float, effects: Vector, scratch: Scratch, rng: np.random.Generator
) -> None:
    """A round runs its steps forwards or backwards at random. Less than a round visits only some of the labels."""
    settings, hyperparameters, k = target.settings, frame.hyperparameters, len(frame.labels)
    if len(effects):
        _follow_prior(settings, frame, effects, scratch.values[0], rng)
    clusters, stale = open_clusters(target, frame, scratch), True
    sites = math.ceil(k * min(rounds, 1.0))
    for _ in range(math.ceil(rounds)):
        backwards = rng.random() < 0.5
        for position in range(_STEPS):
            step = _STEPS - 1 - position if backwards else position
            if step == 0:
                fill_frame(clusters)
                draw_values(frame, clusters.spare, rng)
                _redraw_base(settings, hyperparameters, clusters.spare[: frame.size[0]], rng)
                stale = True
                continue
            if stale:
                refactor(clusters)
                stale = False
            if step == 1:
                _redraw_weights(settings, hyperparameters, k, clusters.counts[0], frame.size[0], rng)
            elif step == 2:
                scan(clusters, sites, rng)
            elif step == 3:
                exchange(clusters, sites // 2, rng)
            elif step == 4 and rng.random() < _SPLIT_SHARE:
                split_or_merge(clusters, rng)
            elif step == 5 and hyperparameters[NULL_PROBABILITY]:
                swap_with_zero(clusters, rng)
    fill_frame(clusters)


class DirichletSampler(PriorSampler):
    """Zero stays zero whatever mu is, so mu is a hyperparameter here and not an offset or a second stage."""

    sweep = sweep

    def __init__(self, effects: EffectPrior) -> None:
        super().__init__(effects)
        self.offset, self.second_stage = np.zeros(self.k), None
        stage, self.centre = effects.second_stage, float(effects.mean[0])
        self.centre += float(stage.mean[0]) if stage else 0.0
        mean_name = stage.names[0] if stage else "mean"
        self.names = (mean_name, effects.variance_names[0], "concentration", "null_probability", "clusters")
        mean = Normal(self.centre, stage.variance[0]) if stage else None
        priors = mean, effects.variances[0], effects.concentration, effects.null_probability
        self.hyperpriors = {place: prior for place, prior in enumerate(priors) if isinstance(prior, tuple)}
        self._settings = np.array(list(map(pair, priors)), dtype=float).ravel()

    @staticmethod
    def takes(effects: EffectPrior) -> bool:
        return effects.model.clusters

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
        return new_frame(np.array([self.centre, variance, concentration, null, 0.0]), labels * nonzero)

    def work(self, frame: Frame) -> float:
        size = int(frame.size[0]) + 2
        return 6000 + self.k * (150 * size + 8 * size**2 + self.k / 2)

    def stand_in_variances(self) -> Floats:
        """A few clusters can fit far less noise than k free effects."""
        return super().stand_in_variances() * min(1, 3 / self.k)

    def scratch(self) -> Scratch:
        return Scratch(np.zeros((2 * self.k + 8, self.k + 2)), np.zeros((4, self.k + 2), np.int64))

    def variances_given(self, deviations: Floats, informed: Floats) -> Floats:
        """Large effects pay for a large variance as if they were one cluster. Small ones are mostly pooled or zero."""
        typical, prior = typical_variances(self.effects)[0], self.effects.variances[0]
        far, large = deviations**2 > 4 * typical, typical
        if isinstance(prior, InverseGamma):
            large = (2 * prior.shape * typical + deviations[far] @ deviations[far]) / (2 * prior.shape + 1)
        return np.where(far, max(large, typical), np.clip(deviations**2, self.stand_in_variances(), typical))

    def frame_given(self, deviations: Floats, variances: Floats) -> Frame:
        """Only effects that are much alike share a cluster."""
        frame = self.start(np.random.default_rng(0))
        sizes = np.round(8 * np.arcsinh(deviations / math.sqrt(typical_variances(self.effects)[0])))
        frame.labels[:], frame.hyperparameters[VARIANCE] = 1 + np.unique(sizes, return_inverse=True)[1], variances.max()
        return frame

    def log_prior_of_labels(self, frame: Frame) -> float:
        concentration, null = frame.hyperparameters[[CONCENTRATION, NULL_PROBABILITY]]
        zeros, *sizes = np.bincount(frame.labels).tolist()
        rising = np.log(concentration * null + np.arange(zeros)).sum() - np.log(concentration + np.arange(self.k)).sum()
        return float(rising + len(sizes) * math.log(concentration * (1 - null)) + sum(map(math.lgamma, sizes)))

    def draw_labels(self, frame: Frame, rng: np.random.Generator) -> None:
        concentration, null, labels = *frame.hyperparameters[[CONCENTRATION, NULL_PROBABILITY]], frame.labels
        for j in range(self.k):
            if rng.random() * (concentration + j) < j:
                labels[j] = labels[rng.integers(j)]
            else:
                labels[j] = 0 if rng.random() < null else labels[:j].max(initial=0) + 1
