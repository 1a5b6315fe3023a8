import json
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coexpo.design.checking import check
from coexpo.design.precheck import precheck
from coexpo.design.preparing import prepare
from coexpo.errors import InputError
from coexpo.spec import parse_spec
from coexpo.table import Table, read_table
from tests.support.editable_study import SPEC, STUDY, N, edited, table


def test_a_check_says_what_a_fit_would_use():
    spec = {
        "outcome": "y",
        "exposures": ["a", "b", "flag"],
        "covariates": "site",
        "prior": {"model": "P1", "ratio_range": [0.5, 3]},
    }
    result = check(STUDY | {"b": STUDY["a"] + STUDY["b"] / 9}, spec)
    assert (result.ok, result.family, result.flow.events, result.spec.sampling.seed) == (True, "logistic", 30, None)
    assert (result.exposures[2].exposed_cases, result.covariates[0].reference) == (3, "north")
    pair = result.correlations[0]
    assert (pair.first, pair.second) == ("a", "b")
    assert pair.r == pytest.approx(np.corrcoef(STUDY["a"], STUDY["a"] + STUDY["b"] / 9)[0, 1])
    assert result.prior_range == pytest.approx([0.5, 3], rel=1e-3)


FAULTY = {
    "outcome": {"column": "y", "time": "years"},
    "exposures": ["a", "bb", {"columns": "flag", "transform": "log"}],
    "covariates": ["race", "age"],
    "prior": {"model": "P2", "by_class": {"metals": {"mean": 1}}},
}
IN_THE_PROFILE = {
    "/exposures/0",
    "/exposures/1",
    "/exposures/2",
    "/covariates/0",
    "/covariates/1",
    "/prior/by_class/metals",
}


def test_all_problems_come_at_once():
    data = table(**edited("a", row1="ND") | edited("age", row2=None) | edited("years", row3=-1))
    result = check(data, FAULTY)
    assert not result.ok
    assert {problem.pointer for problem in result.problems} == IN_THE_PROFILE | {"/outcome/time"}
    with pytest.raises(InputError) as caught:
        precheck(data.description, parse_spec(FAULTY))
    assert {fault.pointer for fault in caught.value.faults} == IN_THE_PROFILE


def test_a_precheck_gives_the_size():
    spec = parse_spec(
        SPEC | {"covariates": ["site", {"column": "age", "spline": 4}, {"column": "race", "reference": 1}]}
    )
    assert precheck(table().description, spec) == (N, 12, 1)


CELLS = [
    [0, 1],
    [0, 1, None],
    [1, 2, 9],
    [0.5, 1.5, 2.5, -1, 0],
    ["a", "b", None],
    [0.1, 2, "ND", "<0.1"],
    [True, False],
]
COLUMN = st.sampled_from(CELLS).flatmap(lambda cells: st.lists(st.sampled_from(cells), min_size=8, max_size=8))
OUTCOMES = [
    {},
    {"event": 1},
    {"matched_set": "t"},
    {"person_time": "t"},
    {"time": "t"},
    {"time": "t", "entry": "c"},
    {"transform": "sqrt"},
]
CODINGS = [
    {},
    {"transform": "log1p"},
    {"type": "categorical"},
    {"detection": {"limit": 0.2}},
    {"detection": {"flag": "t"}},
]
EXTRAS = [{}, {"missing_codes": [9, "ND"]}, {"filter": {"column": "t", "not_equals": 0}}, {"imputation": "m"}]


@pytest.mark.filterwarnings("error")
@settings(max_examples=500)
@given(
    st.fixed_dictionaries(
        {"y": st.just([0, 1] * 4) | COLUMN, "x": COLUMN, "c": COLUMN, "t": st.just([1, 1, 2, 2] * 2) | COLUMN}
    ),
    st.sampled_from(OUTCOMES),
    st.sampled_from([*CODINGS, {"quantiles": 3}, {"scale": "iqr"}]),
    st.sampled_from([None, *CODINGS, {"spline": 2}]),
    st.sampled_from(EXTRAS),
)
def test_any_table_gives_a_finite_model_or_a_refusal(columns, outcome, exposure, covariate, extra):
    data = read_table(columns | {"m": [0] * 4 + [1] * 4})
    covariates = [] if covariate is None else [{"column": "c", **covariate}]
    spec = {"outcome": {"column": "y", **outcome}, "exposures": {"columns": "x", **exposure}, "covariates": covariates}
    made, spec = None, parse_spec(spec | extra | {"missing": "drop"})
    with suppress(InputError):
        made = prepare(data, spec)
    if made:
        precheck(data.description, spec)
        assert all(np.isfinite(rows.x).all() and np.isfinite(rows.y).all() for rows in made.model.copies)
        assert np.isfinite(made.model.covariate_variance).all()
        again = prepare(data, json.loads(made.spec.model_dump_json()))
        np.testing.assert_array_equal(again.model.copies[0].x, made.model.copies[0].x)


def test_a_stored_table_is_prepared_in_little_more_than_the_matrix(tmp_path):
    rng = np.random.default_rng(1)
    columns = {f"x{j}": rng.normal(size=60_000) for j in range(60)}
    read_table(columns | {"y": rng.integers(0, 2, 60_000)}).save(tmp_path / "table")
    tracemalloc.start()
    try:
        matrix = prepare(Table.load(tmp_path / "table"), {"outcome": "y", "exposures": "x*"}).model.copies[0].x
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.6 * matrix.nbytes
    np.testing.assert_allclose(matrix[:, -1], columns["x59"] / columns["x59"].std(ddof=1))
