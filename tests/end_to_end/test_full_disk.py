"""Disks that are really full. Each is a small tmpfs, seen only by a server in a mount namespace of its own."""

import os
import re
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.http import ended, fitted, ok, problem, submit, upload
from tests.support.servers import Site, eventually
from tests.support.studies import csv_spec

pytestmark = pytest.mark.mounts


@contextmanager
def serving(site, folder, size):
    """A client, and the disk as the server sees it."""
    folder.mkdir()
    server = site.server()
    mount = f'mount -t tmpfs -o size={size} tmpfs "$0" && exec "$@"'
    server.command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder, *server.command]
    with server:
        [key] = re.findall(r"#key=(\S+)", server.log.read_text())
        yield server.client(key), Path(f"/proc/{server.popen.pid}/root{folder}")


def fill(disk):
    with suppress(OSError), (disk / "other").open("ab", buffering=0) as file:
        while True:
            file.write(os.urandom(2**16))


def test_a_full_disk_is_freed_by_deleting_a_job_larger_than_the_reserve(tmp_path):
    site = Site(tmp_path)
    with serving(site, site.settings.home, "120m") as (client, disk):
        dataset = ok(upload(client))["id"]
        large = fitted(client, csv_spec(draws=150_000), dataset)
        assert ok(client.get("/v1/me"))["stored_bytes"] > 30 * 10**6
        stuck = submit(client, csv_spec(draws=1_000_000), dataset)
        eventually(lambda: ok(client.get(f"/v1/jobs/{stuck}"))["progress"]["fraction"])
        fill(disk)
        problem(client.get("/health/ready"), 503)
        assert ok(client.post(f"/v1/jobs/{stuck}/cancel"))["status"] == "cancelled"
        fill(disk)
        problem(upload(client), 503)
        assert client.delete(f"/v1/jobs/{large}").status_code == 204
        ok(client.get("/health/ready"))
        fitted(client, csv_spec(), dataset)


def test_a_job_too_large_for_the_temporary_folder_fails_and_the_next_one_runs(tmp_path):
    site = Site(tmp_path)
    site.environment["TMPDIR"] = str(tmp_path / "small")
    with serving(site, tmp_path / "small", "2m") as (client, _):
        job = ended(client, submit(client, csv_spec(draws=20_000)))
        assert "temporary folder was full" in job["error"]["detail"]
        fitted(client, csv_spec(draws=100))
