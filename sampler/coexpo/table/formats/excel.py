"""Excel and OpenDocument workbooks."""

import re
import zipfile
from functools import reduce
from pathlib import Path
from xml.etree.ElementTree import XML

import fastexcel
import numpy as np
import polars as pl

from coexpo.table import layout
from coexpo.table.cells import Cells, notation_of
from coexpo.table.choosing import Glimpse, chosen
from coexpo.table.column import Column
from coexpo.table.description import Reading, ReadOptions
from coexpo.table.notation import cleaned
from coexpo.table.refusal import check_size, check_unpacking, refuse
from coexpo.table.spelling import shapes
from coexpo.wording import quoted

DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,7})"[^>]{0,200}(?<!/)>\s*<(?!/)')
SPARSE_CELLS = 20_000_000


def read(path: Path, options: ReadOptions) -> tuple[list[Column], Reading]:
    strays: dict[str, str] = {}
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_unpacking(path.stat().st_size, sum(member.file_size for member in archive.infolist()))
            if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                refuse("not_a_table", "This is a zip archive within another. Unzip it, and use the table in it.")
            strays = _stray_cells(archive)
    book = fastexcel.read_excel(path.read_bytes())

    def within_reach(name: str) -> None:
        if name in strays:
            cause = f"The sheet {quoted(name)} has a value in cell {strays[name]}, which makes it too large to read."
            refuse("table_too_large", cause, "Delete any such stray cell, or copy the table to a new workbook.")

    def glimpse(name: str) -> Glimpse | None:
        within_reach(name)
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=layout.TOP_ROWS, dtypes="string")
        if sheet.visible != "visible" or sheet.width < 2 or sheet.height < 2:
            return None
        return Glimpse(sheet.total_height, sheet.to_polars().fill_null("").rows())

    name, notes = chosen(book.sheet_names, options.sheet, "sheet", glimpse)
    within_reach(name)
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    check_size(sheet.height, sheet.width)
    # A number loses digits when it is read as text, so the sheet is read both ways.
    text = sheet.to_polars()
    numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    top = text.head(options.header_row or layout.TOP_ROWS).fill_null("").rows()
    header = layout.header_row(top, options)
    rows = np.arange(header, text.height) + 1
    notes += layout.left_out(header, text.height, options)
    rows = rows[layout.wanted(rows, options)]
    text, numbers = text[rows - 1], numbers[rows - 1]
    cells = list(map(_cells, text, numbers))
    notation = notation_of(cells, options)
    if notation.decimal == ",":
        # The library takes the text 1.234 for a decimal. Asked for true or false, it answers for real numbers alone.
        real = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="boolean").to_polars()[rows - 1]
        cells = list(map(_cells, text, (n.set(r.is_null(), None) for n, r in zip(numbers, real, strict=True))))
    columns = [column.parsed(cleaned(name), notation) for column, name in zip(cells, top[header - 1], strict=True)]
    keep = layout.data_rows(columns, rows, options, notes)
    reading = Reading(format="excel", sheet=sheet.name, sheets=book.sheet_names, header_row=header, notes=notes)
    return [column.take(keep) for column in columns], reading


def _stray_cells(archive: zipfile.ZipFile) -> dict[str, str]:
    """By sheet, a cell so far out that the library, which lays out every cell before it, would run out of memory."""
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
        return {}
    parts = {link.get("Id"): link.get("Target", "") for link in XML(archive.read("xl/_rels/workbook.xml.rels"))}
    found = {}
    for sheet in XML(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet"):
        part = parts[next(value for key, value in sheet.items() if key.endswith("}id"))]
        if (part := part[1:] if part.startswith("/") else f"xl/{part}") not in archive.namelist():
            continue
        with archive.open(part) as file:
            start = file.read(2**12)
            if _extent(DIMENSION.findall(start)) <= max(SPARSE_CELLS, archive.getinfo(part).file_size):
                continue
            cells = FILLED_CELL.findall(start + file.read())  # formatting alone stretches the dimension too
        if _extent(cells) > max(SPARSE_CELLS, 10 * len(cells)):
            found[sheet.get("name", "")] = b"".join(max(cells, key=lambda cell: _extent([cell]))).decode()
    return found


def _extent(cells: list[tuple[bytes, bytes]]) -> int:
    """The number of cells from A1 to the furthest column and row of these."""
    columns = (reduce(lambda number, letter: 26 * number + letter - 64, letters, 0) for letters, _ in cells)
    return max(columns, default=0) * max((int(row) for _, row in cells), default=0)


def _cells(words: pl.Series, values: pl.Series) -> Cells:
    words = words.str.strip_chars()
    spelled = values.is_null() | words.is_in(["true", "false"]) | words.str.contains(r"^0\d|^\d{16}|\d[eE]")
    places = (words.is_not_null() & spelled).arg_true()
    return Cells().add(values.to_numpy(), words.gather(places).to_list(), places.to_numpy(), shapes(words))
