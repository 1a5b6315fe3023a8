"""The order of an exposure's levels, and the joint effects that rest on it."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import coexpo
from coexpo.design.preparing import prepare
from coexpo.table import Table
from tests.support.editable_study import INPUTS, SPEC, STUDY, N, design, table, warned, x
from tests.support.faults import refused

ORDERED = [
    ["never", "ever"],
    ["Unexposed", "Exposed"],
    ["Undetected", "Detected"],
    ["Non-smoker", "Smoker"],
    ["nein", "ja"],
    ["нет", "да"],
    ["neither", "one", "both"],
    ["low", "medium", "high"],
    ["Never smoker", "Ex-smoker", "Current smoker"],
    ["normal", "high"],
    ["Normal", "Mild"],
    ["Normal", "Mild", "Moderate", "Severe"],
    ["never", "1-9 cigarettes/day", "10+ cigarettes/day"],
    ["<5 µg/m³", "≥5 µg/m³"],
    ["none", "dose 2", "dose 10"],
    ["<5", "5-9", "10+"],
    ["(-Inf,-0.5]", "(-0.5,2]", "(2,Inf]"],
    ["Q1", "Q2", "Q3"],
    [0, 1, 2],
    [2.5, 10, 40],
]
UNORDERED = [
    ["altistunut", "verrokki"],
    ["east", "north", "west"],
    ["never", "quit", "smokes"],
    ["high", "trace"],
    ["low", "normal"],
    ["former", "heavy", "light"],
    ["former", "never", "occasional"],
    ["never", "quit <10 y", "quit >10 y"],
    ["100-500 m", "<100 m", ">500 m"],
    ["<10 Jahre her", ">10 Jahre her"],
    ["site 1", "site 2"],
    ["1,000-2,000", "500-999"],
    [1, 2],
    [1, 2, 3],
]


def categories(values, **keys):
    return design({"use": np.resize(values, N)}, exposures={"columns": "use", "type": "categorical", **keys})


def raised(made):
    """What each row adds to a joint effect's terms."""
    return x(made) @ [term.joint_weight for term in made.exposures]


@pytest.mark.parametrize("order", ORDERED, ids=str)
def test_levels_whose_names_all_tell_are_in_order_whatever_the_reference(order):
    made = categories(order)
    assert [made.exposures[0].reference, *(term.level for term in made.exposures)] == list(map(str, order))
    assert (made.spec.exposures[0].levels, warned(made, "leave it out")) == (order, [])
    ends = {str(order[0]): -1, str(order[-1]): 1}
    for reference in order:
        weights = {term.level: term.joint_weight for term in categories(order, reference=reference).exposures}
        assert weights == {str(level): ends.get(str(level), 0) for level in order if level != reference}


@pytest.mark.parametrize("levels", UNORDERED, ids=str)
def test_other_levels_are_left_out_of_sums_until_their_order_is_stated(levels):
    made = categories(levels)
    assert not raised(made).any()
    assert warned(made, "joint effects leave it out")
    stated = categories(levels, levels=levels[::-1])
    assert not warned(stated, "leave it out")
    np.testing.assert_array_equal(raised(stated), np.resize(levels, N) == levels[0])


def test_an_exposure_coded_1_and_2_is_summed_once_it_is_known_which_is_exposed():
    columns = {"use": 2 - STUDY["flag"]}
    for keys in {}, {"scale": "none"}, {"reference": 1}:
        assert not raised(design(columns, exposures={"columns": "use", **keys})).any()
    for keys in {"reference": 2}, {"levels": [2, 1]}:
        np.testing.assert_array_equal(raised(design(columns, exposures={"columns": "use", **keys})), STUDY["flag"])


@pytest.mark.parametrize(
    ("labels", "weight"), [({1: "Yes", 2: "No"}, 1), ({0: "Yes", 1: "No"}, 1), ({1: "igen", 2: "nem"}, 0)]
)
def test_labels_tell_the_order_of_codes(labels, weight):
    plain = table(use=max(labels) - STUDY["flag"])
    use = replace(plain["use"], value_labels={float(code): label for code, label in labels.items()})
    made = prepare(Table.of([plain["y"], use], plain.description.reading), SPEC | {"exposures": "use"})
    np.testing.assert_array_equal(raised(made), weight * STUDY["flag"])


@pytest.mark.parametrize(
    ("order", "weights"),
    [
        (["soha", "ritkán", "gyakran"], [0, 0]),
        (["Raucher", "Nichtraucher"], [0]),
        (["soha", "gyakran", "ritkán"], [0, 0]),
        (["Zero", "all"], [0]),
        (["Yes", "No"], [-1]),
    ],
)
def test_a_factor_keeps_its_reference_but_only_its_names_tell_the_order(order, weights):
    made = design({"use": pd.Series(pd.Categorical(np.resize(order, N), order))}, exposures="use")
    assert (made.exposures[0].reference, [term.joint_weight for term in made.exposures]) == (order[0], weights)


def test_a_stored_spec_keeps_the_order_of_its_terms():
    made = categories(["never", "rarely", "sometimes", "often"], reference="never")
    assert [(t.level, t.joint_weight) for t in made.exposures] == [("often", 1), ("rarely", 0), ("sometimes", 0)]


def test_stated_levels_must_be_complete():
    with refused("/exposures/0/levels", 'also has "west"'):
        design(exposures={"columns": "site", "levels": ["south", "north", "wets"]})


@pytest.fixture(scope="module")
def smoke():
    return pd.read_csv(INPUTS / "level_order.csv")


def fitted(frame, exposures):
    return coexpo.fit(frame, {"outcome": "y", "exposures": exposures, "sampling": {"seed": 1}})


def test_a_joint_effect_does_not_rest_on_the_alphabet(smoke):
    by_name = fitted(smoke, {"columns": ["cotinine", "parents_smoke"], "class": "smoke"})
    assert by_name.joint().effects[0].median == pytest.approx(1.2, abs=0.2)
    assert by_name.contrast({"smoke": 1}).effect.median == by_name.joint().effects[0].median
    references = [{"columns": "cotinine", "reference": "Detected"}, {"columns": "parents_smoke", "reference": "both"}]
    joint = fitted(smoke, references).joint()
    assert joint.effects[0].median == pytest.approx(1.2, abs=0.2)
    assert '"cotinine: Detected vs Undetected", "parents_smoke: both vs neither"' in joint.notes[-1]


def test_a_joint_effect_runs_from_normal_to_severe():
    rng = np.random.default_rng(7)
    grade = rng.integers(3, size=900)
    frame = pd.DataFrame({"dust": np.array(["Normal", "Mild", "Severe"])[grade], "y": rng.normal(grade / 2, 0.5)})
    for rows, effect in (frame, 1), (frame[grade < 2], 0.5):
        assert fitted(rows, "dust").joint().effects[0].median == pytest.approx(effect, abs=0.12)


def test_unknown_words_give_no_sum_even_from_the_resolved_spec(smoke):
    frame = smoke.replace({"Detected": "havaittu", "Undetected": "puuttuu"})
    exposures = [{"columns": "cotinine", "class": "marker"}, {"columns": "parents_smoke", "class": "home"}]
    first = fitted(frame, exposures)
    for fit in first, coexpo.fit(frame, json.loads(first.summary.spec.model_dump_json())):
        joint = fit.joint()
        assert {e.name: list(e.weights) for e in joint.effects} == {
            name: ["parents_smoke=both"] for name in ("All exposures", "home")
        }
        assert 'most exposed: "cotinine"' in joint.notes[1]
        with refused("/weights/marker", '"cotinine".*"levels"'):
            fit.contrast({"marker": 1})
    alone = fitted(frame, "cotinine")
    assert alone.joint().effects == []
    assert "Left out of the sum" in str(alone.table("joint"))
