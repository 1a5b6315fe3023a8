"""Moves of the variance phi2 ~ InvGamma(shape, scale) that a group of normal effects share.

In the eigenvectors of their precision the effects are independent. With eigenvalues d and linear terms c, integrating
them out leaves log p(phi2) + sum_j [c_j^2 phi2 / (1 + d_j phi2) - log(1 + d_j phi2)] / 2, which costs O(k).
"""

import math
from typing import NamedTuple

import numpy as np

from coexpo.numerics.arrays import Floats
from coexpo.numerics.elementary import log
from coexpo.numerics.jit import helper, summing
from coexpo.numerics.linear import dot, scaled

_LARGEST = 1e100  # a vague prior's draws overflow without a ceiling
_SLICE_WIDTH = 2.5


class Group(NamedTuple):
    shape: float
    scale: float
    linear: Floats
    eigenvalues: Floats


def diagonalise(precision: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues, none below zero, and eigenvectors."""
    eigenvalues, vectors = np.linalg.eigh(precision)
    return np.maximum(eigenvalues, 0), vectors


@summing
def _log_density(group: Group, log_variance: float) -> float:
    if abs(log_variance) > math.log(_LARGEST):
        return -math.inf
    shape, scale, linear, eigenvalues = group
    total, variance = 0.0, math.exp(log_variance)
    for j in range(len(linear)):
        spread = 1.0 + eigenvalues[j] * variance
        total += linear[j] * linear[j] * variance / spread - log(spread)
    return total / 2 - shape * log_variance - scale / variance


@helper
def slice_variance(group: Group, variance: float, rng: np.random.Generator) -> float:
    """Slice sampling of log phi2 with the effects integrated out, by stepping out and shrinkage (Neal 2003)."""
    current = math.log(variance)
    level = _log_density(group, current) + math.log(rng.random())
    low = current - _SLICE_WIDTH * rng.random()
    high = low + _SLICE_WIDTH
    while _log_density(group, low) > level:
        low -= _SLICE_WIDTH
    while _log_density(group, high) > level:
        high += _SLICE_WIDTH
    for _ in range(100):
        trial = low + (high - low) * rng.random()
        if _log_density(group, trial) > level:
            return math.exp(trial)
        low, high = (trial, high) if trial < current else (low, trial)
    return variance


@helper
def draw_variance(shape: float, scale: float, count: int, squares: float, rng: np.random.Generator) -> float:
    """phi2 given `count` deviations and their sum of squares."""
    return min((scale + squares / 2) / rng.standard_gamma(shape + count / 2), _LARGEST)


@helper
def follow_prior(shape: float, scale: float, variance: float, effects: Floats, rng: np.random.Generator) -> float:
    """A step that keeps the joint prior: draw phi2, turn the effects toward a fresh draw, or stretch both at once."""
    choice = rng.random()
    if choice < 0.15:
        return draw_variance(shape, scale, len(effects), dot(effects, effects, len(effects)), rng)
    if choice < 0.45:
        fresh = rng.random() ** 4
        for j in range(len(effects)):
            effects[j] = math.sqrt(1 - fresh) * effects[j] + math.sqrt(fresh * variance) * rng.standard_normal()
        return variance
    step = 2 * rng.standard_normal() * rng.random()
    new = variance * math.exp(step)
    if new < _LARGEST and math.log(rng.random()) < scale / variance - scale / new - shape * step:
        scaled(math.exp(step / 2), effects, effects)
        return new
    return variance
