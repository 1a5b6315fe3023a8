"""The administrator's commands."""

import json
import re

import pytest
from typer.testing import CliRunner

from coexpo_cli.main import app
from tests.support.http import fitted, ok, problem, upload
from tests.support.servers import Site, free_port
from tests.support.studies import STUDY_CSV, csv_spec


def run(site, *arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), env=site.environment, catch_exceptions=False)


def rows(site, *arguments):
    return json.loads(run(site, *arguments, "--json").stdout)


def test_the_printed_link_signs_in(server):
    [key] = re.findall(rf"{server.url}/#key=(\S+)", server.log.read_text())
    assert ok(server.client(key).get("/v1/me"))["user"] == "local"


def test_a_key_is_created_listed_expired_and_revoked(server):
    [key] = run(server.site, "keys", "create", "ada", "--days", 30).stdout.splitlines()
    client, [listed] = server.client(key), rows(server.site, "keys", "list", "ada")
    assert ok(client.get("/v1/me"))["user"] == "ada"
    assert re.search(rf"{listed['id']} +ada +active", run(server.site, "keys", "list").stdout)
    run(server.site, "keys", "expire", listed["id"])
    problem(client.get("/v1/me"), 401)
    run(server.site, "keys", "expire", listed["id"], "--days", 1)
    ok(client.get("/v1/me"))
    run(server.site, "keys", "revoke", key)
    problem(client.get("/v1/me"), 401)
    assert "no such key" in run(server.site, "keys", "revoke", "absent").stderr


def test_usage_workers_and_the_audit_record(server):
    client = server.client(server.new_key("bo"))
    dataset = ok(upload(client))["id"]
    job = fitted(client, csv_spec(draws=100), dataset)
    download = client.get(f"/v1/jobs/{job}/draws")
    [usage] = [row for row in rows(server.site, "admin", "usage") if row["user"] == "bo"]
    assert (usage["datasets"], usage["jobs"], usage["unfinished_jobs"]) == (1, 1, 0)
    assert usage["stored_bytes"] == ok(client.get("/v1/me"))["stored_bytes"] > 4 * 100 * 8
    assert [(row["alive"], row["slots"]) for row in rows(server.site, "admin", "workers")] == [(True, 2)]
    assert "bo" not in [row["user"] for row in rows(server.site, "admin", "queue")]
    assert "This would delete" in run(server.site, "admin", "purge", "--older-than", 0).stdout
    client.delete(f"/v1/datasets/{dataset}?cascade=true")
    entries = rows(server.site, "admin", "audit", "--user", "bo")
    expected = [("upload", dataset), ("download", job), ("delete", job), ("delete", dataset)]
    assert [(entry["action"], entry["subject"]) for entry in entries] == expected
    assert entries[1]["request_id"] == download.headers["x-request-id"]


@pytest.mark.parametrize(
    ("command", "variables", "words"),
    [
        ("worker", {}, "Set COEXPO_BROKER_URL"),
        ("migrate", {"COEXPO_QUOTA_BYTES": "plenty"}, "COEXPO_QUOTA_BYTES"),
        ("migrate", {"COEXPO_DATABASE_URL": "nonsense"}, "should look like"),
        ("migrate", {"COEXPO_DATABASE_URL": "mysql://127.0.0.1/coexpo"}, "should look like"),
        ("migrate", {"COEXPO_DATABASE_URL": "postgresql://u:secret@127.0.0.1:{port}/d"}, "cannot be used"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, command, variables, words):
    site = Site(tmp_path)
    site.environment |= {name: value.format(port=free_port()) for name, value in variables.items()}
    done = run(site, command)
    assert (done.exit_code, words in done.stderr, "secret" in done.stderr) == (1, True, False), done.stderr


def test_a_wrong_setting_is_named_by_a_command_with_its_own_service(tmp_path):
    site = Site(tmp_path)
    site.environment["COEXPO_SLOTS"] = "many"
    done = site.run("describe", STUDY_CSV, check=False)
    assert (done.returncode, done.stderr[:20]) == (1, "Error: COEXPO_SLOTS:"), done.stderr


def test_a_port_in_use_is_named(server):
    assert "Choose another with --port" in server.site.run("serve", "--port", server.port, check=False).stderr
