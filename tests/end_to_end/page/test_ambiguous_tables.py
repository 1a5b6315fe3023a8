"""Each refusal of an ambiguous table can be answered with the form."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support.editable_study import INPUTS
from tests.support.page import choose, describe, forest, press, run, upload
from tests.support.studies import study

SPEC_WORDS = re.compile(r"[{}]|missing_codes|as_recorded|random_intercepts|negative_limits|\"levels\"")


def asks(page, text):
    expect(page.get_by_role("main")).to_contain_text(text)
    expect(page.get_by_role("main")).not_to_contain_text(SPEC_WORDS)


def fitted_spec(page, server, key):
    run(page)
    forest(page)
    return server.client(key).get("/v1/jobs").json()["items"][0]["spec"]


def test_repeated_people(page, server, key):
    describe(page, (INPUTS / "three_visits.csv").read_bytes(), "y", "b")
    asks(page, "tick “Take the rows as independent”")
    page.get_by_label("Take the rows as independent").check()
    assert fitted_spec(page, server, key)["random_intercepts"] == []


def test_the_order_of_levels(page, server, key):
    table = study().assign(x2=lambda t: np.array(["teal", "mauve", "ochre"])[t.index % 3])
    describe(page, table)
    asks(page, 'put the levels of "x2" in order')
    for place, level in enumerate(["teal", "ochre", "mauve"], 1):
        choose(page, f"Level {place} of x2", level)
    expect(page.get_by_role("complementary")).not_to_contain_text("in order")
    page.reload()
    expect(page.get_by_label("Level 2 of x2")).to_have_value("ochre")
    entries = [(each["columns"], each.get("levels")) for each in fitted_spec(page, server, key)["exposures"]]
    assert entries == [(["x1"], None), (["x2"], ["teal", "ochre", "mauve"]), (["x3", "x4"], None)]


def test_codes_are_advised_and_given_column_by_column(page, server, key):
    table = study().assign(x1=lambda t: t.index % 30, x2=lambda t: t.index % 2, x3=lambda t: t.x3.round(2))
    table.loc[:4, "x2"], table.loc[5:9, "x3"] = 9, 999
    table["x4"] = pd.read_csv(INPUTS / "laboratory.csv").minus_limit.to_numpy().repeat(2)
    describe(page, table)
    asks(page, 'give "x2" the codes 9 under More options')
    page.get_by_text("More options", exact=True).click()
    page.get_by_label("Missing in every column").fill("9")
    asks(page, 'among the measured values of "x1"')
    page.get_by_label("Missing in every column").fill("")
    for column, codes, odd in ("x2", "7 9", ""), ("x3", "", "real"), ("x4", "", "limits"):
        press(page, "Codes in one column")
        page.get_by_label("Column with codes").last.select_option(column)
        page.get_by_label("Codes that mean missing").last.fill(codes)
        page.get_by_label("Other odd values").last.select_option(odd)
    expect(page.get_by_role("complementary")).to_contain_text("395 of 400")
    page.get_by_label("Leave out the rows").check()
    page.get_by_label("Mask counts under").fill("6")
    expect(page.get_by_role("complementary")).to_contain_text("395 of masked")
    spec = fitted_spec(page, server, key)
    assert (spec["missing_codes"], spec["as_recorded"], spec["min_cell"]) == ({"x2": [7, 9]}, ["x3"], 6)
    assert spec["exposures"][-1]["detection"]["negative_limits"]
    page.get_by_role("tab", name="Data").click()
    expect(page.get_by_role("row", name="Left out: missing values")).to_contain_text("masked")


@pytest.mark.parametrize(
    ("name", "field", "rows"),
    [("subtotal.csv", "Skip rows", 200), ("subtotal.csv", "Keep rows", 201), ("two_members.xpt", "Sheet", None)],
)
def test_a_file_that_is_in_doubt_is_read_with_an_option(page, expected, name, field, rows):
    expected.add(422)
    upload(page, (INPUTS / name).read_bytes(), name)
    expect(alert := page.get_by_role("alert")).to_contain_text(field.lower())
    page.get_by_label(field).fill(re.search(r"skip rows” to ([\d,]+)", alert.inner_text())[1] if rows else "2")
    press(page, f"Read {name} again")
    expect(page.get_by_text(f"{rows or ''} rows and")).to_be_visible()


def test_missing_values_are_imputed_and_an_exposure_divided(page, server, key):
    table = study(effects=[0.5]).assign(x1=lambda t: t.x1.mask(t.index < 30))[["measure", "x1", "years"]]
    describe(page, table.to_csv(index=False).encode(), "measure", "x1")
    page.get_by_label("Divide by").select_option("years")
    page.get_by_label("Or impute exposures and covariates").check()
    spec = fitted_spec(page, server, key)
    assert (spec["missing"], spec["imputed_copies"], spec["exposures"][0]["divide_by"]) == ("impute", 20, "years")
