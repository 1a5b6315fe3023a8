"""The command as a process of its own: the private service, signals, and installs."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest

import coexpo
from coexpo_client import Client
from coexpo_client.progress import COMPILING
from tests.support.servers import COEXPO, PATIENCE, eventually, is_gone
from tests.support.studies import STUDY_CSV, csv_spec

SPEC = csv_spec("SP2", seed=7)
CHECKOUT = Path(__file__).parents[2]
FIT = ["fit", STUDY_CSV, "--outcome", "y", "--exposures", "x*", "--covariates", "c*", "--seed", 7]


@pytest.fixture
def start(tmp_path):
    """Starts commands whose temporary files and home would show in `tmp_path`."""
    started = []
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("COEXPO_", "PYTHON"))}

    def command(*words, program=COEXPO, **variables):
        environment = clean | {"TMPDIR": str(tmp_path), "COEXPO_HOME": str(tmp_path / "home")} | variables
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        started.append(subprocess.Popen([program, *map(str, words)], env=environment, cwd=tmp_path, **pipes))
        return started[-1]

    yield command
    for process in started:
        process.kill()
        process.wait()


def output(process):
    out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, err
    return out


def until_sampling(process):
    assert any(line.startswith("sampling") for line in process.stderr)


def test_two_private_fits_at_once_give_the_librarys_results_and_leave_nothing(start, tmp_path):
    processes = {prior: start(*FIT, "--prior", prior, "--json") for prior in ("P2", "SP2")}
    for prior, process in processes.items():
        expected = coexpo.fit(STUDY_CSV, SPEC | {"prior": prior}).summary.model_dump(mode="json")
        assert json.loads(output(process))["exposures"] == expected["exposures"]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("number", "send"), [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)])
def test_a_signal_ends_a_private_fit_and_leaves_nothing(start, tmp_path, number, send):
    process = start(*FIT, "--draws", 1_000_000)
    until_sampling(process)
    helpers = psutil.Process(process.pid).children(recursive=True)
    send(process.pid, number)
    out, err = process.communicate(timeout=PATIENCE)
    assert (process.returncode, out, "Traceback" in err) == (128 + number, "", False), err
    eventually(lambda: all(map(is_gone, helpers)))
    assert (bool(helpers), list(tmp_path.iterdir())) == (True, [])


def test_a_signal_cancels_the_job_that_a_command_queued_but_not_one_that_it_watches(start, server):
    key = server.new_key()
    remote = {"COEXPO_SERVER": server.url, "COEXPO_API_KEY": key}
    fitting = start(*FIT, "--draws", 1_000_000, **remote)
    until_sampling(fitting)
    with Client(server.url, key) as client:
        [job] = client.jobs()
        watching = start("jobs", "show", job.id, "--wait", **remote)
        until_sampling(watching)
        for process, status in (watching, "running"), (fitting, "cancelled"):
            process.terminate()
            assert (process.wait(PATIENCE), job.refresh().state.status) == (143, status)


def test_redirected_output_is_utf_8_whatever_the_locale(start, server, tmp_path):
    (path := tmp_path / os.fsdecode(b"caf\xe9.csv")).write_text("β-HCH\n1.5\n2.5\n", "utf-8")
    remote = {"COEXPO_SERVER": server.url, "COEXPO_API_KEY": server.new_key()}
    assert "β-HCH" in output(start("describe", path, PYTHONIOENCODING="cp1252", **remote))


def test_the_help_and_the_client_load_nothing_heavy():
    code = (
        "import sys, coexpo_cli.main; assert not {'pydantic', 'httpx', 'numpy'} & set(sys.modules);"
        "import coexpo_client; assert not {'numba', 'polars', 'pandas', 'matplotlib', 'fastapi'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.long
@pytest.mark.parametrize("prior", ["P1", "P2", "SP1", "SP2"])
def test_pollutants_and_diabetes_converge_to_the_librarys_draws(start, tmp_path, public_data, prior):
    data = public_data / "nhanes" / "pops_diabetes_2001.csv"
    model = "--outcome diabetes --exposures LBX*LA --transform log --covariates RIDAGEYR,BMXBMI --missing drop --seed 1"
    words = *model.split(), "--categorical", "RIAGENDR,RIDRETH1", "--prior", prior, "--save", "draws.parquet", "--json"
    summary = json.loads(output(start("fit", data, *words)))
    assert (summary["diagnostics"]["converged"], summary["data"]["rows_used"]) == (True, 1032)
    codes = [{"column": name, "type": "categorical"} for name in ("RIAGENDR", "RIDRETH1")]
    spec = {"outcome": "diabetes", "exposures": {"columns": "LBX*LA", "transform": "log"}, "missing": "drop"}
    spec |= {"covariates": ["RIDAGEYR", "BMXBMI", *codes], "prior": prior, "sampling": {"seed": 1}}
    draws = pl.read_parquet(tmp_path / "draws.parquet").drop("chain", "draw").to_numpy()
    np.testing.assert_array_equal(draws, coexpo.fit(data, spec).draws.reshape(draws.shape))


@pytest.mark.long
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_runs_a_fit(start, tmp_path, tmp_path_factory, source):
    def uv(*words):
        subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, words)], check=True, cwd=tmp_path)

    if source == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, CHECKOUT)
        [package] = tmp_path.glob("*.whl")
    elif (CHECKOUT / ".git").exists():
        package = f"coexpo @ git+{CHECKOUT.as_uri()}"
    else:
        pytest.skip("this copy of the project is not a git repository")
    # Kernels are cached by the install's path and sources, so the second install need not compile them again.
    home, kernels = (tmp_path_factory.getbasetemp() / name for name in ("install", "kernels"))
    uv("venv", "--clear", "--python", sys.executable, home)
    uv("pip", "install", "--python", home, package)
    python = output(start("-c", "import coexpo; print(coexpo.__file__)", program=home / "bin" / "python"))
    assert Path(python.strip()).is_relative_to(home)
    first, words = not kernels.exists(), [*FIT, "--prior", "SP2", "--json", "--save", "report.html"]
    installed = start(*words, program=home / "bin" / "coexpo", NUMBA_CACHE_DIR=str(kernels))
    out, err = installed.communicate(timeout=PATIENCE)
    assert installed.returncode == 0, err
    assert json.loads(out)["diagnostics"]["converged"]
    assert "Converged" in (tmp_path / "report.html").read_text()
    assert COMPILING in err or not first
