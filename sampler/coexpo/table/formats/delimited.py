"""CSV and other delimited text.

Python's csv module says what the rows are. In a large file, Polars takes over each block that it reads the same way.
"""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
from charset_normalizer import from_bytes

from coexpo.model import Ints
from coexpo.table import layout
from coexpo.table.cells import Cells, notation_of, typed
from coexpo.table.column import Column
from coexpo.table.description import Reading, ReadOptions
from coexpo.table.notation import cleaned
from coexpo.table.refusal import check_size, refuse
from coexpo.wording import counted, quoted

FIRST_BLOCK = 2 * 2**20
BLOCK = 16 * 2**20
NOT_A_TABLE = (
    "This is not a table in a known format. Save it as CSV, Excel, Parquet, SAS, Stata, SPSS, RDS or JSON; "
    "if it is text in an unusual encoding, give the reading option encoding."
)


def text_encoding(path: Path, options: ReadOptions) -> str:
    if options.encoding:
        return options.encoding
    with path.open("rb") as file:
        start = file.read(FIRST_BLOCK)
        start = start[: start.rfind(b"\n")] if file.read(1) else start
    best = from_bytes(
        start, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10, preemptive_behaviour=False
    ).best()
    return best.encoding.replace("_", "-") if best else refuse(NOT_A_TABLE)


def read(path: Path, options: ReadOptions) -> tuple[list[Column], Reading]:
    encoding = text_encoding(path, options)
    try:
        with path.open(encoding=encoding) as file:
            return _read(file, encoding, options)
    except UnicodeError:
        refuse(f"The file is not all {encoding} text. Save it as UTF-8, or give the reading option encoding.")


def _read(file: TextIO, encoding: str, options: ReadOptions) -> tuple[list[Column], Reading]:
    start = _block(file, FIRST_BLOCK).removeprefix("\ufeff")
    if start[:4000].count("\0") > len(start[:4000]) / 10:
        refuse(NOT_A_TABLE)
    if start.lstrip()[:1] == "<" and "</" in start:
        refuse("This is HTML or XML, whatever its name says. Open it in a spreadsheet and save it as CSV or .xlsx.")
    body = Body(file, options.delimiter or _delimiter(start), options)
    records = body.records(start)
    header = layout.header_row(records[: options.header_row or layout.TOP_ROWS], options)
    names = body.name_columns(records[header - 1], records[header : header + layout.TOP_ROWS])
    cells = [Cells() for _ in names]
    for column, text in zip(cells, body.columns(records[header:]), strict=True):
        column.add(None, text)
    del records
    notation = notation_of(cells, options, "." if body.delimiter == "," else None)
    if block := _block(file, BLOCK):
        from coexpo.table.formats.blocks import Blocks

        numeric = [typed(column.parsed("", notation)).type in ("numeric", "mixed") for column in cells]
        blocks = Blocks(cells, numeric, body.delimiter, notation)
        while block and body.seen < (options.last_row or np.inf):
            frame = blocks.parse(block)
            if frame is None or not body.admit(frame.height):
                frame = blocks.of_text(body.columns(body.records(block)))
            blocks.add(frame)
            block = _block(file, BLOCK)
    notes = [f"Left out {counted(body.blank, 'blank line')}."] if body.blank else []
    columns = [cells.pop(0).parsed(cleaned(name), notation) for name in names]
    rows = np.concatenate(body.rows)
    keep = layout.data_rows(columns, rows, options, notes)
    body.no_short_rows(rows[keep])
    reading = Reading(
        format="csv",
        encoding=encoding,
        delimiter=body.delimiter,
        decimal=notation.decimal,
        header_row=header,
        notes=notes,
    )
    return columns if keep.all() else [columns.pop(0).take(keep) for _ in names], reading


def _block(file: TextIO, size: int) -> str:
    start, rest = file.read(size), file.readline(BLOCK)
    if len(rest) == BLOCK:
        refuse(f"The file has a line of more than {BLOCK:,} characters, so it is not a table of text.")
    return start + rest


def _delimiter(start: str) -> str:
    """The delimiter that splits the most lines into the same number of cells; a space only if nothing else does."""
    lines = list(
        islice(
            io.StringIO(start[: FIRST_BLOCK // 8] if start.count("\n", 0, FIRST_BLOCK // 8) > 10 else start),
            layout.TOP_ROWS,
        )
    )

    def agreement(delimiter: str) -> tuple[int, int]:
        widths = Counter[int]()
        with suppress(csv.Error):
            widths.update(map(len, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))

    # With decimal commas, a comma splits the rows as evenly as the true delimiter does, but not the header.
    scores = {delimiter: agreement(delimiter) for delimiter in "\t;|,"}
    best = max(scores, key=lambda delimiter: (scores[delimiter][0], scores[delimiter][1] + (delimiter != ",")))
    return " " if scores[best][0] <= 2 and agreement(" ")[0] > max(scores[best][0], len(lines) / 2) else best


class Body:
    """Splits text into rows of one width, and keeps count of where each is in the file."""

    def __init__(self, file: TextIO, delimiter: str, options: ReadOptions) -> None:
        self.file, self.delimiter, self.options = file, delimiter, options
        self.seen = self.blank = self.width = self.named = 0
        self.rows: list[Ints] = []
        self.short: dict[int, list[str]] = {}

    def records(self, block: str) -> list[list[str]]:
        """The rows that start in a block. A quoted line break may carry the last one on into the file."""
        lines = block.removesuffix("\n").split("\n")
        source: Iterator[str] = chain((line + "\n" for line in lines), self.file)
        reader = csv.reader(source, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        records: list[list[str]] = []
        try:
            for record in reader:
                records.append(record)
                if reader.line_num >= len(lines):
                    break
        except csv.Error:
            refuse(
                f"Row {self.seen + len(records) + 1:,} has a quotation mark that is not closed at the end of its cell, "
                f"or a cell of more than {csv.field_size_limit():,} characters. Correct it."
            )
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
                self._ragged(
                    int(numbers[place]),
                    record,
                    f'Put quotation marks around a cell that has "{self.delimiter}" in it, '
                    "or give the reading options delimiter or header_row.",
                )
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
            remedy = (
                "Correct it, or leave it out with the reading options skip_rows or last_row. "
                "If rows just omit their empty last cells, set short_rows to pad."
            )
            self._ragged(row, self.short[row], remedy)

    def _ragged(self, row: int, record: list[str], remedy: str) -> None:
        text = quoted(self.delimiter.join(record))
        refuse(f"Row {row:,} ({text}) has {counted(len(record), 'cell')}, and the header has {self.width}. {remedy}")
