"""Of several tables in a file, the only one with data is read; if there are more, the user says which."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import rdata

from coexpo.table import read_table
from tests.support.faults import refused
from tests.table.sample import contents, read, workbook

INPUTS = Path(__file__).parents[1] / "inputs"
CLEAN = pl.read_csv(INPUTS / "clean.csv")
TABLES = {
    "WAVE1": CLEAN[:190],
    "WAVE2": CLEAN[190:],
    "LAB": CLEAN.select("id", lead="a", zinc="b", iron="y"),
    "CODEBOOK": pl.DataFrame({"name": CLEAN.columns, "position": range(6)}),
    "NOTES": pl.DataFrame({"who": ["data manager"] * 30, "what": ["checked"] * 30}),
    "SITES": pl.DataFrame({"site": [1, 2, 3], "beds": [120, 340, 75]}),
}


def transport(folder, tables, version):
    parts = []
    for name, table in tables.items():
        pyreadstat.write_xport(table, folder / "member", table_name=name, file_format_version=version)
        parts.append((folder / "member").read_bytes()[240 if parts else 0 :])
    return b"".join(parts)


def workspace(folder, tables):
    frames = {name: pd.DataFrame(table.to_dict(as_series=False)) for name, table in tables.items()}
    for frame in frames.values():
        words = list(frame.select_dtypes(exclude="number"))
        frame[words] = frame[words].astype("category")
    rdata.write_rda(folder / "workspace", frames)
    return (folder / "workspace").read_bytes()


WRITERS = {
    "excel": lambda _, tables: workbook(**{name: [table.columns, *table.rows()] for name, table in tables.items()}),
    "xpt 5": lambda folder, tables: transport(folder, tables, 5),
    "xpt 8": lambda folder, tables: transport(folder, tables, 8),
    "RData": workspace,
}


@pytest.fixture(params=WRITERS)
def file_of(request, tmp_path):
    return lambda *names: WRITERS[request.param](tmp_path, {name: TABLES[name] for name in names})


@pytest.mark.parametrize("names", [("WAVE1", "CODEBOOK", "NOTES", "SITES"), ("NOTES", "CODEBOOK", "WAVE1")])
def test_the_only_table_of_data_is_read(file_of, names):
    table = read(file_of(*names))
    assert contents(table) == TABLES["WAVE1"].to_dict(as_series=False)
    assert (table.description.reading.sheet, table.description.reading.sheets) == ("WAVE1", list(names))
    assert '"CODEBOOK"' in table.description.reading.notes[0]


@pytest.mark.parametrize("names", [("WAVE1", "WAVE2"), ("WAVE1", "LAB"), ("SITES", "WAVE1")])
def test_comparable_tables_need_a_choice(file_of, names):
    file = file_of("CODEBOOK", *names)
    with refused("", f'2 .* hold data: "{names[0]}" .*, "{names[1]}" .* option sheet'):
        read(file)
    for number, name in enumerate(names, 2):
        meant = TABLES[name].to_dict(as_series=False)
        assert contents(read(file, sheet=name)) == contents(read(file, sheet=number)) == meant


def test_the_members_of_a_transport_file_are_the_halves_of_the_clean_table():
    with refused("", 'no member "wave3". Did you mean'):
        read_table(INPUTS / "two_members.xpt", {"sheet": "wave3"})
    halves = [read_table(INPUTS / "two_members.xpt", {"sheet": name}) for name in ("WAVE1", "WAVE2")]
    np.testing.assert_allclose(np.concatenate([half["a"].values for half in halves]), CLEAN["a"], rtol=1e-14)


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_that_lacks_whole_records(tmp_path, version):
    """Version 5 does not count its rows, so a cut between two rows cannot be known."""
    content = transport(tmp_path, {"WAVE1": CLEAN[:40]}, version)
    for lost in range(80, len(content), 80):
        if version == 8 or lost % 48 or lost > 40 * 48:
            with refused("", "cut short"):
                read(content[:-lost])
