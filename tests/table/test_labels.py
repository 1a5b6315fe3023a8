"""Numbers that name groups stay as distinct as they were written."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coexpo.table import Table, read_table
from tests.table.sample import as_csv, cells, read, workbook

SETS = ["1.1", "1.10", "01", "1", "1e3", "1000", "1e2", "100", "01.1", "1.1", "", "1.10", " 1"]


def assert_grouped_as(labels, written):
    written = [str(cell).strip() for cell in written]
    assert len(set(zip(labels.tolist(), written, strict=True))) == len(set(written)) == len(set(labels.tolist()))
    assert (labels < 0).tolist() == [not cell for cell in written]


def as_rows(sets):
    return [["y", "set"], *([place % 2, cell] for place, cell in enumerate(sets))]


@pytest.mark.parametrize("more", [[], ["x"], [f"x{i}" for i in range(30)]], ids=["numeric", "mixed", "text"])
@pytest.mark.parametrize(
    "source",
    [
        lambda sets: as_csv(as_rows(sets)).encode(),
        lambda sets: workbook(a=as_rows(sets)),
        lambda sets: pd.DataFrame({"set": sets}),
        lambda sets: pl.DataFrame({"set": sets}),
    ],
    ids=["csv", "excel", "pandas", "polars"],
)
def test_labels_follow_the_spelling_and_survive_storage(source, more):
    read_table(source(SETS + more)).save(file := io.BytesIO())
    column = Table.load(file)["set"]
    assert_grouped_as(column.labels(), SETS + more)
    assert_grouped_as(column.take(np.array([9, 1, 0])).labels(), ["1.1", "1.10", "1.1"])


@pytest.mark.parametrize("source", [lambda sets: workbook(a=as_rows(sets)), lambda sets: {"set": sets}])
def test_a_real_number_is_labelled_as_it_is_shown(source):
    sets = [1.1, "1.1", "1.10", 2, "2", "02"]
    assert_grouped_as(read_table(source(sets))["set"].labels(), sets)


def test_a_measurement_keeps_its_values_and_its_hash():
    table, shortest = read("x\n1.1\n1.10\n2\n"), read_table({"x": [1.1, 1.1, 2]})
    assert (table["x"].type, cells(table, "x")) == ("numeric", [1.1, 1.1, 2])
    assert table.description.data_hash == shortest.description.data_hash
    assert shortest["x"].labels().tolist() == [0, 0, 1]


@given(st.lists(st.from_regex(r"[01]{1,3}(\.[01]{1,3})?", fullmatch=True), min_size=1, max_size=12))
def test_any_padding_with_zeros_is_told_apart(sets):
    assert_grouped_as(read(as_csv(as_rows(sets)))["set"].labels(), sets)


@pytest.mark.parametrize(
    "sets",
    [
        [f"{family}.{member}" for family in range(60_000) for member in (1, 2, 3)] + ["7.10", "7.1", "07.1"],
        [f"{centre}.{number}" for centre in range(1, 4) for number in range(1, 50_000)],
        [f"{number // 2:06}" for number in range(60_001)] + [f"A{number % 50_000}" for number in range(130_000)],
    ],
    ids=["a late one", "throughout", "words come late"],
)
def test_labels_in_a_large_file(sets):
    content = as_csv([[*row, "padding"] for row in as_rows(sets)])
    assert len(content) > 2 * 2**20
    assert_grouped_as(read(content)["set"].labels(), sets)
