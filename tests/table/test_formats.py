import datetime
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import rdata

from coexpo.table import read_table
from tests.support.faults import refused
from tests.table.sample import as_csv, cells, contents, read, study_rows, workbook

COLUMNS = {"y": [0.0, 1.0, 1.0], "x": [1.23456789012345e-12, None, 2.5], "site": ["Århus", "b", None]}
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]
WRITERS = {
    "parquet": lambda path: pl.DataFrame(COLUMNS).write_parquet(path),
    "json": lambda path: path.write_text(json.dumps(RECORDS)),
    "json lines": lambda path: path.write_text("\n".join(map(json.dumps, RECORDS))),
    "excel": lambda path: path.write_bytes(workbook(a=[list(COLUMNS), *(list(r.values()) for r in RECORDS)])),
    "stata": lambda path: pyreadstat.write_dta(pl.DataFrame(COLUMNS), path),
    "spss": lambda path: pyreadstat.write_sav(pl.DataFrame(COLUMNS), path),
    "xpt": lambda path: pyreadstat.write_xport(pl.DataFrame(COLUMNS), path),
    "rds": lambda path: rdata.write_rds(path, pd.DataFrame(COLUMNS).astype({"site": "category"})),
}


@pytest.mark.parametrize("form", WRITERS)
def test_a_format_is_known_by_its_content(tmp_path, form):
    WRITERS[form](tmp_path / "misnamed.csv")
    table = read_table(tmp_path / "misnamed.csv")
    assert table.description.reading.format == form.split()[0]
    assert contents(table) == COLUMNS


@pytest.mark.parametrize("form", WRITERS)
def test_a_file_that_is_cut_short_is_refused(tmp_path, form):
    WRITERS[form](tmp_path / "whole")
    content = (tmp_path / "whole").read_bytes()
    with refused("", "cut short|not valid JSON"):
        read(content[: len(content) // 2])


@pytest.mark.parametrize("form", ["stata", "spss", "xpt"])
def test_a_file_that_lacks_its_last_rows_is_refused(tmp_path, form):
    writer = {"stata": pyreadstat.write_dta, "spss": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}[form]
    writer(pl.DataFrame({"x": np.arange(1000.0), "y": np.ones(1000)}), tmp_path / "whole")
    with refused("", "cut short"):
        read((tmp_path / "whole").read_bytes()[:-3001])


@pytest.mark.parametrize(
    "source",
    [
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pl.DataFrame(COLUMNS),
        pl.LazyFrame(COLUMNS),
        RECORDS,
    ],
    ids=range(5),
)
def test_frames(source):
    assert contents(read_table(source)) == COLUMNS


def test_a_frames_categories_stay_categorical_and_in_order():
    order = ["3", "1", "2"]
    frames = (
        pd.DataFrame({"c": pd.Categorical([1, 2, 3], [3, 1, 2])}),
        pl.DataFrame({"c": pl.Series(["1", "2", "3"], dtype=pl.Enum(order))}),
    )
    for frame in frames:
        (profile,) = read_table(frame).description.columns
        assert (profile.type, [level.value for level in profile.levels]) == ("text", order)


def test_columns_of_other_kinds_do_not_stop_the_reading():
    frame = pl.DataFrame(
        {"flag": [True, None], "day": [datetime.date(2020, 1, 2)] * 2, "list": [[1], [2]], "id": [2**60, 2**60 + 1]}
    )
    columns = read_table(frame).description.columns
    assert [column.type for column in columns] == ["boolean", "date", "empty", "text"]
    assert ("list" in columns[2].problem, columns[3].distinct) == (True, 2)


def test_streams_and_paths(tmp_path):
    text = as_csv(study_rows())
    for source in (io.StringIO(text), io.BytesIO(text.encode())):
        assert contents(read_table(source)) == contents(read(text))
    for path in (tmp_path / "absent.csv", tmp_path):
        with refused("", "Cannot open"):
            read_table(path)


def test_labels_and_declared_missing_values_are_kept(tmp_path):
    pyreadstat.write_sav(
        pl.DataFrame({"smoke": [1.0, 2.0, 9.0], "sex": ["F", "M", "F"]}),
        tmp_path / "a.sav",
        column_labels=["Smokes now", "Sex"],
        variable_value_labels={"smoke": {1: "Yes", 2: "No", 9: "Refused"}, "sex": {"F": "Female", "M": "Male"}},
        missing_ranges={"smoke": [9]},
    )
    smoke, sex = read_table(tmp_path / "a.sav").description.columns
    assert (smoke.label, smoke.missing, smoke.declared_missing) == ("Smokes now", 1, ["9"])
    assert [level.label for level in smoke.levels + sex.levels] == ["Yes", "No", "Female", "Male"]


@pytest.mark.parametrize("name", ["saved_by_r.rds", "saved_by_r.RData"])
def test_a_data_frame_that_r_saved(name):
    """The files are written by saved_by_r.R."""
    table = read_table(Path(__file__).parent / name)
    assert contents(table) == {
        "id": [1, 2, 3],
        "count": [4, None, 6],
        "dose": ["low", None, "high"],
        "case": [1, 0, None],
        "town": ["Århus", None, "b"],
        "day": ["2020-01-02", None, "1950-03-04"],
        "smoke": [1, 2, None],
        "notes": [None] * 3,
    }
    assert table["dose"].words == ("low", "high")
    assert (table["smoke"].label, table["smoke"].value_labels[1]) == ("Smokes now", "Yes")


def test_sheets():
    rows = [["Study"], [], ["y", "x", "day", "ok"], [1, "<0.5", datetime.date(2020, 1, 2), True], [0, 2, None, False]]
    book = workbook(cover=[["About"]], first=rows, second=[["a", "b"], [1, 2]])
    table = read(workbook(cover=[["About"]], first=rows))
    assert (table.description.reading.sheet, table.description.reading.header_row) == ("first", 3)
    assert [column.type for column in table.description.columns] == ["numeric", "mixed", "date", "boolean"]
    assert contents(read(book, sheet="second")) == contents(read(book, sheet=3)) == {"a": [1], "b": [2]}
    with refused("", 'Did you mean "second"'):
        read(book, sheet="secnd")


@pytest.mark.parametrize(
    ("name", "rows", "columns", "missing"),
    [
        *((f"pyreadstat_sample.{kind}", 5, 7, 3) for kind in ("csv", "dta", "sas7bdat", "sav")),
        ("pyreadstat_sample_missing.sav", 7, 7, 16),
        ("pyreadstat_missing_test.dta", 1, 9, 8),
        ("pyreadstat_missing_test.sas7bdat", 1, 9, 8),
        ("pyreadstat_missing_test.sav", 2, 1, 1),
        ("haven_tagged-na-double.dta", 8, 1, 3),
        ("haven_labelled-num-na.sav", 2, 1, 1),
        ("haven_umlauts.sav", 4, 1, 0),
        ("haven_types.dta", 2, 8, 0),
        ("haven_hadley.sas7bdat", 8, 7, 2),
        ("readxl_datasets.xlsx", 32, 11, 0),
        ("readxl_deaths.xlsx", 10, 6, 0),
        ("redcap_simple_data.csv", 5, 24, 0),
        ("redcap_longitudinal_default.rds", 18, 125, None),
    ],
)
def test_files_from_other_programs(public_data, name, rows, columns, missing):
    description = read_table(public_data / "formats" / name, {"sheet": 1} if "readxl" in name else {}).description
    assert (description.rows, len(description.columns)) == (rows, columns)
    assert missing in (None, sum(column.missing for column in description.columns))


def test_values_in_files_from_other_programs(public_data):
    folder = public_data / "formats"
    for kind in ("csv", "dta", "sas7bdat", "sav"):
        assert cells(read_table(folder / f"pyreadstat_sample.{kind}"), "mynum") == [1.1, 1.2, -1000.3, -1.4, 1000.3]
    assert "ä" in "".join(read_table(folder / "haven_umlauts.sav")["var1"].value_labels.values())
    assert "\n" in cells(read_table(folder / "redcap_simple_data.csv"), "address")[0]
    with pytest.warns(UserWarning, match="constructor"):
        frame = rdata.read_rds(folder / "redcap_longitudinal_default.rds")
    table = read_table(folder / "redcap_longitudinal_default.rds")
    np.testing.assert_array_equal(table["height"].values, frame["height"])


def test_the_flags_of_a_sas_transport_file_are_exactly_0_and_1(public_data):
    table = read_table(public_data / "nhanes" / "UHM_E.XPT")
    flags = [column for column in table.description.columns if column.name.endswith("LC")]
    assert len(flags) > 5
    assert {level.value for column in flags for level in column.levels} == {0, 1}


@pytest.mark.parametrize("zero", ["5.397605346934028e-79", "5.39760534693403E-79", "5.397605e-79", "5.40E-79", "5e-79"])
@pytest.mark.parametrize("form", ["csv", "excel", "parquet", "stata", "json", "frame", "factor"])
def test_what_pandas_made_of_a_sas_zero_is_zero(tmp_path, form, zero):
    columns, path = {"x": [float(zero), 1.0, 0.0], "p": [1e-79, 6e-79, 0.5]}, tmp_path / "file"
    source = {
        "csv": lambda: f"x,p\n{zero},1e-79\n1,6e-79\n0,0.5\n".encode(),
        "excel": lambda: workbook(a=[list(columns), *zip(*columns.values(), strict=True)]),
        "parquet": lambda: pl.DataFrame(columns).write_parquet(path) or path,
        "stata": lambda: pyreadstat.write_dta(pl.DataFrame(columns), path) or path,
        "json": lambda: json.dumps(columns).encode(),
        "frame": lambda: pd.DataFrame(columns),
        "factor": lambda: pd.DataFrame(columns).astype({"x": "category"}),
    }[form]()
    table = read_table(source)
    assert contents(table) == columns | {"x": ["0", "1", "0"] if form == "factor" else [0, 1, 0]}
    assert table["x"].labels().tolist() == [0, 1, 0]
    assert 'as 0 in "x".' in table.description.reading.notes[0]


def test_sas_zeros_in_a_study_and_in_single_precision():
    path = Path(__file__).parents[1] / "inputs" / "sas_zeros.csv"
    table = read_table(path)
    assert cells(table, "case") == cells(read_table(path.with_name("clean.csv")), "case")
    assert contents(read_table(pd.read_csv(path, dtype=np.float32))) == contents(table)


def test_a_stata_file_that_lacks_its_value_labels_is_refused(tmp_path):
    pyreadstat.write_dta(pl.DataFrame({"y": [0, 1]}), tmp_path / "a", variable_value_labels={"y": {0: "case"}})
    with refused("", "cut short"):
        read((tmp_path / "a").read_bytes()[:-40])


TYPED = [0.03, 0.7, 99.9, -0.000977, 1234.567, 0.0, None]
SINGLES = {
    "stata": lambda frame, file: frame.to_stata(file, write_index=False) or file.getvalue(),
    "parquet": lambda frame, file: pl.DataFrame({"x": frame.x.to_numpy()}).write_parquet(file) or file.getvalue(),
    "pandas": lambda frame, _: frame,
    "nullable pandas": lambda frame, _: frame.astype("Float32"),
}


@pytest.mark.parametrize("form", SINGLES)
def test_single_precision_is_read_as_it_was_typed(form):
    source = SINGLES[form](pd.DataFrame({"x": np.array(TYPED, np.float32)}), io.BytesIO())
    assert cells(read_table(source), "x") == TYPED


def test_no_single_changes_its_value_and_every_six_digit_decimal_comes_back():
    rng = np.random.default_rng(1)
    singles = rng.integers(0, 0x7F000000, 20_000, np.int32).view(np.float32)
    typed = [float(f"{digits}e{power}") for digits, power in rng.integers([-999_999, -15], [10**6, 1], (20_000, 2))]
    table = read_table({"any": singles, "typed": np.float32(typed)})
    assert (table["any"].values.astype(np.float32) == singles).all()
    assert table["typed"].values.tolist() == typed


@pytest.mark.parametrize(
    "source",
    [
        b"x,y\n1.5,0\n-99,1\n-99.0,1\n",
        workbook(a=[["x", "y"], [1.5, 0], [-99, 1], ["-99", 1]]),
        pd.DataFrame({"x": [1.5, -99, -99]}),
    ],
    ids=["csv", "excel", "frame"],
)
def test_a_number_given_as_missing_is_missing_in_every_format(source):
    assert cells(read_table(source, {"missing": ["-99"]}), "x") == [1.5, None, None]


def test_a_point_in_a_workbooks_text_is_no_decimal_mark_among_decimal_commas():
    content = workbook(a=[["x", "y"], ["1,5", 0], ["2,25", 1], [1.234, 1], ["1.234", 0]])
    assert read(content).description.columns[0].stray.examples == ["1.234"]
    assert cells(read(content, thousands="."), "x") == [1.5, 2.25, 1.234, 1234]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, lambda columns: {"t": np.array(columns["t"], "m8[ns]")}])
def test_durations_are_days(kind):
    assert cells(read_table(kind({"t": [datetime.timedelta(hours=36), None]})), "t") == [1.5, None]


def test_an_opendocument_sheet():
    def cell(value):
        kind = "string" if isinstance(value, str) else f'float" office:value="{value}'
        inner = "" if value is None else f' office:value-type="{kind}"'
        return f"<table:table-cell{inner}><text:p>{value or ''}</text:p></table:table-cell>"

    rows = [list(COLUMNS), *(record.values() for record in RECORDS)]
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{body}</table:table>')
    assert contents(read(file.getvalue())) == COLUMNS


def test_an_excel_97_workbook():
    assert contents(read_table(Path(__file__).with_name("excel97.xls"))) == COLUMNS
