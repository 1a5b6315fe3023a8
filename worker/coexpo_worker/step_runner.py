"""Runs one leased step: loads its task, serves the compute process's requests, and commits the outcome."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from coexpo.schemas.service import Problem
from coexpo_store import draws, files, quotas, scratch
from coexpo_store.database import Database
from coexpo_store.errors import NotFound, StorageUnavailable, disk_is_full
from coexpo_store.logs import log
from coexpo_store.queue import commits, steps
from coexpo_store.queue.outcomes import Abandoned, Died, Failed, StepOutcome
from coexpo_store.queue.steps import Lease
from coexpo_store.queue.task_loader import load_task
from coexpo_store.settings import Settings
from coexpo_store.tables import dataset_chunks
from coexpo_worker.compute.slot import Slot
from coexpo_worker.protocol import NO_ROOM, FetchDraws, FetchTable, ReportPhase, WorkerRequest

T = TypeVar("T")
RETRY_SECONDS = 0.5
PATIENCE_SECONDS = 0.3
"""A step that runs this much longer than a slice looks, this often, whether it should give its slot to another user."""
CACHE_SHARE = 0.25


class Interrupted(Exception):
    """The run was interrupted while it waited for storage."""


class StepRunner:
    """Setting `interrupted` ends the run at once: its lease is lost, or the worker can wait no longer."""

    def __init__(self, settings: Settings, database: Database, slot: Slot, lease: Lease) -> None:
        self.interrupted = threading.Event()
        self._settings, self._database, self._slot, self._lease = settings, database, slot, lease
        self._started = time.monotonic()
        self._next_look = self._started + settings.slice_seconds + PATIENCE_SECONDS
        self._compiles = False
        self._fields = {"step": lease.kind, "job": lease.job_id, "chain": lease.chain, "result": lease.result_id}

    def execute(self) -> None:
        try:
            with ExitStack() as until_committed:
                outcome = self._compute(until_committed)
                seconds = time.monotonic() - self._started
                arguments = self._settings, self._lease, outcome, seconds
                kept = self._retrying(self._database.transact, commits.commit, *arguments)
        except Interrupted:
            return
        fields = self._fields | {"outcome": type(outcome).__name__, "seconds": round(seconds, 3), "kept": kept}
        if isinstance(outcome, Died):
            log.warning("step died", extra=fields | {"reason": outcome.reason})
        else:
            (log.debug if self._lease.kind == "chain" else log.info)("step", extra=fields)

    def _compute(self, stack: ExitStack) -> StepOutcome:
        try:
            folder = stack.enter_context(scratch.folder())
            if self._lease.kind == "prepare":
                self._serve(folder, ReportPhase("preparing"))
            task = self._retrying(self._database.query, load_task, self._lease, self._settings.slice_seconds)
            if task is None:
                return Abandoned()
            outcome, error_fields = self._slot.run(task, folder, partial(self._serve, folder), self._interruption)
        except (NotFound, Interrupted):
            return Abandoned()
        except OSError as error:
            if not disk_is_full(error):
                raise
            outcome, error_fields = NO_ROOM, None
        if self._compiles:
            self._slot.kill()  # the compiler's memory is never given back
        if outcome == NO_ROOM:
            self.interrupted.wait(RETRY_SECONDS)
        elif error_fields:
            log.error("step failed", extra=self._fields | error_fields)
        return outcome

    def _interruption(self) -> StepOutcome | None:
        if self.interrupted.is_set():
            return Abandoned()
        if time.monotonic() - self._started > self._settings.quota_job_seconds + self._settings.slice_seconds:
            return Failed(quotas.time_exceeded(self._settings))
        if not self._compiles and self._slot.memory() > (1 + CACHE_SHARE) * self._settings.slot_memory:
            detail = quotas.memory_exceeded(self._settings, "This work").faults[0].detail
            return Failed(Problem.of(403, "not_enough_memory", detail)) if self._slot.is_fresh else Abandoned()
        if time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + PATIENCE_SECONDS
            with suppress(StorageUnavailable):
                return Abandoned() if self._database.query(steps.should_give_way, self._lease) else None
        return None

    def _retrying(self, action: Callable[..., T], *args: Any) -> T:
        """Retry while the database or the disk is unavailable, so that computed work is not lost."""
        warned = False
        while True:
            try:
                return action(*args)
            except StorageUnavailable as error:
                if not warned:
                    log.warning("waiting for storage", extra=self._fields | {"cause": error.cause})
                warned = True
            if self.interrupted.wait(RETRY_SECONDS):
                raise Interrupted

    def _serve(self, folder: Path, request: WorkerRequest) -> Path | None:
        if isinstance(request, ReportPhase):
            self._compiles = request.phase == "compiling"
            return self._retrying(self._database.transact, commits.report_phase, self._lease, request.phase)
        return self._retrying(self._fetch, request, folder)

    def _fetch(self, request: FetchDraws | FetchTable, folder: Path) -> Path:
        path = folder / request[0]
        if not path.exists():
            unfinished = path.with_suffix(".partial")
            match request:
                case FetchDraws(job_id):
                    draws.save(self._database, job_id, unfinished)
                case FetchTable(dataset_id):
                    with unfinished.open("wb") as file:
                        file.writelines(files.read(self._database, dataset_chunks, dataset_id))
            unfinished.rename(path)
        return path
