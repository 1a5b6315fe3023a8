"""Labels, percent changes, Table 1, the flow figure and the Word file."""

import io
import re

import docx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coexpo
from coexpo import report
from coexpo.design.preparing import prepare
from coexpo.errors import InputError
from coexpo.report.document import ReportContents
from coexpo.report.figures.names import BREAK, clipped, naming
from coexpo.report.findings import findings
from coexpo.report.manuscript import manuscript
from coexpo.results.fit_set import FitSet
from coexpo.results.registry import TABLES
from tests.support.faults import refused
from tests.support.studies import REQUIRED_OPTIONS, SHAPED, designed, fitted, study

CODEBOOK = """Variable,Label,Unit,Class,LOD,Substitute,Notes
x1,Lead,µg/dL,metals,0.3,limit/2,venous
x2,Cadmium,,metals; smoke,,,
x3,A congener,,,,,
x4,A congener,,,,,
age,Age,years,,,,
measure,Weight,g,,,,
absent,Not in this table,,,,,
""".encode()
TABLE = study().assign(x1=lambda t: np.exp(t.x1), measure=lambda t: np.exp(0.1 * t.measure))
TABLE.loc[:5, "x2"] = None


@pytest.fixture(scope="module")
def fit():
    keys = {"outcome": {"column": "measure", "transform": "log"}, "codebook": coexpo.read_codebook(CODEBOOK)}
    keys |= {"missing": "drop", "filter": {"column": "age", "at_least": 30}}
    return fitted(TABLE, "SP2", "gaussian", {"draws": 100}, **SHAPED, **keys)


def texts(picture):
    found = re.findall(r"<text[^>]*>([^<]*)", picture.to_bytes("svg").decode())
    return " ".join(found)


def test_a_codebook_gives_classes_rules_and_labels(fit):
    lead, cadmium = fit.design.exposures[:2]
    assert (lead.label, lead.classes, cadmium.classes) == ("Lead (µg/dL)", ["metals"], ["metals", "smoke"])
    assert fit.design.model.copies[0].x[:, 0].min() * lead.divisor == pytest.approx(0.15)
    again = prepare(coexpo.read_table(TABLE), fit.summary.spec)
    assert again.terms == fit.design.terms
    own = designed(TABLE, exposures=[{"columns": "x1", "class": "own"}], codebook=coexpo.read_codebook(CODEBOOK))
    assert own.exposures[0].classes == ["own"]


def test_a_codebook_with_a_mistake_is_refused():
    with refused("", 'for "x1".*not a choice'):
        coexpo.read_codebook(CODEBOOK.replace(b"limit/2", b"half"))
    with refused("", 'lists "x3" twice'):
        coexpo.read_codebook(CODEBOOK.replace(b"x4,", b"x3,"))


@pytest.mark.parametrize("name", [name for name in TABLES if name != "terms"])
def test_no_table_shows_a_name_that_has_a_label(fit, name):
    try:
        table = fit.table(name, **REQUIRED_OPTIONS.get(name, {}))
    except InputError:
        assert TABLES[name].inapplicable(fit.summary) or TABLES[name].scope == "batch"
        return
    shown = [heading.label for heading in table.headings] + [row.cells[0].text for row in table.rows]
    assert not [text for text in shown if re.match(r"x[12]\b", text)] or name == "contrast"


@pytest.mark.parametrize("name", ["forest", "curves", "correlations", "densities", "modification", "interactions"])
def test_figures_have_labels(fit, name):
    found = texts(fit.figure(name))
    assert "Cadmium" in found
    assert not re.search(r"\bx[12]\b", found)


def test_programs_keep_the_names_and_alike_labels_are_told_apart(fit):
    columns = fit.table().columns()
    assert dict(zip(columns["exposure"], columns["label"], strict=True)) == {
        "x1": "Lead (µg/dL)",
        "x2": "Cadmium",
        "x3": "A congener [x3]",
        "x4": "A congener [x4]",
    }


@given(st.sets(st.integers(1, 209), min_size=2, max_size=20), st.integers(0, 40), st.integers(8, 36), st.booleans())
def test_names_are_never_cut_to_be_alike(numbers, length, most, wrap):
    names = [f"serum_{'a' * length}pcb{number}_lipid_adjusted{'b' * length}" for number in numbers]
    with naming({}, names):
        shown = [clipped(name, most, wrap) for name in names]
    assert len(set(shown)) == len(names)
    if wrap and len(names[0]) <= 2 * most:
        assert shown[0].replace(BREAK, "") == names[0]


def test_a_logged_outcome_is_a_percent_change(fit):
    table, effect = fit.table(), fit.summary.exposures[0]
    assert table.title == "Percent changes in Weight (g) under SP2"
    assert table.columns()["percent_change_upper"][0] == pytest.approx(100 * (np.exp(effect.upper) - 1))
    joint = fit.table("joint").columns()["percent_change"][0]
    assert joint == pytest.approx(100 * (np.exp(fit.joint().effects[0].median) - 1))
    assert fit.table("comparison").columns()["SP2 upper"][0] == table.columns()["percent_change_upper"][0]
    assert "Percent change" in texts(fit.figure())
    assert "a percent change of" in " ".join(findings(FitSet(fit), 0.95))


def test_tables_say_what_was_adjusted_for_and_on_how_many(fit):
    used = TABLE.query("age >= 30").x2.count()
    for name in "estimates", "joint", "curves", "comparison":
        assert f"Based on {used} participants, adjusted for Age (years)." in fit.table(name).notes


def test_table_1(fit):
    used, found = TABLE.query("age >= 30").dropna(), fit.table("descriptives").to_pandas().set_index("variable")
    lead = used.x1.mask(used.x1 < 0.3, 0.15)
    assert found.geometric_mean["x1"] == pytest.approx(np.exp(np.log(lead).mean()))
    assert found.detected["x1"] == pytest.approx((used.x1 >= 0.3).mean())
    assert found.missing["x2"] == TABLE.query("age >= 30").x2.isna().sum()


def test_the_flow_figure(fit):
    found = texts(fit.figure("flow"))
    assert f"Excluded (n = {(TABLE.age < 30).sum()}) Did not meet the criterion Age (years) at least 30" in found
    assert f"Analysed (n = {fit.summary.data.rows_used})" in found


def test_the_word_file(fit):
    file = docx.Document(io.BytesIO(manuscript(ReportContents(fit, 0.95))))
    prose = " ".join(paragraph.text for paragraph in file.paragraphs)
    assert "We included participants if Age (years) was at least 30" in prose
    assert "NOT CONVERGED" in prose
    assert "Table 1. Description of the participants analysed" in prose
    cells = [cell.text for row in file.tables[1].rows for cell in row.cells]
    assert all(cell.text in cells for row in report.table(fit).rows for cell in row.cells)
    assert len(file.inline_shapes) == 4
