"""Temporary folders for users' data. One that a killed process leaves behind is removed by the next to start."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from coexpo_store.errors import StorageUnavailable

_LEAST_BYTES = 2**20
_PREFIX = "coexpo-scratch-"
_SECONDS_TO_LOCK = 600


@contextmanager
def folder() -> Iterator[Path]:
    """A folder that only this user can read. It is made after its lock is taken, and removed before that is freed."""
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name, FileLock(Path(name, "lock")):
        (data := Path(name, "data")).mkdir()
        try:
            yield data
        finally:
            shutil.rmtree(data, ignore_errors=True)


def require_room() -> None:
    if shutil.disk_usage(tempfile.gettempdir()).free < _LEAST_BYTES:
        raise StorageUnavailable("the temporary folder is full")


def remove_orphans() -> None:
    for path in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is locked, or another user's
            was_locked = (path / "data").exists() or path.stat().st_mtime < time.time() - _SECONDS_TO_LOCK
            if was_locked and not path.is_symlink():
                with FileLock(path / "lock", blocking=False):
                    shutil.rmtree(path / "data", ignore_errors=True)
                    shutil.rmtree(path, ignore_errors=True)
