"""Files that are unusual, and still have one reading."""

import io
import subprocess
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyreadstat
import pytest

import coexpo
from coexpo.table import ReadOptions, read_table
from tests.support.faults import refused
from tests.support.servers import program

INPUTS = Path(__file__).parents[1] / "inputs"
CSV = b"id,x\n1,0.5\n2,1.5\n3,2.5\n4,3.1\n"


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_a_zip_file_of_one_table():
    members = {"study/a.csv": CSV, "README.txt": b"About", "__MACOSX/._a.csv": b"\0"}
    assert read_table(zipped(**members)).description.data_hash == read_table(CSV).description.data_hash
    two = zipped(**members, **{"b.csv": CSV + b"5,1\n"})
    with refused("", 'holds "study/a.csv", "b.csv"'):
        read_table(two)
    assert read_table(two, ReadOptions(sheet="b.csv")).description.rows == 5


@pytest.mark.parametrize("save", ["saveRDS(d, f, ascii=TRUE, compress=FALSE)", "save(d, file=f, ascii=TRUE)"])
def test_an_ascii_r_file(tmp_path, save):
    code = f"f <- 'd.rds'; d <- data.frame(id=1:4, x=c(0.5, 1.5, 2.5, 3.1)); {save}"
    subprocess.run([program("Rscript"), "-e", code], cwd=tmp_path, check=True)
    assert read_table(tmp_path / "d.rds").description.data_hash == read_table(CSV).description.data_hash


@pytest.mark.parametrize("encoding", ["latin-1", "latin1", "cp1252", "utf_8", "iso8859_15"])
def test_an_encoding_by_any_of_its_names(tmp_path, encoding):
    pyreadstat.write_xport(pd.DataFrame({"town": ["Ulm", "Bonn"]}), tmp_path / "a.xpt")
    assert read_table(tmp_path / "a.xpt", ReadOptions(encoding=encoding))["town"].words == ("Bonn", "Ulm")


def test_a_date_on_no_calendar_matters_only_if_it_is_used():
    spec = {"outcome": "y", "exposures": ["a", "b"]}
    assert coexpo.check(INPUTS / "coded_date.dta", spec).ok
    [fault] = coexpo.check(INPUTS / "coded_date.dta", spec | {"covariates": "visit"}).problems
    assert "no calendar" in fault.detail


def test_a_cell_with_both_marks_settles_its_column():
    assert read_table(b"a;b\n1.584,78;2\n3,5;4\n1.200;3\n")["a"].values.tolist() == [1584.78, 3.5, 1200]


@pytest.mark.parametrize("source", [CSV, {"id": [1, 2, 3, 4, 5], "x": [0.5, 1.5, 2.5, 3.1, 0.2]}])
def test_rows_that_options_leave_out_are_counted(source):
    assert read_table(source, ReadOptions(skip_rows=[2, 99], last_row=3)).description.reading.notes == [
        "Left out 1 row by the reading option skip_rows.",
        "Left out 2 rows by the reading option last_row.",
    ]


def test_a_stray_cell_far_from_the_table_is_named(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in [["id", "x"], [1, 0.5], [2, 1.5]]:
        sheet.append(row)
    sheet["XFD1048576"].number_format = "0.0"
    book.save(tmp_path / "formatted.xlsx")
    assert read_table(tmp_path / "formatted.xlsx").description.rows == 2
    sheet["XFD1048576"] = "x"
    book.save(tmp_path / "stray.xlsx")
    with refused("", "a value in cell XFD1048576"):
        read_table(tmp_path / "stray.xlsx")
