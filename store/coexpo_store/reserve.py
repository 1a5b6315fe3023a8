"""A file beside a SQLite database that holds space for a full disk, since deleting rows first writes to the log."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

RESERVE_BYTES = 16 * 2**20
"""Deleting writes about a 400th of what it frees."""
OPENING_BYTES = 2**20


class Reserve:
    def __init__(self, database: Path) -> None:
        self._file = database.with_name(f"{database.name}-reserve")

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._file.parent).free

    def _held(self) -> int:
        return self._file.stat().st_size if self._file.exists() else 0

    def fill(self) -> None:
        """As far as there is room. Random bytes take space on a disk that compresses, too."""
        with suppress(OSError), self._file.open("ab") as file:
            file.write(os.urandom(max(0, min(RESERVE_BYTES - self._held(), self.free_bytes() - OPENING_BYTES))))

    def release(self, size: int = RESERVE_BYTES) -> None:
        if held := self._held():
            os.truncate(self._file, max(0, held - size))
