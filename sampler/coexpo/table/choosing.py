"""Which table is meant, of the sheets of a workbook, the members of a transport file or the frames of an R file."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice, zip_longest
from typing import Any

from coexpo.errors import remedy
from coexpo.table.layout import TOP_ROWS
from coexpo.table.notation import MISSING, looks_numeric
from coexpo.table.refusal import refuse
from coexpo.wording import counted, listed, plain, quoted, suggestion


class Glimpse:
    """A table's number of rows, and what its first rows, names included, show of it."""

    def __init__(self, rows: int, top: Sequence[Sequence[str]]) -> None:
        top = [["" if cell.strip() in MISSING else cell.strip().casefold() for cell in row] for row in top]
        words = [{cell for cell in row if cell and not looks_numeric(cell)} for row in top[:10]]
        self.names = max(words, key=len)
        header = words.index(self.names) + 1
        self.rows = rows - header
        self.columns = [list(filter(None, cells)) for cells in zip_longest(*top[header:])]
        self.has_numbers = any(2 * sum(map(looks_numeric, cells)) > len(cells) for cells in self.columns)

    @classmethod
    def of(cls, rows: int, columns: Mapping[str, Any]) -> "Glimpse":
        top = islice(zip(*columns.values(), strict=False), TOP_ROWS)
        return cls(rows + 1, [list(columns), *(["" if cell is None else plain(cell) for cell in row] for row in top)])

    def is_about(self, other: "Glimpse") -> bool:
        """Whether this lists the other's columns, as a codebook does, or is a short page of text beside it."""
        names = other.names - self.names
        lists = any(2 * len(names.intersection(cells)) >= max(4, min(len(names), len(cells))) for cells in self.columns)
        is_text = other.has_numbers and not self.has_numbers and 2 * self.rows < other.rows
        return (lists and self.rows <= 10 * len(names)) or is_text

    def is_minor_beside(self, other: "Glimpse") -> bool:
        return 10 * self.rows <= other.rows and 2 * len(self.names & other.names) <= len(self.names)


def chosen(
    names: Sequence[str], choice: str | None, noun: str, glimpse: Callable[[str], Glimpse | None]
) -> tuple[str, list[str]]:
    """The table that was asked for, or else the only one with data; and notes. `glimpse` gives None for no table."""
    if choice is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
        if choice not in numbered:
            refuse("unknown_sheet", f"There is no {noun} {quoted(choice)}. {suggestion(choice, names, f'{noun}s')}")
        return numbered[choice], []
    if len(names) == 1:
        return names[0], []
    tables = {name: seen for name in names if (seen := glimpse(name)) and seen.rows > 0}
    if not tables:
        refuse("empty_table", f"No {noun} has a table. It needs a row of column names, and rows of data below that.")
    data = [name for name, table in tables.items() if not any(map(table.is_about, tables.values()))]
    first, *later = data or tables
    if rivals := [name for name in later if not tables[name].is_minor_beside(tables[first])]:
        sizes = ", ".join(f"{quoted(name)} ({counted(tables[name].rows, 'row')})" for name in [first, *rivals][:30])
        cause = f"{1 + len(rivals)} {noun}s hold data: {sizes}."
        advice = f"To choose one, {remedy('reading.sheet')}. To analyse them together, join them into one table first."
        refuse("several_sheets", cause, advice)
    others = [name for name in names if name != first]
    return first, [f"Read the {noun} {quoted(first)}. There is no table like it in {listed(others)}."]
