"""Files as people save them give the clean file's table, or a message that names the cause."""

import csv
import gzip
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coexpo.design.preparing import prepare
from coexpo.errors import InputError
from tests.support.faults import refused
from tests.table.sample import as_csv, cells, contents, each_cell, read, study_rows

ROWS = study_rows()
HEADER, BODY = ROWS[0], ROWS[1:]
CLEAN = as_csv(ROWS)
COMMAS = each_cell(ROWS, lambda cell: cell.replace(".", ","))
NUMBERED = [[str(i), *row] for i, row in enumerate(BODY, 1)]
SAME = {
    "semicolons and decimal commas": as_csv(COMMAS, ";"),
    "quoted decimal commas": as_csv(COMMAS),
    "tabs": as_csv(ROWS, "\t"),
    "bars": as_csv(ROWS, "|"),
    "R's write.table": as_csv([HEADER, *NUMBERED], " ", quoting=csv.QUOTE_ALL),
    "R's write.csv": as_csv([["", *HEADER], *NUMBERED], quoting=csv.QUOTE_ALL),
    "BOM": CLEAN.encode("utf-8-sig"),
    "cp1252": CLEAN.encode("cp1252"),
    "UTF-16": as_csv(ROWS, "\t", "\r\n").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "CRLF": as_csv(ROWS, end="\r\n"),
    "CR": as_csv(ROWS, end="\r"),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "title rows": "Lead study, 2nd wave\nExported,2024\n\n" + CLEAN,
    "title rows from a spreadsheet": as_csv([["Lead study", "", "", "", ""], [""] * 5, *ROWS]),
    "group headings": as_csv([["Person", "", "Measured", "", "Place"], *ROWS]),
    "Excel's sep line": "sep=;\n" + as_csv(ROWS, ";"),
    "blank rows": as_csv([HEADER, [], *BODY[:9], [], [""] * 5, *BODY[9:], [], []]),
    "notes below": CLEAN + "\nSource: the county register\n",
    "trailing delimiters": as_csv([HEADER, *([*row, ""] for row in BODY)]),
    "empty columns": as_csv([[*row, "", ""] for row in ROWS]),
    "padded cells": as_csv([[f" {cell}\u00a0 " for cell in row] for row in ROWS]),
    **{f"{word} for missing": as_csv(each_cell(ROWS, lambda c, w=word: c or w)) for word in ("NA", ".", ".a", "#N/A")},
}


def test_the_clean_file():
    table = read(CLEAN)
    assert [column.type for column in table.description.columns] == ["text", "numeric", "numeric", "numeric", "text"]
    assert cells(table, "lead µg") == [float(row[2]) if row[2] else None for row in BODY]
    assert cells(table, "site") == [row[4] for row in BODY]


@pytest.mark.parametrize("form", SAME)
def test_another_form_gives_the_clean_table(form):
    table, clean = read(SAME[form]), read(CLEAN)
    assert contents(table) == contents(clean)
    assert table.description.data_hash == clean.description.data_hash


def test_the_reading_is_reported():
    reading = read(("Title\n" + as_csv(COMMAS, ";")).encode("cp1252")).description.reading
    assert (reading.encoding, reading.delimiter, reading.decimal, reading.header_row) == ("cp1252", ";", ",", 2)
    assert reading.notes == ["Left out 1 row above the column names."]


SUMS = ["", "15", f"{sum(float(row[2] or 0) for row in BODY):.2f}", f"{sum(float(row[3]) for row in BODY):.1f}", ""]


@pytest.mark.parametrize(
    ("rows", "pattern", "remedy"),
    [
        ([*ROWS, ["Total", "15", "", "", ""]], r'totals.* in row 32 \("Total"\)', {"last_row": 31}),
        ([*ROWS, SUMS], "totals.* in row 32", {"skip_rows": [32]}),
        (
            [*ROWS, ["", "0.5", f"{float(SUMS[2]) / 29:.2f}", f"{float(SUMS[3]) / 30:.0f}", ""]],
            "means.* in row 32",
            {"last_row": 31},
        ),
        ([HEADER, ["", "0/1", "µg/L", "g", ""], *BODY], "units or labels in row 2", {"skip_rows": [2]}),
        ([*ROWS[:11], HEADER, *ROWS[11:]], "header is repeated in row 12", {"skip_rows": [12]}),
        ([*ROWS[:5], ["P99", "1", "2.5"], *ROWS[5:]], "Row 6 .* 3 cells, and the header has 5", {"skip_rows": [6]}),
        ([*ROWS[:5], ["P9", "1", "2", "5", "30", ""], *ROWS[5:]], "Row 6 .* 6 cells", {"skip_rows": [6]}),
    ],
)
def test_a_doubtful_row_is_named_and_the_remedy_works(rows, pattern, remedy):
    with refused("", pattern):
        read(as_csv(rows))
    assert contents(read(as_csv(rows), **remedy)) == contents(read(CLEAN))


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        (b"", "empty"),
        ("\n\n", "empty"),
        ("y,x\n", "no rows of data"),
        ("1,2.5\n0,3.5\n", "no row of column names"),
        ('y,note\n1,"open\n0,a\n1,b\n', "Row 2 has a quotation mark"),
        (bytes(range(256)) * 9, "not a table"),
        ("<html><table></table></html>", "HTML"),
        (gzip.compress(CLEAN.encode())[:-30], "cut short"),
    ],
    ids=range(8),
)
def test_what_is_no_table_is_refused(content, pattern):
    with refused("", pattern):
        read(content)


@pytest.mark.parametrize(
    ("delimiter", "written", "option", "meant"),
    [
        (",", ["22,630", "1,200", "950"], {"thousands": ","}, [22630, 1200, 950]),
        (";", ["22,630", "1,200", "950"], {"decimal": ","}, [22.63, 1.2, 950]),
        (";", ["22.630", "1.200", "950"], {"thousands": "."}, [22630, 1200, 950]),
        (";", ["22.630", "1,5", "1.200"], {"thousands": "."}, [22630, 1.5, 1200]),
        (",", ["22 630", "1.5", "1 200.5"], {"thousands": " "}, [22630, 1.5, 1200.5]),
    ],
)
def test_thousands_separators_are_never_guessed(delimiter, written, option, meant):
    text = as_csv([["y", "x"], *zip("010", written, strict=True)], delimiter)
    with refused("/exposures/0", "thousands separator"):
        prepare(read(text), {"outcome": "y", "exposures": ["x"]})
    assert cells(read(text, **option), "x") == meant


def test_one_clear_cell_settles_the_decimal_mark_for_the_file():
    assert contents(read("a;b;c\n1,250;2;<0,05\n2,500;0,5;1\n")) == {"a": [1.25, 2.5], "b": [2, 0.5], "c": ["<0.05", 1]}


def test_options_override_what_is_found():
    text = "2019,2020,Łódź\n1,2,NA\n3,4\n".encode("cp1250")
    table = read(text, header_row=1, encoding="cp1250", missing=["3"], short_rows="pad")
    assert contents(table) == {"2019": [1, None], "2020": [2, 4], "Łódź": ["NA", None]}


@pytest.mark.parametrize(
    ("written", "kind", "meant"),
    [
        (["TRUE", "false", ""], "boolean", [1, 0, None]),
        (["None", "Some", "None"], "text", ["None", "Some", "None"]),
        (["<25", "25-30", ">=30"], "text", ["<25", "25-30", ">=30"]),
        (["1.5", "refused", "2"], "mixed", [1.5, "refused", 2]),
        (["ND", "ND", "0.2"], "mixed", ["ND", "ND", 0.2]),
        (["\u22121.5", "1e3", "+.5"], "numeric", [-1.5, 1000, 0.5]),
        (["2020-01-31", "", "2021-02-01"], "date", ["2020-01-31", None, "2021-02-01"]),
        (["90071992547409931", "90071992547409932", ""], "text", ["90071992547409931", "90071992547409932", None]),
        (["", "NA", ""], "empty", [None] * 3),
    ],
)
def test_a_columns_type(written, kind, meant):
    table = read(as_csv([["n", "x"], *enumerate(written)]))
    assert (table.description.columns[1].type, cells(table, "x")) == (kind, meant)


def test_a_last_row_with_gaps_and_a_level_called_total_are_data():
    table = read("id,age,surgery\na,50,partial\nb,61,none\nc,47,none\nd,52,total\ne,,\n")
    assert cells(table, "surgery") == ["partial", "none", "none", "total", None]


def test_a_repeated_name_is_an_error_only_if_it_is_used():
    table = read("y,x,z,z\n0,1.5,1,2\n1,2.5,3,1\n0,0.5,2,2\n")
    assert prepare(table, {"outcome": "y", "exposures": ["x"]}).flow.rows_used == 3
    with refused("/exposures/0", "2 columns of this name"):
        prepare(table, {"outcome": "y", "exposures": ["z"]})


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8), st.sampled_from(".,"))
def test_every_float_is_read_exactly(numbers, mark):
    rows = [["x", "sure"], *([repr(number).replace(".", mark), f"0{mark}5"] for number in numbers)]
    assert cells(read(as_csv(rows, ";")), "x") == numbers


@settings(max_examples=300)
@given(st.text(',;"\n\r\t 01.a<\0é', max_size=40))
def test_any_text_is_read_or_refused_for_a_stated_cause(text):
    try:
        assert read(text).description.rows
    except InputError as error:
        assert "could not be read" not in str(error)  # noqa: PT017


@pytest.mark.parametrize("word", ["Århus", "µg/L", "é", "±", "€", "“x”", "ÅÄÖ", "½", "São Paulo"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_one_odd_word_is_enough_to_tell_the_encoding(encoding, word):
    assert contents(read(f"{word},y\n1,2\n".encode(encoding))) == {word: [1], "y": [2]}


def test_files_of_two_encodings_that_were_joined():
    with refused("", "partly UTF-8"):
        read(CLEAN.encode() + as_csv(BODY).encode("cp1252"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16-le", "utf-16-be"])
def test_a_first_accent_far_into_a_file(encoding):
    text = "\ufeff" * ("16" in encoding) + "y,site\r\n" + "1,Copenhagen\r\n" * 170_000 + "0,Århus\r\n"
    assert read(text.encode(encoding))["site"].words == ("Copenhagen", "Århus")
