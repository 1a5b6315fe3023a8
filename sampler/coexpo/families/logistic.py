"""A yes/no outcome. Identical rows become binomial counts: sum_i cases_i eta_i - trials_i log(1 + e^eta_i)."""

import numpy as np

from coexpo.families.base import Family, ParameterPrior, Rows
from coexpo.families.likelihood import Likelihood, OutcomeArrays
from coexpo.families.row_blocks import arrange, merge_rows
from coexpo.numerics.arrays import Floats, Matrix, Vector
from coexpo.numerics.elementary import expit, softplus
from coexpo.numerics.jit import Compiled, summing

_DEVROYE_LIMIT = 40.0


@summing
def _log_likelihood(cases: Floats, trials: Floats, eta: Floats) -> float:
    total = 0.0
    for i in range(len(eta)):
        total += cases[i] * eta[i] - trials[i] * softplus(eta[i])
    return total


@Compiled
def terms(outcome: OutcomeArrays, start: int, eta: Vector, differentiate: bool, scratch: Matrix) -> float:
    cases, trials = outcome.values[0, start:], outcome.values[1, start:]
    if not differentiate:
        return _log_likelihood(cases, trials, eta)
    for i in range(len(eta)):
        eta[i] = cases[i] - trials[i] * expit(eta[i])
    return 0.0


def polya_gamma(trials: Floats, eta: Floats, rng: np.random.Generator) -> Floats:
    """Exact PG(trials, eta) draws.

    polyagamma's default method approximates. "devroye" is exact for whole shapes but fails at large |eta|, where
    "alternate" is exact for shape 1, so there the draws are sums of those.
    """
    from polyagamma import random_polyagamma

    far = np.abs(eta) > _DEVROYE_LIMIT
    omega = random_polyagamma(trials, np.where(far, 0, eta), method="devroye", disable_checks=True, random_state=rng)
    if far.any():
        row = np.repeat(np.arange(far.sum()), trials[far].astype(int))
        omega[far] = np.bincount(row, random_polyagamma(1, eta[far][row], method="alternate", random_state=rng))
    return omega


def build(rows: Rows, parameter: ParameterPrior) -> Likelihood:
    columns, counts = merge_rows(rows, rows.y, np.ones(len(rows.y)))
    cases, trials = counts
    data, centre = arrange(columns, OutcomeArrays(counts), intercept=True)

    def weights(_: object, eta: Floats) -> Floats:
        odds = np.exp(-np.abs(eta))
        return trials * odds / (1 + odds) ** 2

    def augment(eta: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        return cases - trials / 2, polya_gamma(trials, eta, rng)

    start = np.r_[np.zeros(len(columns)), np.log((cases.sum() + 0.5) / ((trials - cases).sum() + 0.5))]
    return Likelihood(terms, data, centre, start, weights, augment)


def pointwise(rows: Rows, eta: Floats, parameter: None) -> Floats:
    against = eta * (1 - 2 * rows.y)
    return -np.maximum(against, 0) - np.log1p(np.exp(-np.abs(against)))


def replicate(rows: Rows, eta: Floats, parameter: None, rng: np.random.Generator) -> Floats:
    return (rng.random(eta.shape) < (1 + np.tanh(eta / 2)) / 2).astype(float)


FAMILY = Family(
    name="logistic",
    title="Cases and non-cases (logistic)",
    regression="logistic regression",
    measure="odds ratio",
    outcome="event",
    allows=("event",),
    level=lambda rows: float(np.log(rows.y.sum() / (1 - rows.y).sum())),
    build=build,
    kernels=(terms,),
    gibbs=True,
    pointwise=pointwise,
    replicate=replicate,
    noise=lambda *_: np.pi**2 / 3,
)
