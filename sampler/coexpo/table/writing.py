"""A table as a file that other programs read, and that coexpo reads back as the same table."""

import json
from pathlib import Path
from typing import IO

import polars as pl

from coexpo.table.column import Column
from coexpo.table.formats.frames import LABELS
from coexpo.table.refusal import refuse
from coexpo.table.spelling import written
from coexpo.table.stored import Table
from coexpo.wording import quoted

SUFFIXES = (".parquet", ".csv")


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        refuse("unknown_format", f"End {quoted(path.name)} in .parquet, which keeps labels, or in .csv.")


def write_table(table: Table, path: str | Path) -> None:
    """Write Parquet, which keeps labels and the order of levels, or CSV, as the name's ending says."""
    check_suffix(path := Path(path).expanduser())
    with path.open("wb") as file:
        if path.suffix.lower() == ".csv":
            whole = [p.name for p in table.description.columns if p.type == "numeric" and p.whole]
            frame = as_frame(table)
            small = [s.cast(pl.Int64) for s in map(frame.get_column, whole) if s.dtype.is_float() and _fits(s)]
            frame.with_columns(small).write_csv(file)
        else:
            write_parquet(table, file)


def _fits(numbers: pl.Series) -> bool:
    return (numbers.abs() < 2**53).all()


def write_parquet(table: Table, file: IO[bytes]) -> None:
    columns = [table[profile.name] for profile in table.description.columns]
    labels = {c.name: [c.label, list(c.value_labels.items())] for c in columns if c.label or c.value_labels}
    as_frame(table).write_parquet(file, metadata={LABELS: json.dumps(labels)})


def as_frame(table: Table) -> pl.DataFrame:
    """A column that cannot be used is left empty."""
    return pl.DataFrame({profile.name: _series(table[profile.name]) for profile in table.description.columns})


def _series(column: Column) -> pl.Series:
    """Values that the reader turns into this same column."""
    numbers = pl.Series(column.values, nan_to_null=True)
    if column.problem:
        return numbers.clear(len(column))
    if column.tells_spellings_apart() and column.shapes is not None:
        spelled = pl.Series(map(written, column.values.tolist(), column.shapes.tolist()))
        numbers = spelled.zip_with(spelled.cast(pl.Float64).eq_missing(numbers), numbers.cast(pl.String))
    if column.codes is None:
        return numbers.cast(pl.Boolean) if column.type == "boolean" else numbers
    words = pl.Series([*column.words, None], dtype=pl.String).gather(column.codes)  # the code -1 takes the None
    if column.type == "text":
        return words.cast(pl.Enum(column.words))
    return words.zip_with(words.is_not_null(), numbers.cast(pl.String))
