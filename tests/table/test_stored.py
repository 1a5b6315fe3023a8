import errno
import gzip
import io
import os
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coexpo import limits
from coexpo.table import Table, read_table
from coexpo.table.isolated import read_and_save
from coexpo.table.packing import pack, unpack
from tests.support.faults import refused
from tests.table.sample import as_csv, contents, read, study_rows

CSV = as_csv(study_rows())


@pytest.fixture
def packed(tmp_path):
    (tmp_path / "study.gz").write_bytes(gzip.compress(CSV.encode()))
    return tmp_path / "study.gz"


def test_a_stored_table_is_the_table(tmp_path):
    table = read(as_csv(study_rows(5000)) + "Q1,1,<0.1,,Oslo\n")
    table.save(tmp_path / "table")
    loaded = Table.load(tmp_path / "table")
    assert loaded.description == table.description
    assert contents(loaded) == contents(table)


def test_a_table_stored_by_version_1_opens():
    table = Table.load(Path(__file__).parent / "version1.table")
    assert contents(table) == {
        "rounded": [0.25, None] * 2500,
        "exact": [1 / 3, 2.0] * 2500,
        "mixed": ["ND", 1.5] * 2500,
        "text": ["b", "a"] * 2500,
    }


@given(st.integers(0, 9), st.floats() | st.integers(-(2**32), 2**32).map(float), st.integers(0, 9000))
def test_packing_loses_nothing(digits, odd_one, place):
    values = np.random.default_rng(digits).random(9001).round(digits)
    assert pack(values)[1] == digits
    values[place] = odd_one
    content, scale = pack(values)
    np.testing.assert_array_equal(unpack(bytes(content), scale), values)


def test_a_child_process_stores_the_same_table(tmp_path, packed):
    description = read_and_save(packed, tmp_path / "table", name="mine.gz")
    assert (description.reading.name, description.reading.compression) == ("mine.gz", "gzip")
    assert contents(Table.load(tmp_path / "table")) == contents(read(CSV))


def test_a_gzip_bomb_is_refused(tmp_path):
    (tmp_path / "bomb").write_bytes(gzip.compress(b"0" * 2**24) * 100)
    with refused("", "unpacks to more than"):
        read_and_save(tmp_path / "bomb", tmp_path / "table")
    assert not (tmp_path / "table").exists()


def test_workbook_and_parquet_bombs_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 2**20)
    book, parquet = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(book, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b" " * 2**22)
    pl.select(x=pl.zeros(2**22)).write_parquet(parquet, row_group_size=2**22)
    for file in (book, parquet):
        with refused("", "unpacks to more than"):
            read(file.getvalue())


@pytest.mark.parametrize(("limit", "pattern"), [({"memory": 2**20}, "MB of memory"), ({"seconds": 0}, "seconds")])
def test_a_reader_past_its_limits_is_stopped(tmp_path, packed, limit, pattern):
    before = psutil.Process().children()
    with refused("", pattern):
        read_and_save(packed, tmp_path / "table", **limit)
    assert set(psutil.Process().children()) <= set(before)


def test_a_reader_that_crashes_costs_one_refusal(tmp_path, monkeypatch):
    (tmp_path / "fastexcel.py").write_text("import os\nos.abort()\n")
    (tmp_path / "book").write_bytes(b"PK\x03\x04")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with refused("", "reader crashed"):
        read_and_save(tmp_path / "book", tmp_path / "table")


def test_a_failure_to_write_is_not_blamed_on_the_file(tmp_path, packed):
    with pytest.raises(OSError, match=os.strerror(errno.ENOENT)):
        read_and_save(packed, tmp_path / "absent" / "table")


@pytest.mark.parametrize(("limit", "noun"), [("ROWS", "rows"), ("COLUMNS", "columns"), ("CELLS", "cells")])
def test_the_limits_on_size(monkeypatch, limit, noun):
    monkeypatch.setattr(limits, limit, 4)
    for source in (CSV.encode(), {name: range(5) for name in "abcde"}):
        with refused("", f"more than 4 {noun}"):
            read_table(source)
