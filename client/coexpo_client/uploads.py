"""Turns a path, bytes, an open file or a frame into a file that can be sent, and sent again on a retry."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from coexpo.errors import refusal
from coexpo.table.description import ReadOptions
from coexpo.wording import quoted
from coexpo_client.connection import log

if TYPE_CHECKING:
    import polars as pl

    from coexpo.table.column import Column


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
    import polars as pl

    from coexpo.table import read_table

    table = read_table(source, options)
    columns = {profile.name: _series(table[profile.name]) for profile in table.description.columns}
    pl.DataFrame(columns).write_parquet(file)


def _series(column: "Column") -> "pl.Series":
    """Values that the reader turns into this same column."""
    import polars as pl

    from coexpo.table.spelling import written

    numbers = pl.Series(column.values, nan_to_null=True)
    if column.problem:
        log.warning("The column %s is sent empty. %s", quoted(column.name), column.problem)
        return numbers.clear(len(column))
    if column.shapes is not None and column.labels().max() > column.levels()[1].max():  # 1.1 and 1.10
        spelled = pl.Series(map(written, column.values.tolist(), column.shapes.tolist()))
        numbers = spelled.zip_with(spelled.cast(pl.Float64).eq_missing(numbers), numbers.cast(pl.String))
    if column.codes is None:
        return numbers.cast(pl.Boolean) if column.type == "boolean" else numbers
    words = pl.Series([*column.words, None], dtype=pl.String).gather(column.codes)  # the code -1 takes the None
    if column.type == "text":
        return words.cast(pl.Enum(column.words))
    return words.zip_with(words.is_not_null(), numbers.cast(pl.String))
