"""The commands that come before a fit."""

import json
from pathlib import Path

import pytest

from tests.support.studies import STUDY_CSV

MODEL = ["--outcome", "y", "--exposures", "x*", "--covariates", "c*"]


def test_describing_and_checking_keep_nothing(run):
    assert json.loads(run("describe", STUDY_CSV, "--json").stdout)["rows"] == 120
    assert "x4" in run("describe", STUDY_CSV).stdout
    assert json.loads(run("check", STUDY_CSV, *MODEL, "--json").stdout)["flow"]["rows_used"] == 120
    assert not json.loads(run("check", STUDY_CSV, *MODEL, "--covariates", "z", "--json", code=2).stdout)["ok"]
    assert json.loads(run("datasets", "list", "--json").stdout) == []


def test_a_prior_is_previewed(run):
    done = run("preview", "--exposures", 18, "--prior", "P1", "--ratio-range", 0.5, 2, "--json", "--save", "prior.pdf")
    ratio = json.loads(done.stdout)["ranges"][0]["ratio"]
    assert (ratio["lower"], ratio["upper"]) == pytest.approx((0.5, 2), rel=1e-3)
    assert Path("prior.pdf").read_bytes().startswith(b"%PDF")


def test_the_example_is_labelled_repeatable_and_overwrites_nothing(run):
    for _ in range(2):
        assert "SIMULATED" in run("example", "demo").stdout
    assert "Ready to fit" in run("check", "demo/simulated_herbicides.csv", "--spec", "demo/spec.json").stdout
    Path("demo/spec.json").write_text("mine")
    run("example", "demo", code=2)
    assert Path("demo/spec.json").read_text() == "mine"
