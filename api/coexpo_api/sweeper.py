"""The background duty of every API process: free lapsed leases, top the queue up, and delete what has grown old."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from coexpo_api.service import Service
from coexpo_store import retention, scratch
from coexpo_store.errors import StorageUnavailable
from coexpo_store.logs import exception_fields, log
from coexpo_store.queue import commits, steps

SWEEP_SECONDS = 1.0
TIDY_SECONDS = 3600.0


def sweep(service: Service) -> None:
    with service.database.read() as db:
        leases = steps.expired_leases(db)
    for lease in leases:
        with service.database.write() as tx:
            commits.release_if_expired(tx, lease)
        log.warning("a lease lapsed", extra={"step": lease.kind, "job": lease.job_id, "result": lease.result_id})
    service.broker.wake_idle_slots()


def tidy(service: Service) -> None:
    scratch.remove_orphans()
    with service.database.write() as tx:
        retention.delete_stale(tx)
    if days := service.settings.retention_days:
        log.info("retention", extra=retention.purge(service.database, days)._asdict())


@contextmanager
def sweeping(service: Service) -> Iterator[None]:
    stop = threading.Event()

    def run() -> None:
        next_tidy = time.monotonic() + 5 * SWEEP_SECONDS
        while not stop.wait(SWEEP_SECONDS):
            try:
                sweep(service)
                if time.monotonic() > next_tidy:
                    next_tidy += TIDY_SECONDS
                    tidy(service)
            except StorageUnavailable:
                continue
            except Exception as error:
                log.error("the sweep failed", extra=exception_fields(error))

    thread = threading.Thread(target=run, name="sweeper", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(5)
