"""The limits on requests, the metrics, and what the logs may hold."""

import json
import re

from tests.support.http import fitted, ok, problem, upload
from tests.support.servers import Site, eventually
from tests.support.studies import csv_spec


def test_metrics_count_requests_and_work(client):
    fitted(client, csv_spec(draws=100))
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
