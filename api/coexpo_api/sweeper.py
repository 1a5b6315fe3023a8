"""Every API process's background thread: releases expired leases, wakes workers and applies retention."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from coexpo_api.service import Service
from coexpo_store import results, retention, scratch
from coexpo_store.errors import StorageUnavailable
from coexpo_store.logs import exception_fields, log
from coexpo_store.queue import commits, steps

SWEEP_SECONDS = 1.0
CLEANUP_SECONDS = 3600.0


def sweep(service: Service) -> None:
    for lease in service.database.query(steps.expired_leases):
        service.database.transact(commits.release_if_expired, lease)
        log.warning("a lease lapsed", extra={"step": lease.kind, "job": lease.job_id, "result": lease.result_id})
    if service.database.query(results.any_unwanted):
        service.database.transact(results.drop_unwanted)
    service.broker.wake_idle_slots()


def clean_up(service: Service) -> None:
    scratch.remove_orphans()
    service.database.free(retention.delete_stale)
    if days := service.settings.retention_days:
        log.info("retention", extra=retention.purge(service.database, days)._asdict())


@contextmanager
def sweeping(service: Service) -> Iterator[None]:
    stop = threading.Event()

    def run() -> None:
        next_cleanup = time.monotonic() + 5 * SWEEP_SECONDS
        while not stop.wait(SWEEP_SECONDS):
            try:
                sweep(service)
                if time.monotonic() > next_cleanup:
                    next_cleanup += CLEANUP_SECONDS
                    clean_up(service)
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
