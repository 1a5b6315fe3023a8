"""Datasets through HTTP."""

from coexpo import example
from tests.support.http import (
    ENDLESS,
    ok,
    problem,
    submit,
    upload,
)
from tests.support.studies import csv_spec


def test_deleting_a_dataset_takes_its_running_job_along(client):
    dataset = ok(upload(client))["id"]
    job = submit(client, csv_spec(draws=ENDLESS, kernel="gibbs"), dataset)
    refusal = problem(client.delete(f"/v1/datasets/{dataset}"), 409)
    assert refusal["code"] == "dataset_has_jobs"
    assert "set cascade: true" in refusal["detail"]
    assert client.delete(f"/v1/datasets/{dataset}?cascade=true").status_code == 204
    problem(client.get(f"/v1/jobs/{job}"), 404)
    assert ok(client.get("/v1/me"))["stored_bytes"] == 0


def test_an_upload_takes_read_options_and_names_what_is_wrong(client):
    dataset = ok(upload(client, b"a;b\nkg;m\nmean;mean\n1,5;x\n2,5;3\n", skip_rows=[2, 3], missing="x", decimal=","))
    assert [(column["maximum"], column["missing"]) for column in dataset["columns"]] == [(2.5, 0), (3, 1)]
    assert ok(client.get(f"/v1/datasets/{dataset['id']}")) == dataset
    for missing, count in ("", 1), (" ", 0):
        assert ok(upload(client, b"a,b\nNA,1\nK,2\n", missing=missing, skip_rows=""))["columns"][0]["missing"] == count
    assert problem(upload(client, b""), 422)["errors"][0]["pointer"] == "/file"
    assert problem(upload(client, decimal="!"), 422)["errors"][0]["pointer"] == "/decimal"
    assert problem(client.post("/v1/datasets", data={"sheet": "1"}), 422)["errors"][0]["pointer"] == "/file"


def test_the_example_passes_its_check(client):
    dataset = ok(client.post("/v1/datasets/example"))
    check = ok(client.post("/v1/checks", json={"dataset_id": dataset["id"], "spec": example.SPEC}))
    assert (check["ok"], len(check["exposures"]), check["flow"]["rows_used"]) == (True, 18, example.ROWS)


def test_an_upload_is_exactly_one_file(client):
    two = [("file", (name, b"y,x\n1,2\n")) for name in ("a.csv", "b.csv")]
    assert "/file: A dataset is one file" in problem(client.post("/v1/datasets", files=two), 422)["detail"]
    assert "/file: This is text" in problem(client.post("/v1/datasets", data={"file": "a.csv"}), 422)["detail"]
    assert ok(client.get("/v1/datasets"))["items"] == []
