"""Bad input gets a message in the terms that the user typed, and its own exit code."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.servers import free_port
from tests.support.studies import STUDY_CSV, study

MODEL = ["--outcome", "y", "--exposures", "x*"]
UNTIDY = "sick,grade,lead,zinc,age,race\n" + "".join(
    f"{['No', 'Yes'][i % 2]},{i % 4},{'<0.5' if i == 3 else i + 1},{i / 2},{'' if i == 5 else 30 + i},{i % 3 + 1}\n"
    for i in range(30)
)


def test_every_remedy_is_a_flag_and_following_them_works(run):
    Path("a.csv").write_text(UNTIDY)
    model = ["--outcome", "sick", "--exposures", "lead,zinc", "--covariates", "age,race"]
    errors = run("check", "a.csv", *model, "--transform", "log", code=2).stderr
    remedies = ["--event Yes", "--detection limit/sqrt2", "--missing drop", "--categorical race", "--transform log1p"]
    assert [remedy for remedy in remedies if remedy not in errors] == []
    assert not {"{", "_"} & set(errors)
    run("check", "a.csv", *model, *" ".join(remedies).split())
    errors = run("fit", "a.csv", "--outcome", "grade", "--exposures", "zinc", code=2).stderr
    assert "add --family poisson for counts, add --family gaussian for a score, or add --event for cases" in errors


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.csv", *MODEL], "Cannot open absent.csv: No such file"),
        ([".", *MODEL], "Is a directory"),
        ([STUDY_CSV], "with --outcome and --exposures, or with --spec"),
        ([STUDY_CSV, "--spec", "absent.json"], "Cannot open absent.json"),
        ([STUDY_CSV, "--spec", STUDY_CSV], "is not valid JSON"),
        ([STUDY_CSV, *MODEL, "--prior", "SP3"], '--prior: "SP3" is not a choice'),
        ([STUDY_CSV, *MODEL, "--covariates", "c11"], '--covariates: There is no column "c11". Did you mean "c1"?'),
        ([STUDY_CSV, *MODEL, "--transform", "ln"], '--transform: "ln" is not a choice'),
        ([STUDY_CSV, *MODEL, "--outcome-transform", "ln"], '--outcome-transform: "ln" is not a choice'),
        ([STUDY_CSV, *MODEL, "--ratio-range", 2, 1], "--ratio-range: Give the lower end"),
        ([STUDY_CSV, *MODEL, "--chains", 0], "--chains: "),
        ([STUDY_CSV, *MODEL, "--sheet", 2], "has no sheets. Remove --sheet."),
        ([STUDY_CSV, *MODEL, "--level", 95], "--level 0.95"),
        ([STUDY_CSV, *MODEL, "--show", "joints"], 'Did you mean "joint"?'),
        ([STUDY_CSV, *MODEL, "--save", "figure1.pdf"], "--save NAME=figure1.pdf"),
        ([STUDY_CSV, *MODEL, "--save", "forest.gif"], ".png"),
        ([STUDY_CSV, *MODEL, "--save", "absent/forest.pdf"], "Cannot write absent/forest.pdf"),
        ([STUDY_CSV, *MODEL, "--contrast", "x1-x2"], "as in a=1,b=-1"),
        ([STUDY_CSV, *MODEL, "--contrast", "x1=one"], "--contrast: "),
        ([STUDY_CSV, *MODEL, "--out", STUDY_CSV / "results"], "folder"),
        ([STUDY_CSV, *MODEL, "--detach", "--out", "new"], "no results yet"),
    ],
)
def test_bad_input_is_named_before_anything_is_queued(run, words, message):
    done = run("fit", *words, code=2)
    assert (message in done.stderr, done.stdout) == (True, ""), done.stderr
    assert json.loads(run("datasets", "list", "--json").stdout) == []


def test_a_negative_missing_code_is_a_value_and_not_a_flag(run):
    Path("a.csv").write_text(UNTIDY.replace(",,", ",-99,"))
    model = ["--outcome", "sick", "--event", "Yes", "--exposures", "age", "--missing", "drop", "--json"]
    assert (
        json.loads(run("check", "a.csv", *model, "--missing-codes", -99, "age=31").stdout)["flow"]["rows_dropped"] == 2
    )


def test_a_fault_in_a_file_is_placed_in_that_file(run):
    Path("a.csv").write_text(UNTIDY)
    Path("spec.yaml").write_text("outcome: sick\nexposures: zinc")
    errors = run("fit", "a.csv", "--spec", "spec.yaml", "--covariates", "agee", code=2).stderr
    assert "spec.yaml, at /outcome: " in errors
    assert 'set outcome.event to "Yes"' in errors
    assert "--covariates: There is no column" in errors


def test_results_never_replace_the_users_files(run):
    Path("draws.csv").write_bytes(STUDY_CSV.read_bytes())
    assert "is the data" in run("fit", "draws.csv", *MODEL, "--save", "./draws.csv", code=2).stderr
    assert Path("draws.csv").read_bytes() == STUDY_CSV.read_bytes()
    Path("spec.json").write_text(mine := '{"outcome": "y", "exposures": "x*"}')
    assert "spec.json" in run("fit", STUDY_CSV, "--spec", "spec.json", "--out", ".", code=2).stderr
    assert (Path("spec.json").read_text(), run("jobs", "list", "--json").stdout) == (mine, "[]\n")


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("COEXPO_SERVER", f"http://127.0.0.1:{free_port()}", "Cannot reach the service"),
        ("COEXPO_SERVER", "127.0.0.1", "should look like"),
        ("COEXPO_API_KEY", "wrong", "COEXPO_API_KEY: This key is unknown"),
        ("COEXPO_API_KEY", "clé", "Copy it again"),
        ("COEXPO_API_KEY", "", "Set COEXPO_API_KEY"),
    ],
    ids=["absent server", "no scheme", "wrong key", "garbled key", "no key"],
)
def test_a_wrong_setting_is_a_failure(run, variable, value, message):
    assert message in run("fit", STUDY_CSV, *MODEL, code=1, env={variable: value}).stderr


def test_kept_work_needs_a_service(run):
    assert "needs a running service" in run("jobs", "list", code=2, env={"COEXPO_SERVER": ""}).stderr


def test_a_caution_has_flags_for_remedies_and_no_count_under_min_cell(run):
    table = study(200).assign(case=lambda t: t.case.map({1: "case", 0: "control"}).mask(t.index == 3, "benign"))
    table["x 5"] = [["teal", "mauve, dark", "ochre"][row % 3] for row in table.index]
    table.to_csv("a.csv", index=False)
    model = ["--outcome", "case", "--event", "case", "--exposures", "x*", "--as-recorded", "case", "--min-cell", 5]
    said = run("fit", "a.csv", *model, "--draws", 20, code=3).stderr
    assert '"benign" (n = [masked])' in said
    assert "raise --draws or --max-draws." in said
    remedy = shlex.split(re.search("add (--levels .*), rearranged", said)[1])
    assert "--levels" not in run("check", "a.csv", *model, *remedy).stderr


def test_a_name_that_looks_like_a_remedy_is_left_as_it_is(run):
    errors = run("check", STUDY_CSV, *MODEL, "--covariates", "with header_row", code=2).stderr
    assert 'There is no column "with header_row"' in errors
