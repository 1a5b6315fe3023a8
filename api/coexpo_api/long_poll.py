"""Long polls. A waiting request holds no thread and no connection, and wakes when its subject is announced."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")
RECHECK_SECONDS = 2.0
"""Announcements are lost while the database restarts, and SQLite passes none between processes."""


class LongPolls:
    def __init__(self) -> None:
        self._bells: dict[asyncio.Event, tuple[str, asyncio.AbstractEventLoop]] = {}
        self._closing = False

    def ring(self, subject: str | None) -> None:
        """Wake those who wait for `subject`, or everyone. Any thread may call this."""
        for bell, (awaited, loop) in self._bells.copy().items():
            if subject in (awaited, None):
                loop.call_soon_threadsafe(bell.set)

    def close(self) -> None:
        """Answer every long poll now, so that the server can stop."""
        self._closing = True
        self.ring(None)

    async def until(
        self, subject: str, seconds: float, look: Callable[[], Awaitable[T]], done: Callable[[T], bool]
    ) -> T:
        """What `look` gives once it is `done`, or else after `seconds`."""
        deadline, bell = time.monotonic() + seconds, asyncio.Event()
        self._bells[bell] = subject, asyncio.get_running_loop()
        try:
            while True:
                bell.clear()
                seen = await look()
                if done(seen) or self._closing or (left := deadline - time.monotonic()) <= 0:
                    return seen
                with suppress(TimeoutError):
                    await asyncio.wait_for(bell.wait(), min(left, RECHECK_SECONDS))
        finally:
            del self._bells[bell]
