"""The Celery worker. Its one task takes a free slot and runs steps until the database has none left to claim."""

import os
import queue
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

import psutil
from celery.bootsteps import CLOSE
from celery.utils.sysinfo import cpu_budget
from celery.worker.consumer import Consumer

from coexpo_store import scratch
from coexpo_store.database import Database
from coexpo_store.errors import StorageUnavailable
from coexpo_store.logs import log, trace
from coexpo_store.queue import steps
from coexpo_store.queue.broker import TASK, Broker
from coexpo_store.settings import Settings
from coexpo_worker.celery_app import ThreadPool
from coexpo_worker.compute.slot import Slot
from coexpo_worker.step_runner import StepRunner

HOST = socket.gethostname()
GRACE_SECONDS = 20.0


class Worker:
    """Celery's threads do the database work, and each hands its computing to a process of its own."""

    def __init__(self, settings: Settings, database: Database, broker: Broker) -> None:
        self.name = f"{HOST}:{os.getpid()}"
        self.size = settings.slots or cpu_budget(use_cgroup_quota=True).count
        self._settings, self._database, self._broker = settings, database, broker
        self._idle: queue.LifoQueue[Slot] = queue.LifoQueue()  # the last used has the likeliest data loaded
        self._runs: dict[str, StepRunner] = {}
        self._consumer: Consumer | None = None
        self._stopping = threading.Event()
        self._stopped = threading.Event()

    @contextmanager
    def running(self, grace_seconds: float = GRACE_SECONDS) -> Iterator[Self]:
        """Work in the background. On leaving, steps under way have `grace_seconds` to finish and commit."""
        with suppress(StorageUnavailable):
            self._bury_predecessors()
        scratch.remove_orphans()
        for _ in range(self.size):
            self._idle.put(Slot(cache_bytes=self._settings.slot_memory // 4))
        self._beat()
        heart = threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True)
        heart.start()
        threading.Thread(target=self._consume, name="celery", daemon=True).start()
        log.info("worker started", extra={"worker": self.name, "slots": self.size})
        try:
            yield self
        finally:
            self._stop(grace_seconds)
            heart.join()
            with suppress(StorageUnavailable), self._database.write() as tx:
                steps.retire(tx, self.name)
            log.info("worker stopped", extra={"worker": self.name})

    def _consume(self) -> None:
        """Run Celery's consumer, and run it anew should it ever give up."""

        def work() -> None:
            self._work()

        def start_slots(_consumer: object) -> None:
            self._broker.wake(self.size)

        celery = self._broker.celery
        celery.task(name=TASK, shared=False, lazy=False)(work)
        alone = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}
        while not self._stopping.is_set():
            controller = celery.WorkController(
                pool=ThreadPool, concurrency=self.size, ready_callback=start_slots, **alone
            )
            self._consumer = controller.consumer
            controller.start()
            controller.stop()
            self._stopping.wait(1)

    def _stop(self, grace_seconds: float) -> None:
        self._stopping.set()
        if self._consumer:
            self._consumer.blueprint.state = CLOSE
        deadline = time.monotonic() + grace_seconds
        for _ in range(self.size):
            while True:
                if time.monotonic() >= deadline:
                    for run in list(self._runs.values()):
                        run.give_up.set()
                with suppress(queue.Empty):
                    self._idle.get(timeout=0.05).kill()
                    break
        self._stopped.set()

    def _bury_predecessors(self) -> None:
        """After a crash on this machine, free the dead workers' steps now instead of waiting out their leases."""
        with self._database.write() as tx:
            for worker in steps.list_workers(tx):
                host, _, pid = worker.name.rpartition(":")
                if host == HOST and (int(pid) == os.getpid() or not psutil.pid_exists(int(pid))):
                    steps.retire(tx, worker.name)

    def _keep_beating(self) -> None:
        while not self._stopped.wait(min(self._settings.lease_seconds / 5, 2)):
            self._beat()

    def _beat(self) -> None:
        runs = self._runs.copy()
        try:
            with self._database.write() as tx:
                held = steps.heartbeat(tx, self.name, self.size, list(runs), self._settings.lease_seconds)
        except Exception as error:  # the next beat must come, whatever befell this one
            if not isinstance(error, StorageUnavailable):
                log.error("a heartbeat failed", extra=trace(error))
            return
        for token in runs.keys() - held:
            runs[token].give_up.set()

    def _work(self) -> None:
        try:
            slot = self._idle.get_nowait()
        except queue.Empty:
            return
        try:
            self._drain(slot)
        except StorageUnavailable:
            pass  # the sweeper calls again when the database is back
        except Exception as error:
            log.error("a step was dropped", extra=trace(error))  # its lease lapses, which counts against it
        finally:
            self._idle.put(slot)

    def _drain(self, slot: Slot) -> None:
        fanned_out = False
        while not self._stopping.is_set():
            with suppress(EOFError, OSError):  # the step will try again, and fail with the reason
                slot.start()
            with self._database.write() as tx:
                lease = steps.claim(tx, self.name, self._settings.lease_seconds, slot.last_job)
            if lease is None:
                return
            slot.last_job = lease.job_id or slot.last_job
            if fanned_out:
                self._broker.nudge()
            self._runs[lease.token] = run = StepRunner(self._settings, self._database, slot, lease)
            try:
                run.execute()
            finally:
                del self._runs[lease.token]
            fanned_out = lease.kind in ("prepare", "review")
