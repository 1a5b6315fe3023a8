"""A slot: the worker's handle on one compute process, which it starts, feeds and kills."""

import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import psutil

from coexpo_store import memory
from coexpo_store.queue.outcomes import Died, StepOutcome
from coexpo_store.queue.task_types import Task
from coexpo_worker.compute import processes
from coexpo_worker.protocol import TaskReply, WorkerRequest

WATCH_SECONDS = 0.1
TASKS_PER_PROCESS = 2_000
"""Then it is replaced: each slice's random generator is never freed once Numba has had it, which costs a few kB."""


class Slot:
    def __init__(self, cache_bytes: int) -> None:
        self.last_job: str | None = None
        self._cache_bytes = cache_bytes
        self._tasks_run = 0
        self._child: tuple[BaseProcess, Connection] | None = None

    def start(self) -> Connection:
        """Start a process, unless one is alive and has not reached its limit of tasks."""
        if self._child is None or not self._child[0].is_alive() or self._tasks_run >= TASKS_PER_PROCESS:
            self.kill()
            self._child, self._tasks_run = processes.start(self._cache_bytes), 0
        return self._child[1]

    @property
    def is_fresh(self) -> bool:
        """Whether the process holds nothing from earlier tasks."""
        return self._tasks_run <= 1

    def memory(self) -> int:
        with suppress(psutil.Error):
            return memory.in_use(psutil.Process(self._child[0].pid)) if self._child else 0
        return 0

    def kill(self) -> None:
        if self._child:
            (process, connection), self._child = self._child, None
            process.kill()
            process.join()
            connection.close()

    def run(
        self,
        task: Task,
        scratch: Path,
        serve: Callable[[WorkerRequest], Any],
        interruption: Callable[[], StepOutcome | None],
    ) -> TaskReply:
        """Run a task and `serve` its requests. The process is killed if `interruption` returns an outcome first."""
        try:
            connection = self.start()
            self._tasks_run += 1
            connection.send((task, scratch))
            while (outcome := interruption()) is None:
                if connection.poll(WATCH_SECONDS):
                    if isinstance(message := connection.recv(), TaskReply):
                        return message
                    connection.send(serve(message))
        except (EOFError, ConnectionError):
            outcome = Died(_cause_of_death(self._child[0] if self._child else None))
        except BaseException:
            self.kill()
            raise
        self.kill()
        return TaskReply(outcome)


def _cause_of_death(process: BaseProcess | None) -> str:
    if process is None:
        return "its process could not start"
    process.join(1)
    if (code := process.exitcode or 0) < 0:
        return f"its process was ended by {signal.Signals(-code).name}"
    return f"its process exited with code {code}"
