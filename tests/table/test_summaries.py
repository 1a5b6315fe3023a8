"""Rows of totals and other summaries are all named in one refusal, and rows of data are not."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from coexpo.errors import InputError
from coexpo.table import read_table
from tests.support.faults import refused
from tests.table.sample import as_csv, read, workbook

INPUTS = Path(__file__).parents[1] / "inputs"
CLEAN = pd.read_csv(INPUTS / "clean.csv")
STATISTICS = ["sum", "mean", "median", "std", "min", "max", "count"]


def as_file(frame):
    return frame.to_csv(index=False, float_format="%.15g").encode()


def remedied(source, **options):
    """The rows that the refusal says to skip, and the table without them."""
    with pytest.raises(InputError) as caught:
        read_table(source, options)
    [rows] = [part.value for part in caught.value.faults[0].parts if getattr(part, "key", "") == "reading.skip_rows"]
    return rows, read_table(source, options | {"skip_rows": rows})


def assert_remedy_gives(clean, source, **options):
    assert remedied(source, **options)[1].description.data_hash == read(as_file(clean)).description.data_hash


def summaries(frame, statistics, label=None, digits=3):
    """Rows that summarise `frame`, with the label where its identifiers are."""
    rows = frame.drop(columns="id", errors="ignore").agg(statistics).round(digits)
    return rows.assign(id=label)[frame.columns] if "id" in frame else rows


def joined(*frames):
    return pd.concat([frame.astype(object) for frame in frames], ignore_index=True)


@pytest.mark.parametrize(
    ("name", "rows"),
    [("footer_six_rows", [*range(202, 208)]), ("footer_italian", [202, 203]), ("subtotal", [102])],
)
def test_the_remedy_gives_the_clean_table(name, rows):
    named, table = remedied(INPUTS / f"{name}.csv")
    assert named == rows
    assert table.description.data_hash == read_table(INPUTS / "clean.csv").description.data_hash


def test_skipping_or_cutting_some_of_the_rows_does_not_hide_the_others():
    assert remedied(INPUTS / "footer_six_rows.csv", skip_rows=[202])[0] == [*range(202, 208)]
    assert remedied(INPUTS / "footer_six_rows.csv", last_row=203)[0] == [202, 203]


def test_a_named_row_may_be_declared_data():
    with refused("", r'rows 202 \("Totale"\), 203 \("Dev. std"\).* keep_rows'):
        read_table(INPUTS / "footer_italian.csv")
    assert read_table(INPUTS / "footer_italian.csv", {"skip_rows": [202], "keep_rows": [203]}).description.rows == 201


LABELLINGS = {
    "a word among numbers": (CLEAN, "合計"),
    "a gap among numbers": (CLEAN, None),
    "a word among codes": (CLEAN.assign(id="P" + CLEAN.id.astype(str)), "Итого"),
    "a word among towns": (CLEAN.assign(id=["Oslo", "Bergen"] * 100), "I alt"),
    "no identifiers": (CLEAN.drop(columns="id"), None),
}


@pytest.mark.parametrize("above", [False, True])
@pytest.mark.parametrize("statistics", [*([each] for each in STATISTICS), STATISTICS[::-1]], ids="-".join)
@pytest.mark.parametrize("labelling", LABELLINGS)
def test_any_statistic_below_or_above_the_data(labelling, statistics, above):
    clean, label = LABELLINGS[labelling]
    parts = [clean, summaries(clean, statistics, label)]
    assert_remedy_gives(clean, as_file(joined(*parts[:: -1 if above else 1])))


@pytest.mark.parametrize(("size", "statistics"), [(5, ["sum"]), (50, ["mean"]), (40, ["mean", "std", "count"])])
@pytest.mark.parametrize("labelling", LABELLINGS)
def test_subtotals_and_a_grand_total(labelling, size, statistics):
    clean, label = LABELLINGS[labelling]
    blocks = [clean[start : start + size] for start in range(0, len(clean), size)]
    parts = [part for block in blocks for part in (block, summaries(block, statistics, label))]
    assert_remedy_gives(clean, as_file(joined(*parts, summaries(clean, ["sum"], label))))


BARE, CODED = LABELLINGS["no identifiers"][0], LABELLINGS["a word among codes"][0]


@pytest.mark.parametrize(
    ("clean", "footer"),
    [
        (BARE, summaries(BARE, ["sum"])[["case"]]),
        (BARE, summaries(BARE, ["sum", "mean"], digits=0)),
        (BARE, summaries(BARE, ["mean"], digits=1)),
        (BARE, summaries(BARE, ["mean"]).assign(case=54)),
        (BARE.round(1), summaries(BARE, ["mean", "sum"])),
        (BARE[:190], summaries(BARE, ["sum"])),
        (CODED[:60], summaries(CODED, ["sum"], "Yhteensä")),
        (CODED, summaries(CODED, ["sem", "mean", "skew"], ["SE", "M", "Schiefe"])),
        (CLEAN, summaries(CLEAN, ["kurt"], "Curtosi")),
        (CLEAN, summaries(CLEAN, ["skew"])),
        (CODED, summaries(CODED, ["var"], "Variance")),
        (CODED[["id", "y", "a"]], summaries(CODED[["id", "y", "a"]], ["var"], "Varianz")),
        (BARE, summaries(BARE, ["var"])),
    ],
    ids=[
        *("one cell", "whole", "rounded", "mixed", "hidden digits", "stale", "very stale", "beside a mean", "unknown"),
        *("a gap", "variance", "only a label", "only fractions"),
    ],
)
def test_footers_as_spreadsheets_have_them(clean, footer):
    assert_remedy_gives(clean, as_file(joined(clean, footer)))


@pytest.mark.parametrize("above", [False, True])
@pytest.mark.parametrize("prefix", ["", "Total "])
@pytest.mark.parametrize(
    ("table", "sites"), [(CLEAN, 2), (CLEAN, 20), (CODED, 3), (BARE, 5)], ids=["numbers", "many", "codes", "bare"]
)
def test_totals_by_group_of_rows_that_are_not_sorted(table, sites, prefix, above):
    clean = table.assign(site=np.random.default_rng(sites).choice(list("ABCDEFGHIJKLMNOPQRST")[:sites], len(table)))
    totals = clean.drop(columns="id", errors="ignore").groupby("site", as_index=False).sum().round(2)
    parts = [clean, totals.assign(site=prefix + totals.site)]
    assert_remedy_gives(clean, as_file(joined(*parts[:: -1 if above else 1])[clean.columns]))


def test_the_most_exposed_people_may_come_last():
    workers = CLEAN[:5].assign(id=range(201, 206), a=CLEAN.a + 500, b=CLEAN.b + 900)
    for columns in CLEAN.columns, BARE.columns:
        assert read(as_file(joined(CLEAN, workers)[columns])).description.rows == 205


def test_units_repeated_headers_and_totals_are_named_together():
    header, *lines = as_file(joined(CLEAN, summaries(CLEAN, ["sum"], "Suma"))).splitlines()
    source = b"\n".join([header, b",kg,,ng,ng,years", *lines[:50], header, *lines[50:], b"", b"Source: a register"])
    assert remedied(source)[0] == [2, 53, 204]
    assert_remedy_gives(CLEAN, source)


def test_totals_above_the_names_are_left_out():
    table = read(b"Totaal,602.38,54,347.9,322.68,10030\n" + as_file(CLEAN))
    assert table.description.data_hash == read(as_file(CLEAN)).description.data_hash


@pytest.mark.parametrize("form", ["excel", "frame", "stata", "json", "gzip"])
def test_other_formats_made_from_such_a_sheet(tmp_path, form):
    sheet = joined(BARE, pd.DataFrame({"y": [np.nan]}), summaries(BARE, ["mean", "sum"])).astype(float)
    pyreadstat.write_dta(sheet, tmp_path / "a.dta")
    source = {
        "excel": workbook(a=[list(sheet), *sheet.astype(object).where(sheet.notna(), None).to_numpy().tolist()]),
        "frame": sheet,
        "stata": tmp_path / "a.dta",
        "json": sheet.to_json(orient="records").encode(),
        "gzip": gzip.compress(as_file(sheet)),
    }[form]
    assert_remedy_gives(BARE, source)


@pytest.mark.parametrize("labelling", ["a word among numbers", "no identifiers"])
def test_a_large_file(labelling):
    rng, label = np.random.default_rng(1), LABELLINGS[labelling][1]
    clean = pd.DataFrame(rng.lognormal(size=(100_000, 4)).round(4), columns=list("abcd"))
    clean = clean.reset_index(names="id") if label else clean
    first, rest = clean[:70_000], clean[70_000:]
    source = as_file(joined(first, summaries(first, ["mean"], label), rest, summaries(clean, STATISTICS[::-1], label)))
    assert len(source) > 2 * 2**20
    assert_remedy_gives(clean, source)


@pytest.mark.parametrize("size", [500, 1500])
def test_subtotals_with_no_mark_after_long_blocks(size):
    rng = np.random.default_rng(size)
    blocks = [pd.DataFrame(rng.normal(50, 12, (size, 4)).round(1), columns=list("abcd")) for _ in range(3)]
    parts = [part for block in blocks for part in (block, summaries(block, ["sum"]))]
    assert_remedy_gives(joined(*blocks), as_file(joined(*parts[:-1])))


def test_too_many_subtotals_to_list():
    rows = [row for i in range(600) for row in ([2 * i, 1, i], [2 * i + 1, 0, 5], ["Sum", 1, i + 5])]
    with refused("", "and 588 more. Delete all such rows"):
        read(as_csv([["id", "y", "x"], *rows]))


@pytest.mark.parametrize("rows", [4, 6, 10, 30, 200])
def test_ordinary_tables_are_read(rows):
    rng = np.random.default_rng(rows)
    for _ in range(40):
        shared = rng.normal(size=rows)
        amount = np.exp(shared + 0.3 * rng.normal(size=(3, rows))).round(2)
        kinds = {
            "id": [f"P{i}" for i in range(rows)],
            "set": np.arange(rows) // 2,
            "flag": rng.binomial(1, 0.2, rows),
            "other flag": (shared > 0).astype(int),
            "count": rng.poisson(1.5, rows),
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(20, 80, rows)),
            "amount": np.sort(amount[0]),
            "filled in": np.maximum(amount[1], 0.5),
            "censored": np.where(amount[2] < 0.5, "<LOD", amount[2].astype(str)),
        }
        frame = pd.DataFrame(kinds).iloc[:, np.sort(rng.permutation(len(kinds))[: rng.integers(2, 7)])]
        assert read_table(frame).description.rows == rows


@pytest.mark.parametrize("visits", [3, 8])
@pytest.mark.parametrize("between", [b"", b"\n"], ids=["together", "blank lines"])
def test_a_persons_repeated_rows_are_data(visits, between):
    header, *lines = as_file(CLEAN).splitlines()
    people = (b"".join(b"%s,%d\n" % (line, visit) for visit in range(visits)) for line in lines)
    assert read(header + b",visit\n" + between.join(people)).description.rows == 200 * visits


def test_public_tables_are_read(public_data):
    paths = [path for path in public_data.rglob("*") if path.suffix.lower() in (".csv", ".gz", ".xpt", ".dta", ".sav")]
    assert len(paths) > 20
    assert all(read_table(path).description.rows for path in paths)


def test_replicate_weights_are_no_summary():
    rng = np.random.default_rng(0)
    weight, unit = rng.lognormal(3, 0.7, 3000), np.arange(3000) // 50
    factors = rng.choice([0.3, 1.7], (60, 32))[unit]
    sheet = pd.DataFrame(weight[:, None] * factors).add_prefix("rep").assign(weight=weight)
    assert read_table(as_file(sheet)).description.rows == 3000
