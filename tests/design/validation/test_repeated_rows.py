"""People with several rows, duplicated rows and survey designs."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import coexpo
from coexpo.design.checking import check
from coexpo.design.precheck import precheck
from coexpo.design.preparing import prepare
from coexpo.report.methods import methods
from coexpo.spec import parse_spec
from coexpo.table import read_table
from tests.support.editable_study import INPUTS, LOGS, SPEC, STUDY, N, design, warned
from tests.support.faults import refused

VISITS = pd.read_csv(INPUTS / "three_visits.csv")
MODEL = {"outcome": "y", "exposures": LOGS, "sampling": {"seed": 1, "draws": 50}}
PERSON, VISIT = np.arange(N) // 3, np.arange(N) % 3
LAST_EVENT = (VISIT == 2) & (PERSON % 2 == 0)


def said(frame, spec):
    fit = coexpo.fit(frame, spec)
    return fit, methods(fit.design, {"": fit.summary}, 0.95, 1)[0]


def test_repeated_people_stop_a_fit_until_the_rows_are_called_independent():
    visits = read_table(VISITS)
    for screen in lambda: prepare(visits, MODEL), lambda: precheck(visits.description, parse_spec(MODEL)):
        with refused("/random_intercepts", r'"id" seems to identify people.*set random_intercepts: \[\]'):
            screen()
    assert warned(prepare(visits, MODEL, accepted=True), "seems to identify people")
    assert precheck(visits.description, parse_spec(MODEL | {"random_intercepts": []})).rows == 600
    fit, text = said(visits, MODEL | {"random_intercepts": []})
    assert (fit.summary.spec.model_dump()["random_intercepts"], fit.design.cautions) == ([], ())
    assert "rows were taken as independent" in text
    assert prepare(visits, MODEL | {"random_intercepts": ["id"]}).cautions == ()


@pytest.mark.parametrize(
    "name", ["ID", "SEQN", "subject", "PatientID", "id_paciente", "Probanden-Nr", "study_participant_no", "患者编号"]
)
def test_an_identifier_is_known_by_its_name_although_nothing_is_constant(name):
    with refused("/random_intercepts", f'"{name}".*data rows 1 and 2'):
        design({name: PERSON})


@pytest.mark.parametrize("name", ["mother_id", "InfantID", "caseid", "study_no", "RID", "id_enfant"])
def test_any_identifier_that_repeats_makes_groups(name):
    for columns, groups in ({name: PERSON, "id": range(N)}, 40), ({name: np.arange(N) // 10}, 12):
        with refused("/random_intercepts", f'"{name}" puts the rows in {groups} groups'):
            design(columns)


@pytest.mark.parametrize("name", ["person_id", "pid", "worker"])
def test_a_few_people_with_many_rows(name):
    with refused("/random_intercepts", f'"{name}" seems to identify people'):
        design({name: np.arange(N) // 20})


@pytest.mark.parametrize("covariates", [[], [{"column": "wave", "type": "numeric"}]])
def test_an_identifier_is_known_by_a_column_that_numbers_its_rows(covariates):
    with refused("/random_intercepts", '"folio" puts the rows in 40 groups; "wave" numbers their rows'):
        design({"folio": PERSON, "wave": VISIT}, covariates=covariates)


def test_other_columns_that_repeat_are_no_identifiers():
    rows = np.arange(N)
    assert not design({"lipid": PERSON, "uric_acid": rows % 25, "site_id": rows % 10}).cautions
    assert not design({"id": rows, "interviewer_id": rows % 10}).cautions
    assert not design({"doy": rows % 40, "season": rows // 40}).cautions


def by_area(name, areas, n, spread):
    rng = np.random.default_rng(areas)
    area, (pm, other) = rng.integers(0, areas, n), rng.normal(size=(2, areas))
    columns = {"id": range(n), name: area, "pm": pm[area], "y": rng.normal((pm + spread * other)[area])}
    return prepare(read_table(columns), {"outcome": "y", "exposures": "pm"})


@pytest.mark.parametrize("name", ["municipality", "county", "district_id"])
@pytest.mark.parametrize(("areas", "n"), [(120, 400), (30, 20_000)])
def test_an_exposure_by_area_stops_a_fit_if_outcomes_cluster(name, areas, n):
    cause = f'"{name}" puts the rows in \\d+ groups, each with one value of "pm"'
    with refused("/random_intercepts", f"{cause}; outcomes are alike.*one row for each group"):
        by_area(name, areas, n, spread=0.7)
    (caution,) = by_area(name, areas, n, spread=0).cautions
    assert re.match(cause, caution.detail)


def test_one_person_entered_twice():
    with refused("/random_intercepts", "data rows 5 and 120"):
        design({"id": [f"P{row}" for row in [*range(N - 1), 4]]})


@pytest.mark.parametrize("rename", [lambda id: id, lambda id: id * 7919 % 10007, lambda id: f"K-{id}"])
@pytest.mark.parametrize("share", [1, 0.5])
def test_an_identifier_is_known_by_what_is_constant_within_it(rename, share):
    frame = VISITS.assign(tunnus=VISITS["id"].map(rename)).sample(frac=share, random_state=1)
    with refused("/random_intercepts", '"tunnus".*one value of "a", "b"'):
        prepare(read_table(frame.assign(id=range(len(frame)))), MODEL)


SPLIT = {"y": LAST_EVENT, "start": 2.0 * VISIT, "stop": 2.0 * VISIT + 1 + (VISIT < 2) + PERSON / 100 * (VISIT == 2)}


@pytest.mark.parametrize("name", ["id", "tunnus"])
@pytest.mark.parametrize(
    ("columns", "spec"),
    [
        ({"copy": VISIT}, {"imputation": "copy"}),
        ({"visit": VISIT}, {"filter": {"column": "visit", "equals": 1}}),
        ({"set": np.arange(N) % 30, "y": np.arange(N) < 30}, {"outcome": {"column": "y", "matched_set": "set"}}),
        ({"set": PERSON, "y": VISIT == 0}, {"outcome": {"column": "y", "matched_set": "set"}}),
        (SPLIT, {"outcome": {"column": "y", "entry": "start", "time": "stop"}}),
        (SPLIT, {"outcome": {"column": "y", "person_time": "years"}}),
        ({"who": PERSON}, {"covariates": {"column": "who", "type": "categorical"}}),
    ],
    ids=["imputed", "filter", "reused controls", "case-crossover", "start-stop", "split time", "fixed effects"],
)
def test_repeats_that_the_design_explains(name, columns, spec):
    baseline = {"age": STUDY["age"][PERSON], "weight": STUDY["weight"][PERSON]}
    data = read_table(STUDY | baseline | columns | {name: PERSON})
    precheck(data.description, parse_spec(SPEC | spec))
    assert check(data, SPEC | spec).problems == []


@pytest.mark.parametrize(
    ("columns", "outcome"),
    [
        (SPLIT, {"column": "y", "time": "stop"}),
        (SPLIT | {"start": 1.0 * VISIT}, {"column": "y", "entry": "start", "time": "stop"}),
        ({}, {"column": "count", "person_time": "years"}),
        ({"set": np.arange(N) // 6, "y": PERSON % 2}, {"column": "y", "matched_set": "set"}),
    ],
    ids=["no entry", "overlap", "recurrent events", "visits within sets"],
)
def test_repeats_that_it_does_not(columns, outcome):
    with refused("/random_intercepts", '"id"'):
        design(columns | {"id": PERSON}, outcome=outcome)


@pytest.mark.parametrize("copies", [2, 2 + np.arange(200) % 3], ids=["twice", "unevenly"])
@pytest.mark.parametrize("outcome", ["y", "case"])
def test_rows_that_are_all_duplicated(copies, outcome):
    clean = pd.read_csv(INPUTS / "clean.csv")
    frame = clean.loc[clean.index.repeat(copies)].sample(frac=1, random_state=1)
    distinct = 199 if outcome == "case" else 200  # two people are alike by chance
    with refused("/random_intercepts", f"duplicated.*: {len(frame) - distinct} of {len(frame)} are copies"):
        prepare(read_table(frame.assign(id=range(len(frame)))), MODEL | {"outcome": outcome})


@pytest.mark.parametrize("outcome", ["y", "case", {"column": "case", "time": "age"}])
def test_rows_that_are_mostly_duplicated(outcome):
    clean = pd.read_csv(INPUTS / "clean.csv").drop(columns="id")
    for again in 199, 100:
        alike_by_chance = outcome == "case"
        with refused("/random_intercepts", f"{again + alike_by_chance} of {200 + again} are copies"):
            prepare(read_table(pd.concat([clean, clean[:again]])), MODEL | {"outcome": outcome})


@pytest.mark.parametrize("outcome", ["y", "case"])
@pytest.mark.parametrize("imputed", [30, 140])
def test_stacked_imputations_with_no_identifier(outcome, imputed):
    clean, rng = pd.read_csv(INPUTS / "clean.csv").drop(columns="id"), np.random.default_rng(1)
    copies = [clean.assign(m=m, b=clean.b.mask(clean.index < imputed, rng.lognormal(size=200))) for m in range(1, 6)]
    stacked, spec = read_table(pd.concat(copies)), MODEL | {"outcome": outcome}
    with refused("/random_intercepts", "are copies.*set imputation"):
        prepare(stacked, spec)
    assert prepare(stacked, spec | {"imputation": "m"}).flow.rows_used == 200


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.sampled_from([60, 300, 700, 3000]), st.integers(1, 6))
def test_ordinary_tables_are_not_refused(seed, n, flags):
    rng = np.random.default_rng(seed)
    age, grams, home, unit = (
        rng.integers(20, 86, n),
        rng.integers(250, 450, n) * 10,
        np.arange(n) // 3,
        np.arange(n) // 8,
    )
    columns = {f"x{j}": rng.integers(0, 2, n) for j in range(flags)} | {"y": rng.random(n) < 0.3, "id": np.arange(n)}
    columns |= {"age": age, "age_squared": (age - 50) ** 2, "band": age // 10, "born": 2020 - age}
    columns |= {"grams": grams, "log_grams": np.log(grams), "low": grams < 2800, "child_no": np.arange(n) % 3}
    columns |= {"household": home, "rooms": rng.integers(1, 9, n)[home], "rent": rng.normal(size=n)[home]}
    columns |= {"psu": unit, "altitude": rng.integers(0, 3000, n)[unit], "urban": rng.integers(0, 2, n)[unit]}
    for covariates in [], ["age_squared", "log_grams", "urban"]:
        assert check(columns, {"outcome": "y", "exposures": "x*", "covariates": covariates}).problems == []


def test_matched_sets_that_are_analysed_unconditionally_are_not_people(public_data):
    infert = pd.read_csv(public_data / "designs" / "infert.csv").rename(columns=lambda n: n.replace("stratum", "lag"))
    assert check(infert, {"outcome": "case", "exposures": ["induced", "spontaneous"], "covariates": "age"}).ok


@pytest.mark.parametrize(
    ("names", "found"),
    [
        (["WTMEC2YR", "SDMVPSU", "SDMVSTRA"], True),
        (["_LLCPWT", "_STSTR"], True),
        (["PERWT19F", "VARPSU"], True),
        (["sampling_weight", "stratum"], True),
        (["body_weight", "wt", "BMXWT", "birthweight", "stratum", "cluster", "v005"], False),
    ],
)
def test_a_survey_design_that_is_not_used_is_pointed_out(names, found):
    fit, text = said(STUDY | dict.fromkeys(names, STUDY["race"]), SPEC | {"sampling": {"draws": 50}})
    assert fit.design.survey == tuple(names) * found
    assert any("survey design" in each for each in fit.summary.diagnostics.warnings) == found
    assert (f"did not allow for the survey design ({names[0]}" in text) == found
