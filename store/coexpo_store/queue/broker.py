"""The Celery app, and wake-up messages for workers. A message names no job, so it may be lost or repeated."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from celery import Celery

from coexpo_store.database import Database
from coexpo_store.logs import log
from coexpo_store.queue import steps
from coexpo_store.settings import Settings

TASK = "coexpo.work"


def _configuration(settings: Settings) -> dict[str, Any]:
    if settings.embedded:
        # Every memory transport in a process shares its queues. Acknowledgements lag there, so none is waited for.
        return {
            "broker_transport_options": {"polling_interval": 0.005},
            "task_default_queue": f"coexpo-{secrets.token_hex(4)}",
            "worker_prefetch_multiplier": 0,
        }
    return {
        "broker_transport_options": {"socket_connect_timeout": 2, "socket_timeout": 10},
        "broker_connection_max_retries": None,
        "task_default_queue": "coexpo",
        "worker_disable_prefetch": True,
        "worker_prefetch_multiplier": 1,
    }


class Broker:
    """Publishes from a thread of its own, so that no request and no step ever waits for Redis."""

    def __init__(self, settings: Settings, database: Database) -> None:
        url = settings.broker_url or "memory://localhost"
        self.celery = Celery("coexpo", broker=url, set_as_current=False, fixups=[])
        self.celery.conf.update(
            broker_read_url=url,  # these two outrank a CELERY_BROKER_URL that is set for some other program
            broker_write_url=url,
            task_ignore_result=True,
            task_publish_retry=False,
            worker_enable_remote_control=False,
            **_configuration(settings),
        )
        self._database = database
        self._wanted = threading.Event()
        self._closed = False
        self._healthy = True

    def wake_idle_slots(self) -> None:
        """Have the publisher thread wake one idle slot for each waiting step."""
        self._wanted.set()

    def wake(self, count: int) -> None:
        for _ in range(count):
            self.celery.send_task(TASK, ignore_result=True)

    def reachable(self) -> bool:
        try:
            with self.celery.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except Exception:
            return False
        return True

    @contextmanager
    def publishing(self) -> Iterator[Self]:
        thread = threading.Thread(target=self._publish, name="publisher", daemon=True)
        thread.start()
        try:
            yield self
        finally:
            self._closed = True
            self.wake_idle_slots()
            thread.join(1)

    def _publish(self) -> None:
        while self._wanted.wait() and not self._closed:
            self._wanted.clear()
            try:
                self.wake(self._database.query(steps.slots_to_wake))
                self._healthy = True
            except Exception as error:  # the sweeper retries every second
                if self._healthy:
                    log.warning("cannot wake workers", extra={"error": type(error).__name__})
                self._healthy = False
