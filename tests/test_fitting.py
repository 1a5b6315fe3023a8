"""What input does to the posterior."""

import json

import numpy as np
import pytest

import coexpo
from tests.support.editable_study import SPEC, STUDY, N, imputed, warned
from tests.support.telomere import TELOMERE_SPEC
from tests.table.sample import as_csv, each_cell, study_rows

BRIEF = {"sampling": {"seed": 1, "chains": 2, "draws": 100}}
PRIORS = ["P1", "P2", "SP1", "SP2"]


def means(columns, **spec):
    fit = coexpo.fit(STUDY | columns, SPEC | {"sampling": {"seed": 1, "draws": 2000}} | spec)
    return fit.draws.mean(axis=(0, 1))


def test_an_untidy_file_with_unused_bad_columns_gives_the_clean_files_draws():
    rows = study_rows()
    spec = {"outcome": "case", "exposures": ["lead*", "weight"], "covariates": "site", "missing": "drop", **BRIEF}
    untidy = each_cell(rows, lambda cell: f" {cell.replace('.', ',') or 'NA'} ")
    extra = [["empty", "bad"], *(["", ("1.5.2", "#REF!", "7")[i % 3]] for i in range(len(rows) - 1))]
    text = "Lead study\r\n\r\n" + as_csv([a + b for a, b in zip(untidy, extra, strict=True)], ";", "\r\n")
    np.testing.assert_array_equal(
        coexpo.fit(text.encode("cp1252"), spec).draws, coexpo.fit(as_csv(rows).encode(), spec).draws
    )


def test_the_resolved_spec_gives_the_same_draws():
    fit = coexpo.fit(STUDY, {"outcome": "y", "exposures": ["a", "site"], "covariates": "age", "prior": "SP2"})
    np.testing.assert_array_equal(coexpo.fit(STUDY, json.loads(fit.design.spec.model_dump_json())).draws, fit.draws)


@pytest.mark.parametrize("prior", PRIORS)
def test_duplicates_and_more_exposures_than_rows_give_a_finite_posterior(prior):
    columns = {f"x{j}": values for j, values in enumerate(np.random.default_rng(1).normal(size=(20, 12)))}
    columns |= {"x_again": columns["x0"], "x_near": columns["x1"] + columns["x2"] / 100, "y": [0, 1] * 6}
    fit = coexpo.fit(columns, {"outcome": "y", "exposures": "x*", "prior": prior, **BRIEF})
    assert np.isfinite(fit.draws).all()
    assert len(warned(fit.design, "duplicates")) == 2
    assert set(fit.design.cautions) <= set(fit.summary.diagnostics.cautions)


def test_swapping_the_event_inverts_the_ratios():
    columns = {"y": np.where(STUDY["y"], "Yes", "No"), "b": STUDY["b"] + 3 * STUDY["y"]}
    yes, no = (means(columns, outcome={"column": "y", "event": event}, prior="P1") for event in ("Yes", "No"))
    assert yes[1] > 0.3
    np.testing.assert_allclose(yes[:2], -no[:2], atol=0.02)


def test_doubling_the_person_time_moves_only_the_intercept():
    spec = {"outcome": {"column": "count", "person_time": "years"}, "prior": "P1"}
    np.testing.assert_allclose(
        means({"years": 2 * STUDY["years"]}, **spec) - means({}, **spec), [0, 0, -np.log(2)], atol=0.02
    )


def test_no_columns_units_change_an_effect():
    spec = {"outcome": "weight", "covariates": "age", "prior": "P1"}
    other_units = {"weight": STUDY["weight"] / 1000, "a": STUDY["a"] * 1e-6, "age": STUDY["age"] * 365 + 1e6}
    np.testing.assert_allclose(means(other_units, **spec)[:2] * 1000, means({}, **spec)[:2], atol=3)


def test_covariates_that_are_nearly_collinear_with_the_intercept_converge():
    shares = np.random.default_rng(1).dirichlet([5, 3, 2], N).round(3) * 100
    columns = {f"pct{j}": shares[:, j] for j in range(3)} | {"year": 2000 + STUDY["b"] / 100}
    assert coexpo.fit(STUDY | columns, SPEC | {"covariates": ["pct*", "year"]}).summary.diagnostics.converged


def test_imputed_copies_are_pooled_in_equal_shares():
    fit = coexpo.fit(imputed([0, 1, 2, 3, 4, 5]), SPEC | BRIEF | {"imputation": ".imp"})
    assert fit.draws.shape[:2] == (10, 100)
    assert fit.summary.exposures[0].mean == pytest.approx(fit.draws[:, :, 0].mean())


def test_the_telomere_table_gives_the_same_draws_in_every_format(public_data):
    spec = TELOMERE_SPEC | BRIEF
    plain = coexpo.fit(public_data / "nhanes" / "pops_telomere.csv", spec)
    assert plain.design.flow.rows_used == 1003
    for name in ("pops.dta", "pops.sav", "pops.xlsx", "pops_rownames.csv"):
        other = coexpo.fit(public_data / "formats" / name, spec)
        assert other.design.data_hash == plain.design.data_hash
        np.testing.assert_array_equal(other.draws, plain.draws)


@pytest.mark.parametrize("prior", PRIORS)
def test_the_stroke_study_converges_although_maximum_likelihood_diverges(public_data, prior):
    spec = {
        "outcome": "stroke",
        "exposures": {"columns": "URXU*", "transform": "log", "detection": {"flag": "URDU*LC", "substitute": "keep"}},
        "covariates": [
            "RIDAGEYR",
            "ever_smoked",
            "RIAGENDR",
            {"column": "RIDRETH1", "type": "categorical"},
            {"column": "URXUCR", "transform": "log"},
        ],
        "missing": "drop",
        "prior": prior,
        "sampling": {"seed": 1},
    }
    fit = coexpo.fit(public_data / "nhanes" / "metals_stroke_2007.csv", spec)
    assert (fit.design.flow.rows_used, fit.design.flow.events, len(fit.design.exposures)) == (1853, 75, 12)
    assert fit.summary.diagnostics.converged
    assert warned(fit.design, '"URXUBE" is nearly constant')
    assert fit.design.exposures[1].detected == pytest.approx(0.003, abs=0.0005)
