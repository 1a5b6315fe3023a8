"""Numbers that differ only by rounding."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

import coexpo
from coexpo.design.preparing import prepare
from coexpo.table import read_table
from tests.support.editable_study import INPUTS, LOGS, STUDY, N, design, warned, x

TENTHS = (np.arange(N) * 7 % 12 + 1) / 10
SUBTRACTED = (STUDY["age"].round(1) + TENTHS) - STUDY["age"].round(1)


def test_times_by_subtraction_give_the_same_draws():
    def fit(time, **keys):
        spec = {"outcome": {"column": "event", "time": time}, "exposures": LOGS, "sampling": {"seed": 1, "draws": 100}}
        return coexpo.fit(INPUTS / "near_ties.csv", spec | keys)

    np.testing.assert_array_equal(fit("years_by_subtraction").draws, fit("years").draws)
    kept = fit("years_by_subtraction", near_ties="keep")
    assert len(np.unique(kept.design.model.copies[0].time)) > len(np.unique(fit("years").design.model.copies[0].time))
    assert warned(kept.design, "are untied")


def times(entry, time):
    columns = {"entry": entry, "time": time, "y": np.arange(len(time)) % 2, "a": np.sin(np.arange(len(time)))}
    spec = {"outcome": {"column": "y", "time": "time", "entry": "entry"}, "exposures": "a"}
    rows = prepare(read_table(columns), spec).model.copies[0]
    return rankdata([*rows.entry, *rows.time])


@given(
    st.integers(0, 2**32),
    st.sampled_from(
        [(np.float64, 2000, 365.25), (np.float32, 40, 365.25), (np.float32, 40, 10), (np.float32, 2000, 12)]
    ),
)
def test_entries_and_exits_are_tied_in_either_precision(seed, kind):
    (precision, origin, steps), rng = kind, np.random.default_rng(seed)
    start, entry = rng.integers(0, 20 * steps, 400) + origin * steps, rng.integers(0, 2 * steps, 400)
    time = entry + rng.integers(1, 5 * steps, 400)
    computed = (((start + t) / steps).astype(precision) - (start / steps).astype(precision) for t in (entry, time))
    np.testing.assert_array_equal(times(*computed), rankdata([*entry, *time]))


@pytest.mark.parametrize(
    ("entry", "time"),
    [
        (np.zeros(N), 1.7e9 + np.arange(N)),
        (np.zeros(N), 2001 + np.arange(N) / 365.25),
        (np.arange(N) * 10.0, np.arange(N) * 10 + np.resize([0.001, 25, 35], N)),
        (np.zeros(20_001), np.append(np.arange(1, 20_001) / 20_000, 500)),
    ],
    ids=["seconds", "calendar years", "exit just after entry", "dense with an outlier"],
)
def test_times_that_are_close_on_purpose_stay_apart(entry, time):
    np.testing.assert_array_equal(times(entry, time), rankdata([*entry, *time]))


@pytest.mark.parametrize(
    "spec",
    [
        {"exposures": {"columns": "a", "quantiles": 5}},
        {"exposures": {"columns": "a", "detection": {"limit": 0.3}}},
        {"filter": {"column": "a", "at_least": 0.3, "less_than": 0.9}},
        {"filter": {"column": "a", "not_in": [0.3, 0.7, 0.9]}},
    ],
)
def test_cut_points_limits_and_filters_ignore_rounding(spec):
    expected = x(design({"a": TENTHS}, **spec))
    np.testing.assert_allclose(x(design({"a": SUBTRACTED}, **spec)), expected)
    kept = x(design({"a": SUBTRACTED}, near_ties="keep", **spec))
    assert kept.shape != expected.shape or not np.allclose(kept, expected)
