import numpy as np
import pandas as pd
import pytest
from scipy import stats

import coexpo
from benchmarks.studies import nondetects
from coexpo.design.imputation.chained import _truncated_normal
from coexpo.design.imputation.predictors import cumulative_hazard
from coexpo.design.preparing import prepare
from coexpo.families import FAMILIES
from coexpo.families.base import Rows
from coexpo.report.imputation_text import imputation_sentences
from tests.support.faults import refused
from tests.support.incomplete import incomplete_study
from tests.support.studies import OUTCOMES, designed, study

SPEC = {
    "outcome": "y",
    "exposures": {"columns": "x*", "scale": "none"},
    "covariates": ["bmi", "smoker", "region"],
    "missing": "impute",
    "sampling": {"seed": 1},
}
# mice 3.19.0 on incomplete_study(), with m = 100 and the methods norm, logreg and polyreg: estimates and errors.
MICE = [
    (0.4047, 0.04492),
    (-0.2768, 0.04509),
    (0.1161, 0.01028),
    (0.5543, 0.08284),
    (-0.3459, 0.07774),
    (0.7633, 0.09213),
]


def made(table, spec):
    return prepare(coexpo.read_table(table), spec)


def least_squares(design):
    fits = (np.linalg.lstsq(np.c_[rows.x, np.ones(len(rows.y))], rows.y)[0][:-1] for rows in design.model.copies)
    return np.mean(list(fits), axis=0)


def test_missing_covariates_agree_with_mice():
    wide = {"prior": {"model": "P1", "variance": 100}, "sampling": {"seed": 1, "chains": 1, "draws": 200}}
    summary = coexpo.fit(incomplete_study(), SPEC | wide | {"imputed_copies": 60}, threads=1).summary
    for found, (estimate, error) in zip(summary.exposures + summary.covariates, MICE, strict=True):
        assert found.mean == pytest.approx(estimate, abs=0.3 * error)
        assert found.sd == pytest.approx(error, rel=0.15)
    assert summary.data.rows_used == 1200
    assert 0.05 < summary.exposures[0].missing_information < summary.exposures[1].missing_information < 0.6


def test_non_detects_are_drawn_below_their_limits_and_give_the_effects():
    simulated = nondetects(np.random.default_rng(2), rows=12_000)
    design = made(simulated.table, simulated.spec(imputed_copies=4, sampling={"seed": 1}))
    cells = simulated.table["x01"]
    below = np.array([isinstance(cell, str) for cell in cells])
    for rows in design.model.copies:
        assert (np.exp(rows.x[below, 0]) <= float(cells[below][0][1:]) + 1e-9).all()
        np.testing.assert_allclose(np.exp(rows.x[~below, 0]), cells[~below].astype(float))
    np.testing.assert_allclose(least_squares(design)[:8], simulated.truth, atol=0.05)


def test_the_resolved_spec_gives_the_same_copies_and_another_seed_others():
    first = made(incomplete_study(), SPEC)
    again, other = made(incomplete_study(), first.spec), made(incomplete_study(), SPEC | {"sampling": {"seed": 2}})
    assert len(first.model.copies) == first.spec.imputed_copies == 20
    assert all(np.array_equal(a.x, b.x) for a, b in zip(first.model.copies, again.model.copies, strict=True))
    assert not np.array_equal(first.model.copies[0].x, other.model.copies[0].x)


def concentrations(share):
    table = study().assign(x1=lambda t: np.exp(t.x1))
    return table, table.x1.quantile(share)


@pytest.mark.parametrize(("share", "substitute"), [(0.09, "limit/sqrt2"), (0.12, "impute"), (0.99, "limit/sqrt2")])
def test_over_a_tenth_of_non_detects_are_imputed_by_default(share, substitute):
    table, limit = concentrations(share)
    design = designed(table, exposures=[{"columns": "x1", "detection": {"limit": limit}}])
    assert design.spec.exposures[0].detection.substitute == substitute
    assert len(design.model.copies) == (20 if substitute == "impute" else 1)
    assert all((rows.x[:, 0] > 0).all() for rows in design.model.copies)


def test_too_few_measured_values_are_refused():
    table, limit = concentrations(0.99)
    with refused("/exposures/0", "too few measured values"):
        designed(table, exposures=[{"columns": "x1", "detection": {"limit": limit, "substitute": "impute"}}])


@pytest.mark.parametrize(("held", "share"), [("limit/sqrt2", 2**-0.5), ("limit/2", 0.5), ("limit", 1)])
def test_flagged_cells_that_were_filled_in_give_their_limit(held, share):
    table, limit = concentrations(0.4)
    flagged = table.assign(flag=(table.x1 < limit) * 1, x1=table.x1.mask(table.x1 < limit, limit * share))
    entry = {"columns": "x1", "transform": "log", "scale": "none"}
    design = designed(flagged, exposures=[entry | {"detection": {"flag": "flag"}}])
    expected = designed(table, exposures=[entry | {"detection": {"limit": limit}}])
    assert design.spec.exposures[0].detection.recorded_as == held
    np.testing.assert_allclose(design.model.copies[-1].x, expected.model.copies[-1].x, atol=1e-6)


def test_limits_are_divided_too_and_values_above_one_are_drawn_above_it():
    table, limit = concentrations(0.3)
    cells = table.x1.astype(object).mask(table.x1 < limit, f"<{limit}").mask(table.x1 > 3, ">3")
    entry = {"columns": "x1", "scale": "none", "divide_by": "years", "detection": {}}
    drawn = designed(table.assign(x1=cells), exposures=[entry]).model.copies[0].x[:, 0] * table.years
    assert (drawn[table.x1 < limit] <= limit + 1e-9).all()
    assert (drawn[table.x1 > 3] > 3).all()


def with_gaps(table, seed=3):
    return table.assign(
        **{
            k: table[k].mask(np.random.default_rng(seed + i).random(len(table)) < 0.3)
            for i, k in enumerate(["x1", "age"])
        }
    )


@pytest.mark.parametrize("family", OUTCOMES)
def test_every_family_keeps_the_outcomes_link_to_imputed_values(family):
    full = study(rows=2000, effects=(0.8, 0, 0, 0), correlation=0.1)
    design = designed(gaps := with_gaps(full), family=family, missing="impute", imputed_copies=5)
    rows, lost = design.model.copies[0], design.imputed[0].missing
    assert lost.tolist() == gaps.x1.isna()[rows.row].tolist()
    imputed = np.mean([np.corrcoef(each.x[lost, 0], each.y[lost])[0, 1] for each in design.model.copies])
    assert imputed == pytest.approx(np.corrcoef(full.x1[rows.row][lost], rows.y[lost])[0, 1], abs=0.1)


def test_a_modifiers_levels_keep_their_own_effects():
    table = study(rows=2000).assign(sex=[0, 1] * 1000)
    table = with_gaps(table.assign(measure=table.measure - 2 * table.sex * table.x1))
    design = designed(table, family="gaussian", missing="impute", modifier="sex", imputed_copies=5)
    rows, lost = design.model.copies[0], design.imputed[0].missing
    men, women = (
        np.corrcoef(rows.x[own, 0], rows.y[own])[0, 1] for own in (lost & (table.sex == 0), lost & (table.sex == 1))
    )
    assert men > 0.4 > -0.4 > women


@pytest.mark.parametrize("groups", [8, 500])
@pytest.mark.parametrize("keys", [{"random_intercepts": ["site"]}, {"survey": {"psu": "site"}}])
def test_groups_inform_their_members(groups, keys):
    table = study(rows=2000, effects=(0, 0, 0, 0)).assign(site=np.arange(2000) % groups)
    table["x1"] += 3 * np.random.default_rng(7).standard_normal(groups)[table.site]
    design = designed(with_gaps(table), family="gaussian", missing="impute", imputed_copies=2, **keys)
    lost = design.imputed[0].missing
    assert np.corrcoef(design.model.copies[0].x[lost, 0], table.x1[lost])[0, 1] > 0.65


def test_weights_inform_the_imputed_values():
    table = study(rows=2000, effects=(0, 0, 0, 0), correlation=0).assign(weight=lambda t: np.exp(t.x1 + 0.3 * t.years))
    design = designed(
        with_gaps(table), family="gaussian", missing="impute", survey={"weights": "weight"}, imputed_copies=2
    )
    lost = design.imputed[0].missing
    assert np.corrcoef(design.model.copies[0].x[lost, 0], table.x1[lost])[0, 1] > 0.9


def test_an_outcome_is_never_imputed_and_a_code_never_hidden():
    table = with_gaps(study())
    design = designed(table.assign(case=table.case.mask(table.index < 7)), missing="impute")
    assert (design.flow.rows_used, design.flow.rows_dropped) == (393, 7)
    with refused("/covariates/0", "code for a missing"):
        designed(table.assign(age=table.age.mask(table.index < 7, 999)), missing="impute")


def test_more_exposures_than_rows():
    table = study(rows=120, effects=[0.3] * 3 + [0] * 197, correlation=0.9)
    gaps = table.mask((np.random.default_rng(5).random(table.shape) < 0.05) & table.columns.str.startswith("x"))
    entry = {"columns": "x*", "scale": "none"}
    x = (
        designed(gaps, family="gaussian", exposures=entry, missing="impute", imputed_copies=2)
        .model.copies[1]
        .x[:, :200]
    )
    lost = gaps.iloc[:, :200].isna().to_numpy()
    # A draw would err by 0.45 if the model were known, and by 1.41 if it ignored the other exposures.
    assert 0.4 < (x - table.iloc[:, :200].to_numpy())[lost].std() < 0.7


@pytest.mark.parametrize(("lower", "upper"), [(-np.inf, np.inf), (-np.inf, -40), (30, np.inf), (-1, 0.5)])
def test_a_cut_off_normal(lower, upper):
    drawn = _truncated_normal(np.zeros(3000), 1.0, np.full(3000, lower), np.full(3000, upper), np.random.default_rng(1))
    assert stats.kstest(drawn, stats.truncnorm(lower, upper).cdf).pvalue > 0.01


def test_the_cumulative_hazard_by_stratum_and_from_entry():
    y, time, entry, group = np.array([[1, 1, 0, 1, 0], [1, 3, 4, 2, 5], [0, 0, 2, 0, 0], [0, 0, 0, 1, 1]])
    rows = Rows(FAMILIES["cox"], np.empty((0, 0)), y, time=time * 1.0, entry=entry * 1.0, group=group)
    np.testing.assert_allclose(cumulative_hazard(rows), [0.5, 1, 0.5, 0.5, 0.5])


def test_the_results_describe_what_was_imputed():
    table = incomplete_study().assign(x1=lambda t: t.x1.mask(t.index < 3))
    fit = coexpo.fit(table, SPEC | {"imputed_copies": 3, "min_cell": 5, "sampling": {"draws": 60, "seed": 1}})
    found = {column.name: column.groups for column in fit.result("imputed").columns}
    assert [group.count for group in found["bmi"]] == [table.bmi.count(), table.bmi.isna().sum()]
    assert found["bmi"][0].percentiles[2] == pytest.approx(table.bmi.median())
    assert found["region"][0].shares == pytest.approx(dict(table.region.value_counts(normalize=True)))
    assert [(group.count, group.percentiles) for group in found["x1"]] == [("masked", None)] * 2
    assert "x1 (n = [masked])" in " ".join(imputation_sentences(fit.design))
    figure = fit.figure("imputed").to_bytes("svg")
    assert b"Too few people to show" in figure
    assert b"NOT CONVERGED" in figure
    assert "NOT CONVERGED" in str(fit.table("imputed"))
    assert pd.notna(fit.table().to_pandas().missing_information).all()


def test_the_nhanes_diabetes_table_keeps_its_people(public_data):
    exposures = {"columns": "LBX*LA", "transform": "log", "detection": {"flag": "LBD*LC"}}
    spec = {"outcome": "diabetes", "exposures": exposures, "covariates": ["RIDAGEYR", "BMXBMI"], "missing": "impute"}
    file = public_data / "nhanes" / "pops_diabetes_2001.csv"
    design = made(file, spec | {"imputed_copies": 2})
    assert design.flow.rows_used == pd.read_csv(file).diabetes.count() > 1400
    assert {entry.detection.recorded_as for entry in design.spec.exposures} == {None, "limit/sqrt2"}
