"""What a result table holds. Text, HTML, CSV, Excel and the web page are all drawn from it."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field

from coexpo.presentation import formatting as fmt
from coexpo.record import Record

Value = int | float | str | None
BOLD = "Bold:"
"""Starts the note that explains strong cells, which is left out where there is no bold type."""


class TableCell(Record):
    text: str = Field(description="As a paper would print it.", examples=["1.82 (1.20, 2.75)"])
    values: list[Value] = Field([], description="What the text stands for, in full, one for each of its column's keys.")
    strong: bool = Field(False, description="True for what a reader should notice.")


class TableHeading(Record):
    label: str
    keys: list[str] = Field(description="The names of the cells' values, as columns of a CSV file or a data frame.")
    numeric: bool = True


class TableRow(Record):
    cells: list[TableCell]
    section: str | None = Field(None, description="Rows that follow each other stand under one such subheading.")


class TableData(Record):
    title: str
    headings: list[TableHeading]
    rows: list[TableRow]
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

    def noted(self, *notes: str) -> Self:
        return self.model_copy(update={"notes": list(dict.fromkeys([*self.notes, *map(fmt.visible, notes)]))})

    def lacking(self, absent: Mapping[str, str]) -> Self:
        return self.model_copy(update={"incomplete": fmt.incomplete(absent)})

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
        keys, values = zip(*named, strict=True)
        return dict(zip(fmt.distinct(keys), values, strict=True))
