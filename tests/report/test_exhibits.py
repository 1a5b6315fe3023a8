import csv
import io
import subprocess
import sys

import numpy as np
import openpyxl
import pytest
from rich.console import Console

import coexpo
from coexpo import report
from coexpo.presentation import formatting as fmt
from coexpo.presentation.result_table import ResultTable
from coexpo.results.design_tables import dataset_table
from coexpo.results.registry import TABLES
from tests.report.conftest import NAMES
from tests.support.faults import refused
from tests.support.studies import IMPUTED, OF_GROUPS, REQUIRED_OPTIONS, fitted, study

PLAIN_TABLES = [name for name in TABLES if name not in (*REQUIRED_OPTIONS, *OF_GROUPS, IMPUTED)]
MEASURES = {
    "logistic": "Odds ratio",
    "conditional_logistic": "Odds ratio",
    "gaussian": "Difference",
    "poisson": "Rate ratio",
    "cox": "Hazard ratio",
}


def file(fits, name, format):
    return report.table(fits, name).to_bytes(format)


@pytest.mark.parametrize("name", PLAIN_TABLES)
def test_a_table_that_depends_on_the_level_says_it_in_every_format(shaped, name):
    usual, narrow = (report.table(shaped, name, level) for level in (0.95, 0.8))
    if usual == narrow:
        assert "level" not in narrow.columns()
        return
    assert set(usual.to_polars()["level"]) <= {0.95}
    assert list(narrow.to_pandas()["level"]) == [0.8] * len(narrow.rows)
    written = narrow.to_bytes("csv").decode()
    assert [row["level"] for row in csv.DictReader(io.StringIO(written))] == ["0.8"] * len(narrow.rows)
    sheet = openpyxl.load_workbook(io.BytesIO(narrow.to_bytes("xlsx")))
    assert "level" in [cell.value for cell in sheet.active[3]]


def number(text):
    return float(text.replace(fmt.MINUS, "-").replace(",", ""))


@pytest.mark.parametrize("family", MEASURES)
def test_estimates_are_the_quantiles_of_the_draws_under_the_right_name(fit_of, family):
    fit = fit_of("P2", family)
    table = fit.table(level=0.9)
    expected = np.quantile(fit["x1"], [0.5, 0.05, 0.95])
    expected = expected if family == "gaussian" else np.exp(expected)
    place = [heading.label for heading in table.headings].index(f"{MEASURES[family]} (90% CrI)")
    cell = table.rows[0].cells[place]
    assert cell.values == pytest.approx(expected)
    assert [number(part.strip("(,)")) for part in cell.text.split()] == pytest.approx(expected, abs=0.005)
    assert cell.strong
    assert [row.section for row in table.rows] == ["active", "active", "inert", "inert"]


@pytest.mark.parametrize("name", PLAIN_TABLES)
def test_every_table_says_in_every_format_that_its_fit_did_not_converge(awkward, name):
    table = awkward.table(name)
    assert ResultTable.model_validate_json(file(awkward, name, "json")) == table
    for format in "txt", "html", *["csv"] * bool(table.rows):
        assert b"NOT CONVERGED" in file(awkward, name, format)
    assert "NOT CONVERGED" in openpyxl.load_workbook(io.BytesIO(file(awkward, name, "xlsx"))).active["A2"].value


@pytest.mark.parametrize("name", PLAIN_TABLES)
def test_every_table_takes_several_fits_and_raises_no_false_alarm(shaped, name):
    table = report.table(shaped, name)
    assert table.warning is None
    assert all(len(row.cells) == len(table.headings) for row in table.rows)
    assert {len(values) for values in table.columns().values()} == {len(table.rows)}


def test_stacked_fits_keep_their_numbers_in_their_columns(four):
    columns = report.table(four, "joint").columns()
    assert columns["fit"] == [prior for prior in four for _ in range(3)]
    assert columns["odds_ratio"] == [each.ratio.median for fit in four.values() for each in fit.joint().effects]
    assert [value is not None for value in columns["prob_any_nonzero"]] == [False] * 9 + [True] * 3


def test_only_the_fit_that_did_not_converge_is_blamed(fit_of):
    fits = {"long": fit_of(), "short": fitted(study(), sampling={"draws": 20})}
    for name in "comparison", "estimates", "convergence":
        assert "(short)" in report.table(fits, name).warning


def test_many_fits_run_down_the_comparison(fit_of):
    fit = fit_of()
    columns = report.table({f"fit {i}": fit for i in range(13)}, "sensitivity").columns()
    assert columns["exposure"] == [name for name in ("x1", "x2", "x3", "x4") for _ in range(13)]
    assert columns["estimate"][13] == fit.summary.exposures[1].ratio.median


def test_an_effect_that_the_data_cannot_bound_is_marked():
    table = study()
    table["x5"] = ((table.case == 0) & (table.index < 15)).astype(int)
    row = fitted(table).table("comparison").rows[-1]
    assert [cell.text for cell in row.cells[2:5]] == ["0", "inestimable", "inestimable"]
    assert row.cells[5].text.endswith("†")


def test_names_stay_text(awkward):
    rows = list(csv.DictReader(io.StringIO(file(awkward, "correlations", "csv").decode())))
    assert [row["exposure"] for row in rows] == list(rows[0])[1:5] == ["'=cmd()", *NAMES[1:]]
    for name in "estimates", "correlations":
        sheet = openpyxl.load_workbook(io.BytesIO(file(awkward, name, "xlsx"))).active
        cells = [cell for row in sheet.iter_rows() for cell in row]
        assert set(NAMES) <= {cell.value for cell in cells}
        assert all(cell.data_type != "f" for cell in cells)
    assert all(name in str(awkward.table()) for name in NAMES)
    for html in awkward._repr_html_(), awkward.selection()._repr_html_():
        assert "&lt;b&gt;x&lt;/b&gt;" in html
        assert "<b>" not in html
        assert "<i>" not in html


def test_a_name_cannot_command_the_terminal(fit_of):
    assert "\x1b" not in str(report.table({"a\x1b[2J": fit_of(), "b": fit_of()}, "comparison"))


def test_excel_has_the_numbers_in_full_level_with_their_rows(fit_of):
    fit = fit_of()
    rows = list(openpyxl.load_workbook(io.BytesIO(file(fit, "estimates", "xlsx"))).active.values)
    place = rows[2].index("odds_ratio")
    found = {row[0]: row[place] for row in rows[3:] if row[place]}
    assert found == pytest.approx({each.name: each.ratio.median for each in fit.summary.exposures}, rel=1e-14)


@pytest.mark.parametrize("width", [40, 80])
def test_a_narrow_terminal_cuts_no_number(four, width):
    table, console = report.table(four, "comparison"), Console(file=io.StringIO(), width=width)
    console.print(table)
    printed = console.file.getvalue()
    assert max(map(len, printed.splitlines())) <= width
    assert all(cell.text in printed for row in table.rows for cell in row.cells)


def test_a_terminal_keeps_a_probability_of_zero_beside_its_fit(four):
    table = report.table({"first": four["P2"], "second": four["SP2"], "third": four["P1"]}, "sensitivity")
    for width in range(50, 100):
        (console := Console(file=io.StringIO(), width=width)).print(table)
        assert "second" in next(line for line in console.file.getvalue().splitlines() if "P(zero)" in line)


def test_a_predictive_check_of_rates_does_not_call_them_means(fit_of):
    assert (
        "Events per unit of person-time, by fitted value"
        in fit_of("P2", "poisson").table("predictive").columns()["section"]
    )


def test_what_has_no_meaning_is_refused_with_the_reason(fit_of, tmp_path):
    with refused("", "Fit the prior SP2"):
        fit_of().table("selection")
    with refused("/name", 'Did you mean "joint"'):
        fit_of().table("joints")
    with refused("", r"\.csv"):
        fit_of().table().save(tmp_path / "table.doc")


def test_data_frames_hold_the_numbers(four):
    table = report.table(four, "comparison")
    expected = [each.prob_zero for each in four["SP2"].summary.exposures]
    assert list(table.to_pandas()["SP2 prob_zero"]) == list(table.to_polars()["SP2 prob_zero"]) == expected


def test_a_dataset_is_described():
    found = coexpo.read_table(b"dose;sex\n1,5;F\n;F\n" + b"".join(b"%d,25;M\n" % n for n in range(2, 9)), name="a.csv")
    table = dataset_table(found.description)
    assert [[cell.text for cell in row.cells] for row in table.rows] == [
        ["dose", "numeric", "1", "1.5 to 8.25"],
        ["sex", "text", "0", "F (2) and M (7)"],
    ]
    assert 'decimal ","' in table.notes[0]


def test_a_client_prints_a_summary_without_heavy_libraries(fit_of):
    code = (
        "import sys, coexpo_client\n"
        "from coexpo.results.registry import overview; from coexpo.schemas.summary import Summary\n"
        "print(*overview(Summary.model_validate_json(sys.stdin.read())))\n"
        "assert not {'scipy', 'matplotlib', 'polars', 'numba'} & set(sys.modules)"
    )
    summary = fit_of().summary.model_dump_json()
    done = subprocess.run([sys.executable, "-c", code], input=summary, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Odds ratios for case under P2" in done.stdout
