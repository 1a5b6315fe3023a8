import tracemalloc

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import special, stats

import coexpo
from coexpo.families import FAMILIES
from coexpo.results.loo import leave_one_out
from tests.support.studies import fitted, study

UNSCALED = {"columns": "x*", "scale": "none"}
FIXED = {"exposures": UNSCALED, "covariates": []}
PRIOR = {"model": "P1", "variance": 0.3}


def test_loo_matches_exact_gaussian_refits():
    table = study(40)
    fit = fitted(
        table,
        PRIOR,
        "gaussian",
        {"draws": 4000},
        residual_prior={"variance": 1},
        intercept_prior={"variance": 0.3},
        **FIXED,
    )
    x, y, exact = table.filter(like="x").assign(one=1.0).to_numpy(), table["measure"].to_numpy(), []
    for i in range(40):
        others = np.delete(x, i, axis=0)
        covariance = np.linalg.inv(others.T @ others + np.eye(5) / 0.3)
        mean = x[i] @ covariance @ others.T @ np.delete(y, i)
        exact.append(stats.norm.logpdf(y[i], mean, np.sqrt(1 + x[i] @ covariance @ x[i])))
    loo, pointwise = leave_one_out(fit)
    assert pointwise == pytest.approx(exact, abs=0.08)
    assert (loo.elpd, loo.se) == pytest.approx((sum(exact), np.std(exact) * 40**0.5), abs=0.2)


@pytest.mark.parametrize(("family", "prior"), [("logistic", "SP2"), ("conditional_logistic", "P2")])
def test_loo_matches_refits_without_each_unit(family, prior):
    table = study(30 if family == "logistic" else 120, (0.8, 0.0))
    matched = family == "conditional_logistic"
    table["case"] = table.groupby("set")["measure"].rank() == 5 if matched else table["case"]
    table["unit"] = table["set"] if matched else table.index
    settings = FIXED | ({} if matched else {"intercept_prior": {"variance": 4}})
    prior, exact = {"model": prior, "variance": {"shape": 3, "scale": 1}}, []
    for unit, rows in table.groupby("unit"):
        refit = fitted(table[table["unit"] != unit], prior, family, {"draws": 1000}, **settings)
        eta = refit.draws[:, :, :2].reshape(-1, 2) @ rows[["x1", "x2"]].to_numpy().T
        case = rows["case"].to_numpy()
        if matched:
            likelihood = special.softmax(eta, axis=1)[:, case]
        else:
            likelihood = special.expit((eta + refit.draws[:, :, 2].reshape(-1, 1)) * (2 * case - 1))
        exact.append(np.log(likelihood.mean()))
    loo, pointwise = leave_one_out(fitted(table, prior, family, {"draws": 2000}, **settings))
    assert (loo.unit, loo.units) == ("matched set" if matched else "row", len(exact))
    assert pointwise == pytest.approx(exact, rel=0.1)  # the most influential unit's Monte Carlo error is about 3%
    assert loo.elpd == pytest.approx(sum(exact), abs=0.2)


def test_blocks_merged_rows_and_skipped_smoothing_change_nothing():
    table = study(1500)
    table[["x1", "x2", "x3", "x4", "age"]] = table[["x1", "x2", "x3", "x4", "age"]].round().clip(-1, 50) > [
        0,
        0,
        0,
        1,
        45,
    ]
    fit = fitted(table, sampling={"draws": 500})
    rows, draws = fit.design.model.copies[0], fit.draws.reshape(2000, -1)
    whole = FAMILIES["logistic"].pointwise(rows, draws[:, :5] @ rows.x.T + draws[:, 5:6], None).T
    log_weights, _ = array_stats.psislw(whole)
    assert leave_one_out(fit)[1] == pytest.approx(special.logsumexp(log_weights + whole, axis=1), abs=1e-3)


def test_loo_holds_no_matrix_of_rows_by_draws():
    fit = fitted(study(20_000), "P1", "gaussian", {"draws": 250})
    tracemalloc.start()
    loo = fit.loo()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20_000 * loo.draws * 8 / 10
    assert loo.p_loo == pytest.approx(7, abs=1)


def test_an_outlier_is_called_unreliable():
    table = study(40)
    table.loc[0, ["x1", "measure"]] = 15, -20
    loo = fitted(table, "P1", "gaussian").loo()
    assert loo.unreliable == 1
    assert "Pareto k" in loo.notes[0]


def test_ranking_prefers_the_better_model_and_admits_a_tie():
    table = study()
    fits = {"poor": fitted(table, exposures=["x3"]), "P1": fitted(table, "P1"), "P2": fitted(table, "P2")}
    ranking = coexpo.rank(fits)
    best, second, poor = ranking.fits
    assert (poor.label, best.elpd_difference, best.se_difference) == ("poor", 0, 0)
    assert poor.elpd_difference < -3 * poor.se_difference < 0
    assert ranking.verdict.endswith(f'cannot tell it from "{second.label}".')


def test_ranking_refuses_other_rows():
    fits = [fitted(study()), fitted(study(), filter={"column": "age", "less_than": 55})]
    with pytest.raises(coexpo.InputError, match="same rows"):
        coexpo.rank(fits)


@pytest.mark.parametrize("family", ["logistic", "gaussian", "poisson", "conditional_logistic"])
def test_the_true_model_passes_its_predictive_check(family):
    check = fitted(study(), "P2", family).predictive(0.99)
    assert len(check.calibration) == 10
    assert not any(statistic.surprising for statistic in (*check.statistics, *check.calibration))


def test_wrong_models_fail_it():
    table, rng = study(2000), np.random.default_rng(1)
    table["measure"] += rng.exponential(2, 2000)
    table["count"] *= rng.random(2000) < 0.6
    table["case"] = (table["x1"] > 1) | (rng.random(2000) < 0.2)
    for family, name in {
        "gaussian": "Skewness of residuals",
        "poisson": "Rows with no event",
        "logistic": "Fitted group 10",
    }.items():
        check = fitted(table, "P2", family).predictive(0.99)
        assert name in [each.name for each in (*check.statistics, *check.calibration) if each.surprising]
