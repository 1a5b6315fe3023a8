"""Tables whose columns are already apart: data frames, Parquet files and JSON."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from coexpo.table.cells import Cells, factor, from_objects, labelled, notation_of
from coexpo.table.column import Column
from coexpo.table.description import Reading, ReadOptions
from coexpo.table.formats.text import text_encoding
from coexpo.table.notation import cleaned
from coexpo.table.refusal import check_size, check_unpacking, refuse
from coexpo.wording import quoted

Named = tuple[Any, Cells | Column]
LABELS = "coexpo.labels"
"""The key in a Parquet file's metadata under which a column has its label and its value labels."""


def parsed(named: Iterable[Named], options: ReadOptions) -> list[Column]:
    pairs = [(cleaned(str(name)), column) for name, column in named]
    notation = notation_of((column for _, column in pairs if isinstance(column, Cells)), options)
    return [c.parsed(name, notation) if isinstance(c, Cells) else replace(c, name=name) for name, c in pairs]


def read_object(source: Any, options: ReadOptions) -> tuple[list[Column], Reading]:
    """A pandas or Polars frame, a mapping of names to columns, or a list of records."""
    library = type(source).__module__.partition(".")[0]
    if library == "polars" and hasattr(source, "lazy"):
        named = _polars(source.lazy().collect())
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        named = _pandas(source)
    elif isinstance(source, Mapping | list):
        named = _plain(source)
    else:
        detail = f"A {type(source).__name__} is not a table. Give a file's path, or a pandas or Polars data frame."
        refuse("not_a_table", detail)
    return parsed(named, options), Reading(format="frame")


def read_parquet(path: Path, options: ReadOptions) -> tuple[list[Column], Reading]:
    import polars as pl

    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    rows, columns = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
    check_size(rows, columns)
    check_unpacking(path.stat().st_size, rows * columns)
    groups = (scan.select(pl.nth(range(at, min(at + 16, columns)))).collect() for at in range(0, columns, 16))
    read = parsed((pair for group in groups for pair in _polars(group)), options)
    with path.open("rb") as file:
        labels = json.loads(pl.read_parquet_metadata(file).get(LABELS, "{}"))
    return [labelled(each, *labels.get(each.name, (None, ()))) for each in read], Reading(format="parquet")


def read_json(path: Path, options: ReadOptions) -> tuple[list[Column], Reading]:
    """An array of records, one record on each line, or an object of columns."""
    encoding = text_encoding(path, options)
    text = path.read_text(encoding).removeprefix("\ufeff")
    try:
        try:
            content = json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            content = [json.loads(line) for line in text.split("\n") if line.strip()]
    except json.JSONDecodeError as error:
        refuse("damaged_file", f"The file is not valid JSON: {error}.")
    return parsed(_plain(content), options), Reading(format="json", encoding=encoding)


def _plain(content: Any) -> Iterator[Named]:
    if isinstance(content, list) and all(isinstance(record, Mapping) for record in content):
        names = dict.fromkeys(name for record in content for name in record)
        check_size(len(content), len(names))
        content = {name: [record.get(name) for record in content] for name in names}
    if not isinstance(content, Mapping) or any(
        isinstance(cells, str | Mapping) or not hasattr(cells, "__len__") for cells in content.values()
    ):
        detail = 'This is not a table. Give a list of records, such as [{"y": 1, "x": 0.5}], or a list for each column.'
        refuse("not_a_table", detail)
    rows = len(next(iter(content.values()), ()))
    for name, cells in content.items():
        if len(cells) != rows or getattr(cells, "ndim", 1) != 1:
            refuse("not_a_table", f"The column {quoted(name)} is not a list of {rows:,} cells, as the first column is.")
        yield (
            name,
            _series(cells)
            if hasattr(cells, "iloc")
            else from_objects(cells if isinstance(cells, np.ndarray) else list(cells)),
        )


def _polars(frame: Any) -> Iterator[Named]:
    import polars as pl

    for series in frame:
        if series.dtype == pl.Enum:
            yield (
                series.name,
                factor(series.to_physical().cast(pl.Int64).fill_null(-1).to_numpy(), series.dtype.categories),
            )
        elif series.dtype == pl.Categorical:
            yield from _polars(
                [series.cast(pl.String).cast(pl.Enum(series.cast(pl.String).drop_nulls().unique().sort()))]
            )
        elif series.dtype == pl.Float32:
            yield series.name, from_objects(series.to_numpy())
        elif series.dtype.is_float() or (series.dtype.is_numeric() and (series.cast(pl.Float64).abs() < 2**53).all()):
            yield series.name, Cells().add(series.cast(pl.Float64).to_numpy())
        elif series.dtype in (pl.String, pl.Boolean, pl.Date, pl.Datetime):
            yield series.name, Cells().add(None, series.cast(pl.String).fill_null("").to_list())
        else:
            yield series.name, from_objects(series.to_list())


def _pandas(frame: Any) -> Iterator[Named]:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    for name, series in frame.items():
        yield name, _series(series)


def _series(series: Any) -> Cells | Column:
    if series.dtype == "category":
        return factor(series.cat.codes.to_numpy(np.int64), series.cat.categories.tolist())
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
        return from_objects(series.to_numpy())
    if getattr(series.dtype, "numpy_dtype", None) == np.float32:
        return from_objects(series.to_numpy(np.float32, na_value=np.nan))
    return from_objects(series.astype(object).where(series.notna(), None).tolist())
