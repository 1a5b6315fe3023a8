"""A compute process: it takes one task at a time from its worker, and ends when the worker does."""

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
from coexpo_store.errors import disk_is_full
from coexpo_store.queue.outcomes import Abandoned, Died, Failed
from coexpo_store.queue.task_types import ResultTask, Task
from coexpo_worker.protocol import TaskReply, WorkerRequest
from coexpo_worker.tasks import sampling
from coexpo_worker.tasks.job_cache import JobCache

IDLE_SECONDS = 60
"""After this long without a task, a process forgets the data that it has loaded."""


def serve(connection: Connection, cache_bytes: int) -> None:
    def ask(request: WorkerRequest) -> Any:
        connection.send(request)
        return connection.recv()

    def work() -> None:
        cache = JobCache(ask, cache_bytes)
        while True:
            if not connection.poll(IDLE_SECONDS):
                cache.clear()
            task, folder = connection.recv()
            cache.begin_task(folder)
            connection.send(_attempt(cache, task))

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


def _attempt(cache: JobCache, task: Task) -> TaskReply:
    try:
        if isinstance(task, ResultTask):
            from coexpo_worker.tasks.results import answer

            return TaskReply(answer(cache, task))
        return TaskReply(sampling.run(cache, task))
    except InputError as error:
        return TaskReply(Failed(Problem.invalid(error, "" if isinstance(task, ResultTask) else "/spec")))
    except MemoryError:
        cache.clear()
        return TaskReply(Died("it ran out of memory"))
    except Exception as error:
        if disk_is_full(error):
            return TaskReply(Abandoned(), logs.trace(error))
        detail = f"coexpo met an error of its own ({type(error).__name__}). The service's log shows where."
        return TaskReply(Failed(Problem.of(500, detail)), logs.trace(error))
