"""Naming columns, and turning them into terms."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import patsy
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coexpo import limits
from coexpo.design.lookup import captures
from coexpo.design.preparing import prepare
from coexpo.table import Table, read_table
from tests.support.editable_study import SPEC, STUDY, N, design, edited, table, warned, x
from tests.support.faults import refused

A, B = STUDY["a"], STUDY["b"]


@given(st.text("ab*[?", max_size=6).filter(lambda pattern: "*" in pattern), st.text("ab[?", max_size=6))
def test_only_the_star_is_special_in_a_pattern(pattern, name):
    expected = re.fullmatch("(.*?)".join(map(re.escape, pattern.split("*"))), name)
    assert captures(pattern, name) == (expected and list(expected.groups()))


def test_an_exact_name_wins_over_a_pattern():
    made = design(
        {"a2": B**2}, exposures=[{"columns": "a*", "scale": 2}, {"columns": "a", "scale": 5}], covariates="age"
    )
    assert [(term.name, term.divisor) for term in made.exposures] == [("a2", 2), ("a", 5)]
    assert design({"a*": B}, exposures=["a*"]).columns[:2] == ("a*", "intercept")


@pytest.mark.parametrize(
    ("spec", "pointer", "pattern"),
    [
        ({"outcome": "yy"}, "/outcome", 'Did you mean "y"'),
        ({"exposures": [{"columns": ["a", "wieght"]}]}, "/exposures/0/columns/1", 'Did you mean "weight"'),
        ({"exposures": ["W*"]}, "/exposures/0", "Capitals count"),
        ({"covariates": ["q*"]}, "/covariates/0", "No column matches"),
        ({"exposures": ["a", "y"]}, "/exposures/1", "already the outcome"),
        ({"covariates": ["y"]}, "/covariates/0", "already the outcome"),
        ({"covariates": ["b"]}, "/covariates/0", "already an exposure"),
        ({"exposures": ["ag*", "*ge"]}, "/exposures/1", "two classes"),
        ({"covariates": ["race"]}, "/covariates/0", '1, 2, 3, 4, 5, which may be codes.*"categorical"'),
        ({"covariates": [{"column": "site", "reference": "nort"}]}, "/covariates/0/reference", 'Did you mean "north"'),
        ({"covariates": [{"column": "race", "spline": 5}]}, "/covariates/0", "only 5 values"),
        ({"exposures": [{"columns": "site", "transform": "log"}]}, "/exposures/0", "holds text"),
        ({"exposures": [{"columns": "flag", "transform": "log"}]}, "/exposures/0", '"flag" is 0 in data row 2.*log1p'),
        ({"missing_codes": {"agee": [9]}}, "/missing_codes/agee", 'Did you mean "age"'),
    ],
)
def test_a_spec_that_does_not_suit_the_table(spec, pointer, pattern):
    with refused(pointer, pattern):
        design(**spec)


@pytest.mark.parametrize(
    ("column", "keys", "pattern"),
    [
        (edited("a", row9="see note")["a"], {}, 'text in 1 cell: "see note", first in data row 9'),
        (edited("a", row9="<0.05", row10="ND")["a"], {}, '"<0.05", "ND".*"detection"'),
        ([f"{value:.2f} mg" for value in A], {}, "Remove the units"),
        (edited("a", row9=-2)["a"], {"transform": "log2"}, "is -2 in data row 9, and that has no log2"),
        (edited("a", row9=np.inf)["a"], {}, "infinite value in data row 9"),
        (edited("a", row9=8.988e307)["a"], {}, "too large"),
        ([3] * N, {}, r"only one value \(3\)"),
        ([None] * N, {}, "no values"),
        ([1, 2, *[0] * (N - 2)], {"scale": "iqr"}, "IQR is zero"),
        ([1, 2, *[3] * (N - 2)], {"quantiles": 4}, "one group"),
        (["Aa", "AA", "aa"] * (N // 3), {}, "differ only in"),
        ([f"id{i}" for i in range(N)], {}, "over 50 levels"),
        (["2020-01-01", "2021-01-01"] * (N // 2), {}, "dates"),
    ],
    ids=range(13),
)
def test_an_exposure_that_cannot_be_used_is_named(column, keys, pattern):
    with refused("/exposures/0", f'(?=.*"odd").*{pattern}'):
        design({"odd": column}, exposures=[{"columns": "odd", **keys}])


@pytest.mark.parametrize(
    ("keys", "values", "per"),
    [
        ({}, A / A.std(ddof=1), f"SD ({A.std(ddof=1):.3g})"),
        ({"transform": "log"}, np.log(A) / np.log(A).std(ddof=1), f"SD of log ({np.log(A).std(ddof=1):.3g})"),
        ({"scale": "iqr"}, A / np.ptp(np.percentile(A, [25, 75])), f"IQR ({np.ptp(np.percentile(A, [25, 75])):.3g})"),
        ({"scale": 10}, A / 10, "10 units"),
        ({"scale": "none"}, A, "unit"),
        ({"transform": "log2", "scale": "none"}, np.log2(A), "doubling"),
        ({"quantiles": 4}, A.argsort().argsort() // (N // 4), "quartile"),
    ],
)
def test_transforms_and_scales(keys, values, per):
    made = design(exposures=[{"columns": "a", **keys}])
    np.testing.assert_allclose(x(made)[:, 0], values, rtol=1e-13)
    assert (made.exposures[0].per, made.exposures[0].spread.median) == (per, pytest.approx(np.median(A)))


@pytest.mark.parametrize("keys", [{}, {"scale": "iqr"}, {"scale": "sd"}, {"quantiles": 4}])
@pytest.mark.parametrize("low", [0, 1])
def test_a_rare_two_valued_exposure_is_0_or_1(keys, low):
    made = design({"flag": STUDY["flag"] + low}, exposures=[{"columns": "flag", **keys}])
    np.testing.assert_array_equal(x(made)[:, 0], STUDY["flag"])
    (term,) = made.exposures
    assert (term.per, term.exposed, term.exposed_cases) == (f"{low + 1} vs {low}", 12, STUDY["flag"] @ STUDY["y"])


def test_categories_become_indicators():
    made = design(exposures=["site"], covariates=[{"column": "race", "reference": 3}])
    assert made.columns[:6] == ("site=south", "site=west", "race=1", "race=2", "race=4", "race=5")
    np.testing.assert_array_equal(x(made)[:, [1, 4]].T, [STUDY["site"] == "west", STUDY["race"] == 4])
    assert made.covariates[0].per == "1 vs 3"


def test_a_column_whose_every_value_has_a_label_is_categorical():
    plain = table()
    race = replace(plain["race"], value_labels={float(code): f"group {code}" for code in range(1, 6)})
    labelled = Table.of([plain["y"], plain["a"], plain["b"], race], plain.description.reading)
    assert prepare(labelled, SPEC | {"covariates": "race"}).covariates[0].per == "group 2 vs group 1"
    for reference in ("group 4", 4, "4"):
        chosen = prepare(labelled, SPEC | {"covariates": {"column": "race", "reference": reference}})
        assert chosen.covariates[0].per == "group 1 vs group 4"


def test_a_spline_spans_the_natural_cubic_splines_on_its_knots():
    made = design(covariates=[{"column": "age", "spline": 4}])
    knots = np.quantile(STUDY["age"], [0, 0.25, 0.5, 0.75, 1])
    reference = np.asarray(patsy.cr(STUDY["age"], knots=knots[1:-1]))
    np.testing.assert_allclose(x(made)[:, 2:], reference[:, 1:], atol=1e-10)


@pytest.mark.parametrize(
    ("rule", "filled"),
    [
        ({"limit": 0.04}, [0.05 / 2**0.5, 0.04 / 2**0.5, 0.04 / 2**0.5]),
        ({"limit": "lod_*", "substitute": "limit/2"}, [0.025, 0.01, 0.01]),
        ({"limit": 0.04, "flag": "low_*", "substitute": "zero"}, [0, 0, 0]),
    ],
)
def test_values_below_a_detection_limit(rule, filled):
    columns = {"pb_1": ["<0.05", "ND", 0.01, *B[3:]], "lod_1": [0.02] * N, "low_1": np.arange(N) == 2}
    made = design(columns, exposures=[{"columns": "pb_*", "scale": "none", "detection": rule}])
    np.testing.assert_allclose(x(made)[:, 0], [*filled, *B[3:]])
    assert made.exposures[0].detected == 1 - 3 / N


def test_a_flag_alone_keeps_the_values_and_is_no_exposure():
    made = design(
        {"pb": B, "pb_lc": STUDY["flag"]}, exposures={"columns": "p*", "scale": 1, "detection": {"flag": "p*_lc"}}
    )
    np.testing.assert_array_equal(x(made), B[:, None])
    assert made.exposures[0].detected == 0.9


def test_a_detection_rule_that_cannot_be_applied():
    with refused("/exposures/0/detection", 'data row 4.*Give the "limit"'):
        design(edited("a", row4="ND"), exposures={"columns": "a", "detection": {}})
    with refused("/exposures/0/detection", "neither 1"):
        design(exposures={"columns": "a", "detection": {"flag": "race"}})
    with refused("/exposures/0/detection/flag", 'Did you mean "flag"'):
        design(exposures={"columns": "a", "detection": {"flag": "flg"}})


def test_duplicates_and_thin_terms_are_pointed_out():
    columns = {"a2": 3 * A, "near": B + 0.04 * np.sin(np.arange(N)), "ln": np.log(A), "flat": [2, 3, *[1] * (N - 2)]}
    columns |= {"unexposed": STUDY["flag"] * (1 - STUDY["y"]), "site": ["east", *STUDY["site"][1:]]}
    made = design(columns, exposures=["a", "b", "a2", "near", "flat", "unexposed"], covariates=["ln", "site"])
    for text in (
        '"a" and "a2" are duplicates',
        '"b" and "near" are nearly duplicates (r = 0.9999',
        '"a" and "ln" put the rows in the same order',
        '"flat" is nearly constant',
        'no exposed cases for "unexposed"',
        'just one row has "east"',
    ):
        assert warned(made, text), text
    assert [term.name for term in made.exposures if term.no_exposed_cases] == ["unexposed"]


def test_separation_is_pointed_out():
    made = design(
        {"marker": B + 100 * STUDY["y"], "site": np.where(STUDY["y"], "west", STUDY["site"])},
        exposures=["a", "marker"],
        covariates="site",
    )
    assert [term.separated for term in made.exposures] == [False, True]
    assert warned(made, 'reference level "north" of "site" has no cases')


def test_terms_never_take_the_names_of_other_columns_of_the_draws():
    made = design(
        {"variance": A, "intercept": B, "=cmd()": A * B}, exposures=["variance", "intercept", "=cmd()"], prior="SP1"
    )
    assert made.columns[:5] == ("variance (column)", "intercept (column)", "=cmd()", "intercept", "variance")


def test_the_limits_on_a_model(monkeypatch):
    with refused("/sampling/draws", "limit is"):
        design(sampling={"chains": 32, "draws": limits.DRAWS})
    monkeypatch.setattr(limits, "EXPOSURES", 2)
    with refused("/exposures", "3 terms, and the limit is 2"):
        design(exposures=["a", "site"])


def detected(**rule):
    return [{"columns": ["a"], "scale": "none", "detection": rule}]


@pytest.mark.parametrize(("cell", "message"), [("0.1 ug", "holds text"), (None, "no values")])
def test_a_column_of_limits_must_hold_numbers(cell, message):
    with refused("/exposures/0/detection/limit", message):
        design({"lod": [cell] * N}, exposures=detected(limit="lod"))


@pytest.mark.parametrize("codes", [[999], {"lod": [999]}])
def test_missing_codes_apply_to_a_column_of_limits(codes):
    made = design({"lod": [999] + [1e-9] * (N - 1)}, exposures=detected(limit="lod"), missing_codes=codes)
    assert (x(made)[:, 0] == STUDY["a"]).all()


def test_a_flag_that_marks_the_detected_values_is_refused():
    with refused("/exposures/0/detection", "seems to mean detected"):
        design({"found": (STUDY["a"] > 0.3).astype(int)}, exposures=detected(flag="found", limit=0.3))


def test_gibbs_is_refused_exposures_of_very_different_sizes():
    with refused("/sampling/kernel", "sizes differ too much"):
        design(
            {"b": STUDY["b"] * 1e8}, exposures={"columns": ["a", "b"], "scale": "none"}, sampling={"kernel": "gibbs"}
        )


def test_labels_decide_which_code_is_exposed_and_stop_a_zero_that_is_the_case(tmp_path):
    labels = {"y": {0: "Case", 1: "Control"}, "use": {1: "Yes", 2: "No"}}
    frame = pd.DataFrame(STUDY | {"use": 2 - STUDY["flag"]})
    pyreadstat.write_dta(frame, tmp_path / "study.dta", variable_value_labels=labels)
    study = read_table(tmp_path / "study.dta")
    with refused("/outcome", "set outcome.event to 0"):
        prepare(study, SPEC)
    made = prepare(study, {"outcome": {"column": "y", "event": "Case"}, "exposures": ["use"]})
    assert made.exposures[0].per == "Yes vs No"
    assert (x(made)[:, 0] == STUDY["flag"]).all()
