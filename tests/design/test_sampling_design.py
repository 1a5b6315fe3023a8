"""Surveys and groups, from a spec to the design."""

import numpy as np
import pandas as pd
import pytest

from coexpo.results import maximum_likelihood
from tests.support.faults import refused
from tests.support.studies import designed, fitted, study

ROW = np.arange(400)
TABLE = study().assign(w=1.0 + ROW % 3, layer=ROW // 100, unit=ROW // 50 % 2, centre=ROW // 40, family=ROW // 4 % 10)
SURVEY = {"weights": "w", "strata": "layer", "psu": "unit"}


def codes(design):
    return [caution.code for caution in design.cautions]


@pytest.mark.parametrize("family", ["logistic", "gaussian", "poisson", "negative_binomial"])
def test_whole_weights_estimate_as_repeated_rows_do(family):
    keys = {"exposures": [{"columns": "x*", "scale": "none"}], "random_intercepts": []}
    designs = (
        designed(TABLE, "P2", family, survey={"weights": "w"}, **keys),
        designed(TABLE.loc[ROW.repeat(1 + ROW % 3)], "P2", family, **keys),
    )
    weighted, repeated = ([each.estimate for each in maximum_likelihood.adjusted(design)] for design in designs)
    np.testing.assert_allclose(weighted, repeated, atol=1e-4)


def test_the_size_of_the_weights_does_not_matter():
    one, other = (designed(TABLE.assign(w=TABLE.w * size), survey=SURVEY).model.adjustments[0] for size in (1, 1e5))
    np.testing.assert_allclose(one.stretch, other.stretch, atol=1e-6)


def test_rows_without_weight_are_counted_and_need_no_values():
    table = TABLE.assign(w=TABLE.w.where(ROW >= 5, 0).where(ROW < 390), age=TABLE.age.where(ROW >= 5))
    flow = designed(table, survey=SURVEY).flow
    assert [(each.reason, each.rows) for each in flow.dropped] == [("zero or missing weight", 15)]
    assert (flow.survey.strata, flow.survey.units, flow.survey.degrees_of_freedom) == (4, 8, 4)


def test_weights_are_divided_over_cycles():
    table = pd.concat([TABLE.assign(cycle=9), study(seed=2).join(TABLE[list(SURVEY.values())]).assign(cycle=66, w=4.0)])
    for years, population in (None, (799 + 1600) / 2), ({"9": 2, "66": 3.2}, (2 * 799 + 3.2 * 1600) / 5.2):
        facts = designed(table, survey=SURVEY | {"cycle": "cycle", "cycle_years": years}).flow.survey
        assert (facts.strata, facts.population) == (8, pytest.approx(population))


def test_a_stratum_with_one_unit_is_pointed_out_unless_a_filter_made_it():
    assert codes(designed(TABLE[50:], survey=SURVEY)) == ["single_unit_stratum"]
    assert codes(designed(TABLE.assign(n=ROW), survey=SURVEY, filter={"column": "n", "at_least": 50})) == []


def test_an_exposure_with_no_case_is_not_made_protective_by_weights():
    rng, table = np.random.default_rng(0), study(1500, (0, 0), seed=3)
    table = table.assign(
        x3=(table.case == 0) & (table.index < 5), w=np.where(table.case, 1, 30) * rng.uniform(0.5, 2, 1500)
    )
    rare = fitted(table, "P1", survey={"weights": "w"}).summary.exposures[2]
    assert rare.upper > 0.3


def test_overdispersion_is_judged_within_groups():
    rng = np.random.default_rng(0)
    mean = 5 * TABLE.years * np.exp(rng.normal(0, 1, 10)[TABLE.centre] + 0.3 * TABLE.x1)
    for extra, least, most in (1e-9, 1, 1), (3, 3, 5):
        table = TABLE.assign(count=rng.poisson(rng.gamma(mean / extra, extra)))
        assert least <= designed(table, "P2", "poisson", random_intercepts="centre").spec.outcome.dispersion <= most


def test_nested_and_crossed_groups():
    nested, crossed = (designed(TABLE, random_intercepts=names) for names in ("centre/family", ["centre", "family"]))
    assert [tuple(dict(each).values()) for each in nested.flow.groupings] == [
        ("centre", 10, None),
        ("centre/family", 100, "centre"),
    ]
    assert nested.groupings[1].labels()[11] == "1/1"
    assert nested.columns[-2:] == ("sd[centre]", "sd[centre/family]")
    assert (codes(nested), codes(crossed)) == ([], ["crossed_groups"])
    assert maximum_likelihood.adjusted(nested)[0].degrees == 9
    assert maximum_likelihood.adjusted(crossed)[0] is None


def test_people_who_repeat_within_declared_centres_still_stop_the_fit():
    table = TABLE.assign(patient_id=ROW // 2)
    with refused("/random_intercepts", r'random_intercepts: \["centre", "patient_id"\]'):
        designed(table, random_intercepts="centre")
    assert codes(designed(table, random_intercepts=["centre", "patient_id"])) == []


def test_a_mode_that_chains_cannot_reach_stops_convergence():
    rng = np.random.default_rng(0)
    table = TABLE.assign(x2=TABLE.x1 + rng.normal(0, 0.01, 400))
    table["measure"] = 160 * (table.x2 - table.x1) + rng.standard_normal(400) + rng.normal(0, 0.5, 10)[table.centre]
    with pytest.warns(UserWarning, match="several modes"):
        fit = fitted(table, "P2", "gaussian", random_intercepts="centre")
    assert "prior_conflict" in [each.code for each in fit.summary.diagnostics.cautions]


@pytest.mark.parametrize(
    ("changes", "pointer", "pattern"),
    [
        ({"survey": {"weights": "x4"}, "exposures": "x1"}, "/survey/weights", "cannot be negative"),
        ({"survey": {"psu": "layer", "strata": "layer"}}, "/survey", "No stratum has two sampling units"),
        ({"survey": {"psu": "gaps"}}, "/survey/psu", "missing in data row 1,"),
        ({"survey": {}}, "/survey", "Give"),
        ({"survey": {"weights": "w", "replicates": "x*"}}, "/survey/replicates", "replicate_method"),
        ({"survey": SURVEY, "random_intercepts": "centre"}, "/random_intercepts", 'as its "psu"'),
        ({"survey": SURVEY, "sampling": {"kernel": "gibbs"}}, "/survey", "Gibbs"),
        ({"survey": SURVEY, "family": "conditional_logistic"}, "/survey", "only within each matched set"),
        ({"random_intercepts": "centre", "family": "conditional_logistic"}, "/random_intercepts", "matched set"),
        ({"random_intercepts": "one"}, "/random_intercepts", "in one group"),
        ({"random_intercepts": "own"}, "/random_intercepts", "has one row"),
        ({"random_intercepts": ["centre", "twin"]}, "/random_intercepts", "the same groups"),
    ],
)
def test_what_is_refused(changes, pointer, pattern):
    with refused(pointer, pattern):
        designed(TABLE.assign(one="a", own=ROW, twin=TABLE.centre + 7, gaps=TABLE.centre.where(ROW > 0)), **changes)


@pytest.mark.parametrize("seed", range(8))
def test_a_survey_with_dependent_columns(seed):
    rng = np.random.default_rng(seed)
    kind = rng.integers(0, 3, 400)
    table = TABLE.assign(a=kind == 1, b=kind == 2, measure=rng.standard_normal(400))
    design = designed(table, "P2", "gaussian", exposures=["x1", "a", "b"], interactions="all", survey=SURVEY)
    assert np.abs(design.model.adjustments[0].peak).max() < 2


def test_each_groups_intercept_with_imputed_copies_and_a_small_group():
    table = pd.concat([TABLE.assign(copy=1, kept=ROW < 362), TABLE.assign(copy=2, kept=ROW < 360)])
    keys = {"imputation": "copy", "filter": {"column": "kept", "equals": True}, "min_cell": 5}
    groups = fitted(table, sampling={"draws": 20}, random_intercepts="centre", **keys).result("group_estimates").groups
    assert [(each.group, each.rows) for each in groups] == [(str(centre), "masked") for centre in range(9)]
