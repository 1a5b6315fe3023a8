"""A small study file, and ways to look at what was read."""

import csv
import io

import numpy as np
import xlsxwriter

from coexpo.table import read_table


def study_rows(count=30):
    rng = np.random.default_rng(1)
    rows = [
        [
            f"P{i}",
            str(i % 2),
            f"{rng.lognormal():.2f}",
            f"{rng.normal(3000, 900):.1f}",
            ("Århus", "Malmö, N")[i % 3 == 0],
        ]
        for i in range(count)
    ]
    rows[4][2] = ""
    return [["id", "case", "lead µg", "weight", "site"], *rows]


def as_csv(rows, delimiter=",", end="\n", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end, **options).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in enumerate(rows):
                sheet.write_row(place, 0, row)
    return file.getvalue()


def each_cell(rows, change):
    return [rows[0], *([change(cell) for cell in row] for row in rows[1:])]


def read(content, **options):
    return read_table(content.encode() if isinstance(content, str) else content, options)


def cells(table, name):
    """A column as Python values, with None for missing."""
    levels, places = table[name].levels()
    return [[*levels, None][place] for place in places]


def contents(table):
    return {profile.name: cells(table, profile.name) for profile in table.description.columns}
