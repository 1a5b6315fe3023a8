"""Overdispersed counts over person-time, with mean mu and variance mu + dispersion mu^2.

With a = dispersion, a row adds y eta - (y + 1 / a) log(1 + a e^eta) to the log likelihood, and then a part that is
free of eta: log Gamma(y + 1 / a) - log Gamma(1 / a) + y log a. The chain carries a as its block.
"""

import math
from dataclasses import replace

import numpy as np

from coexpo.families import poisson
from coexpo.families.base import Family, FamilyParameter, ParameterPrior, Rows
from coexpo.families.likelihood import Block, Likelihood, OutcomeArrays
from coexpo.families.row_blocks import arrange, merge_rows
from coexpo.numerics.arrays import Floats, Matrix, Vector
from coexpo.numerics.distributions import Gamma
from coexpo.numerics.elementary import expit, softplus
from coexpo.numerics.jit import Compiled, summing

_LEAST = 1e-7  # below this, rounding would swamp the part that is free of eta
COUNTS, MERGED, FREQUENCIES, PRIOR = range(4)
"""The rows of `outcome.values`. `outcome.indices[0]` has the distinct counts, and `FREQUENCIES` how often each is."""


@summing
def _log_likelihood(counts: Floats, merged: Floats, dispersion: float, eta: Floats) -> float:
    total, shift, size = 0.0, math.log(dispersion), 1 / dispersion
    for i in range(len(eta)):
        total += counts[i] * eta[i] - (counts[i] + merged[i] * size) * softplus(eta[i] + shift)
    return total


@Compiled
def terms(outcome: OutcomeArrays, start: int, eta: Vector, differentiate: bool, scratch: Matrix) -> float:
    counts, merged, dispersion = outcome.values[COUNTS, start:], outcome.values[MERGED, start:], outcome.block[0]
    if not differentiate:
        return _log_likelihood(counts, merged, dispersion, eta)
    shift, size = math.log(dispersion), 1 / dispersion
    for i in range(len(eta)):
        eta[i] = counts[i] - (counts[i] + merged[i] * size) * expit(eta[i] + shift)
    return 0.0


@Compiled
def _with_dispersion(outcome: OutcomeArrays, log_likelihood: float) -> float:
    dispersion, shape, rate = outcome.block[0], outcome.values[PRIOR, 0], outcome.values[PRIOR, 1]
    if not dispersion > _LEAST:
        return -math.inf
    size, shift = 1 / dispersion, math.log(dispersion)
    total, at_zero = log_likelihood + shape * shift - rate * dispersion, math.lgamma(size)
    for place, count in enumerate(outcome.indices[0]):
        total += outcome.values[FREQUENCIES, place] * (math.lgamma(count + size) - at_zero + count * shift)
    return total


def build(rows: Rows, prior: ParameterPrior) -> Likelihood:
    timed = rows.person_time is not None
    columns, merged = merge_rows(replace(rows, merged=rows.merged and not timed), rows.y, np.ones(len(rows.y)))
    distinct, places = np.unique(rows.y, return_inverse=True)
    frequencies, offset = np.bincount(places, rows.weight), np.log(rows.time_at_risk) if timed else None
    values = np.zeros((4, max(merged.shape[1], len(distinct), 2)))
    values[:2, : merged.shape[1]], values[FREQUENCIES, : len(distinct)] = merged, frequencies
    values[PRIOR, :2] = (prior.shape, 1 / prior.scale) if isinstance(prior, tuple) else 0
    known = isinstance(prior, float)
    outcome = OutcomeArrays(values, distinct.astype(np.int64)[None], np.array([prior if known else 1.0]))
    data, centre = arrange(columns, outcome, intercept=True, offset=offset)

    def curvature(outcome: OutcomeArrays, eta: Floats) -> Floats:
        return merged[MERGED] / (np.exp(-np.maximum(eta, -600)) + outcome.block[0])

    start = np.r_[
        np.zeros(len(centre)), np.log(((rows.y * rows.weights).sum() + 0.5) / (rows.time_at_risk * rows.weights).sum())
    ]
    block = Block() if known else Block(_with_dispersion, ("dispersion",))
    return Likelihood(terms, data, centre, start, curvature, block=block)


def pointwise(rows: Rows, eta: Floats, dispersion: Floats | float) -> Floats:
    from scipy.special import gammaln

    size, mean = 1 / np.reshape(dispersion, (-1, 1)), rows.expected_counts(eta)
    ways = gammaln(rows.y + size) - gammaln(size) - gammaln(rows.y + 1)
    return ways + rows.y * np.log(mean / size) - (rows.y + size) * np.log1p(mean / size)


def replicate(rows: Rows, eta: Floats, dispersion: Floats | float, rng: np.random.Generator) -> Floats:
    size = 1 / np.reshape(dispersion, (-1, 1))
    return rng.poisson(np.minimum(rng.gamma(size, rows.expected_counts(eta) / size), 1e15)).astype(float)


FAMILY = Family(
    name="negative_binomial",
    title="Counts that vary widely (negative binomial)",
    regression="negative binomial regression",
    measure="rate ratio",
    outcome="count",
    allows=("person_time",),
    screen=poisson.screen,
    level=poisson.FAMILY.level,
    build=build,
    kernels=(terms, _with_dispersion),
    # By default the square root of the dispersion is half-normal, which allows Poisson counts and very skewed ones.
    parameter=FamilyParameter("dispersion", "dispersion", "dispersion_prior", lambda _: Gamma(0.5, 2.0)),
    pointwise=pointwise,
    replicate=replicate,
    noise=lambda rows, dispersion: np.log1p(1 / rows.y.mean() + dispersion),
)
