"""The compose file, run as local processes, and the documented backup and restore."""

import json
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.support.http import assert_undisturbed, fitted, ok, submit, under_way
from tests.support.servers import COEXPO, Process, Redis, Site, eventually, free_port, program
from tests.support.studies import csv_spec

ROOT = Path(__file__).parents[2]


def compose(**variables):
    command = [program("docker-compose"), "--env-file", "/dev/null", "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    done = compose(COEXPO_DB_PASSWORD="p@ss:word/")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def test_there_is_no_default_password():
    assert "COEXPO_DB_PASSWORD is missing" in compose().stderr


def test_only_the_api_is_published_and_workers_can_scale(services):
    assert {name: service["ports"][0]["host_ip"] for name, service in services.items() if "ports" in service} == {
        "api": "127.0.0.1"
    }
    assert {name for name, service in services.items() if "healthcheck" not in service} == {"migrate"}
    assert "container_name" not in services["worker"]
    assert re.search(r"^USER [1-9]", (ROOT / "Dockerfile").read_text(), re.MULTILINE)


@pytest.mark.long
def test_the_composed_commands_and_settings_run_a_fit(services, postgres, tmp_path):
    with ExitStack() as stack:
        redis, port = stack.enter_context(Redis(tmp_path)), free_port()
        here = {
            "postgresql://coexpo@postgres:5432/coexpo": postgres.new_database(),
            "redis://redis:6379": redis.url,
            "0.0.0.0": "127.0.0.1",
            "5432": str(postgres.port),
            "6379": str(redis.port),
        }
        programs = {"coexpo": COEXPO, "python": sys.executable}

        def localised(command):
            name, *words = command
            return [programs.get(name) or program(name), *(here.get(w, w.replace("8000", str(port))) for w in words)]

        def environment(name):
            return Site(tmp_path).environment | {k: here.get(v, v) for k, v in services[name]["environment"].items()}

        def succeeds(command, name="worker"):
            return subprocess.run(localised(command), env=environment(name), capture_output=True).returncode == 0

        assert not succeeds(services["worker"]["command"])  # the database is not migrated yet
        assert succeeds(services["migrate"]["command"], "migrate")
        assert not succeeds(services["worker"]["healthcheck"]["test"][1:])
        for number, name in enumerate(["api", "worker", "worker"]):
            command = localised(services[name]["command"])
            stack.enter_context(Process(command, tmp_path / f"{number}.log", env=environment(name)))
        for name in "postgres", "redis", "api", "worker":
            eventually(lambda name=name: succeeds(services[name]["healthcheck"]["test"][1:]))
        key = subprocess.check_output([COEXPO, "keys", "create", "ada"], env=environment("api"), text=True).strip()
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=None) as client:
            client.headers["Authorization"] = f"Bearer {key}"
            assert_undisturbed(client, submit(client, csv_spec()), csv_spec())
        assert "cx_" not in (tmp_path / "0.log").read_text()


@pytest.mark.long
def test_a_backup_taken_mid_fit_restores_results_keys_and_the_running_job(postgres, tmp_path):
    original, restored = (
        Site(tmp_path, database_url=postgres.new_database(), slice_seconds=0.05, lease_seconds=2) for _ in range(2)
    )
    slow = csv_spec("SP1", chains=2, draws=5000, kernel="gibbs")
    original.run("migrate")
    with original.server() as server:
        client = server.client(key := server.new_key())
        finished = fitted(client, csv_spec())
        summary = ok(client.get(f"/v1/jobs/{finished}/summary"))
        under_way(client, running := submit(client, slow))
        dump = [program("pg_dump"), "--format=custom", "--compress=0", "--dbname", original.settings.database_url]
        for process in server.compute_processes():  # so that the job outlasts the dump
            process.suspend()
        backup = subprocess.check_output(dump)
        assert ok(client.get(f"/v1/jobs/{running}"))["status"] == "running"
        for process in server.compute_processes():
            process.resume()
    restore = [program("pg_restore"), "--single-transaction", "--dbname", restored.settings.database_url]
    subprocess.run(restore, input=backup, check=True)
    with restored.server() as server:
        client = server.client(key)
        assert ok(client.get(f"/v1/jobs/{finished}/summary")) == summary
        assert_undisturbed(client, running, slow)
        fitted(client, csv_spec())
