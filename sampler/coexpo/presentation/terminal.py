"""A table for a terminal. Names are passed as `Text`, so that rich reads no markup in them."""

import io
from itertools import groupby
from typing import NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from coexpo.presentation.table_data import BOLD, TableData

GAP = 2
WIDEST_TEXT = 60
NARROWEST_NOTES = 72
UNLIMITED = 1_000_000
RULES = box.Box("    \n    \n────\n    \n    \n    \n    \n────\n")


class TerminalTable(NamedTuple):
    """No number is ever cut or wrapped: columns that do not fit go into a further block, under the first column."""

    table: TableData

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        table, widths = self.table, self._widths()
        blocks = self._blocks(widths, options.max_width)
        room = min(options.max_width, max(NARROWEST_NOTES, sum(widths[i] + GAP for i in blocks[0])))
        yield Text(table.title, "bold")
        if table.alarm:
            yield Text(table.alarm, "bold red")
        for block in blocks if table.rows else []:
            yield self._block(block, widths)
        for note in table.notes:
            if console.color_system or not note.startswith(BOLD):
                yield from Text(note, "dim").wrap(console, room)

    def _widths(self) -> list[int]:
        widths = []
        for place, heading in enumerate(self.table.headings):
            longest = max((cell_len(row.cells[place].text) for row in self.table.rows), default=0)
            longest_word = max(map(cell_len, heading.label.split() or [""]))
            width = max(
                longest, longest_word, cell_len(heading.label) if cell_len(heading.label) <= max(8, longest + 3) else 0
            )
            widths.append(width if heading.numeric else min(width, WIDEST_TEXT))
        sections = max((cell_len(row.section or "") for row in self.table.rows), default=0)
        return [max(widths[0], min(sections, 30)), *widths[1:]]

    def _blocks(self, widths: list[int], room: int) -> list[list[int]]:
        blocks = [[0]]
        for place in range(1, len(widths)):
            if len(blocks[-1]) > 1 and sum(widths[i] + GAP for i in [*blocks[-1], place]) > room:
                pair = [0, place - 1, place]  # a fit's P(zero) may have no name of its own, so it brings its fit along
                carried = self.table.headings[place].keys[-1].endswith(" prob_zero") and len(blocks[-1]) > 2
                carried = carried and sum(widths[i] + GAP for i in pair) <= room
                blocks.append([0, blocks[-1].pop()] if carried else [0])
            blocks[-1].append(place)
        return blocks

    def _block(self, places: list[int], widths: list[int]) -> Table:
        grid = Table(box=RULES, padding=(0, GAP - 1, 0, 0), pad_edge=False, header_style="none")
        for place in places:
            heading = self.table.headings[place]
            label = Text(heading.label)
            if heading.numeric:
                grid.add_column(label, justify="right", width=widths[place], min_width=widths[place])
            else:
                grid.add_column(label, max_width=widths[place], overflow="fold")
        for section, rows in groupby(self.table.rows, lambda row: row.section):
            if section:
                grid.add_row(Text(section, "italic cyan"))
            for row in rows:
                grid.add_row(*(Text(row.cells[i].text, "bold" if row.cells[i].strong else "") for i in places))
        return grid

    def __str__(self) -> str:
        Console(file=(file := io.StringIO()), width=UNLIMITED, color_system=None).print(self)
        return "".join(line.rstrip() + "\n" for line in file.getvalue().splitlines())
