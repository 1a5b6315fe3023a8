"""Excel and OpenDocument workbooks."""

import zipfile
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from coexpo.table import layout
from coexpo.table.cells import Cells, notation_of
from coexpo.table.column import Column
from coexpo.table.description import Reading, ReadOptions
from coexpo.table.notation import cleaned
from coexpo.table.refusal import check_size, check_unpacking, refuse
from coexpo.table.spelling import shapes
from coexpo.wording import listed, quoted, suggestion


def read(path: Path, options: ReadOptions) -> tuple[list[Column], Reading]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_unpacking(path.stat().st_size, sum(member.file_size for member in archive.infolist()))
            if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                refuse("This is a zip archive, not a workbook. Unzip it, and use the table in it.")
    book = fastexcel.read_excel(path.read_bytes())
    sheet = _sheet(book, options.sheet)
    check_size(sheet.height, sheet.width)
    # A number loses digits when it is read as text, so the sheet is read both ways.
    text = sheet.to_polars()
    numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    top = text.head(options.header_row or layout.TOP_ROWS).fill_null("").rows()
    header = layout.header_row(top, options)
    rows = np.arange(header, text.height) + 1
    rows = rows[layout.wanted(rows, options)]
    text, numbers = text[rows - 1], numbers[rows - 1]
    cells = list(map(_cells, text, numbers))
    notation = notation_of(cells, options)
    if notation.decimal == ",":
        # The library takes the text 1.234 for a decimal. Asked for true or false, it answers for real numbers alone.
        real = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="boolean").to_polars()[rows - 1]
        cells = list(map(_cells, text, (n.set(r.is_null(), None) for n, r in zip(numbers, real, strict=True))))
    columns = [column.parsed(cleaned(name), notation) for column, name in zip(cells, top[header - 1], strict=True)]
    others = [name for name in book.sheet_names if name != sheet.name]
    notes = (
        [f"Read the sheet {quoted(sheet.name)}. The others are {listed(others)}."]
        if others and not options.sheet
        else []
    )
    keep = layout.data_rows(columns, rows, options, notes)
    reading = Reading(format="excel", sheet=sheet.name, sheets=book.sheet_names, header_row=header, notes=notes)
    return [column.take(keep) for column in columns], reading


def _cells(words: pl.Series, values: pl.Series) -> Cells:
    words = words.str.strip_chars()
    spelled = values.is_null() | words.is_in(["true", "false"]) | words.str.contains(r"^0\d|^\d{16}|\d[eE]")
    places = (words.is_not_null() & spelled).arg_true()
    return Cells().add(values.to_numpy(), words.gather(places).to_list(), places.to_numpy(), shapes(words))


def _sheet(book: fastexcel.ExcelReader, choice: str | None) -> fastexcel.ExcelSheet:
    """The chosen sheet, or else the first visible one that has room for a table."""
    names = book.sheet_names
    if choice is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
        if choice not in numbered:
            refuse(f"There is no sheet {quoted(choice)}. {suggestion(choice, names, 'sheets')}")
        names = [numbered[choice]]
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if len(names) == 1 or (sheet.visible == "visible" and sheet.width > 1 and sheet.height > 1):
            return sheet
    return refuse("No sheet of the workbook has a table. It needs a row of column names, and rows of data below that.")
