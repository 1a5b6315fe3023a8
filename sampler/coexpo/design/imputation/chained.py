"""Imputation by chained ridge regressions, on arrays.

Each incomplete block of columns is regressed on all other columns of the completed matrix Z. With P = inv(Z'Z + l I),
block J has the coefficients -P[:, J] inv(P[J, J]) and the residual sums of squares inv(P[J, J]) - l I, so one
eigendecomposition a sweep serves every block, each with a penalty l of its own. That is sampled too, and kept under
the number of columns, beyond which it would leave some confounding unadjusted. A measurement is then
drawn from its normal distribution, cut off at any limits, and a category by linear discriminant analysis.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from coexpo.numerics.arrays import Floats, Ints
from coexpo.numerics.blas import one_thread

LEFT_OVER = 0.1
"""The correlation that one copy may have with the next, at the rate that the most incomplete column suggests."""
FEWEST_SWEEPS, MOST_SWEEPS, WARM_UP = 3, 20, 3
LEAST_PENALTY = 1e-3


class Measurement(NamedTuple):
    """One `column`, to be drawn in `rows` between `lower` and `upper`."""

    column: int
    rows: Ints
    lower: Floats
    upper: Floats


class Category(NamedTuple):
    """`codes` has the values of the `columns` for each level, which is to be drawn in `rows`."""

    columns: list[int]
    rows: Ints
    codes: Floats


def completions(
    z: Floats, blocks: Sequence[Measurement | Category], copies: int, rng: np.random.Generator
) -> Iterator[list[Floats]]:
    """For each copy, each block's values or levels. `z` has starting values and a size of about 1, and is changed."""
    share = min(max(len(block.rows) for block in blocks) / len(z), 0.99)
    apart = int(np.clip(math.ceil(math.log(LEFT_OVER) / math.log(share)), FEWEST_SWEEPS, MOST_SWEEPS))
    penalties = np.ones(len(blocks))
    for sweep in range(1 - WARM_UP * apart, 1 + copies * apart):
        drawn = _sweep(z, blocks, penalties, rng)
        if sweep > 0 and not sweep % apart:
            yield drawn


@one_thread
def _sweep(
    z: Floats, blocks: Sequence[Measurement | Category], penalties: Floats, rng: np.random.Generator
) -> list[Floats]:
    (n, p), means = z.shape, z.mean(axis=0)
    gram = z.T @ z - n * np.outer(means, means)
    eigenvalues, vectors = np.linalg.eigh(gram)
    # The symmetric root is the same whatever signs the eigenvectors get, so draws are alike on every machine.
    spectra = 1 / (np.maximum(eigenvalues, 0) + penalties[:, None])
    drawn = []
    for place, (block, spectrum) in enumerate(zip(blocks, spectra, strict=True)):
        own = [block.column] if isinstance(block, Measurement) else block.columns
        across = vectors @ (spectrum * vectors[own]).T
        squares = np.linalg.inv(across[own])
        fitted = -across @ squares
        noise = vectors @ (np.sqrt(spectrum)[:, None] * (vectors.T @ rng.standard_normal((p, len(own)))))
        noise += fitted @ noise[own]
        variance = (squares - (penalties[place] - 1e-6) * np.eye(len(own))) / rng.chisquare(n - 1)
        root = np.linalg.cholesky(variance)
        slopes = fitted + noise @ root.T
        slopes[own] = 0
        size = np.square(np.linalg.solve(root, slopes.T)).sum()
        penalties[place] = np.clip(rng.gamma(1 + (p - len(own)) * len(own) / 2) / (1e-4 + size / 2), LEAST_PENALTY, p)
        expected = z[block.rows] @ slopes - means @ slopes + root @ rng.standard_normal(len(own)) / math.sqrt(n)
        if isinstance(block, Measurement):
            values = _truncated_normal(means[own] + expected[:, 0], root[0, 0], block.lower, block.upper, rng)
            z[block.rows, block.column] = values
        else:
            values = _levels(expected, variance, gram[np.ix_(own, own)] / n, means[own], block.codes, rng)
            z[block.rows[:, None], own] = block.codes[values.astype(int)]
        drawn.append(values)
    return drawn


def _truncated_normal(mean: Floats, sd: float, lower: Floats, upper: Floats, rng: np.random.Generator) -> Floats:
    """By inversion, in logarithms and from the nearer tail, so that it holds far from the mean."""
    from scipy.special import log_ndtr, ndtri_exp

    low, high = (lower - mean) / sd, (upper - mean) / sd
    side = np.where(low > 0, -1.0, 1.0)
    start, end = log_ndtr(np.minimum(side * low, side * high)), log_ndtr(np.maximum(side * low, side * high))
    share = np.clip(rng.random(len(mean)), 1e-12, 1 - 1e-12)
    return np.clip(mean + sd * side * ndtri_exp(end + np.log(share + (1 - share) * np.exp(start - end))), lower, upper)


def _levels(
    expected: Floats, residual: Floats, total: Floats, means: Floats, codes: Floats, rng: np.random.Generator
) -> Floats:
    """The log probability of a level with centred codes d is log(share) + d'R m - d'(R - T) d / 2.

    Here m is `expected`, and R and T are the inverses of the `residual` and the `total` covariances.
    """
    shares = np.linalg.solve(np.vstack([np.ones(len(codes)), codes.T]), np.append(1, means))
    centred, within = codes - means, np.linalg.inv(residual)
    scores = np.log(shares) - np.sum(centred @ (within - np.linalg.inv(total)) * centred, axis=1) / 2
    scores = scores + expected @ within @ centred.T
    return np.argmax(scores + rng.gumbel(size=scores.shape), axis=1).astype(float)
