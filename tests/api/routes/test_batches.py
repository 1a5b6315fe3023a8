"""Batches through HTTP."""

from tests.support.http import ENDLESS, assert_undisturbed, ended, fitted, ok, problem, upload
from tests.support.studies import csv_spec


def test_a_batch_is_created_whole_or_not_at_all(client):
    dataset = ok(upload(client))["id"]
    members = [{"spec": csv_spec()}, {"spec": csv_spec(seed=2)}, {"spec": csv_spec() | {"outcome": "absent"}}]
    [fault] = problem(client.post("/v1/batches", json={"dataset_id": dataset, "jobs": members}), 422)["errors"]
    assert fault["pointer"].startswith("/jobs/2/spec/outcome")
    grid = {"dataset_id": dataset, "spec": csv_spec(), "grid": {"outcomes": ["y", "absent"]}}
    assert "In the grid" in problem(client.post("/v1/batches", json=grid), 422)["detail"]
    assert ok(client.get("/v1/jobs"))["items"] == []
    batch = ended(
        client, ok(client.post("/v1/batches", json={"dataset_id": dataset, "jobs": members[:2]}))["id"], "batches"
    )
    assert (batch["status"], batch["converged"], batch["fraction"]) == ("succeeded", True, 1)
    assert [job["label"] for job in batch["jobs"]] == ["P2 (1)", "P2 (2)"]
    assert_undisturbed(client, batch["jobs"][1]["id"], csv_spec(seed=2))


def test_one_users_batch_does_not_hold_up_anothers_fit(server, client):
    body = {"dataset_id": ok(upload(client))["id"], "jobs": 50 * [{"spec": csv_spec(draws=ENDLESS, kernel="gibbs")}]}
    batch = ok(client.post("/v1/batches", json=body))["id"]
    fitted(server.client(server.new_key()), csv_spec(draws=100))
    assert ok(client.post(f"/v1/batches/{batch}/cancel"))["counts"]["cancelled"] == 50
    assert client.delete(f"/v1/batches/{batch}").status_code == 204
    assert ok(client.get("/v1/batches"))["items"] == ok(client.get("/v1/jobs"))["items"] == []
