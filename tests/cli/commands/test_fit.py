"""`fit`, `compare`, `batch` and `jobs` against a running service."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import coexpo
from coexpo_cli import cautions
from coexpo_cli.main import app, main
from tests.support.studies import STUDY_CSV, csv_spec

SPEC = csv_spec("SP2", seed=7)
MODEL = ["--outcome", "y", "--exposures", "x*", "--covariates", "c*", "--seed", 7]


@pytest.fixture(scope="module")
def local():
    return coexpo.fit(STUDY_CSV, SPEC)


def test_json_is_the_summary_alone(run, local):
    done = run("fit", "-", *MODEL, "--prior", "SP2", "--json", input=STUDY_CSV.read_bytes())
    assert json.loads(done.stdout)["exposures"] == local.summary.model_dump(mode="json")["exposures"]
    assert "Queued job_" in done.stderr


def test_the_table_says_what_it_rests_on(run, local):
    lines = run(
        "fit", STUDY_CSV, "--outcome", "y", "--exposures", "x1", "x2", "--exposures", "x3,x4"
    ).stdout.splitlines()
    assert [line.split()[0] for line in lines if line.startswith(" x")] == ["x1", "x2", "x3", "x4"]
    assert lines[-2].startswith(f"120 rows with {local.summary.data.events} events. Seed ")
    assert lines[-1].startswith("Converged")


def test_any_result_is_shown_or_saved_at_any_level(run, local):
    names = ["joint", "selection", "clusters", "loo", "predictive", "comparison"]
    asked = ["--show", ",".join(names), "--contrast", "x1=1,x2=-1", "--level", 0.8, "--json"]
    files = ["--save", "forest.png", "draws.csv", "joint=table 2.csv", "contrast.xlsx"]
    shown = json.loads(run("fit", STUDY_CSV, *MODEL, "--prior", "SP2", *asked, *files).stdout)
    assert shown.pop("contrast")["odds_ratio_lower"] == [local.contrast({"x1": 1, "x2": -1}, 0.8).effect.ratio.lower]
    assert shown == {name: local.table(name, 0.8).columns() for name in names}
    assert Path("forest.png").read_bytes().startswith(b"\x89PNG")
    assert Path("contrast.xlsx").read_bytes().startswith(b"PK")
    assert pl.read_csv("table 2.csv")["odds_ratio"].to_list() == shown["joint"]["odds_ratio"]
    np.testing.assert_array_equal(pl.read_csv("draws.csv", infer_schema_length=None)["x1"], local["x1"].ravel())


def test_one_refused_result_does_not_hold_back_the_others(run):
    done = run("fit", STUDY_CSV, *MODEL, "--prior", "P2", "--show", "selection,joint", "--save", "loo.csv", code=2)
    assert "SP2" in done.stderr
    assert "All exposures" in done.stdout
    assert Path("loo.csv").exists()


@pytest.mark.filterwarnings("error::coexpo.errors.ConvergenceWarning")
def test_a_fit_that_did_not_converge_says_so_and_can_be_extended(run):
    done = run("fit", STUDY_CSV, *MODEL, "--draws", 20, code=3)
    assert "not converge" in done.stdout.lower()
    assert "--max-draws" in done.stderr
    *_, job = done.stderr.split()
    assert "NOT CONVERGED" in run("jobs", "list").stdout
    run("jobs", "show", job, "--show", "joint", code=3)
    summary = json.loads(run("jobs", "extend", job, "--target-ess", 1000, "--json").stdout)
    assert summary["diagnostics"]["converged"]


def test_a_detached_job_is_listed_shown_cancelled_and_deleted(run):
    job = run("fit", STUDY_CSV, *MODEL, "--draws", 1_000_000, "--detach", "--label", "night").stdout.strip()
    assert json.loads(run("jobs", "show", job, "--json").stdout)["label"] == "night"
    assert "%" in run("jobs", "show", job).stdout
    assert run("jobs", "cancel", job).stdout == f"{job}: cancelled\n"
    assert "cancelled" in run("jobs", "show", job, code=1).stderr
    [listed] = json.loads(run("jobs", "list", "--status", "cancelled", "--json").stdout)
    assert "Ready to fit" in run("check", listed["dataset_id"], *MODEL).stdout
    assert "--cascade" in run("datasets", "delete", listed["dataset_id"], code=1).stderr
    run("jobs", "delete", job)
    assert STUDY_CSV.name in run("datasets", "list").stdout
    run("datasets", "delete", listed["dataset_id"])
    assert "no such job" in run("jobs", "show", job, code=2).stderr


def test_compare_sets_the_priors_beside_maximum_likelihood(run):
    columns = json.loads(run("compare", STUDY_CSV, *MODEL, "--json").stdout)["columns"]
    assert [each["method"] for each in columns] == ["single", "adjusted", "P1", "P2", "SP1", "SP2"]
    [batch] = json.loads(run("jobs", "list", "--batches", "--json").stdout)
    ranking = json.loads(run("jobs", "show", batch["id"], "--show", "ranking", "--json").stdout)["ranking"]
    assert sorted(next(iter(ranking.values()))) == ["P1", "P2", "SP1", "SP2"]


def test_a_grid_gives_the_sensitivity_table_and_plot(run):
    grid = ["--priors", "P1", "--ratio-ranges", "0.9:1.1,0.1:10", "--save", "sensitivity.svg", "--json"]
    answer = json.loads(run("batch", STUDY_CSV, *MODEL, *grid).stdout)
    assert [each["label"] for each in answer["columns"]] == ["P1, ratios 0.9 to 1.1", "P1, ratios 0.1 to 10"]
    assert all(narrow["sd"] < wide["sd"] for narrow, wide in (row["cells"] for row in answer["rows"]))
    assert "<svg" in Path("sensitivity.svg").read_text()


def test_min_cell_masks_what_a_command_prints(run):
    pl.read_csv(STUDY_CSV).with_columns(c1=pl.when(pl.int_range(120) > 1).then("c1")).write_csv("gaps.csv")
    assert "(2 left out)" in run("fit", "gaps.csv", *MODEL, "--missing", "drop").stdout
    done = run("fit", "gaps.csv", *MODEL, "--missing", "drop", "--min-cell", 5)
    assert "([masked] left out)" in done.stdout
    assert "Counts from 1 to 4" in done.stderr
    assert "Participants in the data masked" in " ".join(
        run("check", "gaps.csv", *MODEL, "--missing", "drop", "--min-cell", 5).stdout.split()
    )


def test_width_factors_stretch_the_prior_around_the_usual_fit(run):
    answer = json.loads(run("batch", STUDY_CSV, *MODEL, "--width-factors", "0.5,1,2", "--json").stdout)
    assert [each["label"] for each in answer["columns"]] == ["width x 0.5", "width x 1", "width x 2"]
    for row, usual in zip(answer["rows"], coexpo.fit(STUDY_CSV, SPEC | {"prior": "P2"}).summary.exposures, strict=True):
        narrow, middle, wide = (cell["sd"] for cell in row["cells"])
        assert narrow < middle == usual.sd < wide


def test_a_list_of_jobs_shares_the_flags_and_reports_a_failure(run):
    jobs = "fixed: {prior: P1}\nlearnt: {prior: P2}\nnobody: {filter: {column: c1, greater_than: 1000}}"
    Path("jobs.yaml").write_text(jobs)
    done = run("batch", STUDY_CSV, *MODEL, "--jobs", "jobs.yaml", "--json", code=1)
    assert [(each["label"], each["method"]) for each in json.loads(done.stdout)["columns"]] == [
        ("fixed", "P1"),
        ("learnt", "P2"),
    ]
    assert '"nobody" has no result' in done.stderr
    assert "no result for nobody (failed)" in run("batch", STUDY_CSV, *MODEL, "--jobs", "jobs.yaml", code=1).stdout


@pytest.mark.long
def test_a_saved_folder_reruns_to_the_same_draws(run):
    job = run("fit", STUDY_CSV, "--outcome", "y", "--exposures", "x*", "--prior", "SP2", "--detach").stdout.strip()
    run("jobs", "download", job, "first")
    run("fit", STUDY_CSV, "--spec", "first/spec.json", "--save", "draws.parquet")
    assert pl.read_parquet("draws.parquet").equals(pl.read_parquet("first/draws.parquet"))
    assert "Converged" in Path("first/report.html").read_text()


def test_a_batch_too_large_to_print_says_where_its_warnings_are(run, monkeypatch):
    monkeypatch.setattr(cautions, "MAX_FITS", 1)
    done = run("batch", STUDY_CSV, "--outcome", "y", "--exposures", "x*", "--priors", "P1,P2", "--seed", 1)
    assert "--save sensitivity.csv" in done.stdout
    assert "Read them in the report" in done.stderr


def test_on_windows_no_argument_is_expanded_as_a_file_name(run, monkeypatch, capsys):
    Path("x1").mkdir()
    monkeypatch.setattr("typer.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(
        "sys.argv", ["coexpo", "check", str(STUDY_CSV), "--outcome", "y", "--exposures", "x*", "--json"]
    )

    def exposures(entry):
        with pytest.raises(SystemExit, match="0"):
            entry()
        return [term["name"] for term in json.loads(capsys.readouterr().out)["exposures"]]

    assert exposures(app) == ["x1"]  # what Click does when it is left to itself
    assert exposures(main) == ["x1", "x2", "x3", "x4"]
