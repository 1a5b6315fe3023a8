"""Celery's consumer, run in a thread. All use of Celery's private API is here, so pyproject.toml caps its version."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from celery.bootsteps import CLOSE
from celery.concurrency.thread import ApplyResult, TaskPool
from celery.utils.sysinfo import cpu_budget

from coexpo_store.queue.broker import TASK, Broker


def available_cores() -> int:
    return cpu_budget(use_cgroup_quota=True).count


class ThreadPool(TaskPool):
    _loop: Any = None

    def on_start(self) -> None:
        """Threads would otherwise look for their task in the process's default app."""
        self.executor = ThreadPoolExecutor(self.limit, "slot", initializer=self.app.set_current)

    def register_with_event_loop(self, loop: Any) -> None:
        self._loop = loop

    def on_apply(self, *arguments: Any, **options: Any) -> ApplyResult:
        """A full worker stops listening to Redis. Left asleep, its loop would take up to a second to start again."""
        result = super().on_apply(*arguments, **options)
        if self._loop:
            result.f.add_done_callback(lambda _: self._loop.call_soon(lambda: None))
        return result


class CeleryConsumer:
    """Calls `task` for each wake-up message, on one of `threads` threads."""

    def __init__(self, broker: Broker, task: Callable[[], None], threads: int) -> None:
        broker.celery.task(name=TASK, shared=False, lazy=False)(task)
        self._broker, self._threads = broker, threads
        self._controller: Any = None
        self.stopping = threading.Event()

    def run(self) -> None:
        """Consume until `stop`, restarting Celery's controller if it ends."""
        broker, threads = self._broker, self._threads
        options = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}
        while not self.stopping.is_set():
            self._controller = broker.celery.WorkController(
                pool=ThreadPool, concurrency=threads, ready_callback=lambda _: broker.wake(threads), **options
            )
            self._controller.start()
            self._controller.stop()
            self.stopping.wait(1)

    def stop(self) -> None:
        self.stopping.set()
        if self._controller:
            self._controller.consumer.blueprint.state = CLOSE
