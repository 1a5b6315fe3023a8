"""The code in the manual runs, and prints what the manual shows."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import docx
import polars as pl
import pytest

import coexpo
from tests.support.servers import COEXPO, program
from tests.support.studies import STUDY_CSV, csv_spec

SPEC = csv_spec("SP2", seed=7)
CHECKOUT = Path(__file__).parents[2]
EXAMPLES = CHECKOUT / "examples"


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (CHECKOUT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)
    assert found
    return found


@pytest.fixture
def script(server, tmp_path, monkeypatch):
    """Runs code beside the files that the manual speaks of, as a new user of the shared service."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COEXPO_SERVER", server.url)
    monkeypatch.setenv("COEXPO_API_KEY", server.new_key())
    shutil.copy(STUDY_CSV, "study.csv")
    Path("spec.json").write_text(json.dumps(SPEC))
    monkeypatch.setenv("PATH", str(Path(COEXPO).parent), os.pathsep)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def execute(*command):
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return execute


def follow(page, tmp_path, monkeypatch):
    """Runs a page's commands beside the examples, and finds the lines that it shows."""
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("PATH", str(Path(COEXPO).parent), os.pathsep)
    monkeypatch.delenv("COEXPO_SERVER", raising=False)
    for block in blocks(page, "console"):
        command, *shown = block.removeprefix("$ ").splitlines()
        done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == (2 if "\nError: " in block else 0), done.stderr
        printed = [line.split() for line in (done.stdout + done.stderr).splitlines()]
        assert [line for line in shown if line != "..." and line.split() not in printed] == []


@pytest.mark.long
def test_from_the_raw_nhanes_files(public_data, tmp_path, monkeypatch):
    shutil.copytree(public_data / "nhanes" / "raw", tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    follow("nhanes.md", tmp_path, monkeypatch)
    assert blocks("nhanes.md", "yaml") == [(EXAMPLES / "nhanes_pfas.yaml").read_text().partition("\n")[2]]
    prose = " ".join(each.text for each in docx.Document(tmp_path / "results" / "manuscript.docx").paragraphs)
    assert all(words in prose for words in ("PFDA (ng/mL)", "separately by sex", "the weights", "cubic spline"))
    assert pl.read_csv(tmp_path / "results" / "tables" / "joint.csv")["percent_change_lower"][0] > 0


@pytest.mark.long
def test_the_tutorial(tmp_path, monkeypatch):
    follow("tutorial.md", tmp_path, monkeypatch)
    assert all(name in (tmp_path / "results" / "report.html").read_text() for name in ("pcb_118", "SP2", "Methods"))
    assert len(list((tmp_path / "results" / "models").glob("*/spec.json"))) == 4


def test_the_tutorials_files_are_those_that_it_shows():
    assert blocks("tutorial.md", "yaml") == [(EXAMPLES / "serum.yaml").read_text().partition("\n")[2]]
    data = (EXAMPLES / "simulated_serum.csv").read_bytes()
    assert data.decode("cp1252").replace("\r", "").startswith(blocks("tutorial.md", "text")[0])
    assert runpy.run_path(str(EXAMPLES / "simulate_serum.py"))["serum_study"]().splitlines() == data.splitlines()


@pytest.mark.long
def test_the_command_line_page(script):
    script("sh", "-ec", "\n".join(blocks("cli.md", "sh")))
    assert all(map(os.path.getsize, ["figure1.pdf", "draws.nc", "sensitivity.csv", "results/report.html"]))


@pytest.mark.long
def test_the_python_page(script):
    assert "Converged" in script(sys.executable, "-W", "error", "-c", "\n".join(blocks("python.md", "python")))


def test_the_r_script(script):
    if subprocess.run([program("Rscript"), "-e", "library(httr2)"], capture_output=True).returncode:
        pytest.skip("needs R's httr2")
    Path("fit.R").write_text(*blocks("scripting.md", "r"))
    script("Rscript", "fit.R")
    expected = coexpo.fit(STUDY_CSV, SPEC | {"sampling": {"seed": 1}}).summary.exposures
    assert pl.read_csv("odds_ratios.csv")["upper"].to_list() == pytest.approx([each.ratio.upper for each in expected])


def test_the_curl_script(script):
    program("curl"), program("jq")
    assert json.loads(script("sh", "-ec", *blocks("scripting.md", "sh"))) == {"status": "succeeded", "converged": True}
    assert pl.read_csv("comparison.csv")["exposure"].to_list() == ["x1", "x2", "x3", "x4"]
    assert Path("forest.pdf").read_bytes().startswith(b"%PDF")
