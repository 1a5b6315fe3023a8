import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.discrete.conditional_models import ConditionalLogit

import coexpo
from coexpo.report.findings import findings
from coexpo.results.fit_set import FitSet
from coexpo.results.maximum_likelihood import rubin
from coexpo.results.registry import overview
from tests.support.studies import OUTCOMES, PRIORS, fitted, study

UNSCALED = [{"columns": ["x*"], "scale": "none"}]
SHORT = {"draws": 50}


def reference(table, family, columns):
    x = table[columns]
    if family == "cox":
        return sm.PHReg(table["time"], x, table["case"], ties="efron").fit()
    if family == "conditional_logistic":
        return ConditionalLogit(table["case"], x, groups=table["set"]).fit(method="newton")
    x = sm.add_constant(x, prepend=False)
    if family == "poisson":
        return sm.GLM(table["count"], x, sm.families.Poisson(), exposure=table["years"]).fit()
    return sm.OLS(table["measure"], x).fit() if family == "gaussian" else sm.Logit(table["case"], x).fit(disp=0)


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize("family", OUTCOMES)
def test_maximum_likelihood_matches_statsmodels(family):
    table, names = study(120), ["x1", "x2", "x3", "x4"]
    rows = fitted(table, "P1", family, SHORT, exposures=UNSCALED).comparison(0.9).rows
    adjusted = np.asarray(reference(table, family, [*names, "age"]).conf_int(0.1))
    for row, together in zip(rows, adjusted, strict=False):
        alone = np.asarray(reference(table, family, [row.name, "age"]).conf_int(0.1))[0]
        found = [[cell.effect.lower, cell.effect.upper] for cell in row.cells[:2]]
        assert np.array(found) == pytest.approx(np.array([alone, together]), abs=1e-4)


def adjusted_cells(path, **spec):
    fit = coexpo.fit(path, {**spec, "missing": "drop", "prior": "P1", "sampling": SHORT})
    return {row.name: row.cells[1] for row in fit.comparison().rows}


def test_infert(public_data):
    exposures = {"columns": ["spontaneous", "induced"], "scale": "none", "type": "numeric"}
    cells = adjusted_cells(
        public_data / "designs/infert.csv", outcome={"column": "case", "matched_set": "stratum"}, exposures=exposures
    )
    found = [number for cell in cells.values() for number in (cell.effect.median, cell.sd)]
    assert found == pytest.approx([1.9859, 0.3524, 1.4090, 0.3607], abs=1e-4)


def test_ships(public_data):
    exposures = {"columns": ["type", "year", "period"], "type": "categorical"}
    cells = adjusted_cells(
        public_data / "designs/ships.csv",
        outcome={"column": "incidents", "person_time": "service"},
        exposures=exposures,
    )
    found = [cells[name].effect.median for name in ("type=B", "type=E", "year=70", "period=75")]
    assert found == pytest.approx([-0.54334, 0.32558, 0.81843, 0.38447], abs=1e-5)


def test_pbc(public_data):
    exposures = [
        {"columns": ["age", "edema"], "scale": "none"},
        {"columns": ["bili", "albumin", "protime"], "scale": "none", "transform": "log"},
    ]
    cells = adjusted_cells(
        public_data / "designs/pbc.csv", outcome={"column": "death", "time": "time"}, exposures=exposures
    )
    found = [cell.effect.median for cell in cells.values()]
    assert found == pytest.approx([0.03961, 0.89631, 0.86355, -2.50692, 2.38684], abs=1e-5)


def test_rubins_rules_on_a_worked_example():
    """Within 2, between 1: total 2 + 4/3, and (m - 1) / 0.4^2 degrees of freedom in a large sample."""
    assert rubin(np.array([1.0, 2, 3]), np.array([1.0, 2, 3]), 1e12) == pytest.approx((2, (10 / 3) ** 0.5, 12.5))


def test_duplicates_are_inestimable_together_but_not_alone():
    table = study().assign(x2=lambda t: t["x1"])
    rows = fitted(table, "P2").comparison().rows
    assert [[cell.inestimable for cell in row.cells] for row in rows[1:3]] == [[False, True, False], [False] * 3]


def test_four_priors_share_one_pair_of_likelihood_columns():
    fits = [fitted(study(), prior) for prior in PRIORS]
    table = coexpo.compare(fits)
    assert [column.method for column in table.columns] == ["single", "adjusted", *PRIORS]
    assert [cell.ratio for cell in table.rows[0].cells[2:]] == [fit.summary.exposures[0].ratio for fit in fits]
    assert table.notes == ["Based on 400 participants with 165 events, adjusted for age."]


def test_fits_on_other_rows_get_their_own_likelihood_columns():
    younger = fitted(study(), filter={"column": "age", "less_than": 55}, exposures=["x1", "x2"])
    table = coexpo.compare({"all": fitted(study()), "younger": younger})
    assert [column.rows_used for column in table.columns] == [400] * 3 + [younger.summary.data.rows_used] * 3
    assert table.rows[3].cells[3:] == [None] * 3
    assert "not all use the same rows" in table.notes[0]


def test_sensitivity_names_the_conclusions_that_change():
    table = study(effects=(0.6, 0, 0), correlation=0)
    fits = {f"to {top}": fitted(table, {"model": "P1", "ratio_range": [1 / top, top]}) for top in (1.02, 4, 8)}
    result = coexpo.sensitivity(fits)
    assert [change.name for change in result.changes] == ["x1"]
    assert 'includes no effect in "to 1.02", but lies above no effect in "to 4", "to 8"' in result.changes[0].detail
    del fits["to 1.02"]
    assert coexpo.sensitivity(fits).verdict == "No conclusion changes across the 2 fits."


def test_sensitivity_does_not_hold_one_outcome_against_another():
    table = study(effects=(0.6,)).assign(survived=lambda t: 1 - t["case"])
    fits = {outcome: fitted(table, outcome=outcome) for outcome in ("case", "survived")}
    result = coexpo.sensitivity(fits)
    assert [cell.conclusion for cell in result.rows[0].cells] == ["positive", "negative"]
    assert result.changes == []


@pytest.mark.parametrize(("low", "high", "changed"), [(0.35, 0.65, False), (0.1, 0.9, True)])
def test_a_probability_of_zero_must_cross_a_wide_band(low, high, changed):
    priors = {str(p): {"model": "SP2", "variance": 1e-4, "null_probability": p} for p in (low, high)}
    fits = {label: fitted(study(effects=(0,)), prior) for label, prior in priors.items()}
    assert bool(coexpo.sensitivity(fits).changes) == changed


@pytest.mark.parametrize(
    ("family", "other", "names"),
    [
        ("logistic", {"column": "case", "event": 0}, ["case", "case=0"]),
        ("logistic", {"column": "state", "event": [2, 3]}, ["case", "state=2 or 3"]),
        ("gaussian", {"column": "measure", "transform": "log"}, ["measure", "log(measure)"]),
    ],
)
def test_another_event_or_transform_is_another_outcome(family, other, names):
    table = study(effects=(0.6,)).assign(measure=lambda t: t["measure"] + 100, state=lambda t: t.index % 4)
    fits = {"one": fitted(table, "P1", family), "other": fitted(table, "P1", family, outcome=other)}
    result = coexpo.sensitivity(fits)
    assert ([column.outcome for column in result.columns], result.changes) == (names, [])
    shown = overview(result)[0]
    assert shown.title.endswith(f" {names[0]} and {names[1]}, by model")
    assert [heading.label for heading in shown.headings[2:]] == [f"one ({names[0]})", f"other ({names[1]})"]


def test_the_findings_name_an_event_that_is_the_absence_of_the_outcome():
    fit = fitted(study(effects=(0.6,)), outcome={"column": "case", "event": 0})
    assert "lower odds of case=0," in findings(FitSet(fit), 0.95)[0]


@pytest.mark.parametrize("repeats", [1, 7])
def test_another_step_is_shown_and_is_no_change_of_conclusion(repeats):
    table, wide = study(effects=(0.6,)), {"model": "P1", "variance": 100}
    by_step = [fitted(table, wide, exposures=[{"columns": "x1", "scale": step}]) for step in (2, 5)]
    result = coexpo.sensitivity(by_step * repeats)
    assert result.changes == []
    steps = [
        step for key, values in overview(result)[0].columns().items() if key.split()[-1] == "per" for step in values
    ]
    assert steps == ["2 units"] * repeats + ["5 units"] * repeats


def test_two_halves_of_one_size_are_not_taken_for_the_same_rows():
    table = study().assign(half=lambda t: t.index % 2)
    fits = [fitted(table, sampling=SHORT, filter=[{"column": "half", "equals": half}]) for half in (0, 1)]
    assert any("same rows" in note for note in coexpo.compare(fits, maximum_likelihood=False).notes)
