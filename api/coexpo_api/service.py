"""The API process's shared state: settings, database, broker and long polls."""

from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from anyio import to_thread
from fastapi import Response
from sqlalchemy import Connection

from coexpo_api import helper
from coexpo_api.long_poll import LongPolls
from coexpo_api.turns import Turns
from coexpo_store.database import Database
from coexpo_store.queue.broker import Broker
from coexpo_store.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Service:
    settings: Settings
    database: Database
    broker: Broker
    long_polls: LongPolls = field(default_factory=LongPolls)
    threads: Turns = field(default_factory=lambda: Turns(each=3, total=16))
    readers: Turns = field(default_factory=lambda: Turns(each=1, total=2))
    probes: Turns = field(default_factory=lambda: Turns(each=1))
    helpers: Turns = field(default_factory=lambda: Turns(each=1, total=2))

    def locate(self, response: Response, route: str) -> None:
        response.headers["Location"] = f"{self.settings.root_path}/v1/{route}"

    async def in_thread(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run short work off the event loop. No user can take all the threads, or the database's connections."""
        async with self.threads.take():
            return await to_thread.run_sync(partial(work, *args, **kwargs))

    async def in_helper(self, work: Callable[[Database], T]) -> T:
        async with self.helpers.take():
            return await helper.run(self.settings, work)

    async def stream(self, pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
        while (piece := await self.in_thread(lambda: next(pieces, None))) is not None:
            yield piece

    async def read(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run one of the store's queries."""
        return await self.in_thread(partial(self.database.query, query, *args, **kwargs))

    async def write(self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run one of the store's changes in a transaction, and wake workers for any step that it queued."""
        try:
            return await self.in_thread(partial(self.database.transact, change, *args, **kwargs))
        finally:
            self.broker.wake_idle_slots()

    async def free(self, change: Callable[Concatenate[Connection, P], None], *args: P.args, **kw: P.kwargs) -> None:
        """Cancel or delete, which works on a full disk too."""
        await self.in_thread(partial(self.database.free, change, *args, **kw))
