"""The API process's shared state: settings, database, broker and long polls."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from anyio import CapacityLimiter, to_thread
from sqlalchemy import Connection

from coexpo_api.long_poll import LongPolls
from coexpo_store.database import Database
from coexpo_store.queue.broker import Broker
from coexpo_store.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")
CONCURRENT_UPLOADS = 2


@dataclass(frozen=True)
class Service:
    settings: Settings
    database: Database
    broker: Broker
    long_polls: LongPolls = field(default_factory=LongPolls)
    upload_limiter: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(CONCURRENT_UPLOADS))

    async def read(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run one of the store's queries off the event loop."""
        return await to_thread.run_sync(partial(self.database.query, query, *args, **kwargs))

    async def write(self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run one of the store's changes in a transaction, and wake workers for any step that it queued."""
        try:
            return await to_thread.run_sync(partial(self.database.transact, change, *args, **kwargs))
        finally:
            self.broker.wake_idle_slots()

    async def delete(self, removal: Callable[Concatenate[Connection, P], None], *args: P.args, **kw: P.kwargs) -> None:
        await self.write(removal, *args, **kw)
        await to_thread.run_sync(self.database.erase_deleted)
