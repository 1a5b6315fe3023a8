import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from coexpo import InputError, preview
from coexpo.numerics.distributions import Beta, Gamma
from coexpo.priors.effects import EffectPrior
from coexpo.priors.marginal import prob_all_zero


def test_the_papers_range():
    result = preview(prior={"model": "P1", "variance": 0.35}, exposures=18)
    assert (result.ranges[0].ratio.lower, result.ranges[0].ratio.upper) == pytest.approx((0.31, 3.19), abs=0.005)
    assert result.statements == ["95% of ratios lie between 0.314 and 3.19."]


def test_the_papers_chance_of_a_fresh_draw():
    result = preview(prior={"model": "SP1", "concentration": 4.3}, exposures=18)
    assert result.prob_fresh == pytest.approx(0.20, abs=0.005)
    expected = sum(4.3 / (4.3 + i) for i in range(18))
    assert np.arange(len(result.cluster_count)) @ result.cluster_count == pytest.approx(expected, abs=0.05)


def test_the_papers_shares_under_sp2():
    result = preview(prior={"model": "SP2", "concentration": 1.5, "null_probability": 0.68}, exposures=18)
    assert (result.prob_fresh, result.prob_shared, result.prob_zero) == pytest.approx((0.03, 0.29, 0.68), abs=0.005)
    assert result.zeros.median * 18 == stats.betabinom(18, 1.5 * 0.68, 1.5 * 0.32).median()


@given(st.floats(0.5, 50), st.floats(1e-3, 10))
def test_a_random_variance_gives_students_t(shape, scale):
    result = preview(prior={"model": "P2", "mean": 0.1, "variance": {"shape": shape, "scale": scale}}, exposures=3)
    student = stats.t(2 * shape, 0.1, np.sqrt(scale / shape))
    assert result.ranges[0].effect.upper == pytest.approx(student.ppf(0.975), rel=1e-3)
    assert result.density == pytest.approx(student.pdf(result.grid), rel=0.01)


def test_the_chance_that_a_class_is_all_zero_matches_a_simulation():
    rng = np.random.default_rng(1)
    concentration, null_probability = rng.gamma(2, 1, 200_000), rng.beta(2, 1, 200_000)
    zeros = rng.binomial(5, rng.beta(concentration * null_probability, concentration * (1 - null_probability)))
    prior = EffectPrior(
        "SP2", np.zeros(5), (1.0,), np.zeros(5, int), concentration=Gamma(2, 1), null_probability=Beta(2, 1)
    )
    assert prob_all_zero(prior, 5) == pytest.approx(np.mean(zeros == 5), abs=0.004)


def test_classes_get_their_own_ranges():
    prior = {"model": "P1", "ratio_range": [0.5, 2], "by_class": {"known": {"ratio_range": [1, 4]}}}
    ranges = preview(prior=prior, exposures=[{"name": "a", "class": "known"}, {"name": "b"}]).ranges
    assert [(each.exposures, round(each.ratio.upper, 2)) for each in ranges] == [(["a"], 4), (["b"], 2)]


def test_gaussian_defaults_follow_the_outcomes_spread():
    grams, kilograms = (preview(prior="P2", exposures=5, family="gaussian", outcome_sd=sd) for sd in (500, 0.5))
    assert grams.ranges[0].effect.upper == pytest.approx(1000 * kilograms.ranges[0].effect.upper, rel=1e-3)


@pytest.mark.parametrize("size", [1e-3, 1e-30, 1e30])
def test_extreme_priors_stay_finite(size):
    vague = {"shape": size, "scale": size}
    prior = {
        "model": "SP2",
        "variance": vague,
        "concentration": vague,
        "null_probability": {"alpha": size, "beta": size},
    }
    assert sum(preview(prior=prior, exposures=18).cluster_count) == pytest.approx(1)


def test_bad_requests_name_the_field():
    with pytest.raises(InputError, match="/flags"):
        preview(prior="P2", exposures=3, flags=4)


def test_the_preview_needs_no_compiler():
    script = "import sys, coexpo; coexpo.preview(prior='SP2', exposures=18); assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
