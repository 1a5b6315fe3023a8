"""Helper processes, for work that grows with a request. One is killed at its limits, or when nobody waits."""

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

import anyio
import psutil

from coexpo.errors import InputError
from coexpo_store import logs, memory
from coexpo_store.database import Database
from coexpo_store.errors import ProblemError, disk_is_full
from coexpo_store.settings import Settings

T = TypeVar("T")
SECONDS = 300
_AT_A_LIMIT = 3


async def run(settings: Settings, work: Callable[[Database], T]) -> T:
    command, request = [sys.executable, "-P", "-m", __name__], pickle.dumps((settings, work))
    done = await anyio.run_process(command, input=request, check=False, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    if done.returncode == _AT_A_LIMIT:
        detail = f"This takes more than {SECONDS} seconds or more memory than is allowed. Ask for less at once."
        raise ProblemError.of(413, "request_too_large", detail)
    done.check_returncode()
    answer, error, error_fields = pickle.loads(done.stdout)
    if error_fields:
        logs.log.error("a helper failed", extra=error_fields)
    if error:
        raise error
    return answer


def _watch(settings: Settings) -> None:
    process, deadline = psutil.Process(), time.monotonic() + SECONDS
    while memory.in_use(process) <= settings.slot_memory and time.monotonic() < deadline:
        time.sleep(0.1)
    os._exit(_AT_A_LIMIT)


def _serve() -> bytes:
    settings, work = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_watch, args=(settings,), daemon=True).start()
    try:
        with closing(Database(settings)) as database:
            return pickle.dumps((work(database), None, None))
    except Exception as error:
        if isinstance(error, InputError | ProblemError) or disk_is_full(error):
            return pickle.dumps((None, error, None))
        return pickle.dumps((None, RuntimeError(), logs.exception_fields(error)))


if __name__ == "__main__":
    sys.stdout.buffer.write(_serve())
