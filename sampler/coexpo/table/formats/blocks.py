"""The fast way through the bulk of a large text file."""

from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from coexpo.table.cells import Cells
from coexpo.table.notation import Notation


class Blocks:
    """Adds blocks of lines to `cells`. Numbers in the `numeric` columns never become Python objects."""

    def __init__(self, cells: list[Cells], numeric: list[bool], delimiter: str, notation: Notation) -> None:
        self.cells, self.delimiter, self.notation = cells, delimiter, notation
        self.numeric = {str(place): is_numeric for place, is_numeric in enumerate(numeric)}
        # Polars takes 1.234 for a decimal whatever the decimal mark, so it parses only where that is right.
        self.parsed = {name for name, is_numeric in self.numeric.items() if is_numeric and notation.decimal == "."}
        self.parsed -= {str(place) for place, column in enumerate(cells) if column.parsed("", notation).words}

    def parse(self, block: str) -> pl.DataFrame | None:
        """The block's rows, or None unless each surely has all its cells."""
        content = block.encode()
        for parsed in (self.parsed, set()) if self.parsed else (set(),):
            with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
                frame = pl.read_csv(
                    content,
                    has_header=False,
                    separator=self.delimiter,
                    schema={name: pl.Float64 if name in parsed else pl.String for name in self.numeric},
                    null_values=sorted(
                        word for word in self.notation.missing if word and word.encode() in content[: 2**16]
                    )
                    or None,
                )
                return frame if self._complete(frame, content) else None
        return None

    def _complete(self, frame: pl.DataFrame, content: bytes) -> bool:
        """Polars fills a short row with nulls, and does not see a quotation mark that follows a space."""
        delimiter = self.delimiter.encode()
        if b'"' in content and delimiter + b' "' in content:
            return False
        if not frame[:, -1].null_count():
            return True
        quoted = sum(s.str.count_matches(self.delimiter, literal=True).sum() for s in frame if s.dtype == pl.String)
        return content.count(delimiter) - quoted == frame.height * (frame.width - 1)

    def of_text(self, columns: Sequence[Sequence[str]]) -> pl.DataFrame:
        return pl.DataFrame(dict(zip(self.numeric, columns, strict=True)), dict.fromkeys(self.numeric, pl.String))

    def add(self, frame: pl.DataFrame) -> None:
        unparsed = [series.name for series in frame if series.dtype == pl.String and self.numeric[series.name]]
        numbers = frame.select(map(self._numbers, unparsed))
        for cells, series in zip(self.cells, frame, strict=True):
            if series.dtype == pl.Float64:
                cells.add(series.to_numpy())
            elif series.name in numbers:
                places = (numbers[series.name].is_null() & series.is_not_null()).arg_true()
                cells.add(numbers[series.name].to_numpy(), series.gather(places).to_list(), places.to_numpy())
            else:
                cells.add(None, series.fill_null("").to_list())

    def _numbers(self, name: str) -> pl.Expr:
        """What `Notation.numbers` gives, with null for a cell that is left to it."""
        notation, cell = self.notation, pl.col(name).str.strip_chars()
        is_number = cell.str.contains(f"^{notation.pattern}$") & ~cell.is_in(sorted(notation.missing))
        if notation.thousands:
            cell = cell.str.replace_all(notation.thousands, "", literal=True)
        if notation.decimal == ",":
            cell = cell.str.replace(",", ".", literal=True)
        return pl.when(is_number).then(cell.cast(pl.Float64, strict=False))
