"""Schemathesis sends what the OpenAPI document allows, and what it does not, and must meet no server error."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import Site
from tests.service.calls import ended, ok, spec, upload

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
CONFIGURATION = """
[parameters]
"query.wait" = 0
"body.dataset_id" = "{dataset}"

[[operations]]
include-path-regex = "^/v1/jobs/"
exclude-method = "DELETE"
parameters = {{ id = "{job}" }}

[[operations]]
include-path-regex = "^/v1/batches/"
exclude-method = "DELETE"
parameters = {{ id = "{batch}" }}
"""


@pytest.mark.long
def test_no_request_causes_a_server_error(tmp_path):
    with Site(tmp_path, quota_job_seconds=2, requests_per_minute=0).server() as server:
        client = server.client(key := server.new_key())
        dataset = ok(upload(client))["id"]
        grid = {"dataset_id": dataset, "spec": spec(draws=100), "grid": {"priors": ["P1", "SP2"]}}
        batch = ended(client, ok(client.post("/v1/batches", json=grid))["id"], "batches")
        ids = {"dataset": dataset, "batch": batch["id"], "job": batch["jobs"][1]["id"]}
        (tmp_path / "schemathesis.toml").write_text(CONFIGURATION.format(**ids))
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json", "--seed=1"]
        command += [f"--header=Authorization: Bearer {key}", f"--checks={CHECKS}", "--phases=examples,fuzzing"]
        command += [f"--max-examples={os.environ.get('EXAMPLES', 8)}", "--suppress-health-check=all", "--no-shrink"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert '"level": "error"' not in server.log.read_text()
