"""Every route as nobody and as another user, the limits on requests, and what the logs may hold."""

import json
import re

import pytest

from tests.support.http import ended, ok, problem, upload
from tests.support.servers import Site, eventually
from tests.support.studies import csv_spec

OPEN = {"/health", "/health/ready"}


@pytest.fixture(scope="module")
def owner(server):
    return server.client(server.new_key())


@pytest.fixture(scope="module")
def requests(owner):
    """For each operation in the OpenAPI document: its template, and a request that is valid for the owner."""
    dataset = ok(upload(owner))["id"]
    fit = {"dataset_id": dataset, "spec": csv_spec("SP2", draws=100)}
    grid = fit | {"grid": {"priors": ["P1", "SP2"]}}
    ids = {"datasets": dataset, "jobs": ok(owner.post("/v1/jobs", json=fit))["id"]}
    ids["batches"] = ok(owner.post("/v1/batches", json=grid))["id"]
    assert [ended(owner, ids[kind], kind)["status"] for kind in ("jobs", "batches")] == 2 * ["succeeded"]
    bodies = {"/v1/jobs": fit, "/v1/checks": fit, "/v1/batches": grid, "/v1/jobs/{id}/contrast": {"weights": {"x1": 1}}}
    names = {"figures": "forest", "tables": "comparison"}
    return [
        (
            template,
            method,
            template.format(id=ids.get((template + "/").split("/")[2]), name=names.get(template.split("/")[-2])),
            bodies.get(template) if method == "post" else None,
        )
        for template, operations in ok(owner.get("/openapi.json"))["paths"].items()
        for method in operations
    ]


@pytest.mark.parametrize("key", [None, "cx_00000000_wrong"])
def test_nobody_gets_in_without_a_valid_key(server, requests, key):
    nobody = server.client(key)
    for template, method, path, body in requests:
        response = nobody.request(method, path, json=body)
        if template in OPEN:
            assert response.is_success
        else:
            problem(response, 401)
            assert response.headers["www-authenticate"] == "Bearer"


def test_another_user_finds_nothing_and_changes_nothing(owner, client, requests):
    lists = [f"/v1/{kind}" for kind in ("datasets", "jobs", "batches")]
    before = [ok(owner.get(path)) for path in lists]
    personal = [request for request in requests if "{id}" in request[0] or request[3]]
    assert len(personal) > 30
    for _, method, path, body in personal:
        assert "There is no such" in problem(client.request(method, path, json=body), 404)["detail"], path
    for path in [*lists, f"/v1/jobs?dataset_id={before[0]['items'][0]['id']}"]:
        assert ok(client.get(path))["items"] == []
    assert [ok(owner.get(path)) for path in lists] == before


def test_metrics_count_requests_and_work(client, requests):
    text = client.get("/metrics").text
    assert re.search(r'coexpo_requests_total\{method="POST",route="/v1/jobs",status="202"\} [1-9]', text)
    assert re.search(r'coexpo_jobs\{status="succeeded"\} [1-9]', text)
    assert "coexpo_slots 2" in text


def test_logs_have_request_ids_and_neither_keys_nor_cells(server):
    client = server.client(key := server.new_key())
    rows = b"".join(b"%d,%d.5\n" % (n % 2, n % 7) for n in range(30))
    dataset = ok(upload(client, b"y,x1\n" + rows + b"1,Smithers\n"))
    body = {"dataset_id": dataset["id"], "spec": {"outcome": "y", "exposures": ["x1"]}}
    assert "Smithers" in client.post("/v1/checks", json=body).text
    assert "Smithers" in client.post("/v1/jobs", json=body, headers={"X-Request-ID": "traced-1"}).text
    [line] = eventually(lambda: [line for line in server.log.read_text().splitlines() if "traced-1" in line])
    assert json.loads(line).items() >= {"request_id": "traced-1", "route": "/v1/jobs", "status": 422}.items()
    assert not re.search(f"Smithers|{key}", server.log.read_text())


def test_limits_refuse_with_the_remedy(tmp_path):
    site = Site(tmp_path, requests_per_minute=8, max_upload_bytes="100KB", slot_memory="200MB", quota_bytes="1MB")
    with site.server() as server:
        client = server.client(server.new_key())
        assert "100.0 KB" in problem(upload(client, bytes(200_000)), 413)["detail"]
        unmeasured = iter([b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n', bytes(200_000)])
        multipart = {"Content-Type": "multipart/form-data; boundary=x"}
        problem(client.post("/v1/datasets", content=unmeasured, headers=multipart), 413)
        body = {"dataset_id": ok(upload(client))["id"], "spec": csv_spec()}
        for route in "/v1/jobs", "/v1/checks":
            assert "COEXPO_SLOT_MEMORY" in problem(client.post(route, json=body), 422)["detail"]
        refused = next(response for _ in range(20) if not (response := client.get("/v1/me")).is_success)
        problem(refused, 429)
        assert 1 <= int(refused.headers["retry-after"]) <= 60
        ok(server.client(server.new_key()).get("/v1/me"))
