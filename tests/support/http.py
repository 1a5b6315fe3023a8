"""Plain HTTP calls that the service's tests share, and the library's answer to compare with."""

import io
from pathlib import Path

import numpy as np
import polars as pl

import coexpo
from tests.support.servers import PATIENCE, eventually
from tests.support.studies import STUDY_CSV

ENDLESS = 5_000_000


def ok(response):
    assert response.is_success, response.text
    return response.json()


def upload(client, file=STUDY_CSV, **options):
    content = file if isinstance(file, bytes) else Path(file).read_bytes()
    return client.post("/v1/datasets", files={"file": ("study.csv", content)}, data=options)


def submit(client, spec, dataset=None):
    return ok(client.post("/v1/jobs", json={"dataset_id": dataset or ok(upload(client))["id"], "spec": spec}))["id"]


def ended(client, id, kind="jobs"):
    return ok(client.get(f"/v1/{kind}/{id}", params={"wait": PATIENCE - 10}))


def fitted(client, spec, dataset=None):
    job = ended(client, submit(client, spec, dataset))
    assert job["status"] == "succeeded", job["error"]
    return job["id"]


def under_way(client, id):
    """Wait until every chain has committed some draws, and return how many."""
    return eventually(lambda: ok(client.get(f"/v1/jobs/{id}"))["progress"]["draws"])


def draws(client, id):
    """The draws as an array (chains, draws, columns)."""
    response = client.get(f"/v1/jobs/{id}/draws", params={"format": "parquet"})
    assert response.is_success, response.text
    frame = pl.read_parquet(io.BytesIO(response.content))
    values = frame.drop("chain", "draw", "copy", "converged", strict=False).to_numpy()
    return values.reshape(frame["chain"].n_unique(), -1, values.shape[1])


def assert_undisturbed(client, id, spec, file=STUDY_CSV):
    """The job succeeded, with the draws that the library gives in this process, bit for bit."""
    job = ended(client, id)
    assert job["status"] == "succeeded", job["error"]
    assert np.array_equal(draws(client, id), coexpo.fit(file, spec).draws)


def problem(response, status):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json"), (
        response.text
    )
    assert response.json()["status"] == status
    return response.json()
