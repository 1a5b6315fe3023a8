import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coexpo
from coexpo.design.derived import with_derived
from coexpo.design.findings import Findings
from coexpo.design.precheck import precheck
from coexpo.errors import InputError
from coexpo.spec import parse_spec
from coexpo.table.writing import as_frame
from tests.support.faults import refused
from tests.support.studies import designed, spec, study

TABLE = coexpo.read_table(
    {
        "told": [1, 2, 2, None, None],
        "hba1c": [None, 7.0, 5.0, 6.5, 5.5],
        "town": ["Ulm", "Bonn", "Ulm", None, "Kiel"],
        "in date": ["2020-01-01", "2020-02-01", None, "2019-12-31", "2020-01-01"],
        "out.date": ["2020-01-31", "2021-02-01", "2021-01-01", "2020-01-01", "2020-01-01"],
    }
)


def derive(expression, findings=None, **keys):
    given = parse_spec({"outcome": "y", "exposures": "x", "derived": {"new": expression}} | keys)
    return as_frame(with_derived(TABLE, given, findings or Findings()))["new"].to_list()


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("told == 1 or hba1c >= 6.5", [1, 1, 0, 1, None]),
        ("told = 1 | HBA1C >= 6.5", [1, 1, 0, 1, None]),
        ("told == 1 & !(hba1c < 6)", [None, 0, 0, None, 0]),
        ("-hba1c^2 + 1/2", [None, -48.5, -24.5, -41.75, -29.75]),
        ("5 < hba1c <= 6.5", [None, 0, 0, 1, 1]),
        ("hba1c * 0.1 * 3 >= 1.95 and 0.1 + 0.2 == 0.3", [None, 1, 0, 1, 0]),
        ("town not in ['Ulm', \"Kiel\"]", [0, 1, 0, None, 0]),
        ("ifelse(told == 1, 10, hba1c)", [10, 7, 5, None, None]),
        ("'high' if hba1c > 6 else NA", [None, "high", None, "high", None]),
        ("coalesce(told, hba1c) + missing(told)", [1, 2, 2, 7.5, 6.5]),
        ("max(told, hba1c)", [None, 7, 5, None, None]),
        ("recode(town, {('Ulm', 'Bonn'): 1}, 0)", [1, 1, 1, None, 0]),
        ("recode(told, {1: 'yes', 2: 'no'})", ["yes", "no", "no", None, None]),
        ("cut(hba1c, [5.5, 6.5])", [None, "≥6.5", "<5.5", "≥6.5", "5.5 to <6.5"]),
        ("out.date - `in date`", [30, 366, None, 1, 0]),
        ("min(out.date, '2020-12-31') - date('2020-01-01')", [30, 365, 365, 0, 0]),
        ("year(out.date) + (out.date > '2021-01-01')", [2020, 2022, 2021, 2020, 2020]),
        ("round(log2(told) + hba1c / 3, 1)", [None, 3.3, 2.7, None, None]),
    ],
)
def test_values_and_the_rules_for_missing_ones(expression, expected):
    assert derive(expression) == expected


def test_missing_codes_come_first_and_undefined_steps_are_counted():
    assert derive("told == 1", missing_codes={"told": [2]}) == [1, None, None, None, None]
    assert derive("1 / (hba1c - 5) > 0", findings := Findings()) == [None, 1, None, 1, 1]
    assert "missing in 1 row" in findings.cautions[0].detail


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("hba1", 'Did you mean "hba1c"'),
        ("town == 'Ulmm'", "never has the value"),
        ("town + 1", "is text"),
        ("told or hba1c > 6", "no condition"),
        ("recode(told, {1: 0})", "what 2 becomes"),
        ("told == NA", r"missing\(x\)"),
        ("lg(told)", 'Did you mean "log"'),
        ("(told", "never closed"),
    ],
)
def test_a_mistake_is_named(expression, message):
    with refused("/derived/new", message):
        derive(expression)


@pytest.mark.parametrize(
    "expression",
    [
        "__import__('pathlib').Path('made').touch()",
        "open('made', 'w')",
        "eval('1')",
        "(told).__class__",
        "told.__class__",
        "[x for x in told]",
        "(lambda: 1)()",
        'f\'{open("made", "w")}\'',
        "told[0]",
        "(x := 1)",
        "read_csv('secret.csv')",
        "told in (select * from read_csv('secret.csv'))",
        "'a' * 10**9",
        "(" * 2000 + "1" + ")" * 2000,
        "-" * 4000 + "1",
    ],
)
def test_an_expression_cannot_run_code_or_read_a_file(expression, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret.csv").write_text("told\n1\n")
    with pytest.raises(InputError):
        derive(expression)
    assert [path.name for path in tmp_path.iterdir()] == ["secret.csv"]


ATOMS = st.sampled_from(
    ["told", "hba1c", "town", "out.date", "1", "0", "1e400", "'Ulm'", "NA", "true", "[1]", "{1: 2}"]
)
FORMS = ["({} + {})", "({} - {})", "({} ^ {})", "({} < {})", "({} == {})", "({} or {})", "({} in {})", "log({}) * {}"]
FORMS += [f"{name}({{}}, {{}})" for name in ("min", "coalesce", "recode", "cut", "round")] + [
    "ifelse(told > 1, {}, {})"
]


@given(
    st.lists(
        st.recursive(ATOMS, lambda a: st.builds(str.format, st.sampled_from(FORMS), a, a), max_leaves=4),
        min_size=20,
        max_size=20,
    )
)
def test_any_expression_gives_a_column_or_a_fault(expressions):
    for expression in expressions:
        try:
            assert len(derive(expression)) == 5
        except InputError:
            with refused("/derived/new", ""):
                derive(expression)


def test_derived_columns_serve_as_any_other():
    table = study()
    derived = {"high": "measure > 0", "x5": "x1 * x2", "older": "age >= 40"}
    keys = {"outcome": "high", "derived": derived, "filter": [{"column": "older", "equals": 1}]}
    precheck(coexpo.read_table(table).description, parse_spec(spec(**keys)))
    design, kept = designed(table, **keys), table[table.age >= 40]
    by_hand = designed(kept.assign(case=(kept.measure > 0).astype(int), x5=kept.x1 * kept.x2))
    np.testing.assert_array_equal(design.model.copies[0].x, by_hand.model.copies[0].x)
    np.testing.assert_array_equal(design.model.copies[0].y, by_hand.model.copies[0].y)


def test_an_undeclared_code_does_not_hide_in_a_formula():
    table = study().assign(told=[1, 2] * 195 + [9] * 10)
    with refused("/derived/ill", "code for a missing"):
        designed(table, outcome="ill", derived={"ill": "told == 1"})
