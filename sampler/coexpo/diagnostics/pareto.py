"""Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024), for many units at once."""

import numpy as np

from coexpo.numerics.arrays import Floats


def smoothed(log_weights: Floats, efficiency: float) -> tuple[Floats, Floats]:
    """Normalised log weights (sets x draws), whose largest follow a fitted generalised Pareto law, and its shape k.

    Estimates are unreliable where k is over 0.7. Weights whose largest are equal have no tail, and a k of 0.
    """
    draws, logs = log_weights.shape[1], log_weights - log_weights.max(axis=1, keepdims=True)
    size = int(3 * np.sqrt(draws / efficiency)) if draws * efficiency > 225 else draws // 5
    order = logs.argsort(axis=1)[:, -size - 1 :]
    top = np.exp(np.take_along_axis(logs, order, axis=1))
    with np.errstate(all="ignore"):
        k, scale = _fit(top[:, 1:] - top[:, :1])
        excess = np.expm1(-k * np.log1p(-(np.arange(size) + 0.5) / size)) * scale / k
        fitted = np.isfinite(excess).all(axis=1, keepdims=True) & (top[:, 1:2] < top[:, -1:])
        np.put_along_axis(logs, order[:, 1:], np.log(np.where(fitted, np.fmin(top[:, :1] + excess, 1), top[:, 1:])), 1)
    return logs - np.log(np.exp(logs).sum(axis=1, keepdims=True)), np.where(fitted, k, 0)[:, 0]


def _fit(excesses: Floats) -> tuple[Floats, Floats]:
    """Each sorted row's shape and scale, by Zhang and Stephens (2009). The shape is drawn a little toward 0.5."""
    size = excesses.shape[1]
    points = 30 + int(np.sqrt(size))
    quartile = excesses[:, int(size / 4 + 0.5) - 1, None]
    grid = 1 / excesses[:, -1:] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    shapes = np.column_stack([np.log1p(-each[:, None] * excesses).mean(axis=1) for each in grid.T])
    profile = size * (np.log(-grid / shapes) - shapes - 1)
    weights = np.exp(profile - profile.max(axis=1, keepdims=True))
    theta = np.sum(grid * weights, axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    shape = np.log1p(-theta * excesses).mean(axis=1, keepdims=True)
    return (size * shape + 5) / (size + 10), -shape / theta
