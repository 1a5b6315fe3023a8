"""Schemathesis sends what the OpenAPI document allows, and what it does not, and must meet no server error.

Set THOROUGH=1 to try every boundary of every field as well, which takes a few minutes.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.http import ended, ok, upload
from tests.support.servers import Site
from tests.support.studies import STUDY_CSV

CHECKS = "--checks=not_a_server_error,status_code_conformance,response_schema_conformance"
EFFORT = ["--max-examples=40"] if os.environ.get("THOROUGH") else ["--max-examples=5", "--phases=examples,fuzzing"]
SPEC = {"outcome": "diabetes", "exposures": ["pcb_*"], "sampling": {"draws": 100}}
HOOKS = """
import schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    '''Use real ids, so that requests get past the 404.'''
    ids = {ids!r}
    if "{{id}}" in case.path and case.method.upper() != "DELETE":
        case.path_parameters["id"] = ids[case.path.split("/")[2]]
    if isinstance(case.body, dict) and isinstance(case.body.get("dataset_id"), str):
        case.body["dataset_id"] = ids["datasets"]
"""


@pytest.mark.long
def test_no_request_causes_a_server_error(tmp_path):
    with Site(tmp_path, quota_job_seconds=2, requests_per_minute=0).server() as server:
        client = server.client(key := server.new_key())
        rows = STUDY_CSV.read_bytes().partition(b"\n")[2]
        dataset = ok(upload(client, b"diabetes,pcb_1,pcb_2,pcb_3,bmi,age\n" + rows))["id"]  # the examples' names
        grid = {"dataset_id": dataset, "spec": SPEC, "grid": {"priors": ["P1", "SP2"]}}
        batch = ended(client, ok(client.post("/v1/batches", json=grid))["id"], "batches")
        ids = {"datasets": dataset, "batches": batch["id"], "jobs": batch["jobs"][1]["id"]}
        ids["projects"] = ok(client.post("/v1/projects", json={"name": "PCBs"}))["id"]
        (tmp_path / "hooks.py").write_text(HOOKS.format(ids=ids))
        (tmp_path / "schemathesis.toml").write_text('hooks = "hooks"\n[parameters]\n"query.wait" = 0\n')
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json", "--seed=1"]
        command += [f"--header=Authorization: Bearer {key}", CHECKS, *EFFORT, "--suppress-health-check=all"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert '"level": "error"' not in server.log.read_text()


def test_the_docs_load_nothing_from_another_host(server):
    page = server.client().get("/docs").text
    assert "//" not in page
    for link in re.findall(r'(?:src|href)="([^"]+)"', page):
        assert server.client().get(f"/{link}").is_success
