"""A file that is large enough for Polars reads as it would if it were small."""

import pytest

from coexpo.table.formats import delimited, text
from tests.support.faults import refused
from tests.table.sample import as_csv, contents, each_cell, read, study_rows

ROWS = study_rows(400)


@pytest.fixture
def in_blocks(monkeypatch):
    def read_in_blocks(content, **options):
        with monkeypatch.context() as patch:
            for module, name in (
                (text, "SMALL_FILE"),
                (delimited, "SMALL_FILE"),
                (text, "FIRST_BLOCK"),
                (text, "BLOCK"),
            ):
                patch.setattr(module, name, 1000)
            return read(content, **options)

    return read_in_blocks


def late(row):
    return [*ROWS[:300], row, *ROWS[300:]]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (as_csv(ROWS), {}),
        (as_csv(ROWS, end="\r\n").encode("cp1252"), {}),
        (as_csv(ROWS, end="\r"), {}),
        (as_csv(ROWS, "\t").encode("utf-16"), {}),
        (as_csv(each_cell(ROWS, lambda cell: cell.replace(".", ",")), ";"), {}),
        (
            as_csv(
                each_cell(late(["P", "1", "1_234", "2", "a"]), lambda c: c.replace(".", ",").replace("_", ".")), ";"
            ),
            {},
        ),
        (as_csv(each_cell(ROWS, lambda cell: f" {cell} ")), {}),
        (as_csv(late(["Q1", "0.5", "<0.05", "NA", ""])), {}),
        (as_csv(late(["P", "1", "-99", "1,200.5", "NA"])), {"missing": ["-99"], "thousands": ","}),
        (as_csv(late(["P", "1", "-99", "-0.0", "a"])), {"missing": ["-99"]}),
        (as_csv(late([])), {}),
        (as_csv([ROWS[0], *([*row[:4], f"line\n{i % 3}"] for i, row in enumerate(ROWS[1:]))]), {}),
        (as_csv(ROWS[:300]) + 'P,1,2,3,5" tall\nP,1,2,3, "a"\n' + as_csv(ROWS[300:]), {}),
        (as_csv(late(["Total", "9"])), {"skip_rows": [301]}),
        (as_csv(late(["Total", "9"])), {"last_row": 300}),
        (as_csv(ROWS) + "Source: a register\n", {}),
    ],
    ids=range(16),
)
def test_blocks_give_the_same_table(in_blocks, content, options):
    large, small = in_blocks(content, **options), read(content, **options)
    assert contents(large) == contents(small)
    assert large.description.data_hash == small.description.data_hash


@pytest.mark.parametrize(
    ("row", "pattern"),
    [
        (["P", "1", "2.5", "7"], "Row 301 .* 4 cells"),
        (["P, Q", "1", "2.5", "7"], "Row 301 .* 4 cells"),
        (["P", "1", "2", "5", "7", "a"], "Row 301 .* 6 cells"),
        (ROWS[0], "repeated in row 301"),
    ],
)
def test_a_late_bad_row_is_named(in_blocks, row, pattern):
    with refused("", pattern):
        in_blocks(as_csv(late(row)))


def test_a_late_byte_of_another_encoding_is_not_replaced(in_blocks):
    with refused("", "option encoding"):
        in_blocks(as_csv(ROWS).encode() + b"P,1,2,3,Malm\xf6\n")
