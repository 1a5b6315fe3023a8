"""One table from several. Rows are matched by key and columns by name, and two values for one cell must agree."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coexpo import limits
from coexpo.numerics.arrays import Ints
from coexpo.table.cells import factor
from coexpo.table.column import Column
from coexpo.table.description import CombineOptions, Reading, ReadOptions
from coexpo.table.reading import read_table
from coexpo.table.refusal import check_size, refuse
from coexpo.table.stacking import first_of_each, row_numbers, stacked
from coexpo.table.stored import Table, in_threads
from coexpo.wording import counted, listed, plain, quoted, suggestion

SOURCE = "source"


class Piece(NamedTuple):
    """Cells of the table called `source`, and the rows of the result in which they belong."""

    source: str
    column: Column
    rows: Ints


def combine(
    tables: Sequence[Any] | Mapping[str, Any],
    by: str | Sequence[str] = (),
    *,
    names_from: str | None = None,
    values_from: str | Sequence[str] = (),
    drop: str | Sequence[str] = (),
    reading: ReadOptions | None = None,
) -> Table:
    """Join and stack files, frames or tables, given as a list or by name. `CombineOptions` explains the keys.

    The description's `reading.notes` count the keys that were not matched, and those that repeat.
    """
    options = CombineOptions.parse({"by": by, "names_from": names_from, "values_from": values_from, "drop": drop})
    if isinstance(tables, Mapping):
        return combined([(str(name), read_table(each, reading)) for name, each in tables.items()], options)
    read = [read_table(each, reading) for each in ([tables] if isinstance(tables, str | PathLike) else tables)]
    return combined([(table.description.reading.name or "table", table) for table in read], options)


def combined(tables: Sequence[tuple[str, Table]], options: CombineOptions, most_cells: int = limits.CELLS) -> Table:
    """Combine tables that have names, unless the result would have more than `most_cells`."""
    if not 1 <= len(tables) <= limits.COMBINED_TABLES:
        refuse("invalid_value", f"Give from 1 to {limits.COMBINED_TABLES} tables to combine.")
    stems = [Path(name).name.partition(".")[0] or name for name, _ in tables]
    sources = {
        stem if stems.count(stem) == 1 else f"{stem} ({number})": table
        for number, (stem, (_, table)) in enumerate(zip(stems, tables, strict=True), 1)
    }
    names = {source: [profile.name for profile in table.description.columns] for source, table in sources.items()}
    known = dict.fromkeys(name for own in names.values() for name in own)
    for name in *options.by, *options.drop, *options.values_from, *filter(None, [options.names_from]):
        if name not in known:
            refuse("unknown_column", f"No table has a column {quoted(name)}.", suggestion(name, known, "columns"))
    keys, rows = _matched(sources, names, options.by)
    count = 1 + max(int(places.max()) for _, places in rows.values())

    def check(columns: int) -> None:
        check_size(count, columns)
        if count * columns > most_cells:
            detail = f"The combined table would have more than {most_cells:,} cells, which is the limit."
            refuse("table_too_large", detail, "Drop the columns that the analysis does not need.")

    check(len(known.keys() - set(options.drop)))
    notes = list(_account(sources, rows, count, bool(keys)))
    pieces: dict[str, list[Piece]] = {}
    for source, table in sources.items():
        taken, places = rows[source]
        columns = [table[name] for name in names[source] if name not in (*options.by, *options.drop)]
        own = [Piece(source, column if taken is None else column.take(taken), places) for column in columns]
        for piece in _widened(own, options) if options.names_from in names[source] else own:
            pieces.setdefault(piece.column.name, []).append(piece)
            check(len(pieces))
    merged = list(in_threads(lambda own: _merged(own, count, keys), list(pieces.values()), count))
    notes += [note for own in pieces.values() for note in _label_notes(own)][:50]
    name = SOURCE
    while name in known or name in pieces:
        name += "_"
    origin = replace(_origin({source: places for source, (_, places) in rows.items()}, count), name=name)
    return Table.of([*keys, *merged, origin], Reading(format="frame", notes=notes))


def _matched(
    sources: Mapping[str, Table], names: Mapping[str, list[str]], by: Sequence[str]
) -> tuple[list[Column], dict[str, tuple[Ints | None, Ints]]]:
    """The result's keys; and for each table, which of its rows are used (None for all) and where they go.

    A table that has only some of the keys, such as a person's but not a visit's, gives its cells to every such row.
    """
    held = {source: [key for key in by if key in names[source]] for source in sources}
    whole = [source for source in sources if len(held[source]) == len(by)]
    for source in sources:
        if not whole or (by and not held[source]):
            absent = next(key for key in by if key not in held[source])
            hint = suggestion(absent, names[source], "columns")
            refuse("unknown_column", f"{quoted(source)} has no column {quoted(absent)} to match its rows by.", hint)
    ends = np.cumsum([sources[source].description.rows for source in whole])
    keys = [stacked([sources[source][key] for source in whole], identifiers=True) for key in by]
    numbers = row_numbers(keys) if keys else np.arange(ends[-1])
    first = first_of_each(numbers)
    keys = [key.take(first) for key in keys]
    rows: dict[str, tuple[Ints | None, Ints]] = {
        source: (None, places) for source, places in zip(whole, np.split(numbers, ends[:-1]), strict=True)
    }
    for source in (source for source in sources if source not in whole):
        both = [stacked([sources[source][key.name], key], identifiers=True) for key in keys if key.name in held[source]]
        own, wanted = np.split(row_numbers(both), [sources[source].description.rows])
        order = np.argsort(wanted, kind="stable")
        start, stop = (np.searchsorted(wanted[order], own, side) for side in ("left", "right"))
        check_size(int((stop - start).sum()), len(names[source]))
        taken = np.repeat(np.arange(len(own)), stop - start)
        if not len(taken):
            refuse("no_rows_left", f"No row of {quoted(source)} matches another table's by {listed(held[source])}.")
        rows[source] = taken, order[start[taken] + np.arange(len(taken)) - np.searchsorted(taken, taken)]
    return keys, {source: rows[source] for source in sources}


def _widened(pieces: list[Piece], options: CombineOptions) -> Iterator[Piece]:
    """A long table's columns: one for each analyte, and another for each of whatever differs between analytes."""
    by_name = {piece.column.name: piece for piece in pieces}
    source, rows = pieces[0].source, pieces[0].rows
    if absent := [name for name in (options.names_from, *options.values_from) if name not in by_name]:
        refuse("unknown_column", f"The long table {quoted(source)} has no column {quoted(absent[0])} to make wide.")
    naming = by_name.pop(str(options.names_from)).column
    levels, analyte = naming.levels()
    if (analyte < 0).any():
        detail = f"In {quoted(source)}, {quoted(naming.name)} is missing in data row {analyte.argmin() + 1:,}."
        refuse("missing_values", detail, "Say what that row measured, or delete it.")
    check_size(1, len(levels))
    spread = [by_name.pop(name).column for name in dict.fromkeys(options.values_from)]
    for piece in by_name.values():
        cells = piece.column.levels()[1]
        if (cells == cells[first_of_each(rows)[rows]]).all():
            yield piece
        else:
            spread.append(piece.column)
    order = np.argsort(analyte, kind="stable")
    for level, own in zip(levels, np.split(order, np.cumsum(np.bincount(analyte))[:-1]), strict=True):
        name = naming.value_labels.get(level) or (level if isinstance(level, str) else f"{naming.name}_{plain(level)}")
        for column in spread:
            wide = name if column is spread[0] else f"{name}_{column.name}"
            yield Piece(source, replace(stacked([column.take(own)], retype=True), name=wide, label=None), rows[own])


def _placed(column: Column, rows: Ints, count: int) -> tuple[Ints, tuple[int, int] | None]:
    """For each row of the result, the cell that fills it, or -1; and two cells of one row that differ, if any do."""
    present, chosen = np.flatnonzero(~column.missing), np.full(count, -1)
    chosen[rows[present]] = present
    others = present[chosen[rows[present]] != present]
    kept = chosen[rows[others]]
    same = np.isclose(column.values[others], column.values[kept], rtol=1e-15, atol=0, equal_nan=True)
    if column.codes is not None:
        same &= column.codes[others] == column.codes[kept]
    return chosen, None if same.all() else (int(others[same.argmin()]), int(kept[same.argmin()]))


def _merged(pieces: list[Piece], count: int, keys: list[Column]) -> Column:
    column, rows = stacked([piece.column for piece in pieces]), np.concatenate([piece.rows for piece in pieces])
    chosen, clash = _placed(column, rows, count)
    if clash:
        ends = np.cumsum([len(piece.rows) for piece in pieces])
        first, second = (pieces[int(np.searchsorted(ends, cell, "right"))].source for cell in clash)
        key = " and ".join(f"{key.name} {_cell(key, rows[clash[0]])}" for key in keys)
        cause = (
            f"For {key}, {quoted(column.name)} is {_cell(column, clash[0])} in {quoted(first)} and "
            f"{_cell(column, clash[1])} in {'another of its rows' if first == second else quoted(second)}."
        )
        advice = (
            "If these are different visits, match by the visit too; if different analytes, name the column that tells "
            "which; if different people, match by no key, which stacks the tables. Else correct or drop the column."
        )
        refuse("conflicting_values", cause, advice)
    column, empty = column.take(chosen), chosen < 0
    codes = None if column.codes is None else np.where(empty, -1, column.codes).astype(np.int32)
    return replace(column, values=np.where(empty, np.nan, column.values), codes=codes)


def _cell(column: Column, row: int) -> str:
    return quoted(column.take(np.array([row])).levels()[0][0])


def _origin(rows: Mapping[str, Ints], count: int) -> Column:
    """The tables that each row came from."""
    kinds, names = np.zeros(count, np.int64), [""]
    for source, places in rows.items():
        before = kinds[places]
        seen = np.bincount(before, minlength=len(names)) > 0
        kinds[places] = (len(names) + seen.cumsum() - 1)[before]
        names += [f"{names[kind]} + {source}" if kind else source for kind in np.flatnonzero(seen)]
    used = np.bincount(kinds, minlength=len(names)) > 0
    column = factor((used.cumsum() - 1)[kinds], [name for name, is_used in zip(names, used, strict=True) if is_used])
    return replace(column, label="The tables that the row came from")


def _account(
    sources: Mapping[str, Table], rows: Mapping[str, tuple[Ints | None, Ints]], count: int, keyed: bool
) -> Iterator[str]:
    yield f"Combined {counted(len(sources), 'table')} into {counted(count, 'row')}."
    tables = np.zeros(count, np.int32)
    for _, places in rows.values():
        tables[places] += 1
    for source, (taken, places) in rows.items():
        read, times = sources[source].description.rows, np.bincount(places)
        facts = [counted(read, "row")]
        if taken is not None:
            facts.append(f"{read - len(np.unique(taken)):,} left out, since their key is in no other table")
        elif keyed:
            facts.append(counted(int((tables[np.flatnonzero(times)] == 1).sum()), "key") + " in no other table")
        if keyed:
            facts.append(counted(int((times > 1).sum()), "key") + " repeated")
        yield f"{source}: {'; '.join(facts)}."


def _label_notes(pieces: list[Piece]) -> Iterator[str]:
    """Labels that differ may mean other units or other codes."""
    name, first = quoted(pieces[0].column.name), pieces[0].column
    labels = {label.casefold(): label for piece in pieces if (label := piece.column.label)}
    if len(labels) > 1:
        yield f"{name} has the labels {listed(list(labels.values()))}. Check that it is one measurement, in one unit."
    for source, column, _ in pieces[1:]:
        ours, theirs = ({k: text.casefold() for k, text in c.value_labels.items()} for c in (first, column))
        changed = [code for code in theirs if ours.get(code, theirs[code]) != theirs[code]]
        if moved := [code for code in changed if theirs[code] in ours.values() or ours[code] in theirs.values()]:
            cause = (
                f"In {name}, {quoted(moved[0])} means {quoted(first.value_labels[moved[0]])} in "
                f"{quoted(pieces[0].source)} and {quoted(column.value_labels[moved[0]])} in {quoted(source)}."
            )
            refuse("conflicting_values", cause, "Code them alike, or drop the column.")
        if changed:
            yield f"In {name}, {quoted(source)} has other labels for {listed(changed)}. Check that they mean the same."
