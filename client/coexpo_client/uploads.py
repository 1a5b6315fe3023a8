"""Turns a path, bytes, an open file or a frame into a file that can be sent, and sent again on a retry."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple

from coexpo.errors import refusal
from coexpo.table.description import ReadOptions
from coexpo.wording import quoted
from coexpo_client.connection import log


class UploadSource(NamedTuple):
    name: str
    file: IO[bytes]
    options: ReadOptions

    @property
    def fields(self) -> dict[str, Any]:
        """A form drops empty lists and empty text. A blank cell is always missing, so a space says the same."""
        fields, missing = self.options.model_dump(mode="json"), self.options.missing
        return fields if missing is None or any(missing) else fields | {"missing": [" "]}


@contextmanager
def opened(source: Any, options: ReadOptions) -> Iterator[UploadSource]:
    """A file goes as it is, for the service to read. A frame is read here, by the same reader, and goes as Parquet."""
    with ExitStack() as stack:
        name = "upload"
        if isinstance(source, str | PathLike):
            path = Path(source).expanduser()
            try:
                source, name = stack.enter_context(path.open("rb")), path.name.encode(errors="replace").decode()
            except OSError as error:
                raise refusal("cannot_open", f"Cannot open {path}: {error.strerror}.") from None
            if path.is_file():
                yield UploadSource(name, source, options)
                return
        copy = stack.enter_context(tempfile.TemporaryFile())
        if isinstance(source, bytes):
            copy.write(source)
        elif hasattr(type(source), "read") and isinstance(source.read(0), bytes):
            shutil.copyfileobj(source, copy)
        else:
            _write_parquet(source, options, copy)
            kept = [row - sum(skip < row for skip in set(options.skip_rows)) for row in options.keep_rows]
            name, options = "frame.parquet", ReadOptions(keep_rows=kept)
        copy.seek(0)
        yield UploadSource(name, copy, options)


def _write_parquet(source: Any, options: ReadOptions, file: IO[bytes]) -> None:
    from coexpo.table import read_table
    from coexpo.table.writing import write_parquet

    table = read_table(source, options)
    for name in (profile.name for profile in table.description.columns):
        if problem := table[name].problem:
            log.warning("The column %s is sent empty. %s", quoted(name), problem)
    write_parquet(table, file)
