"""People with several rows, duplicated rows and survey designs."""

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
    with refused("/random_intercepts", "cannot be fitted yet"):
        prepare(visits, MODEL | {"random_intercepts": ["id"]})


@pytest.mark.parametrize(
    "name", ["ID", "SEQN", "subject", "PatientID", "id_paciente", "Probanden-Nr", "study_participant_no", "患者编号"]
)
def test_an_identifier_is_known_by_its_name_although_nothing_is_constant(name):
    with refused("/random_intercepts", f'"{name}".*data rows 1 and 2'):
        design({name: PERSON})


def test_one_person_entered_twice():
    with refused("/random_intercepts", "data rows 5 and 120"):
        design({"id": [f"P{row}" for row in [*range(N - 1), 4]]})


@pytest.mark.parametrize("rename", [lambda id: id, lambda id: id * 7919 % 10007, lambda id: f"K-{id}"])
@pytest.mark.parametrize("share", [1, 0.5])
def test_an_identifier_is_known_by_what_is_constant_within_it(rename, share):
    frame = VISITS.assign(tunnus=VISITS["id"].map(rename)).sample(frac=share, random_state=1)
    with refused("/random_intercepts", '"tunnus".*agree in "a", "b"'):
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
    with refused("/random_intercepts", "Every row is duplicated.*copies of (199|200)"):
        prepare(read_table(frame.assign(id=range(len(frame)))), MODEL | {"outcome": outcome})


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
