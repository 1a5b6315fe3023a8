"""Finding the table in a sheet or a text file: titles above it, notes below it, and rows that are not data."""

from collections.abc import Sequence

import numpy as np

from coexpo.errors import remedy
from coexpo.numerics.arrays import Bools, Ints
from coexpo.table.column import Column
from coexpo.table.description import ReadOptions
from coexpo.table.notation import BELOW_LIMIT, MISSING, PUNCTUATED, cleaned, looks_numeric
from coexpo.table.refusal import refuse
from coexpo.table.summaries import MOST, summary_rows
from coexpo.wording import counted, quoted

TOP_ROWS = 100
TOO_MANY = "Delete all such rows, which are too many to list."


def header_row(top: Sequence[Sequence[str]], options: ReadOptions) -> int:
    """The number, from 1, of the row of names: the fullest of the wide rows that come before any numbers."""
    if options.header_row:
        if options.header_row > len(top):
            refuse("no_header", f"The header cannot be row {options.header_row}: the file ends at row {len(top)}.")
        return options.header_row
    filled = [sum(1 for cell in row if cell.strip()) for row in top]
    if not any(filled):
        refuse("empty_table", "The file is empty. It needs a row of column names, and rows of data below that.")
    usual = float(np.median([count for count in filled if count][-len(top) // 2 :]))
    wide = [i for i, count in enumerate(filled) if count > usual / 2]
    candidates: list[int] = []
    for i in wide:
        cells = [cell for cell in map(cleaned, top[i]) if cell not in MISSING]
        if numbers := sum(map(looks_numeric, cells)):
            if not candidates and 2 * numbers > len(cells) and any(_only_names(row, usual) for row in top[i : i + 13]):
                continue  # totals above the names
            if not candidates and numbers == len(cells):
                cause = f"Row {i + 1} has only numbers, and there is no row of column names above it."
                advice = f"Add one; or, if these are the names, {remedy('reading.header_row', i + 1)}."
                refuse("no_header", cause, advice)
            if not candidates or (filled[i] > filled[candidates[-1]] + 1 and _named(top[candidates[-1]]) < usual - 1):
                candidates.append(i)
            break
        candidates.append(i)
    return 1 + max(candidates, key=lambda i: _named(top[i]))


def _only_names(row: Sequence[str], usual: float) -> bool:
    cells = [cell for cell in map(cleaned, row) if cell]
    values = (cell in MISSING or looks_numeric(cell) or BELOW_LIMIT.fullmatch(cell) for cell in cells)
    return _named(row or [""]) >= max(3, usual) and not any(values)


def _named(row: Sequence[str]) -> int:
    """How many columns a row would name. Row names have an empty heading, and a comment is no heading."""
    count = len({cell for cell in row[1:] if cell.strip()}) + 1
    return count - 1 if row[0].startswith("# ") else count


def wanted(rows: Ints, options: ReadOptions) -> Bools:
    """Which of these row numbers the options leave in."""
    return ~np.isin(rows, options.skip_rows) & (rows <= (options.last_row or np.inf))


def left_out(header: int, last: int, options: ReadOptions) -> list[str]:
    """Notes that count the rows, below the `header` and up to the file's `last`, which the options leave out."""
    end = min(last, options.last_row or last)
    counts = {"skip_rows": sum(header < row <= end for row in set(options.skip_rows)), "last_row": last - end}
    return [f"Left out {counted(count, 'row')} by the reading option {key}." for key, count in counts.items() if count]


def data_rows(columns: list[Column], rows: Ints, options: ReadOptions, notes: list[str]) -> Bools:
    """Which parsed rows are data. Blank rows and notes below the table are not; what may or may not be is refused.

    `rows` has each row's number in the file.
    """
    numbers, words = np.zeros(len(rows), np.int16), np.zeros(len(rows), np.int16)
    for column in columns:
        numbered = ~np.isnan(column.values)
        numbers += numbered
        if column.codes is not None:
            words += column.worded & ~numbered
    keep = numbers + words > 0
    if not keep.any():
        return keep
    if blank := int((~keep[: np.flatnonzero(keep)[-1]]).sum()):
        notes.append(f"Left out {counted(blank, 'blank row')}.")
    worded = [column for column in columns if column.codes is not None]
    if not options.last_row and numbers.any():
        below = np.flatnonzero(keep & (np.arange(len(rows)) > np.flatnonzero(numbers)[-1]))
        if 0 < len(below) <= 30 and (found := _notes_below(worded, below, words[below] < len(columns))):
            keep[found] = False
            notes.append(f"Left out the notes below the table, from row {rows[found[0]]:,}.")
    _only_data(columns, rows, options, keep, in_sheet=True)
    return keep


def frame_rows(columns: list[Column], options: ReadOptions) -> list[Column]:
    """The wanted rows of a table that has no layout to find, but may have been made from a sheet."""
    rows = np.arange(len(columns[0])) + 1
    if not (keep := wanted(rows, options)).all():
        columns, rows = [column.take(keep) for column in columns], rows[keep]
    filled = np.zeros(len(rows), bool)
    for column in columns:
        if not filled.all():
            filled |= ~column.missing
    _only_data(columns, rows, options, filled, in_sheet=False)
    return columns


def _only_data(columns: list[Column], rows: Ints, options: ReadOptions, filled: Bools, in_sheet: bool) -> None:
    """Refuse, all at once, the rows that seem not to be data. A sheet's blank rows are left out in any case."""
    data = np.isin(rows, options.keep_rows)
    repeats, units = _repeated_headers(columns) & ~data, np.zeros(len(rows), bool)
    if in_sheet and not (data | repeats)[first := int(filled.argmax())]:
        units[first] = _are_units(columns, first)
    summaries = summary_rows(columns, rows, filled & ~(units | repeats), data) & ~(units | repeats | data)
    summaries &= filled | (not in_sheet)
    if not (doubtful := units | repeats | summaries).any():
        return

    def named(which: Bools) -> str:
        places = np.flatnonzero(which).tolist()
        shown = ", ".join(f"{rows[place]}{_label(columns, place, which)}" for place in places[:12])
        more = f" and {len(places) - 12:,} more" * (len(places) > 12)
        return f"{'row' if in_sheet else 'data row'}{'s' * (len(places) > 1)} {shown}{more}"

    header = remedy("reading.header_row")
    causes = (
        (units, f"There seem to be units or labels in {named(units)}; if they are the names, {header}."),
        (repeats, f"The header is repeated in {named(repeats)}, as if files were joined."),
        (summaries, f"There seem to be totals, means or other summaries in {named(summaries)}."),
    )
    skip = remedy("reading.skip_rows", sorted({*options.skip_rows, *rows[doubtful].tolist()}))
    advice = f"{skip} to leave out all that is not data." if doubtful.sum() <= MOST else TOO_MANY
    found = " ".join(cause for which, cause in causes if which.any())
    refuse("rows_not_data", f"{found} {advice} For a row that really is data, {remedy('reading.keep_rows')} instead.")


def _are_units(columns: list[Column], place: int) -> bool:
    if not all(np.isnan(column.values[place]) for column in columns):
        return False
    return any(_word(column, place) and _once(column, place) and _mostly_numbers(column) for column in columns)


def _label(columns: list[Column], place: int, named: Bools) -> str:
    """The row's first word that only the `named` rows have."""
    own = (c for c in columns if c.codes is not None and c.codes[place] not in c.codes[~named])
    word = next(filter(None, (_word(column, place) for column in own)), None)
    return f" ({quoted(word)})" if word else ""


def _word(column: Column, place: int) -> str | None:
    """The text in a cell, unless it is a number or a non-detect."""
    if column.codes is None or column.codes[place] < 0 or not np.isnan(column.values[place]):
        return None
    word = column.words[column.codes[place]]
    return None if BELOW_LIMIT.fullmatch(word) or PUNCTUATED.fullmatch(word) else word


def _once(column: Column, place: int) -> bool:
    return column.codes is not None and (column.codes == column.codes[place]).sum() == 1


def _mostly_numbers(column: Column) -> bool:
    return 2 * (~np.isnan(column.values)).sum() >= max(1, (~column.missing).sum())


def _repeated_headers(columns: list[Column]) -> Bools:
    echoes = np.zeros(len(columns[0]), np.int16)
    for column in columns:
        if column.codes is not None and column.name in column.words:
            echoes += np.isin(column.codes, [code for code, word in enumerate(column.words) if word == column.name])
    return echoes > max(1, len(columns) / 2)


def _notes_below(worded: list[Column], below: Ints, has_gaps: Bools) -> list[int]:
    """The last rows, if each has gaps and only words of its own, and one has a sentence or a word among numbers."""
    found, telling = [], False
    for place, gaps in zip(below[::-1].tolist(), has_gaps[::-1], strict=True):
        cells = [(column, _word(column, place)) for column in worded if column.worded[place]]
        if not gaps or not all(word and _once(column, place) for column, word in cells):
            break
        found.append(place)
        telling |= any(_mostly_numbers(column) or str(word).count(" ") > 1 for column, word in cells)
    return found[::-1] if telling else []
