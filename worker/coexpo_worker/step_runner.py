"""One leased step from start to commit: all the database work around a computation."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from coexpo_store import draws, files, quotas, scratch
from coexpo_store.database import Database
from coexpo_store.errors import NotFound, StorageUnavailable, disk_is_full
from coexpo_store.logs import log, trace
from coexpo_store.queue import commits, task_loader
from coexpo_store.queue.outcomes import Abandoned, Died, Failed, TaskOutcome
from coexpo_store.queue.steps import Lease
from coexpo_store.queue.task_types import Task
from coexpo_store.settings import Settings
from coexpo_store.tables import dataset_chunks
from coexpo_worker.compute.slot import Slot
from coexpo_worker.protocol import FetchDraws, FetchTable, ReportPhase, WorkerRequest

T = TypeVar("T")
RETRY_SECONDS = 0.5


class Interrupted(Exception):
    """The run was told to give up while it waited for storage."""


class StepRunner:
    """Setting `give_up` ends the run at once: its lease is lost, or the worker can wait no longer."""

    def __init__(self, settings: Settings, database: Database, slot: Slot, lease: Lease) -> None:
        self.give_up = threading.Event()
        self._settings, self._database, self._slot, self._lease = settings, database, slot, lease
        self._started = time.monotonic()
        self._fields = {"step": lease.kind, "job": lease.job_id, "chain": lease.chain, "result": lease.result_id}

    def execute(self) -> None:
        try:
            with ExitStack() as until_committed:
                outcome = self._compute(until_committed)
                seconds = time.monotonic() - self._started
                kept = self._patiently(lambda: self._commit(outcome, seconds))
        except Interrupted:
            return
        fields = self._fields | {"outcome": type(outcome).__name__, "seconds": round(seconds, 3), "kept": kept}
        if isinstance(outcome, Died):
            log.warning("step died", extra=fields | {"reason": outcome.reason})
        else:
            (log.debug if self._lease.kind == "chain" else log.info)("step", extra=fields)

    def _compute(self, stack: ExitStack) -> TaskOutcome:
        try:
            folder = stack.enter_context(scratch.folder())

            def provide(request: WorkerRequest) -> Path | None:
                return self._patiently(lambda: self._fetch(request, folder))

            if self._lease.kind == "prepare":
                provide(ReportPhase("preparing"))
            if (task := self._patiently(self._order)) is None:
                return Abandoned()
            outcome, bug = self._slot.run(task, folder, provide, self._interruption)
        except (NotFound, Interrupted):
            return Abandoned()
        except OSError as error:
            if not disk_is_full(error):
                raise
            outcome, bug = Abandoned(), trace(error)
        if bug and isinstance(outcome, Abandoned):
            log.warning("the disk is full", extra=self._fields)
            self.give_up.wait(RETRY_SECONDS)
        elif bug:
            log.error("step failed", extra=self._fields | bug)
        return outcome

    def _order(self) -> Task | None:
        with self._database.read() as db:
            return task_loader.load_task(db, self._lease, self._settings.slice_seconds)

    def _commit(self, outcome: TaskOutcome, seconds: float) -> bool:
        with self._database.write() as tx:
            return commits.commit(tx, self._settings, self._lease, outcome, seconds)

    def _interruption(self) -> TaskOutcome | None:
        if self.give_up.is_set():
            return Abandoned()
        if time.monotonic() - self._started > self._settings.quota_job_seconds + self._settings.slice_seconds:
            return Failed(quotas.out_of_time(self._settings))
        return None

    def _patiently(self, action: Callable[[], T]) -> T:
        """Outlast an absent database or a full disk, rather than throw work away."""
        warned = False
        while True:
            try:
                return action()
            except StorageUnavailable as error:
                if not warned:
                    log.warning("waiting for storage", extra=self._fields | {"cause": error.cause})
                warned = True
            if self.give_up.wait(RETRY_SECONDS):
                raise Interrupted

    def _fetch(self, request: WorkerRequest, folder: Path) -> Path | None:
        if isinstance(request, ReportPhase):
            with self._database.write() as tx:
                commits.report_phase(tx, self._lease, request.phase)
            return None
        path = folder / request[0]
        if not path.exists():
            partial = path.with_suffix(".partial")
            match request:
                case FetchDraws(job_id):
                    draws.save(self._database, job_id, partial)
                case FetchTable(dataset_id):
                    with partial.open("wb") as file:
                        file.writelines(files.pieces(self._database, dataset_chunks, dataset_id))
            partial.rename(path)
        return path
