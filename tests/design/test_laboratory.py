"""Laboratories' notations, and other input that has just one reading."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import coexpo
from coexpo.design.preparing import prepare
from tests.support.faults import refused
from tests.support.studies import designed, study

FILE = Path(__file__).parents[1] / "inputs" / "laboratory.csv"
LABORATORY = pd.read_csv(FILE)
EXPECTED = LABORATORY.result.where(LABORATORY.reference != "<0.5", 0.5 / np.sqrt(2)).to_numpy()


def design(column, table=FILE, **keys):
    exposures = [{"columns": column, "scale": "none"} | keys]
    return prepare(coexpo.read_table(table), {"outcome": "y", "exposures": exposures})


def values(column, table=FILE, **rule):
    made = design(column, table, detection={"substitute": "limit/sqrt2"} | rule)
    again = prepare(coexpo.read_table(table), made.spec.model_dump())
    np.testing.assert_array_equal(again.model.copies[0].x, made.model.copies[0].x)
    return made.model.copies[0].x[:, 0]


@pytest.mark.parametrize(
    ("column", "rule"),
    [
        *((name, {}) for name in ("reference", "nd_less", "nd_bracket", "u_suffix", "with_unit", "j_suffix")),
        ("bloq", {"limit": 0.5}),
        ("result", {"flag": "qualifier"}),
        ("result", {"flag": "remark"}),
        ("result", {"flag": "status", "below": 2}),
        ("blank_result", {"limit": "limit_if_below"}),
    ],
)
def test_each_notation_is_the_reference(column, rule):
    np.testing.assert_allclose(values(column, **rule), EXPECTED)


@pytest.mark.parametrize("column", ["nd_less", "nd_bracket", "u_suffix", "with_unit", "bloq", "j_suffix", "above"])
def test_the_advice_is_a_detection_rule(column):
    with refused("/exposures/0", "For values below a detection limit"):
        design(column)


def test_decimal_commas_in_a_notation():
    content = FILE.read_text().replace(",", ";").replace(".", ",").encode()
    for column in "nd_bracket", "j_suffix", "with_unit":
        np.testing.assert_allclose(values(column, content), EXPECTED)


def test_values_above_a_limit():
    over = LABORATORY.above == ">5"
    np.testing.assert_allclose(values("above"), np.where(over, 5 * np.sqrt(2), EXPECTED))
    np.testing.assert_allclose(values("above", above="limit"), np.where(over, 5, EXPECTED))


def test_what_is_in_doubt_is_refused():
    with refused("/exposures/0/detection", "which of its values mean below"):
        values("result", flag="status")
    with refused("/exposures/0/detection", "several units"):
        values("with_unit", FILE.read_text().replace("ng/mL", "ug/dL", 1).encode())


def test_a_blank_beside_everyones_limit_is_missing():
    with refused("/exposures/0", "missing values"):
        values("blank_result", LABORATORY.assign(lod=0.5), limit="lod")


def test_one_entry_finds_each_analytes_flag():
    flag, table = LABORATORY.status - 1, LABORATORY[["y"]]
    table = table.assign(LBXPFHS=EXPECTED, LBDPFHSL=flag, LBXPFNA=EXPECTED[::-1], LBDPFNAL=flag.to_numpy()[::-1])
    made = design(["LBXPFHS", "LBXPFNA"], table, detection={"flag": "LBD*L"})
    assert [entry.detection.flag for entry in made.spec.exposures] == ["LBDPFHSL", "LBDPFNAL"]


def test_division_comes_between_the_detection_rule_and_the_transform():
    creatinine = np.linspace(0.5, 2, len(LABORATORY))
    keys = {"detection": {"substitute": "limit/sqrt2"}, "divide_by": "creatinine", "transform": "log"}
    made = design("reference", LABORATORY.assign(creatinine=creatinine), **keys)
    np.testing.assert_allclose(made.model.copies[0].x[:, 0], np.log(EXPECTED / creatinine))
    with refused("/exposures/0/divide_by", "zero or negative in data row 1,"):
        design("reference", LABORATORY.assign(creatinine=creatinine - 0.5), **keys)


def test_follow_up_between_dates():
    table = study().assign(start=np.arange(400) % 90, end=lambda t: t.start + 1 + (300 * t.time).round())
    dated = table.assign(**{k: pd.to_datetime(table[k], unit="D").dt.strftime("%Y-%m-%d") for k in ("start", "end")})
    outcome = {"column": "case", "time": "end", "entry": "start"}
    by_date, by_day = (designed(each, family="cox", outcome=outcome) for each in (dated, table))
    np.testing.assert_array_equal(by_date.model.copies[0].time, by_day.model.copies[0].time)
    np.testing.assert_array_equal(by_date.model.copies[0].entry, by_day.model.copies[0].entry)
    assert "calendar_time" in [caution.code for caution in by_date.cautions]
    with refused("/outcome/time", "a date for both"):
        designed(dated, family="cox", outcome={"column": "case", "time": "end"})


def test_capitals_are_forgiven_where_they_can_mean_nothing():
    clean = study().assign(region=["East", "West"] * 200)
    untidy = clean.assign(region=["EAST", "West"] * 5 + ["East", "West"] * 195).rename(columns={"age": "AGE"})
    made, expected = (designed(each, covariates=["age", "region"]) for each in (untidy, clean))
    np.testing.assert_array_equal(made.model.copies[0].x, expected.model.copies[0].x)
    assert [caution.code for caution in made.cautions] == ["other_spelling"] * 2
    assert prepare(coexpo.read_table(untidy), made.spec).columns == made.columns
    with refused("/covariates/0", "differ only in capitals"):
        designed(clean.assign(gene=["AA", "Aa", "aa", "Aa"] * 100), covariates=["gene"])
