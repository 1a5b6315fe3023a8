import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coexpo
from coexpo.diagnostics.same_effect import same_effect
from coexpo.schemas.summary import Summary
from tests.support.studies import OUTCOMES, PRIORS, designed, fitted, from_draws, independent_draws, study

CLASSES = [{"columns": ["x1", "x2"], "class": "a"}, {"columns": ["x3", "x4"], "class": "b"}]


def strict(summary):
    text = summary.model_dump_json()
    assert Summary.model_validate_json(text).model_dump_json() == text
    return json.loads(text, parse_constant=pytest.fail)


def warned(fit, words):
    return [warning for warning in fit.summary.diagnostics.warnings if words in warning]


def test_the_numbers_are_those_of_the_draws():
    fit = fitted(study(), "SP2", exposures=CLASSES)
    summary = strict(fit.summary)
    for row in (*summary["exposures"], *summary["covariates"], *summary["hyperparameters"].values()):
        values = fit[row["name"]]
        assert [row["lower"], row["median"], row["upper"]] == pytest.approx(np.quantile(values, [0.025, 0.5, 0.975]))
        assert [row["mean"], row["sd"]] == pytest.approx([values.mean(), values.std(ddof=1)]) or row["note"]
        assert row["prob_positive"] == np.mean(values > 0)
    third, values = summary["exposures"][2], fit["x3"]
    assert third["ratio"]["upper"] == pytest.approx(np.exp(third["upper"]))
    assert third["prob_zero"] == np.mean(values == 0) > 0.3
    assert 0.001 < third["mcse_prob_zero"] < 0.02
    assert third["if_nonzero"]["median"] == pytest.approx(np.median(values[values != 0]))
    assert summary["data"] == {"rows_used": 400, "rows_dropped": 0, "events": study()["case"].sum(), "copies": 1}
    assert set(summary["hyperparameters"]) == {"variance", "concentration", "null_probability", "clusters"}
    assert summary["spec"]["exposures"][0]["class"] == ["a"]


@pytest.mark.parametrize(
    ("family", "measure"),
    list(zip(OUTCOMES, ["odds ratio", "difference", "rate ratio", "odds ratio", "hazard ratio"], strict=True)),
)
def test_each_family_names_its_measure(family, measure):
    summary = strict(fitted(study(), "SP1", family).summary)
    assert summary["measure"] == measure
    assert summary["diagnostics"]["converged"]
    assert (summary["exposures"][0]["ratio"] is None) == (family == "gaussian")


@given(st.integers(1, 40), st.integers(1, 150), st.integers(1, 40))
def test_same_effect_counts_equal_pairs(k, length, values):
    effects = np.random.default_rng(k).integers(values, size=(2, length, k)) * 0.37
    assert same_effect(effects) == pytest.approx(np.mean(effects[..., None] == effects[..., None, :], axis=(0, 1)))


def test_an_effect_that_is_never_zero_raises_no_false_alarm():
    fit = fitted(study(2000, (1.5, 0, 0)), "SP2")
    first = strict(fit.summary)["exposures"][0]
    assert (first["prob_zero"], first["mcse_prob_zero"]) == (0, 0)
    assert fit.converged
    assert fit.summary.diagnostics.warnings == []


def test_a_constant_is_explained():
    design = designed(study(), "SP2")
    draws = independent_draws(design, 1000)
    draws[:, :, 0] = 0
    summary = strict(from_draws(design, draws).summary)
    assert summary["diagnostics"]["converged"]
    assert summary["exposures"][0]["rhat"] is summary["exposures"][0]["if_nonzero"] is None
    assert "0 in every draw" in summary["exposures"][0]["note"]


def test_stuck_chains_and_huge_draws_still_give_strict_json():
    design = designed(study(), "SP2")
    draws = independent_draws(design, 1000)
    draws[:, :, 0] = np.arange(4)[:, None]
    draws[:, :, 1] *= 1e200
    summary = strict(from_draws(design, draws).summary)
    assert not summary["diagnostics"]["converged"]
    assert "stuck" in summary["diagnostics"]["warnings"][0]


@pytest.mark.parametrize(
    ("model", "shape", "has_mean", "has_sd"),
    [
        ("SP2", 1, False, False),
        ("SP2", 1.5, True, False),
        ("SP2", 3, True, True),
        ("SP1", 1, True, False),
        ("P2", 1, True, True),
    ],
)
def test_moments_that_do_not_exist_are_null(model, shape, has_mean, has_sd):
    variance = fitted(study(), {"model": model, "variance": {"shape": shape, "scale": 0.1}}).summary.hyperparameters[
        "variance"
    ]
    assert (variance.mean is not None, variance.sd is not None) == (has_mean, has_sd)
    assert variance.median > 0
    assert has_sd or "not exist" in variance.note


def test_the_priors_range_is_echoed():
    (echo,) = fitted(study(), {"model": "P1", "ratio_range": [0.25, 4]}).summary.prior_ranges
    assert (echo.ratio.lower, echo.ratio.upper) == pytest.approx((0.25, 4), rel=1e-4)


def test_a_short_run_says_so_everywhere():
    fit = fitted(study(), "SP2", sampling={"draws": 40})
    assert "sampling.draws" in warned(fit, "Not converged")[0]
    results = (fit.joint, fit.selection, fit.clusters, fit.loo, fit.predictive, fit.densities, fit.comparison)
    assert not any(result().converged for result in results)
    assert not fit.contrast({"x1": 1}).converged


@pytest.mark.parametrize("prior", PRIORS)
def test_no_exposed_cases_is_inestimable_and_driven_by_the_prior(prior):
    table = study()
    table["x4"] = ((table["x4"] > 1) & (table["case"] == 0)).astype(int)
    fit = fitted(table, prior)
    assert [exposure.prior_driven for exposure in fit.summary.exposures] == [False, False, False, True]
    assert '"x4"' in warned(fit, "driven by the prior")[0]
    row = fit.comparison().rows[3]
    assert row.exposed_cases == 0
    assert [cell.inestimable for cell in row.cells] == [True, True, False]


def test_an_interval_that_the_data_hardly_narrow_is_driven_by_the_prior():
    narrow, wide = (fitted(study(), {"model": "P1", "variance": variance}) for variance in (0.005, 1))
    assert all(exposure.prior_driven for exposure in narrow.summary.exposures)
    assert warned(narrow, "driven by the prior")
    assert not warned(wide, "driven by the prior")


def test_a_large_effect_that_stretches_a_learned_variance_is_not_driven_by_the_prior():
    fit = fitted(study(150, (2, 0)), {"model": "P2", "variance": {"shape": 3, "scale": 0.1}})
    [exposure, _], [expected] = fit.summary.exposures, fit.summary.prior_ranges
    assert exposure.upper - exposure.lower > expected.effect.upper - expected.effect.lower
    assert not exposure.prior_driven


def test_overdispersion_is_found_and_the_remedy_widens_the_intervals():
    table = study()
    assert not warned(fitted(table, "P2", "poisson"), "overdispersed")
    rng = np.random.default_rng(1)
    table["count"] = rng.poisson(rng.gamma(5 * table["years"] * np.exp(0.4 * table["x1"]) / 3, 3))
    naive = fitted(table, "P1", "poisson", outcome=OUTCOMES["poisson"] | {"dispersion": 1})
    remedy = float(re.search(r"outcome.dispersion to ([\d.]+)", warned(naive, "overdispersed")[0])[1])
    assert remedy == pytest.approx(4, rel=0.2)
    mended = fitted(table, "P1", "poisson", outcome=OUTCOMES["poisson"] | {"dispersion": remedy})
    assert not warned(mended, "overdispersed")
    assert mended.summary.exposures[0].sd / naive.summary.exposures[0].sd == pytest.approx(remedy**0.5, rel=0.1)


def test_rare_poisson_events_are_seldom_called_overdispersed():
    alarms = 0
    for seed in range(20):
        table = study(seed=seed)
        table["count"] = np.random.default_rng(seed).poisson(0.05 * table["years"] * np.exp(table["x1"]))
        alarms += bool(warned(fitted(table, "P1", "poisson", sampling={"draws": 100}), "Poisson counts"))
    assert alarms <= 2


def test_imputed_copies_are_pooled_equally_and_their_error_is_reported(tmp_path):
    table, rng = study(), np.random.default_rng(2)
    copies = [
        table.assign(copy=c, x1=table["x1"].mask(table.index % 2 == 0, rng.standard_normal(400))) for c in range(1, 6)
    ]
    original = table.assign(copy=0, x1=table["x1"].mask(table.index % 2 == 0))
    unscaled = [{"columns": ["x*"], "scale": "none"}]
    pooled = fitted(pd.concat([original, *copies]), "P1", imputation="copy", exposures=unscaled)
    alone = [fitted(copy, "P1", exposures=unscaled) for copy in copies]
    means, first = np.array([fit.summary.exposures[0].mean for fit in alone]), pooled.summary.exposures[0]
    assert pooled.converged
    assert (len(pooled.draws), pooled.summary.data.copies, pooled.summary.data.rows_used) == (20, 5, 400)
    assert first.mean == pytest.approx(means.mean(), abs=0.006)
    assert first.imputation_error == pytest.approx(means.std(ddof=1) / 5**0.5, rel=0.15)
    assert warned(pooled, "only 5 imputed copies")
    assert pooled.loo().elpd == pytest.approx(np.mean([fit.loo().elpd for fit in alone]), abs=0.3)
    assert pooled.predictive().statistics[0].observed == table["case"].sum()

    cells = [fit.comparison().rows[0].cells[1] for fit in alone]
    estimates, rubin = np.array([cell.effect.median for cell in cells]), pooled.comparison().rows[0].cells[1]
    assert rubin.effect.median == pytest.approx(estimates.mean())
    assert rubin.sd**2 == pytest.approx(np.mean([cell.sd**2 for cell in cells]) + 1.2 * estimates.var(ddof=1))
    assert rubin.effect.upper - rubin.effect.median > 1.97 * rubin.sd
    pooled.save_draws(tmp_path / "draws.csv")
    assert set(pd.read_csv(tmp_path / "draws.csv")["copy"].value_counts()) == {4 * pooled.draws.shape[1]}


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize(
    ("file", "outcome", "pattern", "covariates"),
    [
        ("metals_stroke_2007", "stroke", "URXU*", ["ever_smoked", "ln_creatinine"]),
        ("pops_diabetes_2001", "diabetes", "LBX*LA", ["BMXBMI"]),
    ],
)
def test_real_studies_converge(public_data, prior, file, outcome, pattern, covariates):
    categories = [{"column": name, "type": "categorical"} for name in ("RIAGENDR", "RIDRETH1")]
    spec = {
        "outcome": outcome,
        "exposures": [{"columns": [pattern], "transform": "log"}],
        "covariates": ["RIDAGEYR", *covariates, *categories],
        "missing": "drop",
        "prior": prior,
        "sampling": {"seed": 1},
    }
    fit = coexpo.fit(public_data / "nhanes" / f"{file}.csv", spec)
    assert fit.converged
    diverging = ["URXUBE", "URXUCR"] if outcome == "stroke" else []  # the second is the covariate ln_creatinine again
    assert outcome != "stroke" or next(e for e in fit.summary.exposures if e.name == "URXUBE").prior_driven
    assert [row.name for row in fit.comparison().rows if row.cells[1].inestimable] == diverging
