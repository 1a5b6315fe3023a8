"""Tables as an Excel workbook. Each sheet has a table as it is printed and, to its right, the numbers in full."""

import io
from collections.abc import Mapping
from itertools import groupby
from typing import Any

from xlsxwriter import Workbook

from coexpo.presentation.table_data import TableData

HEADER_ROW = 2
WIDEST = 60
STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 13},
    "warning": {"bold": True, "font_color": "#B3261E"},
    "note": {"font_color": "#555555"},
    "section": {"italic": True},
    "left heading": {"bold": True, "top": 1, "bottom": 1, "text_wrap": True},
    "right heading": {"bold": True, "top": 1, "bottom": 1, "text_wrap": True, "align": "right"},
    "left": {},
    "right": {"align": "right"},
    "left strong": {"bold": True},
    "right strong": {"bold": True, "align": "right"},
}


def workbook(tables: Mapping[str, TableData]) -> bytes:
    """One sheet for each table, under its key. Text is written as text, so no name can become a formula or a link."""
    with Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        styles = {name: book.add_format(style) for name, style in STYLES.items()}
        for name, table in tables.items():
            sheet = book.add_worksheet(name)
            sheet.write_string(0, 0, table.title, styles["title"])
            sheet.write_string(1, 0, table.alarm, styles["warning"])
            if all(len(heading.keys) == 1 for heading in table.headings):
                last = _numbers(sheet, table, styles, 0)
            else:
                last = _printed(sheet, table, styles)
            for row, note in enumerate(table.notes, last + 2):
                sheet.write_string(row, 0, note, styles["note"])
            sheet.freeze_panes(HEADER_ROW + 1, 1)
    return file.getvalue()


def _printed(sheet: Any, table: TableData, styles: dict[str, Any]) -> int:
    sides = ["right" if heading.numeric else "left" for heading in table.headings]
    for place, heading in enumerate(table.headings):
        sheet.write_string(HEADER_ROW, place, heading.label, styles[f"{sides[place]} heading"])
        _fit_width(sheet, place, [heading.label, *(row.cells[place].text for row in table.rows)])
    at = HEADER_ROW
    for section, rows in groupby(table.rows, lambda row: row.section):
        if section:
            sheet.write_string(at := at + 1, 0, section, styles["section"])
        for row in rows:
            at += 1
            for place, cell in enumerate(row.cells):
                sheet.write_string(at, place, cell.text, styles[sides[place] + " strong" * cell.strong])
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    _numbers(sheet, table, styles, len(sides) + 1, spaced=True)
    return at


def _numbers(sheet: Any, table: TableData, styles: dict[str, Any], first: int, spaced: bool = False) -> int:
    """`spaced` skips a row at each section, to stay level with the printed table."""
    at, rows, section = HEADER_ROW, [], None
    for row in table.rows:
        at += 1 + (spaced and bool(row.section) and row.section != section)
        rows.append(at)
        section = row.section
    for place, (key, values) in enumerate(table.columns().items(), first):
        sheet.write_string(HEADER_ROW, place, key, styles["left heading"])
        _fit_width(sheet, place, [key, *(value for value in values if isinstance(value, str))])
        for at, value in zip(rows, values, strict=True):
            if value is not None:
                (sheet.write_string if isinstance(value, str) else sheet.write_number)(at, place, value)
    return max(rows, default=HEADER_ROW)


def _fit_width(sheet: Any, place: int, texts: list[str]) -> None:
    sheet.set_column(place, place, min(WIDEST, max(10, *map(len, texts)) + 2))
