"""The one form of a result table. Text, HTML, CSV, Excel and the web page are all drawn from it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from coexpo.report import words
from coexpo.schemas.summary import Record

Value = int | float | str | None
BOLD = "Bold:"
"""Starts the note that explains strong cells, which is left out where there is no bold type."""


class Cell(Record):
    text: str = Field(description="As a paper would print it.", examples=["1.82 (1.20, 2.75)"])
    values: list[Value] = Field([], description="What the text stands for, in full, one for each of its column's keys.")
    strong: bool = Field(False, description="True for what a reader should notice.")


class Heading(Record):
    label: str
    keys: list[str] = Field(description="The names of the cells' values, as columns of a CSV file or a data frame.")
    numeric: bool = True


class Row(Record):
    cells: list[Cell]
    section: str | None = Field(None, description="Rows that follow each other stand under one such subheading.")


class ResultTable(Record):
    """A result with its labels, formatted numbers and notes. It prints in a terminal and displays in a notebook."""

    title: str
    headings: list[Heading]
    rows: list[Row]
    section_key: str = Field("section", description="What the sections are, such as class or fit.")
    notes: list[str] = Field([], description="How to read the table.")
    level: float | None = Field(None, description="The probability inside each interval, if the table rests on any.")
    warning: str | None = Field(None, description="Set if, and only if, a fit behind the table did not converge.")
    incomplete: str | None = Field(None, description="Names the fits of a batch that failed or were cancelled.")

    @property
    def alarm(self) -> str:
        return " ".join(filter(None, [self.warning, self.incomplete]))

    def warned(self, warning: str | None) -> Self:
        return self.model_copy(update={"warning": warning})

    def lacking(self, absent: Mapping[str, str]) -> Self:
        return self.model_copy(update={"incomplete": words.incomplete(absent)})

    def at(self, level: float | None) -> Self:
        return self.model_copy(update={"level": level})

    def columns(self) -> dict[str, list[Value]]:
        """The values in full, by name, for a data frame. What holds for the whole table comes last, in each row."""
        named: list[tuple[str, list[Value]]] = []
        if any(row.section for row in self.rows):
            named.append((self.section_key, [row.section for row in self.rows]))
        for place, heading in enumerate(self.headings):
            cells = [row.cells[place].values for row in self.rows]
            named += [(key, [each[i] if each else None for each in cells]) for i, key in enumerate(heading.keys)]
        shared = self.model_dump(include={"level", "warning", "incomplete"}, exclude_none=True)
        named += [(key, [value] * len(self.rows)) for key, value in shared.items()]
        found: dict[str, list[Value]] = {}
        for key, values in named:
            while key in found:
                key += "_"
            found[key] = values
        return found

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self.columns())

    def to_polars(self) -> Any:
        import polars as pl

        return pl.DataFrame(self.columns(), strict=False)

    def save(self, path: str | Path) -> None:
        """Write a `.csv`, `.xlsx`, `.html`, `.txt` or `.json` file."""
        from coexpo.report.formats import format_of
        from coexpo.report.requests import TableFormat
        from coexpo.report.tables.writing import table_file

        Path(path).write_bytes(table_file(self, format_of(path, TableFormat)))

    def __rich__(self) -> Any:
        from coexpo.report.tables.terminal import Printed

        return Printed(self)

    def __str__(self) -> str:
        from coexpo.report.tables.terminal import plain_text

        return plain_text(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from coexpo.report.markup import table_html

        return table_html(self)
