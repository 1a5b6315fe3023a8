"""Posteriors with two modes, against quadrature.

Two exposures are nearly the same, and the outcome depends on their difference. Small effects leave that unexplained,
and effects in the hundreds explain it.
"""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special, stats

import coexpo
from coexpo.design.preparing import prepare
from coexpo.families import FAMILIES
from coexpo.families.base import Rows
from coexpo.mcmc.chain import advance, start
from coexpo.mcmc.checkpoint import State
from coexpo.mcmc.kernels import mode_jumping
from coexpo.mcmc.sampler import Sampler
from coexpo.numerics.distributions import InverseGamma
from tests.support.likelihoods import log_likelihood

INPUTS = Path(__file__).parents[1] / "inputs"
PRIORS = "P1", "P2", "SP1", "SP2"
OUTCOMES = {
    "logistic": "y",
    "gaussian": "y",
    "precise": "y",
    "weak": "y",
    "poisson": {"column": "y", "dispersion": 1},
    "conditional_logistic": {"column": "y", "matched_set": "set"},
    "cox": {"column": "y", "time": "time"},
}
RESIDUAL, INTERCEPT_SD, SHAPE, FAR = InverseGamma(0.01, 0.01), 0.05, 3.0, 100


@cache
def twins(kind):
    rng = np.random.default_rng(3)
    sizes = {"gaussian": (150, 0.9), "precise": (40, 1), "poisson": (150, 0.7), "cox": (50, 2.5)}
    n, effect = (sizes | {"weak": (60, 1)}).get(kind, (150, 2.5))
    shared, apart = (v := rng.standard_normal((2, n))) - v.mean(axis=1, keepdims=True)
    x, eta, sets = np.c_[shared + 0.002 * apart, shared - 0.002 * apart], effect * apart, np.arange(n) // 3
    if kind in ("gaussian", "precise", "weak"):
        return Rows(FAMILIES["gaussian"], x, eta + rng.normal(0, 0.05 if kind == "precise" else 1, n))
    if kind == "poisson":
        return Rows(FAMILIES[kind], x, 1.0 * rng.poisson(np.exp(eta)), person_time=np.ones(n))
    if kind == "cox":
        return Rows(
            FAMILIES[kind], x, np.ones(n), group=0 * sets, time=rng.exponential(np.exp(-eta)), entry=np.zeros(n)
        )
    if kind == "logistic":
        return Rows(FAMILIES[kind], x, 1.0 * (rng.random(n) < special.expit(eta)))
    noisy = (eta + rng.gumbel(size=n)).reshape(-1, 3)
    return Rows(FAMILIES[kind], x, 1.0 * (noisy == noisy.max(axis=1, keepdims=True)).ravel(), group=sets)


def marginal_likelihood(kind, effects):
    """On the log scale, with any intercept integrated out."""
    rows = twins(kind)
    eta, (nodes, weights) = effects @ rows.x.T, special.roots_hermitenorm(7)
    if rows.group is not None:
        return log_likelihood(rows, eta)
    if kind == "precise":
        nodes, widths = axis(-5, 5, 0.3, 25)
        weights = widths * stats.norm.pdf(nodes)
    each = [log_likelihood(rows, eta + INTERCEPT_SD * node, RESIDUAL) for node in nodes]
    return special.logsumexp(each, b=weights[:, None], axis=0)


def axis(low, high, fine, points):
    """Nodes and their widths, closest together at zero."""
    t, step = np.linspace(np.arcsinh(low / fine), np.arcsinh(high / fine), points, retstep=True)
    return fine * np.sinh(t), fine * np.cosh(t) * step


@cache
def grids(kind):
    """For each way that two effects can be zero or equal: nodes, their log volumes and the likelihood there."""
    line, widths = axis(-0.5, 0.5, 0.01, 45) if kind == "precise" else axis(-2, 2, 0.1, 45)
    halves, spans = axis(-10, 300, 20, 600) if kind == "precise" else axis(-30, 2500, 0.2, 260)
    mean, half = (each.ravel() for each in np.meshgrid(line, halves))
    parts = {
        "apart": (np.c_[mean + half, mean - half], 2 * np.outer(spans, widths).ravel()),
        "equal": (np.c_[line, line], widths),
        "first zero": (np.c_[0 * line, line], widths),
        "second zero": (np.c_[line, 0 * line], widths),
        "both zero": (np.zeros((1, 2)), np.ones(1)),
    }
    return {name: (at, np.log(size) + marginal_likelihood(kind, at)) for name, (at, size) in parts.items()}


@cache
def chances(prior):
    """The prior of each way. Under the defaults the concentration is gamma (2, 2) and the null probability uniform."""
    fresh = stats.gamma(2, scale=2).expect(lambda c: c / (c + 1))
    one_zero = {"first zero": fresh / 6, "second zero": fresh / 6}
    return {
        "SP1": {"apart": fresh, "equal": 1 - fresh},
        "SP2": {"apart": fresh / 3, "equal": (1 - fresh) / 2, "both zero": fresh / 3 + (1 - fresh) / 2} | one_zero,
    }.get(prior, {"apart": 1})


def exact(kind, prior, variance, heights_by_name=None):
    """The first effect's values and their weights, with the variance's prior mean given."""
    values, heights = [], []
    for name, chance in chances(prior).items():
        at, height = (heights_by_name or grids(kind))[name]
        free = {"apart": at, "both zero": at[:, :0], "second zero": at[:, :1]}.get(name, at[:, 1:])
        size, squares, scale = free.shape[1], (free**2).sum(axis=1), (SHAPE - 1) * variance
        if prior == "P1":
            density = -squares / (2 * variance) - size / 2 * np.log(2 * np.pi * variance)
        else:
            density = special.gammaln(SHAPE + size / 2) - special.gammaln(SHAPE) - size / 2 * np.log(2 * np.pi * scale)
            density = density - (SHAPE + size / 2) * np.log1p(squares / (2 * scale))
        values.append(at[:, 0])
        heights.append(height + density + np.log(chance))
    return np.concatenate(values), special.softmax(np.concatenate(heights))


def variance_giving(kind, prior, share, logs=(-8, 9)):
    def excess(log_variance):
        values, weights = exact(kind, prior, np.exp(log_variance))
        return weights @ (values > FAR) - share

    return float(np.exp(optimize.brentq(excess, *logs)))


def table_and_spec(kind, prior, variance, **sampling):
    rows = twins(kind)
    columns = {"y": rows.y, "a": rows.x[:, 0], "b": rows.x[:, 1], "set": rows.group, "time": rows.time}
    law = variance if prior == "P1" else {"shape": SHAPE, "scale": (SHAPE - 1) * variance}
    spec = {
        "family": rows.family.name,
        "outcome": OUTCOMES[kind],
        "exposures": {"columns": ["a", "b"], "scale": "none"},
    }
    spec |= {"prior": {"model": prior, "variance": law}, "sampling": {"seed": 1} | sampling}
    spec |= {"intercept_prior": {"variance": INTERCEPT_SD**2}} if rows.group is None else {}
    spec |= {"residual_prior": RESIDUAL._asdict()} if rows.family.name == "gaussian" else {}
    return pl.DataFrame({name: column for name, column in columns.items() if column is not None}), spec


def assert_exact(kind, prior, variance, **sampling):
    fit = coexpo.fit(*table_and_spec(kind, prior, variance, **sampling), threads=1)
    (values, weights), draws = exact(kind, prior, variance), fit["a"]
    mean, sd = weights @ values, np.sqrt(np.cov(values, aweights=weights, ddof=0))
    assert fit.converged
    assert draws.mean() == pytest.approx(mean, abs=0.12 * sd)
    for event in lambda effect: effect > FAR, lambda effect: effect == 0:
        assert event(draws).mean() == pytest.approx(weights @ event(values), abs=0.05)
    return " ".join(fit.summary.diagnostics.warnings)


BIMODAL = [("precise", "P1")] + [
    pytest.param(kind, prior, marks=[] if (kind, prior) == ("logistic", "SP2") else [pytest.mark.long])
    for kind in OUTCOMES
    for prior in PRIORS[1:]
    if kind not in ("precise", "weak")
]


@pytest.mark.parametrize(("kind", "prior"), BIMODAL)
def test_two_modes_with_real_mass_are_weighed_rightly(kind, prior):
    warnings = assert_exact(kind, prior, variance_giving(kind, prior, 0.35))
    assert "The prior and the data conflict over" in warnings
    assert "The posterior has 2 modes" in warnings


@pytest.mark.parametrize("prior", ["SP1", "SP2"])
@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.long), pytest.param(3, marks=pytest.mark.long)])
def test_a_very_wide_prior_has_a_mode_in_which_the_effects_are_pooled(prior, seed):
    """Here there is no conflict: two free effects cost so much that the data only just pay for them."""
    warnings = assert_exact("weak", prior, variance_giving("weak", prior, 0.5, (12, 90)), seed=seed)
    assert "conflict" not in warnings
    assert "The posterior has 2 modes" in warnings


@pytest.mark.parametrize(("kind", "prior"), BIMODAL)
@pytest.mark.parametrize("odds", [1e-8, 1e8])
def test_a_mode_that_outweighs_the_other_is_the_one_reported(kind, prior, odds):
    variance = variance_giving(kind, prior, 0.5) * odds ** (0.01 if prior == "P1" else 1 / 6)
    assert_exact(kind, prior, max(variance, 0.005))


@pytest.mark.parametrize("kind", ["logistic", "poisson"])
def test_a_conflict_is_named_where_there_is_one_mode(kind):
    assert "The prior and the data conflict over" in assert_exact(kind, "P1", 0.3)


@pytest.mark.long
@pytest.mark.parametrize("prior", ["P2", "SP2"])
def test_modes_that_differ_in_a_familys_own_parameter_are_weighed_rightly(prior):
    """The intercept is held at zero, and the dispersion is one more axis of the quadrature."""
    rows, law = twins("poisson"), stats.gamma(0.5, scale=2)
    dispersions, widths = axis(1e-4, 4, 0.02, 30)
    heights = {}
    for name, (at, height) in grids("poisson").items():
        volume, mean = height - marginal_likelihood("poisson", at), np.exp(at @ rows.x.T)
        each = [
            np.sum(special.gammaln(rows.y + 1 / a) - special.gammaln(1 / a) + rows.y * np.log(a))
            + np.sum(rows.y * np.log(mean) - (rows.y + 1 / a) * np.log1p(a * mean), axis=1)
            for a in dispersions
        ]
        heights[name] = at, volume + special.logsumexp(each, b=(widths * law.pdf(dispersions))[:, None], axis=0)
    variance = np.exp(optimize.brentq(lambda v: _far(*exact("poisson", prior, np.exp(v), heights)) - 0.35, -8, 9))
    table, spec = table_and_spec("poisson", prior, float(variance))
    spec |= {"family": "negative_binomial", "outcome": "y", "intercept_prior": {"variance": 1e-10}}
    fit = coexpo.fit(table, spec, threads=1)
    assert fit.converged
    assert (fit["a"] > FAR).mean() == pytest.approx(0.35, abs=0.05)


def _far(values, weights):
    return weights @ (values > FAR)


@pytest.mark.parametrize("sampling", [{"kernel": "gibbs"}, {"chains": 1}])
def test_other_ways_of_sampling_move_between_modes_too(sampling):
    assert_exact("gaussian", "P2", variance_giving("gaussian", "P2", 0.35), **sampling)


@pytest.mark.parametrize("chains", [1, 4])
def test_chains_that_cannot_change_mode_have_not_converged(monkeypatch, chains):
    monkeypatch.setattr(mode_jumping, "_JUMPS", 0)
    table, spec = table_and_spec("precise", "P1", variance_giving("precise", "P1", 0.35), chains=chains)
    with pytest.warns(coexpo.ConvergenceWarning):
        diagnostics = coexpo.fit(table, spec, threads=1).summary.diagnostics
    assert not diagnostics.converged
    assert "several modes" in diagnostics.verdict
    assert diagnostics.draws < 20_000


def test_jumps_do_not_depend_on_slices_or_checkpoints():
    table, spec = table_and_spec("gaussian", "SP2", variance_giving("gaussian", "SP2", 0.35))
    one, other = (Sampler(prepare(coexpo.read_table(table), spec).model) for _ in range(2))
    state, pieces = start(other, 1, 1), []
    while state.draws < 90:
        state, draws = advance(other, State.from_bytes(state.to_bytes()), min(state.draws + 7, 90), seconds=0)
        pieces.append(draws)
    assert np.array_equal(np.concatenate(pieces), advance(one, start(one, 1, 1), 90)[1])
    assert 0 < np.mean(np.concatenate(pieces)[:, 0] > FAR) < 1


@pytest.mark.parametrize("prior", PRIORS[1:])
def test_nearly_duplicate_exposures_whose_difference_matters(prior):
    fit = coexpo.fit(INPUTS / "twins.csv", {"outcome": "y", "exposures": "x*", "prior": prior, "sampling": {"seed": 1}})
    assert fit.converged
    assert (fit["x0"].mean(), fit["x0"].std()) == pytest.approx((160, 10), abs=1.2)


def test_a_narrow_prior_against_a_precise_outcome():
    prior = {"model": "P1", "difference_range": [-1, 1]}
    fit = coexpo.fit(INPUTS / "conflict.csv", {"outcome": "y", "exposures": "x", "prior": prior})
    [effect] = fit.summary.exposures
    assert (effect.lower, effect.median, effect.upper) == pytest.approx((33.4, 33.66, 33.9), abs=0.08)


def test_an_intercept_far_from_its_prior_is_a_conflict_too():
    """The prior's side wins: the residual variance takes up the outcome's mean."""
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"y": rng.normal(3000, 500, 100), "x": rng.standard_normal(100)})
    fit = coexpo.fit(table, {"outcome": "y", "exposures": "x", "intercept_prior": {"variance": 100}})
    assert fit["intercept"].mean() == pytest.approx(100 * 100 * 3000 / (3000**2 + 500**2), abs=1.2)
    assert 'conflict over "intercept"' in fit.summary.diagnostics.warnings[0]


@pytest.mark.parametrize(
    "prior",
    ["P2", "SP1", "SP2", {"model": "P2", "variance_by": "exposure"}, {"model": "P2", "second_stage": "class"}],
    ids=str,
)
def test_twins_are_found_among_other_exposures(prior):
    rng = np.random.default_rng(0)
    x, apart = rng.standard_normal((1500, 12)), rng.standard_normal(1500)
    y = x[:, 2:6].sum(axis=1) * 0.2 + apart + rng.standard_normal(1500)
    x[:, 1] = x[:, 0] - 0.004 * apart
    table = pl.DataFrame(x, [f"x{j}" for j in range(12)]).with_columns(y=y)
    exposures = {"columns": "x*", "class": "all"}
    fit = coexpo.fit(table, {"outcome": "y", "exposures": exposures, "prior": prior, "sampling": {"seed": 1}})
    estimate = np.linalg.lstsq(np.c_[x, np.ones(1500)], y)[0][0] * x[:, 0].std(ddof=1)
    assert fit.converged
    assert fit["x0"].mean() == pytest.approx(estimate, rel=0.02)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::coexpo.ConvergenceWarning")
@pytest.mark.parametrize("exposures", [60, 130])
def test_twins_are_not_missed_where_rows_are_few(exposures):
    rng = np.random.default_rng(1)
    x, apart = rng.standard_normal((100, exposures)), rng.standard_normal(100)
    x[:, 1] = x[:, 0] - 0.004 * apart
    table = pl.DataFrame(x, [f"x{j}" for j in range(exposures)]).with_columns(y=3 * apart + rng.standard_normal(100))
    fit = coexpo.fit(table, {"outcome": "y", "exposures": "x*", "prior": "SP2", "sampling": {"seed": 1, "draws": 600}})
    assert (fit["x0"] > 500).mean() > (0.99 if fit.converged else 0.2)


@pytest.mark.parametrize("prior", PRIORS)
def test_an_ordinary_study_takes_the_tuned_path(public_data, prior):
    spec = {"outcome": "diabetes", "exposures": {"columns": "LBX*LA", "transform": "log"}, "prior": prior}
    spec |= {"covariates": ["RIDAGEYR", "BMXBMI"], "missing": "drop"}
    fit = coexpo.fit(public_data / "nhanes" / "pops_diabetes_2001.csv", spec)
    assert fit.converged
    assert Sampler(fit.design.model).plan.conflict is None
