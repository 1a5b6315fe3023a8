from dataclasses import replace

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from coexpo.families import FAMILIES
from coexpo.families.base import Rows
from coexpo.families.logistic import polya_gamma
from coexpo.families.maximum_likelihood import maximise
from coexpo.numerics import elementary
from coexpo.numerics.distributions import InverseGamma
from tests.support.likelihoods import KINDS, log_likelihood, study

RESIDUAL = InverseGamma(2.0, 3.0)


def build(rows):
    return rows.family.build(rows, RESIDUAL)


def reference(rows, likelihood, *thetas):
    thetas, slopes = np.array(thetas), rows.x.shape[1]
    eta = thetas[:, :slopes] @ (rows.x - likelihood.centre).T + thetas[:, slopes:].sum(1, keepdims=True)
    return log_likelihood(rows, eta, RESIDUAL)


def assert_matches_definition(rows, theta):
    likelihood = build(rows)
    here, origin = likelihood.expand(theta), likelihood.expand(0 * theta)
    expected = np.subtract(*reference(rows, likelihood, theta, 0 * theta))
    assert here.value - origin.value == pytest.approx(expected, rel=1e-10, abs=1e-8)
    steps = 1e-5 * np.eye(len(theta))
    slope = (reference(rows, likelihood, *(theta + steps)) - reference(rows, likelihood, *(theta - steps))) / 2e-5
    assert here.gradient == pytest.approx(slope, rel=1e-5, abs=1e-4)


@pytest.mark.parametrize("kind", KINDS)
@given(seed=st.integers(0, 10_000), n=st.integers(15, 90))
def test_value_and_gradient_match_the_definition(kind, seed, n):
    rows = study(kind, seed, n)
    assert_matches_definition(rows, np.random.default_rng(seed).standard_normal(len(build(rows).start)))


@pytest.mark.parametrize("kind", KINDS)
def test_many_blocks_match_the_definition(kind):
    rows = study(kind, n=4500, columns=6)
    assert_matches_definition(rows, np.full(len(build(rows).start), 0.2))


@pytest.mark.parametrize("kind", ["logistic", "matched", "cox"])
@pytest.mark.parametrize("size", [20, 200, 700])
def test_huge_predictors_stay_exact(kind, size):
    rows = study(kind)
    assert_matches_definition(rows, np.resize([size, -size / 2, 1.0, 0.0], len(build(rows).start)))


def test_a_poisson_predictor_of_700_stays_finite():
    here = build(study("poisson")).expand(np.array([700.0, 700.0, 0.0, 700.0]))
    assert -np.inf < here.value < -1e200
    assert np.isfinite(here.gradient).all()


@pytest.mark.parametrize("kind", KINDS)
def test_the_order_of_the_rows_does_not_matter(kind):
    rows, order = study(kind), np.random.default_rng(1).permutation(60)
    first, second = maximise(rows), maximise(rows.take(order))
    assert second.values == pytest.approx(first.values, abs=1e-6)
    assert second.covariance == pytest.approx(first.covariance, abs=1e-6)


def test_identical_rows_are_merged():
    assert len(build(study("merged", n=500)).data.offset) == 8


def test_a_large_set_with_many_cases_does_not_underflow():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((2000, 1))
    y = (rng.random(2000) < expit(x[:, 0] - 1)).astype(float)
    conditional = maximise(Rows(FAMILIES["conditional_logistic"], x, y, group=np.zeros(2000, np.int64)))
    assert conditional.values[0] == pytest.approx(maximise(Rows(FAMILIES["logistic"], x, y)).values[0], abs=0.002)


@pytest.mark.parametrize("kind", ["logistic", "poisson", "gaussian", "matched"])
def test_pointwise_terms_add_up_to_the_likelihood(kind):
    rows, eta = study(kind), np.random.default_rng(0).standard_normal((2, 60))
    totals = rows.family.pointwise(rows, eta, np.full(2, 1.7)).sum(1)
    assert np.diff(totals) == pytest.approx(np.diff(log_likelihood(rows, eta, 1.7)))


@pytest.mark.parametrize("kind", ["logistic", "poisson", "gaussian", "matched"])
def test_replicates_have_the_mean_that_the_likelihood_implies(kind):
    rows, rng = study(kind), np.random.default_rng(0)
    eta, steps = rng.standard_normal(60) / 2, 1e-5 * np.eye(60)
    score = (log_likelihood(rows, eta + steps, 1.0) - log_likelihood(rows, eta - steps, 1.0)) / 2e-5
    replicates = rows.family.replicate(rows, np.tile(eta, (20_000, 1)), np.ones(20_000), rng)
    assert replicates.mean(0) == pytest.approx(rows.y - score, abs=0.04)


@pytest.mark.parametrize("kind", ["logistic", "poisson", "matched", "cox"])
def test_separation_and_duplicates_are_inestimable_and_the_rest_is_not(kind):
    rows = study(kind, n=200)
    no_cases = (rows.y == 0) & (np.arange(200) % 7 == 0)
    estimate = maximise(replace(rows, x=np.column_stack([rows.x, 3 * rows.x[:, 2], no_cases])))
    assert estimate.inestimable[:5].tolist() == [False, False, True, True, True]


@pytest.mark.parametrize("trials", [1, 2, 60])
@pytest.mark.parametrize("eta", [0.01, 3.0, -39.0, 41.0, -200.0])
def test_polya_gamma_draws_have_the_right_moments(trials, eta):
    count = 20_000 if trials < 60 else 3_000
    omega = polya_gamma(np.full(count, float(trials)), np.full(count, eta), np.random.default_rng(0))
    variance = trials * (np.sinh(eta) - eta) / (4 * eta**3 * np.cosh(eta / 2) ** 2)
    assert omega.mean() == pytest.approx(trials * np.tanh(eta / 2) / (2 * eta), abs=4 * np.sqrt(variance / count))
    assert omega.var() == pytest.approx(variance, rel=0.1)


def test_the_polynomials_are_good_to_double_precision():
    both = numba.njit(lambda x: (elementary.exp(x), elementary.log(np.exp(x))))
    x = np.r_[np.linspace(-700, 700, 4001), np.linspace(-1, 1, 1001)]
    exps, logs = np.transpose([both(value) for value in x])
    assert exps == pytest.approx(np.exp(x), rel=1e-15, abs=0)
    assert logs == pytest.approx(x, rel=1e-15, abs=1e-15)
