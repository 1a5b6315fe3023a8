"""CSV and other delimited text.

Python's csv module says what the rows are. In a large file, Polars takes over each block that it reads the same way.
"""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np

from coexpo import limits
from coexpo.errors import remedy
from coexpo.numerics.arrays import Ints
from coexpo.table import layout
from coexpo.table.cells import Cells, notation_of
from coexpo.table.column import Column
from coexpo.table.description import Reading, ReadOptions
from coexpo.table.formats.text import NOT_A_TABLE, SMALL_FILE, blocks, text_encoding
from coexpo.table.notation import cleaned
from coexpo.table.refusal import check_size, refuse
from coexpo.wording import counted, quoted


def read(path: Path, options: ReadOptions) -> tuple[list[Column], Reading]:
    encoding = text_encoding(path, options)
    try:
        with closing(blocks(path, encoding)) as pieces:
            columns, reading = _read(pieces, path.stat().st_size, options)
    except UnicodeError:
        cause = f"The file is not all {encoding} text."
        advice = f"Save it as UTF-8, or {remedy('reading.encoding')}: cp1252 suits most files from Windows."
        refuse("wrong_encoding", cause, advice)
    notes = reading.notes
    if options.last_row or options.skip_rows:
        last = _last_row(path, encoding, str(reading.delimiter))
        notes = layout.left_out(reading.header_row or 0, last, options) + notes
    return columns, reading.model_copy(update={"encoding": encoding, "notes": notes})


def _last_row(path: Path, encoding: str, delimiter: str) -> int:
    """The number of the last row with anything in it. What lies below a table may be malformed."""
    last = 0
    with path.open(encoding=encoding, errors="replace", newline="") as file, suppress(csv.Error):
        for number, row in enumerate(csv.reader(file, delimiter=delimiter, skipinitialspace=True), 1):
            last = number if any(row) else last
    return last


def _read(pieces: Iterator[bytes], size: int, options: ReadOptions) -> tuple[list[Column], Reading]:
    start = next(pieces).removeprefix(codecs.BOM_UTF8)
    if start[:4000].count(0) > len(start[:4000]) / 10:
        refuse("not_a_table", NOT_A_TABLE)
    if re.match(rb"\s*<(\?xml|!doctype|html|table)\b", start, re.IGNORECASE):
        detail = "This is HTML or XML, whatever its name says. Open it in a spreadsheet and save it as CSV or .xlsx."
        refuse("not_a_table", detail)
    body = Body(options.delimiter or _delimiter(start), options)
    records = body.records(start)
    header = layout.header_row(records[: options.header_row or layout.TOP_ROWS], options)
    names = body.name_columns(records[header - 1], records[header : header + layout.TOP_ROWS])
    first = body.columns(records[header:])
    expected = int(1.05 * len(first[0]) * size / len(start)) if size > SMALL_FILE else 0
    cells = [Cells(min(expected, limits.CELLS // len(names))).add(None, text) for text in first]
    del records, first
    notation = notation_of(cells, options, "." if body.delimiter == "," else None)
    if second := next(pieces, None):
        from coexpo.table.formats.bulk import Bulk

        bulk = Bulk(cells, body.delimiter, notation)
        for block, frame in bulk.parse_ahead(chain([second], pieces)):
            if body.seen >= (options.last_row or np.inf):
                break
            admitted = frame is not None and body.admit(frame.height)
            bulk.add(frame if frame is not None and admitted else bulk.of_text(body.columns(body.records(block))))
    notes = [f"Left out {counted(body.blank, 'blank line')}."] if body.blank else []
    columns = [cells.pop(0).parsed(cleaned(name), notation) for name in names]
    rows = np.concatenate(body.rows)
    keep = layout.data_rows(columns, rows, options, notes)
    body.no_short_rows(rows[keep])
    reading = Reading(format="csv", delimiter=body.delimiter, decimal=notation.decimal, header_row=header, notes=notes)
    return columns if keep.all() else [columns.pop(0).take(keep) for _ in names], reading


def _lines(block: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(block), "utf-8")


def _delimiter(start: bytes) -> str:
    """The delimiter that splits the most lines into the same number of cells; a space only if by far."""
    lines = list(islice(_lines(start), layout.TOP_ROWS))

    def agreement(delimiter: str) -> tuple[int, int]:
        widths = Counter[int]()
        with suppress(csv.Error):
            widths.update(map(len, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))

    # With decimal commas, a comma splits the rows as evenly as the true delimiter does, but not the header.
    scores = {delimiter: agreement(delimiter) for delimiter in "\t;|,"}
    best = max(scores, key=lambda delimiter: (scores[delimiter][0], scores[delimiter][1] + (delimiter != ",")))
    return " " if agreement(" ")[0] > max(1.4 * scores[best][0], len(lines) / 2) else best


class Body:
    """Splits text into rows of one width, and keeps count of where each is in the file."""

    def __init__(self, delimiter: str, options: ReadOptions) -> None:
        self.delimiter, self.options = delimiter, options
        self.seen = self.blank = self.width = self.named = 0
        self.rows: list[Ints] = []
        self.short: dict[int, list[str]] = {}

    def records(self, block: bytes) -> list[list[str]]:
        records: list[list[str]] = []
        reader = csv.reader(_lines(block), delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            records.extend(islice(reader, max(0, self.options.last_row - self.seen) if self.options.last_row else None))
        except csv.Error:
            detail = (
                f"Row {self.seen + len(records) + 1:,} has a quotation mark that is not closed at the end of its cell, "
                f"or a cell of more than {csv.field_size_limit():,} characters. Correct it."
            )
            refuse("unclosed_quote", detail)
        self.seen += len(records)
        return records

    def name_columns(self, header: list[str], below: list[list[str]]) -> list[str]:
        """The columns' names, with empty ones for row names and for a delimiter that ends every row."""
        usual = max(Counter(len(row) for row in below if len(row) > 1).most_common(1), default=(0, 0))[0]
        if usual > len(header):
            full = [row for row in below if len(row) == usual]
            if not any(cell.strip() for row in full for cell in row[len(header) :]):
                header = header + [""] * (usual - len(header))
            elif usual == len(header) + 1 and len({row[0] for row in full}) == len(full) > len(below) - 3:
                header = ["", *header]
        self.width, self.named = len(header), max((i + 1 for i, name in enumerate(header) if name.strip()), default=0)
        check_size(1, self.width)
        return header

    def columns(self, records: list[list[str]]) -> list[tuple[str, ...]]:
        """The cells by column of the records that were read last."""
        numbers = np.arange(self.seen - len(records), self.seen) + 1
        keep = layout.wanted(numbers, self.options)
        widths = np.fromiter(map(len, records), int, len(records))
        check_size(self.seen if self.options.short_rows == "pad" else 1, self.width)
        for place in np.flatnonzero(keep & (widths != self.width)).tolist():
            record = records[place]
            if not "".join(record).strip(" \t\0\x1a"):
                keep[place] = False
                self.blank += 1
                continue
            if len(record) > self.width:
                advice = f"{remedy('reading.delimiter')} or {remedy('reading.header_row')}"
                advice = f'Put quotation marks around a cell that has "{self.delimiter}" in it, or {advice}.'
                self._ragged(int(numbers[place]), record, advice)
            if len(record) < self.named and self.options.short_rows != "pad":
                self.short[int(numbers[place])] = record
                if len(self.short) > layout.TOP_ROWS:
                    self.no_short_rows(np.array(list(self.short)))
            records[place] = record + [""] * (self.width - len(record))
        self._count(numbers[keep])
        kept = records if keep.all() else [records[place] for place in np.flatnonzero(keep)]
        return list(zip(*kept, strict=True)) or [()] * self.width

    def admit(self, count: int) -> bool:
        """Count in rows that were split elsewhere, unless the options leave some of them out."""
        numbers = np.arange(self.seen, self.seen + count) + 1
        if not layout.wanted(numbers, self.options).all():
            return False
        self.seen += count
        self._count(numbers)
        return True

    def _count(self, numbers: Ints) -> None:
        self.rows.append(numbers)
        check_size(sum(map(len, self.rows)), self.width)

    def no_short_rows(self, rows: Ints) -> None:
        for row in np.intersect1d(rows, list(self.short))[:1].astype(int).tolist() if self.short else ():
            advice = (
                f"Correct it or, to leave it out, {remedy('reading.skip_rows')} or {remedy('reading.last_row')}. "
                f"If rows just omit their empty last cells, {remedy('reading.short_rows', 'pad')}."
            )
            self._ragged(row, self.short[row], advice)

    def _ragged(self, row: int, record: list[str], advice: str) -> None:
        text, cells = quoted(self.delimiter.join(record)), counted(len(record), "cell")
        refuse("ragged_row", f"Row {row:,} ({text}) has {cells}, and the header has {self.width}. {advice}")
