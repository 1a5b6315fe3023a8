"""Jobs through HTTP."""

import io

import numpy as np
import polars as pl
import pytest
import xarray

from tests.support.exact import KERNELS, PRIORS, assert_matches, exact_case
from tests.support.http import ENDLESS, assert_undisturbed, draws, ended, fitted, ok, problem, submit, under_way, upload
from tests.support.studies import STUDY_CSV, csv_spec


@pytest.mark.parametrize(
    ("family", "kernel", "prior"),
    [
        pytest.param(family, kernel, prior, marks=[] if (kernel, prior) == ("surrogate", "SP2") else pytest.mark.long)
        for family, kernels in KERNELS.items()
        for kernel in kernels
        for prior in PRIORS
    ],
)
def test_the_exact_cases_match(client, family, kernel, prior):
    file, exact_spec, posterior = exact_case(family, prior, kernel)
    job = fitted(client, exact_spec, ok(upload(client, file))["id"])
    assert_matches(ok(client.get(f"/v1/jobs/{job}/summary")), posterior)


def test_a_job_gives_the_librarys_draws_in_every_format(client):
    response = client.post("/v1/jobs", json={"dataset_id": ok(upload(client))["id"], "spec": csv_spec("SP2")})
    assert (response.status_code, response.headers["location"]) == (202, f"/v1/jobs/{response.json()['id']}")
    job = response.json()["id"]
    assert_undisturbed(client, job, csv_spec("SP2"))
    expected = draws(client, job)
    as_csv = pl.read_csv(client.get(f"/v1/jobs/{job}/draws").content, infer_schema_length=None)
    assert np.array_equal(as_csv.drop("chain", "draw").to_numpy(), np.concatenate(expected))
    as_netcdf = io.BytesIO(client.get(f"/v1/jobs/{job}/draws?format=netcdf").content)
    assert np.array_equal(xarray.open_dataset(as_netcdf, group="posterior")["effect"], expected[:, :, :4])


def test_a_job_with_no_seed_records_one_that_repeats_it(client):
    job = fitted(client, csv_spec(seed=None))
    assert_undisturbed(client, job, ok(client.get(f"/v1/jobs/{job}/summary"))["spec"])


def test_imputed_copies_are_more_chains(client, tmp_path):
    study = pl.read_csv(STUDY_CSV)
    copies = [study.with_columns(pl.col("c1") + 0.1 * n * pl.col("x1"), copy=n) for n in (1, 2, 3)]
    pl.concat(copies).write_csv(file := tmp_path / "imputed.csv")
    imputed = csv_spec(chains=2, draws=300) | {"imputation": "copy", "covariates": ["c1"]}
    job = submit(client, imputed, ok(upload(client, file))["id"])
    assert_undisturbed(client, job, imputed, file)
    assert len(draws(client, job)) == 6


def test_extending_draws_on_and_leaves_the_parent_alone(client):
    parent = fitted(client, csv_spec(draws=130))
    summary = client.get(f"/v1/jobs/{parent}/summary").content
    assert (
        problem(client.post(f"/v1/jobs/{parent}/extend", json={"draws": 130}), 422)["errors"][0]["pointer"] == "/draws"
    )
    doubled = ok(client.post(f"/v1/jobs/{parent}/extend"))
    assert doubled["parent_id"] == parent
    assert_undisturbed(client, doubled["id"], csv_spec(draws=260))
    precise = ended(client, ok(client.post(f"/v1/jobs/{parent}/extend", json={"target_ess": 3000}))["id"])
    assert ok(client.get(f"/v1/jobs/{precise['id']}/summary"))["diagnostics"]["min_ess_bulk"] >= 3000
    assert client.get(f"/v1/jobs/{parent}/summary").content == summary


def test_a_cancelled_job_keeps_its_work_for_an_extension(client):
    slow = csv_spec(chains=1, draws=ENDLESS, kernel="gibbs")
    job = submit(client, slow)
    under_way(client, job)
    running = ok(client.get(f"/v1/jobs/{job}", params={"wait": 0.01}))
    assert (running["status"], running["progress"]["phase"]) == ("running", "sampling")
    assert running["progress"]["seconds_left"] > 0
    assert "still running" in problem(client.get(f"/v1/jobs/{job}/summary"), 409)["detail"]
    cancelled = ok(client.post(f"/v1/jobs/{job}/cancel"))
    assert cancelled["status"] == "cancelled"
    length = cancelled["progress"]["draws"] + 7
    child = ok(client.post(f"/v1/jobs/{job}/extend", json={"draws": length}))["id"]
    assert_undisturbed(client, child, csv_spec(chains=1, draws=length, kernel="gibbs"))


@pytest.mark.parametrize(
    ("change", "pointer", "words"),
    [
        ({"priors": "P1"}, "/spec/priors", 'Did you mean "prior"'),
        ({"outcome": "yy"}, "/spec/outcome", 'Did you mean "y"'),
        ({"exposures": ["z*"]}, "/spec/exposures/0", "z*"),
        ({"prior": {"model": "P1", "variance": -1}}, "/spec/prior/variance", "greater than 0"),
        ({"sampling": {"chains": 1000}}, "/spec/sampling/chains", "32"),
        ({"outcome": "constant"}, "/spec/outcome", "constant"),
        ({"covariates": ["untidy"]}, "/spec/covariates/0", "oops"),
    ],
)
def test_a_bad_spec_is_refused_before_anything_is_queued(client, change, pointer, words):
    rows = [f"{n % 2},{n * 0.37 % 1},{n * 0.61 % 1},1,{'oops' if n == 7 else n / 3}" for n in range(40)]
    dataset = ok(upload(client, "\n".join(["y,x1,c1,constant,untidy", *rows]).encode()))["id"]
    faults = problem(client.post("/v1/jobs", json={"dataset_id": dataset, "spec": csv_spec() | change}), 422)["errors"]
    assert any(fault["pointer"].startswith(pointer) and words in fault["detail"] for fault in faults), faults
    assert ok(client.get("/v1/jobs"))["items"] == []


def test_a_fault_that_only_the_rows_show_fails_the_job_with_the_same_kind_of_problem(client):
    rows = [f"{n % 2},{n * 0.37 % 1},{n % 5},{3 + n % 7}" for n in range(40)]
    dataset = ok(upload(client, "\n".join(["y,x1,entry,exit", *rows]).encode()))["id"]
    cox = {"outcome": {"column": "y", "time": "exit", "entry": "entry"}, "exposures": ["x1"]}
    job = ended(client, submit(client, cox, dataset))
    assert (job["status"], job["error"]["status"]) == ("failed", 422)
    assert job["error"]["errors"][0]["pointer"].startswith("/spec/outcome")
    found = ok(client.post("/v1/checks", json={"dataset_id": dataset, "spec": cox}))["problems"]
    assert [each["detail"] for each in found] == [each["detail"] for each in job["error"]["errors"]]


def test_every_creating_call_can_be_repeated(client):
    def twice(path, **request):
        first, second = (ok(client.post(path, headers={"Idempotency-Key": path}, **request)) for _ in range(2))
        assert first["id"] == second["id"]
        return first["id"]

    body = {"dataset_id": twice("/v1/datasets", files={"file": STUDY_CSV.read_bytes()}), "spec": csv_spec(seed=None)}
    job = ended(client, twice("/v1/jobs", json=body))["id"]
    twice(f"/v1/jobs/{job}/extend")
    twice("/v1/batches", json=body | {"grid": {"priors": ["P1", "P2"]}})
    assert len(ok(client.get("/v1/jobs"))["items"]) == 4
    problem(client.post("/v1/jobs", headers={"Idempotency-Key": "/v1/jobs"}, json=body | {"spec": csv_spec()}), 422)
