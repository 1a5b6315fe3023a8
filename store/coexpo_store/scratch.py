"""Temporary folders for users' data. One that a killed process leaves behind is removed by the next to start."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = "coexpo-scratch-"


@contextmanager
def folder() -> Iterator[Path]:
    """A folder that only this user can read. It is locked for as long as it is in use."""
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name, FileLock(Path(name, ".lock")):
        Path(name, ".claimed").touch()
        yield Path(name)


def remove_orphans() -> None:
    for path in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is locked, or another user's
            if not path.is_symlink() and (path / ".claimed").exists():
                with FileLock(path / ".lock", blocking=False):
                    shutil.rmtree(path, ignore_errors=True)
