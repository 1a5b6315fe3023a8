"""Finding the table in a sheet or a text file: titles above it, notes below it, and rows that are not data."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from coexpo.model import Floats, Ints
from coexpo.table.column import Column, Mask
from coexpo.table.description import ReadOptions
from coexpo.table.notation import BELOW_LIMIT, MISSING, PUNCTUATED, cleaned, looks_numeric
from coexpo.table.refusal import refuse
from coexpo.wording import counted, listed, quoted

TOP_ROWS = 100
TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum|summe|gesamt|mean|average|median)\b.{0,20}", re.IGNORECASE)


def header_row(top: Sequence[Sequence[str]], options: ReadOptions) -> int:
    """The number, from 1, of the row of names: the fullest of the wide rows that come before any numbers."""
    if options.header_row:
        if options.header_row > len(top):
            refuse(f"header_row is {options.header_row}, but the file has only {counted(len(top), 'row')}.")
        return options.header_row
    filled = [sum(1 for cell in row if cell.strip()) for row in top]
    if not any(filled):
        refuse("The file is empty. It needs a row of column names, and rows of data below that.")
    usual = float(np.median([count for count in filled if count][-len(top) // 2 :]))
    wide = [i for i, count in enumerate(filled) if count > usual / 2]
    candidates: list[int] = []
    for i in wide:
        cells = [cell for cell in map(cleaned, top[i]) if cell not in MISSING]
        if numbers := sum(map(looks_numeric, cells)):
            if not candidates and numbers == len(cells):
                refuse(
                    f"Row {i + 1} has only numbers, and there is no row of column names above it. "
                    f"Add one; or, if these are the names, read the file with header_row set to {i + 1}."
                )
            if not candidates or (filled[i] > filled[candidates[-1]] + 1 and _named(top[candidates[-1]]) < usual - 1):
                candidates.append(i)
            break
        candidates.append(i)
    return 1 + max(candidates, key=lambda i: _named(top[i]))


def _named(row: Sequence[str]) -> int:
    """How many columns a row would name. Row names have an empty heading, and a comment is no heading."""
    count = len({cell for cell in row[1:] if cell.strip()}) + 1
    return count - 1 if row[0].startswith("# ") else count


def wanted(rows: Ints, options: ReadOptions) -> Mask:
    """Which of these row numbers the options leave in."""
    return ~np.isin(rows, options.skip_rows) & (rows <= (options.last_row or np.inf))


def data_rows(columns: list[Column], rows: Ints, options: ReadOptions, notes: list[str]) -> Mask:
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
    _no_repeated_header(worded, len(columns), rows)
    if not options.last_row and numbers.any():
        below = np.flatnonzero(keep & (np.arange(len(rows)) > np.flatnonzero(numbers)[-1]))
        if 0 < len(below) <= 30 and (found := _notes_below(worded, below, words[below] < len(columns))):
            keep[found] = False
            notes.append(f"Left out the notes below the table, from row {rows[found[0]]:,}.")
    places = np.flatnonzero(keep)
    if not numbers[places[0]] and numbers.any():
        _no_units(worded, places, rows)
    if not options.last_row and len(places) > 3:
        _no_totals(columns, places, rows)
    return keep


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


def _no_repeated_header(worded: list[Column], width: int, rows: Ints) -> None:
    echoes = np.zeros(len(rows), np.int16)
    for column in worded:
        if column.name in column.words and column.codes is not None:
            echoes += np.isin(column.codes, [code for code, word in enumerate(column.words) if word == column.name])
    if len(repeats := rows[echoes > max(1, width / 2)]):
        refuse(
            f"The header is repeated in row {listed(repeats.tolist())}, as if files were joined. "
            "Delete the repeats, or leave them out with the reading option skip_rows."
        )


def _notes_below(worded: list[Column], below: Ints, has_gaps: Mask) -> list[int]:
    """The last rows, if each has gaps and only words of its own, and one has a sentence or a word among numbers."""
    found, telling = [], False
    for place, gaps in zip(below[::-1].tolist(), has_gaps[::-1], strict=True):
        cells = [(column, _word(column, place)) for column in worded if column.worded[place]]
        if not gaps or not all(word and _once(column, place) for column, word in cells):
            break
        found.append(place)
        telling |= any(_mostly_numbers(column) or str(word).count(" ") > 1 for column, word in cells)
    return found[::-1] if telling else []


def _no_units(worded: list[Column], places: Ints, rows: Ints) -> None:
    first = int(places[0])
    units = [word for c in worded if (word := _word(c, first)) and _once(c, first) and _mostly_numbers(c)]
    if units:
        refuse(
            f"Row {rows[first]:,} has {listed(units, 3)} above columns of numbers, like a row of units or labels. "
            f"Delete it, or read the file with skip_rows set to {rows[first]} (with header_row, if it has the names)."
        )


def _no_totals(columns: list[Column], places: Ints, rows: Ints) -> None:
    def refuse_at(place: int, sign: str) -> None:
        refuse(
            f"Row {rows[place]:,} {sign}, like a totals row. Delete it, or read the file with skip_rows set to "
            f"{rows[place]}. If it is data, set last_row to {rows[places[-1]]}."
        )

    for place in [int(places[0]), *places[-4:].tolist()]:
        for column in columns:
            word = _word(column, place)
            is_label = word and TOTAL.fullmatch(word) and _once(column, place)
            if is_label and (column is columns[0] or _mostly_numbers(column)):
                refuse_at(place, f"has {quoted(word)}")
    last, votes = int(places[-1]), Counter[str | None]()
    for column in columns:
        if np.isfinite(value := column.values[last]) and value != 0 and votes[None] < 12:
            votes[_summarises(value, column.values[:last])] += 1
    for kind, least in (("sums", 2), ("means", 3)):
        if votes[kind] >= max(least, votes[None]):
            refuse_at(last, f"holds the {kind} of the rows above it")


def _summarises(value: float, above: Floats) -> str | None:
    above = above[~np.isnan(above)]
    if np.count_nonzero(above) < 3 or value in above:
        return None
    with np.errstate(all="ignore"):
        if abs(above.sum() - value) <= 1e-4 * abs(value):
            return "sums"
        return "means" if abs(above.mean() - value) <= 0.01 * above.std() < np.inf else None
