"""Celery's pool of threads, with the two changes that a worker needs."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from celery.concurrency.thread import ApplyResult, TaskPool


class ThreadPool(TaskPool):
    _loop: Any = None

    def on_start(self) -> None:
        """ThreadPool would otherwise look for their task in the process's default app."""
        self.executor = ThreadPoolExecutor(self.limit, "slot", initializer=self.app.set_current)

    def register_with_event_loop(self, loop: Any) -> None:
        self._loop = loop

    def on_apply(self, *arguments: Any, **options: Any) -> ApplyResult:
        """A full worker stops listening to Redis. Left asleep, its loop would take up to a second to start again."""
        result = super().on_apply(*arguments, **options)
        if self._loop:
            result.f.add_done_callback(lambda _: self._loop.call_soon(lambda: None))
        return result
