"""Finding the rows of totals, means and the like that spreadsheets keep below, above or among their data.

Such a row lacks an identifier, is out of all proportion, or is a statistic of the rows before it; no word is looked up.
"""

import re
from math import isnan

import numpy as np

from coexpo.numerics.arrays import Bools, Floats, Ints
from coexpo.table.coincidence import SAMPLE, Ordinary, Running
from coexpo.table.column import Column
from coexpo.table.notation import BELOW_LIMIT, PUNCTUATED

MOST = 500  # the search ends once it has found more
TOGETHER = 12  # rows of one footer
STRETCH = 2**15  # rows that are scanned at once
WITNESSES = 12  # columns that are compared
PROOF = 12.0  # the evidence that is needed of one row, to which is added the log of the number of rows like it
MARKED, BESIDE = 7.0, 4.0  # the same, if all its cells agree and it is odd, or next to the end or to one that was found
EFFORT = 30, 1_000_000  # odd rows that are tried in vain, and the rows above them
BLANK, NUMBER, CODE, WORD, LONE_WORD = range(5)
WORDY = re.compile(r"\D+|.*[^\W\d]{3}.*[\s:(].*")


@np.errstate(all="ignore")
def summary_rows(columns: list[Column], rows: Ints, filled: Bools, data: Bools) -> Bools:
    """Which rows are summaries. `rows` are their numbers, `filled` leaves out blank ones, and `data` surely are not."""
    found = np.zeros(len(rows), bool)
    if filled.sum() < 4:
        return found
    odd = found.copy()
    first = next(column for column in columns if not column.missing.all())
    for column in columns:
        if column is first or (column.type == "mixed" and 2 * np.isnan(column.values).sum() < len(rows)):
            kinds = _kinds(column)
            unusual = _unusual(kinds, filled, column is first)
            if unusual.any() and _are_identifiers(column, filled & ~unusual):
                numbered = not np.isnan(column.values[filled & ~unusual]).any()
                unnamed = unusual & ((kinds >= WORD) | (kinds == BLANK))
                found |= unnamed & ((numbered & (kinds != BLANK)) | _at_an_end(unnamed, filled)) & ~data
            if column is first:  # many gaps among measurements are only missing values
                gappy = (kinds == BLANK).sum() > 2 and (column.values[:SAMPLE] % 1 > 0).any()
                odd |= unusual & (kinds != BLANK) if gappy else unusual
            odd |= found
    found[odd & ~data] |= _out_of_proportion(columns, np.flatnonzero(odd & ~data), filled & ~odd, odd)
    ends = np.flatnonzero(filled)[[0, -1]]
    values = [column.values[ends[0] : ends[1] + 1] for column in columns]
    values = [cells for cells in values if np.isfinite(cells[:: 1 + len(cells) // SAMPLE]).sum() > 2]
    span, before = slice(ends[0], ends[1] + 1), -1
    numbers = np.where(filled, rows, -1)[span]
    while values and before < (before := int(found.sum())) <= MOST:
        for way in (slice(None), slice(None, None, -1)):
            masks = (mask[span][way] for mask in (found, odd, data | ~filled))
            Search([cells[way] for cells in values], numbers[way], *masks).run()
            found[_footer(columns, np.flatnonzero(filled & ~found & ~data)[way][-SAMPLE:], odd)] = True
        if not found.any():
            return found
        for column in columns:
            if column is first or column.codes is not None:
                found |= _labelled_alike(column, column is first, found, filled) & ~data
    return _runs_with(found | ~filled, found)


def _kinds(column: Column) -> Ints:
    """Whether each cell is blank, a number, a code such as P17, a word, or a rare word that is never twice in a row."""
    kinds = np.where(np.isnan(column.values), BLANK, NUMBER)
    if column.codes is None:
        return kinds
    worded = column.worded & (kinds == BLANK)
    codes, places, counts = np.unique(column.codes[worded], return_inverse=True, return_counts=True)
    each = np.array([_kind(column.words[code]) for code in codes.tolist()], int)
    lone = (each == WORD) & (counts <= max(1, counts.max(initial=0) / 10))
    lone &= ~np.isin(codes, column.codes[1:][column.codes[1:] == column.codes[:-1]])
    kinds[worded] = np.where(lone, LONE_WORD, each)[places]
    return kinds


def _kind(word: str) -> int:
    if BELOW_LIMIT.fullmatch(word) or PUNCTUATED.fullmatch(word):
        return NUMBER
    return WORD if WORDY.fullmatch(word) else CODE


def _unusual(kinds: Ints, filled: Bools, is_first: bool) -> Bools:
    """The cells of another kind than most. A blank one tells something only where labels go, in the first column."""
    return filled & (kinds != np.bincount(kinds[filled]).argmax()) & (is_first | (kinds != BLANK))


def _are_identifiers(column: Column, usual: Bools) -> bool:
    """Whether these cells are many codes that all differ, count the rows, or differ more than measurements would."""
    if column.codes is not None and column.worded[usual].all():
        codes = column.codes[usual]
        return len(codes) >= 30 and np.bincount(codes).max() == 1 and _kind(column.words[codes[0]]) == CODE
    if len(cells := column.values[usual]) < 5 or not (np.diff(np.sort(cells)) >= 1).all():
        return False
    return bool(np.median(np.diff(cells)) == 1 or len(cells) ** 2 > 20 * np.ptp(cells))


def _at_an_end(rows: Bools, filled: Bools) -> bool:
    """Whether these rows are few, and all below or above the others."""
    others = np.flatnonzero(filled & ~rows)
    return int(rows.sum()) <= TOGETHER and not rows[others[0] : others[-1]].any()


def _out_of_proportion(columns: list[Column], rows: Ints, others: Ints | Bools, odd: Bools) -> Bools:
    """Which rows are unlike the others in several columns, by size or by a fraction among whole numbers.

    Highly exposed people are far above the rest too, but are not `odd`, and have an ordinary age and outcome.
    """
    above, level, fractions = np.zeros((3, len(rows)), int)
    for column in columns[: 2 * WITNESSES] if len(rows) else ():
        cells, rest = column.values[rows], column.values[others]
        if np.count_nonzero(rest > 0) >= 10:
            above += cells > 4 * np.nanmax(rest)
            level += (cells <= np.nanmax(rest)) & (np.nanmin(rest) >= 0)
            fractions += (cells % 1 > 0) & (len(rows) <= TOGETHER and not (rest > np.floor(rest)).any())
    towering = (above >= 2) & (level <= np.where(odd[rows], above, above > 2))
    return np.asarray(towering | (fractions + np.minimum(above, 1) + odd[rows] * (fractions > 0) >= 2))


def _footer(columns: list[Column], rows: Ints, odd: Bools) -> Ints:
    """The last of these rows, as far as each is out of proportion with all that are above them."""
    start = len(rows) - min(TOGETHER, len(rows) // 3)
    while not (unlike := _out_of_proportion(columns, rows[start:], rows[:start], odd)).all():
        start += np.flatnonzero(~unlike)[-1] + 1
    return rows[start:]


def _runs_with(rows: Bools, found: Bools) -> Bools:
    """The runs of these rows that hold one that was found."""
    run = np.cumsum(~rows)
    return rows & np.isin(run, run[found & rows])


def _labelled_alike(column: Column, is_first: bool, found: Bools, filled: Bools) -> Bools:
    """Rows that have a summary's label, or adjoin summaries and are unusual in this column as only those are."""
    kinds = _kinds(column)
    unusual = _unusual(kinds, filled, is_first)
    if not (unusual & found).any():
        return found
    alike = found.copy()
    if column.codes is not None:
        alike |= np.isin(column.codes, column.codes[unusual & found & (kinds >= CODE)])
    adjoining = _runs_with(unusual | alike | ~filled, alike)
    return alike if (unusual & ~adjoining).any() else adjoining & filled


class Search:
    """Adds to `found` the rows that summarise rows before them. `odd` ones have a label, or lack an identifier."""

    def __init__(self, values: list[Floats], numbers: Ints, found: Bools, odd: Bools, exempt: Bools) -> None:
        self.values, self.found, self.odd, self.exempt, self.count = values, found, odd, exempt, len(found)
        self.breaks = np.flatnonzero((np.abs(np.diff(numbers)) != 1) & (numbers[1:] > 0)) + 1
        self.marked = odd.copy()
        self.marked[self.breaks] = True
        self.peers = max(1, int(self.marked.sum()))

    def run(self) -> None:
        self._running()
        tries = rows = 0
        edges = np.flatnonzero(self.found[:-1] != self.found[1:])
        beside = set((edges + self.found[edges]).tolist())
        for end in sorted(beside.union((np.flatnonzero(self.marked[1:] & ~self.odd[:-1]) + 1).tolist())):
            if (tries < EFFORT[0] and rows < EFFORT[1]) or end in beside or end > self.count - TOGETHER:
                idle = not self._examine(end) and not self.found[end - 1 : end + 2].any()
                tries, rows = tries + idle, rows + idle * end
        # A few rows make no difference to the statistics of many.
        for end in range(max(2, self.count - TOGETHER), self.count)[: 1 if self.count > SAMPLE else None]:
            self._examine(end)

    def _examine(self, end: int) -> bool:
        """Compare the rows from `end` with the blocks that end before it, and say whether any is a summary."""
        rows = np.arange(end, min(self.count, end + TOGETHER))
        rows = rows[~(self.found[rows] | self.exempt[rows])]
        if end < 2 or not len(rows) or np.count_nonzero(self.found) > MOST:
            return False
        columns = sorted(self.values, key=lambda cells: isnan(cells[end]))[:WITNESSES]
        ordinary, before = Ordinary(columns), self.found[rows].sum()
        for start in self._starts(end):
            if self.found[start:end].all():
                continue
            data = ~self.found[start:end] if self.found[start:end].any() else slice(None)
            evidence, whole = ordinary.judged(
                np.column_stack([cells[rows] for cells in columns]), [cells[start:end][data] for cells in columns]
            )
            for row, weight, agrees in zip(rows.tolist(), evidence, whole, strict=True):
                self.found[row] |= weight >= self._needed(row, agrees)
        return bool(self.found[rows].sum() > before)

    def _starts(self, end: int) -> set[int]:
        """Where a block may start: with the table, or after the last summary or blank row that has data below it."""
        last = end - 1 - int(self.found[:end][::-1].argmin())
        summaries, breaks = np.flatnonzero(self.found[:last]) + 1, self.breaks[self.breaks < last]
        starts = {*summaries[-1:].tolist(), *breaks[-1:].tolist()}
        return starts if starts and SAMPLE < end < self.count - TOGETHER else starts | {int(self.odd.argmin())}

    def _needed(self, row: int, agrees: bool) -> float:
        """The evidence that a row needs, by its place and its marks."""
        around, rest = slice(row - 1, row + 2, 2), self.count - row
        if agrees and (neighbours := (self.found[around] & (self.odd[around] == self.odd[row])).sum()):
            enclosed = neighbours == 2 or (rest <= 3 and not self.found[row:].any())
            return 0.0 if enclosed else BESIDE + np.log(self.found.sum())
        peers = min(self.count, rest**2) if rest <= TOGETHER else self.count
        if not self.marked[row]:
            return float(PROOF + np.log(peers))
        proof = PROOF if not agrees else BESIDE if rest <= TOGETHER and self.odd[row:].all() else MARKED
        proof = max(proof, PROOF - 2 * np.log(self.count))  # in a short table, a mark is no surprise
        return float(proof + np.log(min(peers, self.peers)))

    def _running(self) -> None:
        """Look anywhere for sums and means of the rows since the last summary. These need no mark."""
        variety = [len(np.unique(cells[:: 1 + self.count // 200])) for cells in self.values[: 4 * WITNESSES]]
        running = Running([self.values[j] for j in np.argsort(variety, kind="stable")[::-1][:5]])
        start = at = 0
        while at < self.count and np.count_nonzero(self.found) <= MOST:
            limit = at + min(STRETCH, max(SAMPLE, 4 * (at - start)))
            stop = at + int(np.append(self.found[at:limit], True).argmax())
            if any(map(self._examine, running.matches(start, at, stop, np.log(self.count) + BESIDE))):
                at = start
            else:
                start, at = (start, stop) if stop == limit else (stop + 1, stop + 1)
