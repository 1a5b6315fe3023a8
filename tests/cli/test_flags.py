"""From flags to a spec."""

import csv
import io
import json
import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coexpo.design.checking import check
from coexpo.families import FAMILIES
from coexpo.spec import parse_spec
from coexpo_cli.flags import ReadFlags, SpecFlags
from coexpo_cli.options import split
from coexpo_cli.phrasing import Phrasing
from tests.support.editable_study import INPUTS, STUDY, N, edited

NAMES = st.text(st.sampled_from('ab ,"=*é'), min_size=1).filter(lambda name: name == name.strip())


@given(st.lists(NAMES, min_size=1))
def test_any_names_can_be_listed(names):
    csv.writer(line := io.StringIO(), lineterminator="").writerow(names)
    assert split([line.getvalue()]) == names


def test_flags_spell_a_spec():
    flags = SpecFlags(
        outcome="status",
        event=["dead"],
        time="years",
        exposures=["pcb_*, job_*", "lead"],
        classes=["PCBs=pcb_*", "metals=lead,zinc"],
        covariates=["age,grade"],
        categorical=["race", "job_kind"],
        numeric=["grade"],
        transform="log2",
        scale="10",
        missing="drop",
        prior="sp1",
        ratio_range=(0.5, 2),
        seed=0,
    )
    coding = {"transform": "log2", "scale": 10}
    expected = {
        "outcome": {"column": "status", "event": ["dead"], "time": "years"},
        "exposures": [
            {"columns": "pcb_*", "class": "PCBs", **coding},
            {"columns": "job_*", **coding},
            {"columns": "lead", "class": "metals", **coding},
            {"columns": "zinc", "class": "metals", **coding},
            {"columns": "job_kind", "type": "categorical"},
        ],
        "covariates": ["age", {"column": "grade", "type": "numeric"}, {"column": "race", "type": "categorical"}],
        "missing": "drop",
        "prior": {"model": "SP1", "ratio_range": [0.5, 2]},
        "sampling": {"seed": 0},
    }
    assert flags.build() == parse_spec(expected)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"outcome": "y", "exposures": ["x*"], "prior": {"model": "SP2", "concentration": 2}}'),
        ("a.yaml", "outcome: y\nexposures: x*\nprior: {model: SP2, concentration: 2}"),
        ("a.toml", 'outcome = "y"\nexposures = ["x*"]\n[prior]\nmodel = "SP2"\nconcentration = 2'),
    ],
)
def test_flags_overrule_only_their_own_keys_of_a_file(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    built = SpecFlags(spec=path, event=["Yes"], prior="SP1", transform="log").build()
    exposures, prior = {"columns": "x*", "transform": "log"}, {"model": "SP1", "concentration": 2}
    assert built == parse_spec({"outcome": {"column": "y", "event": ["Yes"]}, "exposures": exposures, "prior": prior})


def test_flags_settle_what_is_in_doubt():
    flags = SpecFlags(
        outcome="y",
        exposures=["pb", "use"],
        levels=['use=never,"now, or ever"'],
        negative_limits=True,
        missing_codes=["-99", "race=7,9", "race=8"],
        as_recorded=["age,pcb_*"],
        random_intercepts=["none"],
        near_ties="keep",
    )
    use = {"columns": "use", "type": "categorical", "levels": ["never", "now, or ever"]}
    expected = {
        "outcome": "y",
        "exposures": [{"columns": "pb", "detection": {"negative_limits": True}}, use],
        "missing_codes": {"*": ["-99"], "race": ["-99", "7", "9", "8"]},
        "as_recorded": ["age", "pcb_*"],
        "random_intercepts": [],
        "near_ties": "keep",
    }
    assert flags.build() == parse_spec(expected)


@pytest.mark.parametrize(
    ("table", "exposure", "flag"),
    [
        (STUDY | {"âge now": edited("age", row1=999)["age"]}, "âge now", "missing-codes"),
        (STUDY | edited("a", row1='lost, "it seems"'), "a", "missing-codes"),
        (STUDY | edited("age", row1=999), "age", "as-recorded"),
        (STUDY | {"use": ["kyllä, usein", "harvoin", "harvoin"] * (N // 3)}, "use", "levels"),
        (INPUTS / "three_visits.csv", "a", "random-intercepts"),
    ],
    ids=range(5),
)
def test_the_flag_that_a_message_offers_can_be_copied(table, exposure, flag):
    model = {"outcome": "y", "exposures": [exposure], "missing": "drop"}
    before = check(table, SpecFlags(**model).build())
    (said,) = before.problems + before.cautions
    (value,) = shlex.split(re.search(rf"add --{flag} ('[^']*'|\S*\w)", Phrasing().text(said))[1])
    after = check(table, SpecFlags(**model, **{flag.replace("-", "_"): [value]}).build())
    assert (after.ok, after.warnings) == (True, [])


def test_a_new_target_frees_a_saved_specs_length(tmp_path):
    saved = {"outcome": "y", "exposures": ["x"], "sampling": {"seed": 3, "draws": 500, "max_draws": 600}}
    (path := tmp_path / "spec.json").write_text(json.dumps(saved))
    assert SpecFlags(spec=path).build() == parse_spec(saved)
    sampling = SpecFlags(spec=path, target_ess=4000).build().sampling
    assert (sampling.seed, sampling.draws, sampling.max_draws) == (3, None, None)


def test_reading_flags_overrule_a_file(tmp_path):
    (path := tmp_path / "read.json").write_text('{"decimal": ",", "header_row": 2}')
    options = ReadFlags(read=path, header_row=3, delimiter="tab", skip_rows=["4,5"]).options()
    assert options.model_dump() == {"decimal": ",", "header_row": 3, "delimiter": "\t", "skip_rows": [4, 5]}


@pytest.mark.parametrize("command", ["check", "fit", "compare"])
def test_the_help_names_every_family(run, command):
    assert set(FAMILIES) <= set(re.findall(r"\w+", run(command, "--help").stdout))


def test_flags_spell_curves_groups_products_and_a_modifier():
    shapes = {"spline": ["4", "age=3"], "categories": ["zinc=5"], "cut_points": ["lead=3.5,5"]}
    flags = SpecFlags(outcome="y", exposures=["pcb_*,lead,zinc"], interactions=["lead:pcb_*"], by="sex", **shapes)
    exposures = [
        {"columns": "pcb_*", "spline": 4},
        {"columns": "lead", "categories": [3.5, 5]},
        {"columns": "zinc", "categories": 5},
    ]
    spec = {"outcome": "y", "exposures": exposures, "covariates": [{"column": "age", "spline": 3}]}
    assert flags.build() == parse_spec(spec | {"interactions": [["lead", "pcb_*"]], "modifier": "sex"})
    assert SpecFlags(outcome="y", exposures=["x*"], interactions=["All"]).build().interactions == "all"


def test_flags_spell_a_survey_and_groups():
    flags = {"outcome": "y", "exposures": ["x*"]}
    survey = SpecFlags(**flags, weights="w", survey_strata="s", psu="u").build().survey
    assert survey.model_dump() == {"weights": "w", "strata": "s", "psu": "u"}
    assert SpecFlags(**flags, random_intercepts=["a/b,c"]).build().random_intercepts == ["a/b", "c"]
