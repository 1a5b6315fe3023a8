"""The main loop of a compute process. It runs one task at a time for its worker."""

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
from coexpo_store.errors import ProblemError, disk_is_full
from coexpo_store.queue.outcomes import Died, Failed
from coexpo_store.queue.task_types import ResultTask, Task
from coexpo_worker.protocol import NO_ROOM, TaskReply, WorkerRequest
from coexpo_worker.tasks import sampling
from coexpo_worker.tasks.job_cache import JobCache

IDLE_SECONDS = 60
"""After this long without a task, a process empties its cache."""


def serve(connection: Connection, cache_bytes: int) -> None:
    def call_worker(request: WorkerRequest) -> Any:
        connection.send(request)
        return connection.recv()

    cache = JobCache(call_worker, cache_bytes)
    watcher = threading.Thread(target=_exit_with_worker, daemon=True)
    watcher.start()
    with one_thread, suppress(EOFError, ConnectionError):
        while True:
            if not connection.poll(IDLE_SECONDS):
                cache.clear()
            task, folder = connection.recv()
            cache.begin_task(folder)
            connection.send(_run_task(cache, task))
    watcher.join()


def _exit_with_worker() -> None:
    """Exit if the worker is killed, and remove the temporary files that it left."""
    if worker := multiprocessing.parent_process():
        worker.join()
        scratch.remove_orphans()
        os._exit(0)


def _run_task(cache: JobCache, task: Task) -> TaskReply:
    try:
        if isinstance(task, ResultTask):
            from coexpo_worker.tasks import results  # slow to import, and a fit needs none of it

            return TaskReply(results.run(cache, task))
        return TaskReply(sampling.run(cache, task))
    except InputError as error:
        return TaskReply(Failed(Problem.invalid(error, "" if isinstance(task, ResultTask) else "/spec")))
    except ProblemError as error:
        return TaskReply(Failed(error.problem))
    except MemoryError:
        cache.clear()
        return TaskReply(Died("it ran out of memory"))
    except Exception as error:
        if disk_is_full(error):
            return TaskReply(NO_ROOM)
        detail = f"coexpo met an error of its own ({type(error).__name__}). The service's log shows where."
        return TaskReply(Failed(Problem.of(500, "internal_error", detail)), logs.exception_fields(error))
