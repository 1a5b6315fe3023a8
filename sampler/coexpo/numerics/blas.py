"""Holding BLAS to one thread: its sums change with the thread count, and a seed has to fix the draws."""

import threading
from contextlib import ContextDecorator
from typing import Any

from threadpoolctl import ThreadpoolController


class _OneThread(ContextDecorator):
    """The limit is process-wide, so it lasts from the first thread that enters to the last that leaves."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._controller: ThreadpoolController | None = None
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._controller = self._controller or ThreadpoolController()
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


one_thread = _OneThread()
