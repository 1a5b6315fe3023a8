"""Missing values, filters and imputed copies."""

import numpy as np
import pytest

from tests.support.editable_study import STUDY, N, design, dropped, edited, imputed, warned, x
from tests.support.faults import refused

AGE, SITE = STUDY["age"], STUDY["site"]


def test_one_blank_cell_is_an_error_that_says_what_to_do():
    with refused("/covariates/0", '"age" has 1 missing value, the first in data row 17.*missing: "drop"'):
        design(edited("age", row17=None), covariates=["age"])


def test_the_incomplete_columns_of_a_pattern_are_one_fault():
    with refused("/exposures/0", r'"a" has 1 missing value.*also missing in "age" \(2\)'):
        design(edited("a", row1=None) | edited("age", row2=None, row3=None), exposures="a*")


def test_dropped_rows_are_counted_by_column_and_leave_the_scale():
    columns = edited("a", row1=None, row2="refused") | edited("y", row2=None, row3=9)
    made = design(columns, missing="drop", missing_codes=[9, "refused"])
    assert (dropped(made), made.flow.missing) == ({"missing values": 3}, {"y": 2, "a": 2})
    assert made.exposures[1].divisor == pytest.approx(STUDY["b"][3:].std(ddof=1))


def test_codes_for_every_column_spare_the_matched_sets():
    made = design(outcome={"column": "y", "matched_set": "set"}, missing_codes=[9])
    assert made.flow.sets == N // 4


@pytest.mark.parametrize(
    ("tests", "kept"),
    [
        ({"column": "age", "at_least": 30, "less_than": 70}, (AGE >= 30) & (AGE < 70)),
        (
            [{"column": "site", "not_equals": "west"}, {"column": "race", "in": [1, "2"]}],
            (SITE != "west") & (STUDY["race"] < 3),
        ),
        (
            {"any": [{"column": "site", "equals": "west"}, {"column": "age", "greater_than": 50}]},
            (SITE == "west") | (AGE > 50),
        ),
        ({"column": "day", "at_most": "2020-01-15"}, np.arange(N) % 30 < 15),
        ({"column": "gaps", "missing": True}, np.arange(N) < 50),
    ],
    ids=range(5),
)
def test_filters(tests, kept):
    columns = {"day": [f"2020-01-{i % 30 + 1:02} 09:30" for i in range(N)], "gaps": [None] * 50 + [1] * (N - 50)}
    made = design(columns, filter=tests, exposures={"columns": "a", "scale": "none"})
    np.testing.assert_array_equal(x(made)[:, 0], STUDY["a"][kept])
    assert sum(dropped(made).values()) == (~kept).sum()


def test_rows_that_a_filter_cannot_judge_are_counted_apart():
    made = design(edited("age", row1=None, row2=5), filter={"column": "age", "at_least": 18})
    assert dropped(made) == {
        "not known to meet the criterion age at least 18": 1,
        "did not meet the criterion age at least 18": 1,
    }


def test_faults_in_rows_that_are_filtered_out_do_not_count():
    columns = edited("a", row1="lost", row2=None, row3=0) | edited("y", row4=2)
    made = design(columns, filter={"column": "set", "at_least": 1}, exposures={"columns": "a", "transform": "log"})
    assert (made.spec.family, made.flow.rows_used) == ("logistic", N - 4)


def test_a_fault_names_the_row_of_the_table_and_not_of_the_filtered_part():
    with refused("/exposures/0", "data row 50"):
        design(edited("a", row50=None), filter={"column": "set", "at_least": 5})


@pytest.mark.parametrize(
    ("test", "pointer", "pattern"),
    [
        ({"column": "site", "not_equals": "West"}, "/filter/0", 'Did you mean "west"'),
        ({"column": "age", "at_least": 200}, "/filter/0", "No row is left"),
        ({"column": "age", "at_least": "old"}, "/filter/0/at_least", "with a number"),
        ({"column": "site", "at_least": 1}, "/filter/0", "holds text"),
        ({"column": "y", "equals": 1}, "/outcome", "only one value"),
    ],
)
def test_a_mistaken_filter(test, pointer, pattern):
    with refused(pointer, pattern):
        design(filter=test)


def test_dropping_every_case_names_the_column_to_blame():
    with refused("/outcome", 'only one value.*missing in "a"'):
        design({"a": np.where(STUDY["y"], np.nan, STUDY["a"])}, missing="drop")


def test_imputed_copies_share_scales_and_knots_and_leave_out_copy_0():
    columns = imputed([0, 1, 2, 3, 4, 5])
    made = design(columns, imputation=".imp", covariates={"column": "age", "spline": 3})
    assert (made.flow.copies, made.flow.rows_used, made.flow.events) == (5, N, N // 4)
    assert warned(made, "Copy 0")
    for number, rows in enumerate(made.model.copies, 1):
        assert rows.x.flags.f_contiguous
        np.testing.assert_allclose(
            rows.x[:, 0], columns["a"][columns[".imp"] == number] / np.nanstd(columns["a"], ddof=1)
        )
        np.testing.assert_array_equal(rows.x[12:], x(made)[12:])


def test_matched_sets_do_not_span_copies():
    made = design(imputed([1, 2]), imputation=".imp", outcome={"column": "y", "matched_set": "set"})
    np.testing.assert_array_equal([rows.group for rows in made.model.copies], [STUDY["set"]] * 2)


def test_imputed_copies_are_not_taken_for_more_people():
    with refused("/imputation", "seems to hold imputed copies"):
        design(imputed([1, 2]))
    assert design(imputed([1, 2]), filter={"column": ".imp", "equals": 2}).flow.rows_used == N


def test_copies_must_be_whole_tables():
    with refused("/imputation", r"different numbers of rows \(100, 10, 10\)"):
        design({"m": [0] * 100 + [1, 2] * 10} | edited("a", row1=None), imputation="m")
