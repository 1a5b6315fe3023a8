"""Every route as nobody and as another user, the limits on requests, and what the logs may hold."""

import json
import re

import pytest

from coexpo import limits
from tests.support.http import ended, ok, problem, spec, upload
from tests.support.servers import Site, eventually

OPEN = {"/health", "/health/ready"}


@pytest.fixture(scope="module")
def owner(server):
    return server.client(server.new_key())


@pytest.fixture(scope="module")
def requests(owner):
    """For each operation in the OpenAPI document: its template, and a request that is valid for the owner."""
    dataset = ok(upload(owner))["id"]
    fit = {"dataset_id": dataset, "spec": spec("SP2", draws=100)}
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
def test_nobody_gets_past_the_gate(server, requests, key):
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


def test_the_docs_load_nothing_from_another_host(server):
    page = server.client().get("/docs").text
    assert "//" not in page
    for link in re.findall(r'(?:src|href)="([^"]+)"', page):
        assert server.client().get(f"/{link}").is_success


@pytest.mark.parametrize(
    ("content", "content_type", "status", "words"),
    [
        (b"{oops", "application/json", 422, "not valid JSON"),
        (b"", "application/json", 422, "needs a body"),
        (b"{}", "application/x-www-form-urlencoded", 415, "Content-Type: application/json"),
        (100_000 * b"[", "application/json", 400, "nested"),
        (2 * limits.SPEC_BYTES * b" ", "application/json", 413, "limit"),
        (b'{"dataset_id": "\\ud800", "spec": {"outcome": NaN, "\\ud800": 1}}', "application/json", 422, "/spec"),
        ('{"label": "Müller"}'.encode("cp1252"), "application/json", 400, "as UTF-8"),
        (b'{"label": "a\\u0000"}', "application/json", 422, "/label: Use no control characters"),
    ],
    ids=["syntax", "empty", "form", "deep", "large", "unencodable", "code page", "control"],
)
def test_a_malformed_body_is_named(client, content, content_type, status, words):
    response = client.post("/v1/jobs", content=content, headers={"Content-Type": content_type})
    assert words in problem(response, status)["detail"]


def test_an_upload_is_exactly_one_file(client):
    two = [("file", (name, b"y,x\n1,2\n")) for name in ("a.csv", "b.csv")]
    assert "/file: A dataset is one file" in problem(client.post("/v1/datasets", files=two), 422)["detail"]
    assert "/file: This is text" in problem(client.post("/v1/datasets", data={"file": "a.csv"}), 422)["detail"]
    assert ok(client.get("/v1/datasets"))["items"] == []


def test_a_bad_cursor_is_named(client):
    assert "/cursor: This is not an id" in problem(client.get("/v1/jobs?cursor=2"), 422)["detail"]


def test_metrics_count_requests_and_work(client, requests):
    text = client.get("/metrics").text
    assert re.search(r'coexpo_requests_total\{method="POST",route="/v1/jobs",status="202"\} [1-9]', text)
    assert re.search(r'coexpo_jobs\{status="succeeded"\} [1-9]', text)
    assert "coexpo_slots 2" in text


def test_logs_have_request_ids_and_neither_keys_nor_cells(server):
    client = server.client(key := server.new_key())
    dataset = ok(upload(client, b"y,x1\n" + b"".join(b"%d,%d.5\n" % (n % 2, n) for n in range(30)) + b"1,Smithers\n"))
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
        body = {"dataset_id": ok(upload(client))["id"], "spec": spec()}
        for route in "/v1/jobs", "/v1/checks":
            assert "COEXPO_SLOT_MEMORY" in problem(client.post(route, json=body), 422)["detail"]
        refused = next(response for _ in range(20) if not (response := client.get("/v1/me")).is_success)
        problem(refused, 429)
        assert 1 <= int(refused.headers["retry-after"]) <= 60
        ok(server.client(server.new_key()).get("/v1/me"))
