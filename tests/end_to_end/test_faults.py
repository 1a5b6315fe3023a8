"""A shared service under faults of every kind. For the full run, set FAULTS=56; FAULT_SEED picks another order."""

import os
import random
import signal
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress

import psutil
import pytest
import redis
from sqlalchemy import select

from coexpo_store import tables
from coexpo_store.database import Database
from coexpo_store.errors import StorageUnavailable
from coexpo_store.queue import steps
from coexpo_store.queue.broker import Broker
from tests.support.exact import PRIORS
from tests.support.http import assert_undisturbed, ok, problem, submit, upload
from tests.support.servers import Postgres, Redis, Site, eventually
from tests.support.studies import csv_spec

FAULTS, SEED = int(os.environ.get("FAULTS", 8)), int(os.environ.get("FAULT_SEED", 1))
LEASE_SECONDS = 1.5


class Cluster:
    """PostgreSQL, Redis, two API processes and two workers. Each `fault_` method breaks something and mends it."""

    def __init__(self, stack, folder):
        self.postgres, self.redis = stack.enter_context(Postgres()), stack.enter_context(Redis(folder))
        urls = {"database_url": self.postgres.url(), "broker_url": self.redis.url}
        self.site = Site(folder, slots=1, slice_seconds=0.1, lease_seconds=LEASE_SECONDS, **urls)
        self.site.run("migrate")
        self.workers = [stack.enter_context(self.site.worker()) for _ in range(2)]
        self.servers = [stack.enter_context(self.site.server()) for _ in range(2)]
        self.database = stack.enter_context(closing(Database(self.site.settings)))
        key = self.site.new_key()
        self.clients = [server.client(key) for server in self.servers]
        self.dataset, self.jobs = ok(upload(self.clients[0]))["id"], {}
        self.random = random.Random(SEED)

    def leases(self, worker):
        with suppress(StorageUnavailable), self.database.read() as db:
            held = steps.LEASED, tables.steps.c.worker.endswith(f":{worker.popen.pid}"), tables.steps.c.kind == "chain"
            return db.scalars(select(tables.steps.c.token).where(*held)).all()

    def keep_busy(self, worker):
        """Submit jobs as they are needed, and say whether the worker is in the middle of a slice."""
        client = self.random.choice(self.clients)
        if ok(client.get("/v1/me"))["unfinished_jobs"] < 2:
            wanted = csv_spec(PRIORS[len(self.jobs) % 4], seed=len(self.jobs), chains=3, target_ess=700)
            wanted["sampling"] |= {"kernel": "gibbs"} if len(self.jobs) % 3 else {"target_ess": 30_000}
            self.jobs[submit(client, wanted, self.dataset)] = wanted
        return self.leases(worker)

    def fault_kill_child(self, worker):
        for child in self.random.choice([worker.compute_processes, worker.descendants])():
            with suppress(psutil.NoSuchProcess):
                child.kill()

    def fault_kill_worker(self, worker):
        worker.kill()
        worker.start()

    def fault_pause_worker(self, worker):
        worker.popen.send_signal(signal.SIGSTOP)
        time.sleep(LEASE_SECONDS)
        eventually(lambda: not self.leases(worker))
        worker.popen.send_signal(signal.SIGCONT)

    def fault_flush_redis(self, _):
        with redis.Redis.from_url(self.redis.url) as connection:
            connection.flushall()

    def fault_restart_redis(self, _):
        self.redis.kill()
        assert not ok(self.clients[0].get("/health/ready"))["broker"]
        self.redis.start()

    def fault_crash_postgres(self, _):
        self.postgres.crash()
        for path in "/health/ready", "/v1/jobs":
            problem(self.clients[0].get(path), 503)
        ok(self.clients[0].get("/health"))
        self.postgres.start()

    def fault_kill_api(self, _):
        server = self.random.choice(self.servers)
        server.kill()
        server.start()

    def fault_duplicate_messages(self, _):
        broker = Broker(self.site.settings, self.database)
        with broker.celery:
            broker.wake(30)


@pytest.mark.long
def test_every_job_ends_with_the_draws_of_an_undisturbed_run(tmp_path):
    with ExitStack() as stack:
        cluster = Cluster(stack, tmp_path)
        kinds = [name for name in vars(Cluster) if name.startswith("fault_")]
        faults = [kinds[number % len(kinds)] for number in range(FAULTS)]
        cluster.random.shuffle(faults)
        for fault in faults:
            worker = cluster.random.choice(cluster.workers)
            eventually(lambda worker=worker: cluster.keep_busy(worker))
            time.sleep(cluster.random.uniform(0, 0.1))
            getattr(cluster, fault)(worker)
        for worker in cluster.workers:  # both have recovered by themselves
            eventually(lambda worker=worker: cluster.keep_busy(worker))
        for job, wanted in cluster.jobs.items():
            assert_undisturbed(cluster.clients[1], job, wanted)
        cluster.redis.kill()  # now under idle workers, who depend on it to be woken
        waiting = submit(cluster.clients[0], csv_spec(), cluster.dataset)
        cluster.redis.start()
        assert_undisturbed(cluster.clients[1], waiting, csv_spec())
        assert [worker.stop() for worker in cluster.workers] == [0, 0]
        print(f"{len(cluster.jobs)} jobs through {FAULTS} faults: {dict(Counter(faults))}")
