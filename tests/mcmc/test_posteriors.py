"""Chains against posteriors that are found without them, by weighting draws from the prior."""

import inspect
from dataclasses import replace
from functools import cache

import numba
import numpy as np
import pytest

from coexpo.families import FAMILIES
from coexpo.families.base import Rows
from coexpo.mcmc import transition, walker
from coexpo.mcmc.sampler import Sampler
from coexpo.mcmc.transition import LOCAL, Move
from coexpo.numerics.distributions import Beta, Gamma, InverseGamma
from coexpo.numerics.jit import Compiled, helper
from coexpo.priors import dirichlet, label_moves
from tests.support.likelihoods import log_likelihood, study
from tests.support.models import (
    PRIORS,
    SHRUNK,
    K,
    effects,
    features,
    mean_and_error,
    model_of,
    predictor,
    prior_draws,
    run_chains,
)

LIMIT = 4.5  # Monte Carlo errors, over some 25 quantities a test


@cache
def known(kind, prior, shrunk=False):
    """A model, and the posterior means of its features with their errors."""
    rows = study(kind, n={"merged": 30, "logistic": 8, "few rows": 5}.get(kind, 20), columns=K + 1 + 4 * shrunk)
    rows = replace(rows, x=4 * rows.x) if kind == "logistic" else rows  # nearly separated, and so far from normal
    model = model_of(rows, PRIORS[prior], shrunk=SHRUNK if shrunk else None)
    draws = prior_draws(model, 200_000 * (1 + shrunk * (5 if kind == "poisson" else 2)), np.random.default_rng(0))
    rows, eta = model.copies[0], predictor(model, draws)
    if rows.family.name == "gaussian":
        log_weights = log_likelihood(rows, eta, draws[:, -1]) - len(rows.y) / 2 * np.log(draws[:, -1])
    else:
        log_weights = log_likelihood(rows, eta)
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    assert 1 / (weights @ weights) > 1500
    values = features(model, draws)
    return model, weights @ values, np.sqrt(weights**2 @ (values - weights @ values) ** 2)


def worst_error(model, draws, expected, error):
    found, own_error = mean_and_error(features(model, draws))
    return np.max(np.abs(found - expected) / (np.hypot(error, own_error) + 1e-9))


def error_of_move(move, prior="SP2"):
    model, expected, error = known("logistic", prior)
    moves = (move, Move(0.3, 0, 1.5, share=1 - move.share))
    return worst_error(model, run_chains(model, 100_000, moves=moves), expected, error)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize(
    "kind",
    [
        "logistic",
        "gaussian",
        "few rows",
        *(pytest.param(k, marks=pytest.mark.long) for k in ("merged", "poisson", "matched", "cox")),
    ],
)
def test_the_surrogate_kernel(kind, prior):
    model, expected, error = known(kind, prior)
    assert worst_error(model, run_chains(model, 50_000, "surrogate"), expected, error) < LIMIT


@pytest.mark.parametrize("prior", ["P1", "P2", "SP1", "SP2", "P2 by class", "P2 multiplier", "SP2 random mean"])
@pytest.mark.parametrize(
    "kind", ["gaussian", *(pytest.param(k, marks=pytest.mark.long) for k in ("merged", "few rows", "poisson", "cox"))]
)
def test_shrunk_terms_beside_each_prior(kind, prior):
    model, expected, error = known(kind, prior, shrunk=True)
    assert worst_error(model, run_chains(model, 25_000), expected, error) < LIMIT


@pytest.mark.long
@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("kind", ["merged", "gaussian"])
def test_the_gibbs_kernel(kind, prior):
    model, expected, error = known(kind, prior)
    assert worst_error(model, run_chains(model, 5_000, "gibbs", chains=1), expected, error) < LIMIT


@pytest.mark.parametrize(
    "move",
    [
        Move(1, 0, 1.5),
        Move(3, 1, 2.8),
        Move(3, 2, 4.0),
        Move(0.3, 0, 2.0),
        Move(0, 3, 2.0, share=0.5),
        Move(0, 0, 0, 0.9, LOCAL),
    ],
)
@pytest.mark.parametrize("prior", ["P2", "P2 by class", "P2 multiplier", "SP2", "SP1 random mean"])
def test_each_kind_of_move(move, prior):
    assert error_of_move(move, prior) < LIMIT


def without(function, term, **others):
    """The function with a term cut from its source."""
    source = inspect.getsource(function)
    assert source.count(term) == 1 or not term
    scope = function.__globals__ | others
    exec(source[source.index("def ") :].replace(term, ""), scope)
    return scope[function.__name__]


def compile_like(kernel, function):
    mutant = Compiled(function)
    mutant.dispatcher = numba.njit(kernel.signature, _nrt=False, error_model="numpy")(function)
    return mutant


@pytest.mark.long
@pytest.mark.parametrize(
    ("term", "move"), [(" - energy", Move(0, 2, 1.9)), ("new.remainder - height.remainder ", Move(0, 0, 1.9))]
)
def test_a_term_dropped_from_the_metropolis_test_is_caught(monkeypatch, term, move):
    monkeypatch.setattr(walker, "run", compile_like(transition.run, without(transition.run.function, term)))
    assert error_of_move(move, "P1") > LIMIT


@pytest.mark.long
def test_a_term_dropped_from_the_swap_with_zero_is_caught(monkeypatch):
    swap = helper(without(label_moves.swap_with_zero.function, " + math.log(choices)"))
    sweep = without(dirichlet.sweep.function, "", swap_with_zero=swap)
    monkeypatch.setattr(dirichlet.DirichletSampler, "sweep", compile_like(dirichlet.sweep, sweep))
    assert error_of_move(Move(3, 2, 4.0)) > LIMIT


@pytest.mark.parametrize(
    "prior",
    [
        effects("P2", (InverseGamma(0.5, 0.1),), k=12),
        effects("SP1", k=12, concentration=Gamma(0.1, 0.1)),
        effects("SP1", k=12, concentration=Gamma(0.1, 10.0)),
        effects("SP2", (InverseGamma(0.5, 0.1),), k=12, concentration=Gamma(3.0, 2.0), null_probability=Beta(0.5, 2.0)),
        effects("SP2", k=1, concentration=Gamma(1.0, 1.0), null_probability=Beta(1.0, 1.0)),
    ],
)
def test_with_the_likelihood_switched_off_the_prior_returns(prior):
    rng = np.random.default_rng(0)
    model = model_of(
        Rows(FAMILIES["gaussian"], rng.standard_normal((60, len(prior.mean))), np.zeros(60)), prior, residual=1e40
    )
    draws, expected = run_chains(model, 50_000), prior_draws(model, 400_000, rng)
    for cut in np.quantile(expected, [0.1, 0.5, 0.9], axis=0):
        found, error = mean_and_error((draws <= cut).astype(float))
        assert (np.abs(found - (expected <= cut).mean(axis=0)) < LIMIT * np.hypot(error, 0.0008)).all()
        assert error.max() < 0.01


@pytest.mark.parametrize(
    ("limit", "simpler"),
    [
        (effects("P2", (InverseGamma(1e6, 0.5e6),)), PRIORS["P1"]),
        (effects("SP1", concentration=1e7), PRIORS["P2"]),
        (replace(PRIORS["SP2"], null_probability=0.0), PRIORS["SP1"]),
    ],
)
def test_each_prior_has_a_simpler_one_as_its_limit(limit, simpler):
    rows = study("logistic", columns=K + 1)
    draws = [run_chains(model_of(rows, prior), 50_000)[..., : K + 2] for prior in (limit, simpler)]
    model = model_of(rows, simpler)
    assert worst_error(model, draws[0], *mean_and_error(features(model, draws[1]))) < LIMIT


def test_orthogonal_exposures_give_the_precision_weighted_average():
    rng = np.random.default_rng(0)
    x = np.linalg.qr(np.c_[np.ones(40), rng.standard_normal((40, K))])[0][:, 1:] * [1, 2, 4, 8]
    y = x @ [1.0, -1.0, 0.5, 0.0] + rng.standard_normal(40)
    model = model_of(Rows(FAMILIES["gaussian"], x, y), effects("P1", (0.35,), mean=0.2), residual=1.5)
    draws = run_chains(replace(model, intercept=replace(model.intercept, variance=1e8)), 100_000)[..., :K].reshape(
        -1, K
    )
    information = (x**2).sum(axis=0) / 1.5
    precision, estimate = information + 1 / 0.35, x.T @ y / (x**2).sum(axis=0)
    assert draws.mean(axis=0) == pytest.approx((information * estimate + 0.2 / 0.35) / precision, abs=0.004)
    assert 1 / draws.var(axis=0) == pytest.approx(precision, rel=0.015)


@pytest.mark.long
def test_splits_and_merges_alone_reach_the_posterior(monkeypatch):
    idle = helper(lambda clusters, sites, rng: None)
    sweep = without(dirichlet.sweep.function, "", scan=idle, exchange=idle, _SPLIT_SHARE=1.0)
    monkeypatch.setattr(dirichlet.DirichletSampler, "sweep", compile_like(dirichlet.sweep, sweep))
    assert error_of_move(Move(3, 0, 1.9)) < LIMIT


@pytest.mark.long
def test_the_far_tail_of_a_separable_study_is_reached():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((18, 16))
    prior = effects("P2", (InverseGamma(3.0, 0.14),), k=16, mean=0)
    model = model_of(Rows(FAMILIES["logistic"], x, (x.sum(axis=1) > 0).astype(float)), prior)
    wider = InverseGamma(1.0, 0.14)  # reweighted below; it puts enough draws in the tail
    draws = prior_draws(replace(model, effects=replace(prior, variances=(wider,))), 1_000_000, rng)
    weights = np.exp(log_likelihood(model.copies[0], predictor(model, draws))) / draws[:, -1] ** 2
    weights, far = weights / weights.sum(), draws[:, -1] > 0.6
    expected, error = weights @ far, np.sqrt(weights**2 @ (far - weights @ far) ** 2)
    draws = run_chains(model, 25_000, thinning=Sampler(model).plan.surrogate.thinning)
    (found,), (own_error,) = mean_and_error((draws[..., -1:] > 0.6).astype(float))
    assert abs(found - expected) < 3 * np.hypot(error, own_error) < expected / 2
