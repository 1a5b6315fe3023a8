"""The worker. Each wake-up message takes a free slot, which runs steps until the database has none left to claim."""

import os
import queue
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

import psutil

from coexpo_store import scratch
from coexpo_store.database import Database
from coexpo_store.errors import StorageUnavailable
from coexpo_store.logs import exception_fields, log
from coexpo_store.queue import steps
from coexpo_store.queue.broker import Broker
from coexpo_store.settings import Settings
from coexpo_worker.celery_app import CeleryConsumer, available_cores
from coexpo_worker.compute.slot import Slot
from coexpo_worker.step_runner import CACHE_SHARE, StepRunner

HOST = socket.gethostname()
GRACE_SECONDS = 20.0


class Worker:
    """Celery's threads do the database work, and each hands its computing to a process of its own."""

    def __init__(self, settings: Settings, database: Database, broker: Broker) -> None:
        self.name = f"{HOST}:{os.getpid()}"
        self.size = settings.slots or available_cores()
        self._settings, self._database, self._broker = settings, database, broker
        self._idle: queue.LifoQueue[Slot] = queue.LifoQueue()  # the last used has the likeliest data loaded
        self._runs: dict[str, StepRunner] = {}
        self._consumer = CeleryConsumer(broker, self._on_wake_up, self.size)
        self._stopped = threading.Event()

    @contextmanager
    def running(self, grace_seconds: float = GRACE_SECONDS) -> Iterator[Self]:
        """Work in the background. On leaving, steps under way have `grace_seconds` to finish and commit."""
        with suppress(StorageUnavailable):
            self._remove_dead_workers()
        scratch.remove_orphans()
        for _ in range(self.size):
            self._idle.put(Slot(cache_bytes=int(CACHE_SHARE * self._settings.slot_memory)))
        self._heartbeat()
        heartbeats = threading.Thread(target=self._heartbeat_loop, name="heartbeat", daemon=True)
        heartbeats.start()
        threading.Thread(target=self._consumer.run, name="celery", daemon=True).start()
        log.info("worker started", extra={"worker": self.name, "slots": self.size})
        try:
            yield self
        finally:
            self._stop(grace_seconds)
            heartbeats.join()
            with suppress(StorageUnavailable):
                self._database.transact(steps.remove_worker, self.name)
            log.info("worker stopped", extra={"worker": self.name})

    def _stop(self, grace_seconds: float) -> None:
        self._consumer.stop()
        deadline = time.monotonic() + grace_seconds
        for _ in range(self.size):
            while True:
                if time.monotonic() >= deadline:
                    for run in list(self._runs.values()):
                        run.interrupted.set()
                with suppress(queue.Empty):
                    self._idle.get(timeout=0.05).kill()
                    break
        self._stopped.set()

    def _remove_dead_workers(self) -> None:
        """After a crash on this machine, free the dead workers' steps now instead of waiting out their leases."""
        with self._database.write() as tx:
            for worker in steps.list_workers(tx):
                host, _, pid = worker.name.rpartition(":")
                if host == HOST and (int(pid) == os.getpid() or not psutil.pid_exists(int(pid))):
                    steps.remove_worker(tx, worker.name)

    def _heartbeat_loop(self) -> None:
        while not self._stopped.wait(min(self._settings.lease_seconds / 5, 2)):
            self._heartbeat()

    def _heartbeat(self) -> None:
        runs = self._runs.copy()
        try:
            held = self._database.transact(steps.heartbeat, self.name, self.size, runs, self._settings.lease_seconds)
        except Exception as error:  # no failure may end the heartbeats
            if not isinstance(error, StorageUnavailable):
                log.error("a heartbeat failed", extra=exception_fields(error))
            return
        for token in runs.keys() - held:
            runs[token].interrupted.set()

    def _on_wake_up(self) -> None:
        try:
            slot = self._idle.get_nowait()
        except queue.Empty:
            return
        try:
            self._run_steps(slot)
        except StorageUnavailable:
            pass  # the sweeper calls again when the database is back
        except Exception as error:
            log.error("a step was dropped", extra=exception_fields(error))  # its lease expires, which counts against it
        finally:
            self._idle.put(slot)

    def _run_steps(self, slot: Slot) -> None:
        fanned_out = False
        while not self._consumer.stopping.is_set():
            with suppress(EOFError, OSError):  # the step will try again, and fail with the reason
                slot.start()
            lease = self._database.transact(steps.claim, self.name, self._settings.lease_seconds, slot.last_job)
            if lease is None:
                return
            slot.last_job = lease.job_id or slot.last_job
            if fanned_out:
                self._broker.wake_idle_slots()
            self._runs[lease.token] = run = StepRunner(self._settings, self._database, slot, lease)
            try:
                run.execute()
            finally:
                del self._runs[lease.token]
            fanned_out = lease.kind in ("prepare", "review")
