"""Long polls. A waiting request holds no thread and no connection, and wakes when the database notifies its id."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")
RECHECK_SECONDS = 2.0
"""Notifications are lost while the database restarts, and SQLite passes none between processes."""


class LongPolls:
    def __init__(self) -> None:
        self._events: dict[asyncio.Event, tuple[str, asyncio.AbstractEventLoop]] = {}
        self._closing = False

    def wake(self, id: str | None) -> None:
        """Wake the requests that wait for `id`, or all of them. Any thread may call this."""
        for event, (awaited, loop) in self._events.copy().items():
            if id in (awaited, None):
                loop.call_soon_threadsafe(event.set)

    def close(self) -> None:
        """Answer every long poll now, so that the server can stop."""
        self._closing = True
        self.wake(None)

    async def wait(self, id: str, seconds: float, fetch: Callable[[], Awaitable[T]], done: Callable[[T], bool]) -> T:
        """What `fetch` gives once it is `done`, or else after `seconds`."""
        deadline, event = time.monotonic() + seconds, asyncio.Event()
        self._events[event] = id, asyncio.get_running_loop()
        try:
            while True:
                event.clear()
                state = await fetch()
                if done(state) or self._closing or (left := deadline - time.monotonic()) <= 0:
                    return state
                with suppress(TimeoutError):
                    await asyncio.wait_for(event.wait(), min(left, RECHECK_SECONDS))
        finally:
            del self._events[event]
