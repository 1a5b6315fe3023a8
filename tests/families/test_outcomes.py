from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from coexpo.design.preparing import prepare
from coexpo.design.validation.separation import comparable
from coexpo.families import FAMILIES
from coexpo.families.base import Rows
from coexpo.table import read_table
from tests.support.editable_study import SPEC, STUDY, N, design, dropped, edited, warned
from tests.support.faults import refused

Y = STUDY["y"]
POISSON = {"column": "count", "person_time": "years"}
MATCHED = {"column": "y", "matched_set": "set"}
COX = {"column": "y", "time": "years"}


@pytest.mark.parametrize(
    ("outcome", "family"),
    [
        ("y", "logistic"),
        ("weight", "gaussian"),
        ("set", "gaussian"),
        (POISSON, "poisson"),
        (MATCHED, "conditional_logistic"),
        (COX, "cox"),
    ],
)
def test_the_family_is_inferred(outcome, family):
    made = design(outcome=outcome)
    assert made.spec.family == made.model.family.name == family
    assert ("intercept" in made.columns) == (family not in ("conditional_logistic", "cox"))


@pytest.mark.parametrize(("no", "yes"), [("No", "Yes"), (2, 1)])
def test_an_event_is_asked_for_and_echoed(no, yes):
    columns = {"y": np.where(Y, yes, no)}
    with refused("/outcome", r"\(n = 30\).*set outcome.event to"):
        design(columns)
    for event, expected in ((yes, Y), (str(yes), Y), (no, 1 - Y)):
        made = design(columns, outcome={"column": "y", "event": event})
        np.testing.assert_array_equal(made.model.copies[0].y, expected)
        assert (made.flow.events, made.flow.event) == (expected.sum(), str(event))


def test_true_needs_no_event_and_means_yes():
    assert design({"y": Y == 1}).flow.events == 30
    assert design({"y": np.where(Y, "Yes", "No")}, outcome={"column": "y", "event": True}).flow.events == 30


def test_a_status_with_three_values():
    columns = edited("y", row2=2, row3=2)
    with refused("/outcome", "Say which means a case"):
        design(columns, outcome=COX)
    made = design(columns, outcome=COX | {"event": 2})
    assert (made.flow.events, len(warned(made, "count as no event"))) == (2, 1)
    assert design(columns, outcome=COX | {"event": [1, 2]}).flow.events == 32


def test_a_transformed_outcome():
    made = design(outcome={"column": "weight", "transform": "log"})
    np.testing.assert_array_equal(made.model.copies[0].y, np.log(STUDY["weight"]))


@pytest.mark.parametrize(
    ("columns", "spec", "pointer", "pattern"),
    [
        ({"y": [0] * N}, {}, "/outcome", "only one value"),
        ({}, {"outcome": "count"}, "/family", '"poisson" for counts'),
        (edited("y", row2="unknown"), {"outcome": {"column": "y", "event": 1}}, "/outcome", '"unknown"'),
        ({}, {"outcome": {"column": "site", "event": "nrth"}}, "/outcome/event", 'Did you mean "north"'),
        ({}, {"outcome": "weight", "family": "logistic"}, "/outcome", "too many values"),
        ({}, {"outcome": COX, "family": "logistic"}, "/outcome/time", "no use for"),
        ({}, {"family": "cox"}, "/outcome", "needs another column. Set outcome.time"),
        ({}, {"outcome": COX, "intercept_prior": {"variance": 1}}, "/intercept_prior", "no intercept"),
        ({}, {"residual_prior": {"variance": 1}}, "/residual_prior", "no residual"),
        ({}, {"outcome": POISSON, "sampling": {"kernel": "gibbs"}}, "/sampling/kernel", "no Gibbs"),
        (
            edited("count", row5=-1),
            {"outcome": POISSON},
            "/outcome",
            "-1 in data row 5, and a count cannot be negative",
        ),
        (edited("count", row5=0.5), {"outcome": POISSON}, "/outcome", "not whole"),
        (edited("years", row5=-2), {"outcome": POISSON}, "/outcome/person_time", "cannot be negative"),
        (
            edited("years", row5=0) | edited("count", row5=1),
            {"outcome": POISSON},
            "/outcome/person_time",
            "events but no person-time, the first in data row 5",
        ),
        (edited("years", row6=-1), {"outcome": COX}, "/outcome/time", "negative time"),
        (
            {"t0": [0, 99, *[0] * (N - 2)]},
            {"outcome": COX | {"entry": "t0"}},
            "/outcome/entry",
            "exit before the entry.*row 2",
        ),
        ({"t0": STUDY["years"] * Y}, {"outcome": COX | {"entry": "t0"}}, "/outcome/entry", "30 rows have an event at"),
        (
            {"born": STUDY["set"] * 1.5},
            {"outcome": MATCHED, "covariates": "born"},
            "/covariates/0",
            "within any matched set",
        ),
        ({"a": STUDY["set"] % 2}, {"outcome": MATCHED}, "/exposures/0", '"a" never varies'),
        ({"a": STUDY["race"] * 0.5}, {"outcome": COX | {"strata": "race"}}, "/exposures/0", "within any stratum"),
        (edited("years", row2=0.1) | {"a": np.arange(N) == 1}, {"outcome": COX}, "/exposures/0", "at risk"),
    ],
    ids=range(21),
)
def test_an_impossible_outcome_is_named(columns, spec, pointer, pattern):
    with refused(pointer, pattern):
        design(columns, **spec)


def test_sets_with_no_case_or_no_control_are_counted():
    columns = edited("y", row1=0, row6=1, row7=1, row8=1) | edited("a", row9=None)
    made = design(columns, outcome=MATCHED, missing="drop")
    assert dropped(made) == {
        "missing values": 1,
        "in a matched set with no case": 7,
        "in a matched set with no control": 4,
    }
    np.testing.assert_array_equal(made.model.copies[0].group, np.arange(N - 12) // 4)


def test_rows_with_no_person_time_are_counted():
    columns = edited("years", row2=0, row3=0) | edited("count", row2=0, row3=0)
    for outcome in (POISSON, COX):
        made = design(columns, outcome=outcome)
        assert dropped(made) == {"no person-time": 2}
        assert made.flow.person_time == pytest.approx(sum(columns["years"]))


def test_strata_are_the_combinations_of_their_columns():
    made = design({"half": np.arange(N) // 60, "late": np.arange(N) > 116}, outcome=COX | {"strata": ["half", "late"]})
    assert (made.flow.sets, dropped(made)) == (2, {"in a stratum with no event": 3})


def test_everyone_may_have_the_event_in_a_survival_study():
    assert design({"y": [1] * N}, outcome=COX).flow.events == N


def test_the_dispersion_reaches_the_model():
    assert design(outcome=POISSON | {"dispersion": 2.5}).model.copies[0].dispersion == 2.5


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(1, 3), st.integers(0, 1), st.integers(0, 1)), max_size=9))
def test_rows_are_compared_when_risk_sets_join_them(rows):
    entry, length, y, group = np.array([(0, 1, 1, 0), *rows]).T
    time = entry + length
    at_risk = (entry[:, None] < time) & (time <= time[:, None]) & (group[:, None] == group) & (y == 1)
    joined = connected_components(at_risk @ at_risk.T)[1]
    expected = {frozenset(np.flatnonzero(joined == part)) for part in joined[at_risk.any(axis=1)]}
    order, starts = comparable(Rows(FAMILIES["cox"], np.empty((0, 0)), y, None, group, time, entry))
    assert set(map(frozenset, np.split(order, starts[1:]))) == expected


@pytest.mark.parametrize(("case", "other"), [("Yes", "No"), (1, 2), ("case", "control")])
def test_a_status_with_person_time_needs_its_event_and_is_then_a_count(case, other):
    status, outcome = {"y": np.where(STUDY["y"], case, other)}, {"column": "y", "person_time": "years"}
    with refused("/outcome", f'outcome.event to "?{case}'):
        design(status, outcome=outcome)
    made = design(status, outcome=outcome | {"event": case})
    assert made.spec.family == "poisson"
    assert (made.model.copies[0].y == STUDY["y"]).all()


@pytest.mark.parametrize("outcome", [MATCHED, COX | {"strata": "set"}])
def test_sets_named_1_1_and_1_10_are_two(tmp_path, outcome):
    pd.DataFrame(STUDY | {"set": [f"1.{number + 1}" for number in STUDY["set"]]}).to_csv(tmp_path / "sets.csv")
    assert prepare(read_table(tmp_path / "sets.csv"), SPEC | {"outcome": outcome}).flow.sets == N // 4


@pytest.mark.parametrize("outcome", [{"column": "count", "person_time": "years"}, {"column": "y"}])
def test_counts_have_no_event(outcome):
    with refused("/outcome/event", "Remove (it|outcome.event)"):
        design(family="poisson", outcome=outcome | {"event": 1})


def test_a_code_is_not_offered_as_the_event():
    with refused("/outcome", "outcome.event to 1"):
        design(edited("y", row2=9), outcome={"column": "y", "time": "years"})


def test_a_count_past_the_limit_is_refused():
    with refused("/outcome", "count of over"):
        design(edited("count", row2=10**13), family="poisson", outcome="count")


def test_a_status_whose_zero_is_labelled_as_the_case_is_not_taken_for_a_count():
    table = read_table(Path(__file__).parents[1] / "inputs" / "zero_is_case.sav")
    with refused("/outcome", "Say which means a case"):
        prepare(table, {"outcome": {"column": "case", "person_time": "age"}, "exposures": "a"})
