"""Fair turns at something scarce in this process."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from weakref import WeakValueDictionary

caller: ContextVar[int | None] = ContextVar("caller", default=None)
"""The id of the user whose request this is. Those who are not yet known count as one."""


class Turns:
    """A user has at most `each` of the `total`, and joins the common queue only with those: so users alternate."""

    def __init__(self, each: int, total: int = sys.maxsize) -> None:
        self._each, self._all = each, asyncio.Semaphore(total)
        self._own: WeakValueDictionary[int | None, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        async with self._own.setdefault(caller.get(), asyncio.Semaphore(self._each)), self._all:
            yield
