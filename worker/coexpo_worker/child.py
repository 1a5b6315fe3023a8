"""A compute process: it takes one order at a time from its worker, and ends when the worker does."""

import multiprocessing
import os
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from coexpo.errors import InputError
from coexpo.numerics.blas import one_thread
from coexpo.schemas.service import Problem
from coexpo_store import logs, scratch
from coexpo_store.orders import Answer, Order
from coexpo_store.outcomes import Abandoned, Died, Failed
from coexpo_store.refusals import disk_is_full
from coexpo_worker import sampling
from coexpo_worker.protocol import Done, Need
from coexpo_worker.workbench import Workbench

IDLE_SECONDS = 60
"""After this long without an order, a process forgets the data that it has loaded."""


def serve(connection: Connection, cache_bytes: int) -> None:
    def ask(need: Need) -> Any:
        connection.send(need)
        return connection.recv()

    def work() -> None:
        bench = Workbench(ask, cache_bytes)
        while True:
            if not connection.poll(IDLE_SECONDS):
                bench.clear()
            order, folder = connection.recv()
            bench.begin(folder)
            connection.send(_attempt(bench, order))

    watcher = threading.Thread(target=_leave_with_worker, daemon=True)
    watcher.start()
    with one_thread, suppress(EOFError, ConnectionError):
        work()
    watcher.join()


def _leave_with_worker() -> None:
    """A worker ends its processes before it stops, so one that is outlived was killed and left its files."""
    if worker := multiprocessing.parent_process():
        worker.join()
        scratch.remove_orphans()
        os._exit(0)


def _attempt(bench: Workbench, order: Order) -> Done:
    try:
        if isinstance(order, Answer):
            from coexpo_worker.answering import answer

            return Done(answer(bench, order))
        return Done(sampling.run(bench, order))
    except InputError as error:
        return Done(Failed(Problem.invalid(error, "" if isinstance(order, Answer) else "/spec")))
    except MemoryError:
        bench.clear()
        return Done(Died("it ran out of memory"))
    except Exception as error:
        if disk_is_full(error):
            return Done(Abandoned(), logs.trace(error))
        detail = f"coexpo met an error of its own ({type(error).__name__}). The service's log shows where."
        return Done(Failed(Problem.of(500, detail)), logs.trace(error))
