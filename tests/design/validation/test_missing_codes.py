"""Codes for missing values, and minus a detection limit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coexpo.design.checking import check
from coexpo.design.preparing import prepare
from coexpo.table import read_table
from tests.support.editable_study import INPUTS, SPEC, STUDY, N, design, dropped, edited, table, warned, x
from tests.support.faults import refused

A = STUDY["a"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("age", {"row1": 999}),
        ("age", {"row1": 999.9}),
        ("race", {"row1": 7, "row2": 9}),
        ("race", {"row1": 9}),
        ("race", {"row1": 7, "row2": 9, "row3": 9}),
        ("race", {"row3": -1}),
        ("weight", {"row1": -99}),
    ],
)
def test_a_code_stops_the_fit_until_it_is_declared_missing_or_real(name, cells):
    columns, covariates, codes = edited(name, **cells), {"column": name, "type": "numeric"}, sorted({*cells.values()})
    with refused("/covariates/0", rf'missing_codes: {{"{name}": \{codes}}}.*as_recorded: \["{name}"\]'):
        design(columns, covariates=covariates)
    made = design(columns, covariates=covariates, missing="drop", missing_codes={name: codes})
    assert (made.cautions, made.flow.missing) == ((), {name: len(cells)})
    real = design(columns, covariates=covariates, as_recorded=name)
    assert (real.cautions, x(real)[:, 2].tolist()) == ((), columns[name])
    stored = prepare(table(**columns), SPEC | {"covariates": covariates}, accepted=True)
    assert (len(warned(stored, "seems to be a code")), x(stored).tolist()) == (1, x(real).tolist())


@pytest.mark.parametrize(
    ("columns", "spec", "pointer"),
    [
        (edited("a", row2=-99), {"exposures": {"columns": "a", "detection": {"limit": 0.1}}}, "/exposures/0"),
        (
            edited("a", row2=-99),
            {"exposures": {"columns": "a", "detection": {"negative_limits": True}}},
            "/exposures/0",
        ),
        (edited("years", row2=999), {"outcome": {"column": "y", "time": "years"}}, "/outcome/time"),
        (edited("years", row2=999), {"outcome": {"column": "count", "person_time": "years"}}, "/outcome/person_time"),
        (edited("count", row2=99), {"outcome": "count", "family": "poisson"}, "/outcome"),
        (edited("age", row2=999), {"filter": [{"column": "age", "at_least": 50}]}, "/filter/0"),
        (edited("site", row2="Refused"), {"covariates": ["site"]}, "/covariates/0"),
        (edited("site", row2="Don't know/Not sure"), {"exposures": ["site"]}, "/exposures/0"),
        (edited("site", row2="keine Angabe"), {"covariates": ["site"]}, "/covariates/0"),
    ],
)
def test_a_code_is_found_wherever_it_is_used(columns, spec, pointer):
    with refused(pointer, "seems to be a code"):
        design(columns, **spec)


def test_ordinary_values_are_not_taken_for_codes():
    rows = np.arange(N)
    columns = {
        "score": rows % 10,
        "old": rows % 80 + 20,
        "sign": rows % 3 - 1,
        "dose": rows // 30 * 2 + 2,
        "job": ["refuse collector", "cook", "cook"] * 40,
    }
    assert design(columns, exposures=["score", "old", "sign", "dose"], covariates="job").cautions == ()
    assert not design(edited("age", row2=999), filter=[{"column": "age", "at_most": 70}]).cautions


@pytest.mark.parametrize("levels", [["SE", "NO", "DK", "SI"], ["DK", "NO"], ["ON", "QC", "NS"], ["NS", "Ex", "Smoker"]])
def test_initials_that_name_a_level(levels):
    assert design({"site": np.repeat(levels, N // len(levels))}, covariates="site").cautions == ()


@pytest.mark.parametrize("levels", [["Y", "N", "DK"], ["Sí", "No", "NS"], ["low", "high", "DK"], ["ON", "QC", "NS/NC"]])
def test_initials_that_are_no_answer(levels):
    with refused("/covariates/0", f'"{levels[-1]}", which seems to be a code'):
        design({"site": np.resize(levels, N)}, covariates=["site"])


def test_an_outlier_or_a_covariates_own_category_is_only_pointed_out():
    assert warned(design({"a": [99, 45, 31, 24, *np.arange(N - 4) % 15]}), "may be a code")
    assert warned(design(edited("race", row1=9), covariates={"column": "race", "reference": 1}), "may be a code")


@pytest.mark.parametrize(
    ("no", "yes", "unknown"),
    [(0, 1, 9), (2, 1, 7), (0, 1, -1), ("No", "Yes", "Don't know"), ("Ei", "Kyllä", "En osaa sanoa")],
)
def test_an_unknown_status_is_not_counted_as_no_event(no, yes, unknown):
    columns = {"y": [unknown if row in (1, 2) else yes if case else no for row, case in enumerate(STUDY["y"])]}
    outcome = {"column": "y", "event": yes}
    with refused("/outcome", "would count as no event"):
        design(columns, outcome=outcome)
    assert design(columns, outcome=outcome, missing="drop", missing_codes={"y": unknown}).flow.rows_used == N - 2
    assert design(columns, outcome=outcome, as_recorded="y").flow.rows_used == N


def test_minus_the_limit_is_not_a_concentration():
    laboratory = read_table(INPUTS / "laboratory.csv")
    with refused("/exposures/0", '"minus_limit" has -0.5 in 4. rows.*"negative_limits": true'):
        prepare(laboratory, {"outcome": "y", "exposures": "minus_limit"})
    filled = {"substitute": "limit/sqrt2"}
    expected = prepare(laboratory, {"outcome": "y", "exposures": {"columns": "reference", "detection": filled}})
    for rule in {"negative_limits": True}, {"limit": 0.5}:
        made = prepare(
            laboratory, {"outcome": "y", "exposures": {"columns": "minus_limit", "detection": rule | filled}}
        )
        np.testing.assert_allclose(x(made), x(expected), atol=1e-3)
        assert not made.cautions


@pytest.mark.parametrize("limits", [[0.3], [0.3, 0.5, 0.6], np.linspace(0.4, 0.6, N)], ids=["one", "three", "own"])
def test_several_limits_are_found_and_each_is_used(limits):
    limits = np.resize(limits, N)
    columns = {"a": np.where(limits > A, -limits, A)}
    with refused("/exposures/0", "minus a detection limit"):
        design(columns)
    rule = {"negative_limits": True, "substitute": "limit/sqrt2"}
    made = design(columns, exposures={"columns": "a", "scale": "none", "detection": rule})
    np.testing.assert_allclose(x(made)[:, 0], np.where(limits > A, limits / 2**0.5, A))


@settings(max_examples=200)
@given(st.integers(0, 2**32), st.floats(-1, 3), st.sampled_from([0, 1, 6]), st.sampled_from([1, 3, 10]))
def test_a_signed_variable_is_not_refused(seed, mean, digits, sd):
    values = (sd * np.random.default_rng(seed).normal(mean, 1, N)).round(digits)
    assert check(STUDY | {"a": values}, SPEC).problems == []


def test_a_standardised_exposure_with_many_non_detects_is_signed():
    values = np.log(np.where(A < 1.5, 0.75, A))
    assert design({"a": (values - values.mean()) / values.std()}).flow.rows_used == N


@pytest.mark.parametrize("floor", [0.011, 0.707])
def test_the_logarithm_of_a_substituted_value_is_no_limit(floor):
    assert design({"a": np.log(np.where(np.arange(N) % 3, 1 + A, floor))}).flow.rows_used == N


def test_logged_metals_are_not_refused(public_data):
    metals = pd.read_csv(public_data / "nhanes" / "metals_stroke_2007.csv")
    logs = np.log(metals.filter(regex="^URXU")).assign(y=metals["stroke"])
    assert check(logs, {"outcome": "y", "exposures": "URXU*", "missing": "drop"}).problems == []


def test_codes_for_all_columns_must_not_hit_measurements(public_data):
    study = read_table(public_data / "nhanes" / "pops_diabetes_2001.csv")
    education = {"column": "DMDEDUC2", "type": "categorical"}
    spec = {"outcome": "diabetes", "exposures": "LBX*LA", "covariates": education, "missing": "drop"}
    with refused("/missing_codes", r'7, 9, among the measured values of "LBX074LA".*{"DMDEDUC2": \[9\]}'):
        prepare(study, spec | {"missing_codes": [7, 9]})
    right = prepare(study, spec | {"missing_codes": {"DMDEDUC2": [7, 9]}}).flow.rows_used
    assert right - prepare(study, spec | {"missing_codes": [7, 9]}, accepted=True).flow.rows_used > 100


@pytest.mark.parametrize(
    ("columns", "spec"),
    [
        (edited("b", row1=9), {"missing_codes": [9]}),
        (edited("b", row1=9), {"missing_codes": {"*": "9"}}),
        (edited("age", row1=77), {"missing_codes": [77], "filter": {"column": "age", "at_least": 30}}),
        (edited("count", row1=6, row2=7, row3=8), {"missing_codes": [8], "outcome": "count", "family": "poisson"}),
    ],
)
def test_a_code_for_all_columns_that_is_a_value_of_one(columns, spec):
    with refused("/missing_codes", "among the measured values"):
        design(columns, missing="drop", **spec)


def test_codes_for_all_columns_that_stand_apart_are_missing():
    columns = edited("a", row1=-999) | edited("b", row2=999) | edited("race", row3=7) | edited("age", row4=99)
    covariates = ["age", {"column": "race", "type": "numeric"}]
    made = design(columns, covariates=covariates, missing="drop", missing_codes=[-999, 999, 7, 99])
    assert dropped(made) == {"missing values": 4}
