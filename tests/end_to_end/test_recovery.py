"""The embedded service under crashes, stops, a job that kills its process, and a full disk."""

import os
import signal
import tempfile
from pathlib import Path

import psutil
import pytest
from sqlalchemy import select

from coexpo_store import tables
from coexpo_store.queue import commits, steps
from tests.support.http import ENDLESS, assert_undisturbed, ended, fitted, ok, problem, submit, under_way, upload
from tests.support.servers import Site, eventually, is_gone
from tests.support.studies import csv_spec

SLOW = csv_spec("SP2", chains=2, draws=5000, kernel="gibbs")


@pytest.fixture
def temporary():
    """A folder for TMPDIR. Its path is short, so that it holds the Unix socket too."""
    with tempfile.TemporaryDirectory() as folder:
        yield folder


def leased_steps(site, **which):
    with site.transaction() as tx:
        return tx.execute(select(tables.steps).filter_by(**which).where(steps.LEASED)).all()


def test_kill_9_mid_fit_then_a_restart_gives_the_same_draws(tmp_path, temporary):
    site = Site(tmp_path, slice_seconds=0.05, lease_seconds=3600)
    site.environment["TMPDIR"] = temporary
    with site.server() as server:
        client = server.client(server.new_key())
        job = submit(client, SLOW)
        before = under_way(client, job)
        helpers = server.descendants()
        server.kill()
        assert before < SLOW["sampling"]["draws"]
        eventually(lambda: all(map(is_gone, helpers)))
        server.start()
        assert ok(client.get(f"/v1/jobs/{job}"))["progress"]["draws"] >= before
        assert_undisturbed(client, job, SLOW)
    assert not list(Path(temporary).glob("coexpo-*/data"))
    assert server.log.read_text().count("Your API key") == 1


@pytest.mark.long
def test_sigterm_to_every_process_keeps_the_slice_under_way(tmp_path):
    site = Site(tmp_path, slice_seconds=2)
    with site.server() as server:
        client = server.client(server.new_key())
        job = submit(client, csv_spec(chains=1, draws=ENDLESS, kernel="gibbs"))
        eventually(lambda: leased_steps(site, kind="chain"))
        for helper in server.descendants():
            helper.send_signal(signal.SIGTERM)
        assert server.stop() == 0
    with site.transaction() as tx:
        assert tx.scalar(select(tables.chains.c.draws).filter_by(job_id=job)) > 0
        assert tx.execute(select(tables.steps.c.token, tables.steps.c.deaths)).all() == [(None, 0)]
        assert steps.list_workers(tx) == []


@pytest.mark.long
def test_the_first_compilation_is_announced(tmp_path):
    site = Site(tmp_path)
    site.environment["NUMBA_CACHE_DIR"] = str(tmp_path / "kernels")
    with site.server() as server:
        client = server.client(server.new_key())
        job = submit(client, csv_spec())
        eventually(lambda: ok(client.get(f"/v1/jobs/{job}"))["progress"]["phase"] == "compiling")
        assert ok(client.post(f"/v1/jobs/{job}/cancel"))["status"] == "cancelled"


def test_a_job_that_kills_its_process_every_time_fails_with_the_reason_and_others_go_on(tmp_path):
    site = Site(tmp_path, slots=1, slice_seconds=3600)
    with site.server() as server:
        client = server.client(server.new_key())
        doomed = submit(client, csv_spec(chains=1, draws=ENDLESS, kernel="gibbs"))
        other = submit(neighbour := server.client(server.new_key()), csv_spec())
        for deaths in range(commits.MAX_DEATHS):
            eventually(lambda deaths=deaths: leased_steps(site, job_id=doomed, kind="chain", deaths=deaths))
            [child] = server.compute_processes()
            child.kill()
        assert "ended by SIGKILL" in ended(client, doomed)["error"]["detail"]
        assert_undisturbed(neighbour, other, csv_spec())


@pytest.mark.long
def test_a_full_disk_gives_503_and_loses_nothing(tmp_path):
    """A limit on the size of files makes every write fail as it does on a full disk."""
    with Site(tmp_path, slice_seconds=0.05).server() as server:
        client = server.client(server.new_key())
        dataset = ok(upload(client))["id"]
        finished, job = fitted(client, csv_spec(), dataset), submit(client, SLOW, dataset)
        under_way(client, job)
        process = psutil.Process(server.popen.pid)
        room = process.rlimit(psutil.RLIMIT_FSIZE)
        process.rlimit(psutil.RLIMIT_FSIZE, (0, room[1]))
        refusals = upload(client), upload(client, os.urandom(2**21))
        for response in *refusals, client.post("/v1/jobs", json={"dataset_id": dataset, "spec": csv_spec()}):
            problem(response, 503)
            assert response.headers["retry-after"]
        ok(client.get(f"/v1/jobs/{finished}/summary"))
        assert ok(client.get(f"/v1/jobs/{job}?wait=1"))["status"] == "running"
        process.rlimit(psutil.RLIMIT_FSIZE, room)
        assert_undisturbed(client, job, SLOW)
        ok(upload(client))


def test_an_imputed_fit_has_the_same_draws_after_a_crash(tmp_path):
    gaps = {"derived": {"c9": "ifelse(x1 > 1, NA, c1^2)"}, "missing": "impute", "imputed_copies": 2}
    spec = csv_spec("SP2", chains=1, draws=4000, kernel="gibbs") | gaps
    with Site(tmp_path, slice_seconds=0.05, lease_seconds=3600).server() as server:
        client = server.client(server.new_key())
        job = submit(client, spec)
        assert under_way(client, job) < 4000
        server.kill()
        server.start()
        assert_undisturbed(client, job, spec)
        assert [column["name"] for column in ok(client.get(f"/v1/jobs/{job}/imputed"))["columns"]] == ["c9"]
