"""Studies on which a careless default gives a wrong answer."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import coexpo
from tests.support.faults import refused
from tests.support.studies import PRIORS, designed, fitted, study

INPUTS = Path(__file__).parents[1] / "inputs"
LOGS = {"columns": ["a", "b"], "transform": "log"}


def blocks(rng, rows, sizes, correlation):
    shared = np.repeat(rng.standard_normal((rows, len(sizes))), sizes, axis=1)
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.standard_normal(shared.shape)


def gaussian_study(rng, x, effects):
    y = x @ effects + rng.standard_normal(len(x))
    return pl.DataFrame(x, [f"x{j}" for j in range(x.shape[1])]).with_columns(y=y)


def test_an_effect_per_a_tiny_unit_is_not_shrunk_away():
    fit = coexpo.fit(INPUTS / "small_units.csv", {"outcome": "y", "exposures": {"columns": "x", "scale": "none"}})
    assert fit.summary.exposures[0].median == pytest.approx(785, abs=25)


@pytest.mark.parametrize("prior", [*PRIORS, {"model": "P2", "second_stage": "class"}], ids=str)
@pytest.mark.parametrize("scale", ["none", "iqr", 7])
def test_with_no_prior_stated_the_scale_changes_only_what_an_effect_is_per(prior, scale):
    table = study().eval("x1 = x1 * 1e-4\nx2 = x2 * 300\nx3 = (x3 > 0) * 5 + 1")
    fits = [
        fitted(table, prior, sampling={"draws": 4000}, exposures={"columns": "x*", "scale": each, "class": "all"})
        for each in ("sd", scale)
    ]
    steps = [fit.design.model.copies[0].x[:, :4].std(axis=0) for fit in fits]
    per_sd = [fit.draws[:, :, :4] * step for fit, step in zip(fits, steps, strict=True)]
    assert per_sd[1].mean(axis=(0, 1)) == pytest.approx(per_sd[0].mean(axis=(0, 1)), abs=0.012)
    assert per_sd[1].std(axis=(0, 1)) == pytest.approx(per_sd[0].std(axis=(0, 1)), rel=0.08)
    assert np.array(fits[1].summary.same_effect or 0) == pytest.approx(
        np.array(fits[0].summary.same_effect or 0), abs=0.04
    )
    assert not any(each.prior_driven for each in fits[1].summary.exposures[:2])
    again = coexpo.fit(table, fits[1].summary.spec)
    assert np.array_equal(again.draws, fits[1].draws)


def test_a_stated_prior_is_per_the_exposures_own_scale():
    table, exposures = study().eval("x1 = x1 * 1e-4"), {"columns": "x*", "scale": "none"}
    stated = designed(table, {"model": "P1", "ratio_range": [0.5, 2]}, exposures=exposures)
    assert stated.model.effects.units.tolist() == [1] * 4
    one = designed(table, {"model": "P1", "by_exposure": {"x2": {"variance": 1}}}, exposures=exposures)
    assert one.model.effects.units[:2] == pytest.approx([1 / table.x1.std(), 1])
    with refused("/prior", 'The scale of "x1" is far from one SD'):
        designed(table, {"model": "P1", "mean": 0.1}, exposures=exposures)


def test_overdispersed_counts_get_wider_intervals_unless_a_dispersion_is_stated():
    def fit(**outcome):
        spec = {"family": "poisson", "outcome": {"column": "visits"} | outcome, "exposures": LOGS}
        return coexpo.fit(INPUTS / "overdispersed.csv", spec | {"sampling": {"seed": 1, "draws": 5000}}).summary

    default, stated = fit(), fit(dispersion=1)
    assert default.exposures[0].sd == pytest.approx(0.087, abs=0.004)
    assert default.spec.outcome.dispersion == pytest.approx(5, abs=0.3)
    assert "quasi-Poisson" in default.diagnostics.warnings[0]
    assert stated.exposures[0].sd == pytest.approx(0.043, abs=0.002)
    assert "too narrow" in stated.diagnostics.warnings[0]


@pytest.mark.parametrize(("size", "rows", "exposures"), [(1.5, 300, 3), (20, 300, 3), (np.inf, 300, 3), (1.5, 60, 40)])
def test_intervals_for_counts_cover(size, rows, exposures):
    covered, dispersions = [], []
    for seed in range(120 // exposures * 2):
        rng = np.random.default_rng(seed)
        x, effects = rng.standard_normal((rows, exposures)), rng.normal(0, 0.25 / np.sqrt(exposures), exposures)
        frailty = rng.gamma(size, 1 / size, rows) if np.isfinite(size) else 1
        table = gaussian_study(rng, x, effects).with_columns(y=rng.poisson(frailty * np.exp(1.5 + x @ effects)))
        spec = {"family": "poisson", "outcome": "y", "exposures": "x*", "sampling": {"seed": seed, "target_ess": 400}}
        summary = coexpo.fit(table, spec, threads=1).summary
        covered += [e.lower < b < e.upper for e, b in zip(summary.exposures, effects * x.std(axis=0), strict=True)]
        dispersions.append(summary.spec.outcome.dispersion)
    assert np.mean(covered) > 0.9
    assert np.isfinite(size) or np.mean(np.equal(dispersions, 1)) > 0.9


@pytest.mark.parametrize("cause", ["person-time", "skewed exposure"])
def test_intervals_cover_where_the_large_counts_are_the_overdispersed_ones(cause):
    covered = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        x, years = rng.standard_normal((400, 2)), np.exp(rng.normal(0, 1.2 * (cause == "person-time"), 400))
        x[:, 0] = np.exp(0.7 * x[:, 0]) if cause == "skewed exposure" else x[:, 0]
        y = rng.poisson(years * rng.gamma(2, 0.5, 400) * np.exp(0.5 + 0.35 * x[:, 0]))
        table = pl.DataFrame(x, ["x0", "x1"]).with_columns(y=y, years=years)
        spec = {"outcome": {"column": "y", "person_time": "years"}, "exposures": "x*", "sampling": {"seed": seed}}
        effect = coexpo.fit(table, spec, threads=1).summary.exposures[0]
        covered.append(effect.lower < 0.35 * x[:, 0].std() < effect.upper)
    assert np.mean(covered) >= 0.9


def test_fits_with_different_dispersions_are_not_ranked():
    fits = [fitted(study(), family="poisson", outcome={"column": "count", "dispersion": each}) for each in (1, 2)]
    with refused("", "different dispersions"):
        coexpo.rank(fits)


@pytest.mark.parametrize("active", [6, 9])
def test_null_exposures_get_no_credit_for_the_effects_of_others(active):
    null, real = [], []
    for seed in range(30):
        rng, effects = np.random.default_rng(seed), np.zeros(15)
        effects[rng.permutation(15)[:active]] = rng.uniform(0.05, 0.2, active)
        table = gaussian_study(rng, blocks(rng, 500, [5] * 3, 0.8), effects)
        fit = coexpo.fit(table, {"outcome": "y", "exposures": "x*", "prior": "SP2", "sampling": {"seed": seed}})
        for effect, evidence in zip(effects, fit.selection().exposures, strict=True):
            (real if effect else null).append(evidence.bayes_factor > 3)
    assert np.mean(null) <= 0.08
    assert np.mean(real) > 0.3


@pytest.mark.parametrize("prior", ["SP1", "SP2"])
@pytest.mark.parametrize(("effects", "pooled"), [([0.1] * 12, True), ([0] * 12, False), ([0.3, -0.3, 0] * 4, False)])
def test_one_cluster_that_absorbs_nearly_all_is_pointed_out(prior, effects, pooled):
    rng = np.random.default_rng(0)
    table = gaussian_study(rng, blocks(rng, 1500, [4] * 3, 0.5), effects)
    fit = coexpo.fit(table, {"outcome": "y", "exposures": "x*", "prior": prior, "sampling": {"seed": 1}})
    assert any("one cluster holds nearly all" in each for each in fit.summary.diagnostics.warnings) == pooled


def test_the_variances_of_classes_learn_from_each_other():
    rng, sizes = np.random.default_rng(0), [3, 20, 5, 12, 8, 15, 4, 10]
    x, effects = blocks(rng, 1300, sizes, 0.5), rng.normal(0, 0.04, sum(sizes))
    names = np.split([f"x{j}" for j in range(sum(sizes))], np.cumsum(sizes)[:-1])
    exposures = [{"columns": some.tolist(), "class": f"class {c}"} for c, some in enumerate(names)]

    def summary(table, by):
        spec = {"outcome": "y", "exposures": exposures, "prior": {"model": "P2", "variance_by": by}}
        return coexpo.fit(table, spec | {"sampling": {"seed": 1}}).summary

    table = gaussian_study(rng, x, effects)
    by_class, shared = summary(table, "class"), summary(table, "shared")
    permuted = summary(table.with_columns(pl.col("y").shuffle(0)), "class")
    smallest, by_chance = (each.hyperparameters["variance[class 0]"] for each in (by_class, permuted))
    assert smallest.lower < 0.04**2 < smallest.upper
    assert by_chance.median < smallest.median / 3 < smallest.prior.median / 10
    assert np.mean([each.sd for each in by_class.exposures]) < np.mean([each.sd for each in shared.exposures])


def test_a_variance_is_shown_beside_its_prior():
    row = fitted(study()).table("hyperparameters").to_polars().row(0, named=True)
    assert row["prior_median"] == pytest.approx(0.14 / 2.674, rel=1e-3)  # the median of a gamma with shape 3
    assert row["prior_lower"] < row["median"] < row["prior_upper"]
