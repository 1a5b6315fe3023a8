import numpy as np
import pytest
from scipy import stats

from coexpo import InputError
from coexpo.fitting import Fit
from coexpo.results.clusters import grouping
from coexpo.results.registry import SERVED
from tests.support.studies import (
    IMPUTED,
    OF_GROUPS,
    OF_SHAPES,
    OUTCOMES,
    REQUIRED_OPTIONS,
    designed,
    fitted,
    from_draws,
    independent_draws,
    study,
)

CLASSES = [{"columns": ["x1", "x2"], "class": "active"}, {"columns": ["x3", "x4"], "class": "inert"}]


@pytest.fixture(scope="module")
def fit():
    return fitted(study(3000), "SP2", exposures=CLASSES)


def ends(estimate):
    return [estimate.lower, estimate.median, estimate.upper]


def test_a_joint_effect_is_summed_draw_by_draw():
    fit = fitted(study(correlation=0.95), "P1", exposures=CLASSES)
    everything, active, _ = fit.joint(0.9).effects
    assert ends(everything) == pytest.approx(np.quantile(fit.draws[:, :, :4].sum(axis=2), [0.05, 0.5, 0.95]))
    assert ends(active) == pytest.approx(np.quantile(fit["x1"] + fit["x2"], [0.05, 0.5, 0.95]))
    assert everything.upper - everything.lower < fit.summary.exposures[0].upper - fit.summary.exposures[0].lower


def test_a_joint_effect_takes_one_level_of_a_categorical_exposure():
    table = study()
    table["x4"] = np.array(["low", "medium", "high"])[table.index % 3]
    assert list(fitted(table).joint().effects[0].weights) == ["x1", "x2", "x3", "x4=high"]


def test_evidence_spread_over_correlated_exposures_shows_in_their_class():
    fit = fitted(study(1000, (0.3, 0.3, 0.3), correlation=0.995), {"model": "SP2", "concentration": 10})
    assert min(exposure.prob_zero for exposure in fit.summary.exposures) > 0.1
    assert fit.joint().effects[0].prob_any_nonzero > 0.99


def test_contrasts(fit):
    effect = fit.contrast({"active": 0.5, "x3": -1, "age": 10}).effect
    assert effect.name == "0.5 x active - x3 + 10 x age"
    assert effect.mean == pytest.approx(np.mean((fit["x1"] + fit["x2"]) / 2 - fit["x3"] + 10 * fit["age"]))
    assert fit.contrast({"x1": 1, "x2": -1}).effect.prob_zero == pytest.approx(fit.summary.same_effect[0][1])


@pytest.mark.parametrize(
    ("weights", "message"),
    [({"actve": 1}, 'Did you mean "active"'), ({"x1": 0}, "zero"), ({}, "at least 1"), ({"x1": np.nan}, "finite")],
)
def test_a_bad_contrast_names_its_fault(fit, weights, message):
    with pytest.raises(InputError, match=message):
        fit.contrast(weights)


def test_any_interval_level(fit):
    summary, tails = fit.estimates(0.8), [0.1, 0.5, 0.9]
    for row in (*summary.exposures, *summary.covariates, summary.intercept, *summary.hyperparameters.values()):
        assert ends(row) == pytest.approx(np.quantile(fit[row.name], tails))
    assert ends(summary.exposures[2].if_nonzero.ratio) == pytest.approx(
        np.exp(np.quantile(fit["x3"][fit["x3"] != 0], tails))
    )
    with pytest.raises(InputError, match="/level"):
        fit.estimates(95)


def test_the_bayes_factor_equals_the_ratio_of_marginal_likelihoods():
    table = study(60, (0.3,))
    prior = {"model": "SP2", "variance": 0.2, "concentration": 1, "null_probability": 0.7}
    known = {"residual_prior": {"variance": 1}, "intercept_prior": {"variance": 4}, "covariates": []}
    fit = fitted(
        table, prior, "gaussian", {"target_ess": 20_000}, exposures={"columns": "x1", "scale": "none"}, **known
    )
    null, x = np.eye(60) + 4, table["x1"].to_numpy()
    with_effect, without = (
        stats.multivariate_normal(cov=c).logpdf(table["measure"]) for c in (null + 0.2 * np.outer(x, x), null)
    )
    (evidence,) = fit.selection().exposures
    assert evidence.prior_prob_zero == 0.7
    assert evidence.bayes_factor == pytest.approx(np.exp(with_effect - without), rel=0.06)
    assert len(fit.clusters().groups) == 1


def test_an_interval_of_one_to_one_comes_with_what_it_hides():
    fit = fitted(
        study(20_000, (0.5, 0, 0, 0)),
        {"model": "SP2", "variance": 1, "concentration": 1, "null_probability": 0.8},
        sampling={"draws": 5000},
    )
    certain, *rest = fit.selection().exposures
    assert (certain.bayes_factor_bound, certain.bayes_factor > 100) == (">", True)
    exposure, evidence = max(zip(fit.summary.exposures[1:], rest, strict=True), key=lambda pair: pair[1].prob_zero)
    assert exposure.ratio.lower == exposure.ratio.upper == 1
    assert evidence.prior_prob_zero == 0.8 < evidence.prob_zero
    assert evidence.if_nonzero.lower < 0 < evidence.if_nonzero.upper


def test_the_grouping_finds_the_true_clusters(fit):
    clusters = fit.clusters()
    assert [(group.exposures, group.zero) for group in clusters.groups] == [(["x3", "x4"], True), (["x1", "x2"], False)]
    distinct = [len(set(draw) - {0}) for draw in fit.draws[:, :, :4].reshape(-1, 4)]
    assert clusters.count == pytest.approx(np.bincount(distinct) / len(distinct))
    assert "same effect size" in clusters.notes[0]


def test_the_grouping_ignores_order():
    labels = np.array([2, 0, 1, 0, 2, 2])
    same = np.where(labels[:, None] == labels, 0.6, 0.4)
    assert sorted(grouping(same)) == [[0, 4, 5], [1, 3], [2]]


def test_densities_leave_the_spike_as_mass(fit):
    for curve in fit.densities().exposures:
        assert np.trapezoid(curve.posterior, curve.grid) == pytest.approx(1 - curve.prob_zero, abs=0.01)
        assert np.trapezoid(curve.prior, curve.grid) == pytest.approx(0.97 * (1 - curve.prior_prob_zero), abs=0.02)


def test_descriptives_are_in_the_columns_own_units():
    table = study().assign(x1=lambda t: np.exp(t["x1"]), race=lambda t: np.array(["a", "b", "c"])[t.index % 3])
    exposures = [{"columns": "x1", "transform": "log2"}, "x2", {"columns": "x3", "quantiles": 4}]
    fit = fitted(table, exposures=exposures, covariates=["race", {"column": "age", "spline": 3}])
    described, cases = fit.descriptives(), table[table["case"] == 1]
    groups = {column.name: column.groups for column in described.columns}
    assert list(groups) == ["x1", "x2", "x3", "race=a", "race=b", "race=c", "age"]
    assert described.sizes == [400, len(cases), 400 - len(cases)]
    found = groups["x1"][1]
    assert [found.mean, found.sd, found.q1] == pytest.approx(cases["x1"].describe()[["mean", "std", "25%"]].tolist())
    assert groups["race=a"][1].count == (cases["race"] == "a").sum()
    assert [groups[name][0].median for name in ("x3", "age")] == pytest.approx(table[["x3", "age"]].median().tolist())
    assert fit.correlations().pearson[0][1] == pytest.approx(np.log(table["x1"]).corr(table["x2"]))


@pytest.mark.parametrize("prior", ["P2", "SP2"])
@pytest.mark.parametrize("family", OUTCOMES)
def test_every_result_is_given_or_refused_with_the_reason(family, prior):
    fit, refused = fitted(study(), prior, family), {}
    for name, kind in SERVED.items():
        try:
            answer = fit.result(name, **REQUIRED_OPTIONS.get(name, {}))
            assert kind.answer.model_validate_json(answer.model_dump_json()) == answer
        except InputError as error:
            refused[name] = str(error)
    unchecked, unclustered = ["loo", "predictive", "ranking"], ["selection", "clusters"]
    assert set(refused) == {
        *unchecked * (family == "cox"),
        *unclustered * (prior == "P2"),
        *OF_SHAPES,
        *OF_GROUPS,
        IMPUTED,
    }
    assert all("Cox" in reason or "Under P2" in reason or ", set " in reason for reason in refused.values())


def test_a_fit_loads_only_what_a_result_needs(fit):
    assert Fit(pytest.fail, lambda: fit.draws, fit.summary).selection() == fit.selection()
    assert Fit(lambda: fit.design, pytest.fail, fit.summary).comparison() == fit.comparison()


def test_effects_that_are_all_probably_zero_form_one_group():
    (group,) = fitted(study(3000, (0, 0, 0, 0)), "SP2").clusters().groups
    assert (group.exposures, group.zero, group.effect.median) == (["x1", "x2", "x3", "x4"], True, 0)


def test_a_bayes_factor_that_rests_on_one_draw_is_a_bound():
    design = designed(study(), {"model": "SP2", "concentration": 1e9, "null_probability": 0.5})  # independent effects
    draws = independent_draws(design, 1000)
    draws[0, 0, 1] = 0
    draws[:, ::10, 2] = 0
    never, once, often, _ = from_draws(design, draws).selection().exposures
    assert [each.bayes_factor_bound for each in (never, once, often)] == [">", ">", None]
    assert 4000 / 3 > never.bayes_factor > once.bayes_factor > 100
    assert often.bayes_factor == pytest.approx(9)


def test_a_sum_names_the_level_that_it_takes_of_a_categorical_exposure():
    table = study().assign(use=lambda t: (t.index % 3).map({0: "low", 1: "medium", 2: "high"}))
    design = designed(table, exposures=[{"columns": ["x1", "use"], "class": "both"}])
    fit = from_draws(design, independent_draws(design, 100))
    for answer in fit.joint(), fit.contrast({"both": 1}):
        assert '"use: high vs low"' in answer.notes[-1]
    assert fit.contrast({"x1": 1}).notes == []
