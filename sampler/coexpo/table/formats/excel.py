"""Excel and OpenDocument workbooks."""

import zipfile
from pathlib import Path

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


def read(path: Path, options: ReadOptions) -> tuple[list[Column], Reading]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_unpacking(path.stat().st_size, sum(member.file_size for member in archive.infolist()))
            if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                refuse("not_a_table", "This is a zip archive, not a workbook. Unzip it, and use the table in it.")
    book = fastexcel.read_excel(path.read_bytes())

    def glimpse(name: str) -> Glimpse | None:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=layout.TOP_ROWS, dtypes="string")
        if sheet.visible != "visible" or sheet.width < 2 or sheet.height < 2:
            return None
        return Glimpse(sheet.total_height, sheet.to_polars().fill_null("").rows())

    name, notes = chosen(book.sheet_names, options.sheet, "sheet", glimpse)
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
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
    keep = layout.data_rows(columns, rows, options, notes)
    reading = Reading(format="excel", sheet=sheet.name, sheets=book.sheet_names, header_row=header, notes=notes)
    return [column.take(keep) for column in columns], reading


def _cells(words: pl.Series, values: pl.Series) -> Cells:
    words = words.str.strip_chars()
    spelled = values.is_null() | words.is_in(["true", "false"]) | words.str.contains(r"^0\d|^\d{16}|\d[eE]")
    places = (words.is_not_null() & spelled).arg_true()
    return Cells().add(values.to_numpy(), words.gather(places).to_list(), places.to_numpy(), shapes(words))
