"""The fast way through the bulk of a large text file."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import polars as pl

from coexpo.table.cells import EXACT_INTEGERS, Cells, typed
from coexpo.table.notation import Notation, looks_numeric
from coexpo.table.spelling import shapes, written_by_a_program

AHEAD = 2


class Bulk:
    """Adds blocks to `cells`, which hold the file's first rows. Columns of numbers never become Python objects."""

    def __init__(self, cells: list[Cells], delimiter: str, notation: Notation) -> None:
        self.cells, self.delimiter, self.notation = cells, delimiter, notation
        types = {str(place): typed(column.parsed("", notation)).type for place, column in enumerate(cells)}
        self.numeric = {name: kind in ("numeric", "mixed") for name, kind in types.items()}
        # Polars takes 1.234 for a decimal whatever the decimal mark, so it parses only where that is right.
        self.plain = {name for name, kind in types.items() if kind == "numeric" and notation.decimal == "."}
        # Numbers that may be identifiers are read as text first, for their shapes.
        self.measured = {name for name in types if written_by_a_program(cells[int(name)].spellings)}
        self.parsed = self.plain & self.measured
        self.whole = self.plain - self.measured  # until a cell shows otherwise
        seen = {word for word in notation.missing for column in cells if word in column.spellings}
        self.nulls = sorted((seen | set(filter(looks_numeric, notation.missing))) - {""})

    def parse_ahead(self, blocks: Iterator[bytes]) -> Iterator[tuple[bytes, pl.DataFrame | None]]:
        """Each block with its rows, which are parsed while the caller is busy with earlier ones."""
        pending: deque[tuple[bytes, Future[pl.DataFrame | None]]] = deque()
        with ThreadPoolExecutor(AHEAD) as pool:
            while (block := next(blocks, None)) or pending:
                if block:
                    pending.append((block, pool.submit(self._parse, block)))
                if not block or len(pending) > AHEAD:
                    content, frame = pending.popleft()
                    yield content, frame.result()

    def _parse(self, content: bytes) -> pl.DataFrame | None:
        """A block's rows, or None unless each surely has all its cells."""
        for parsed in (self.parsed, set()) if self.parsed else (set(),):
            with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
                frame = pl.read_csv(
                    content,
                    has_header=False,
                    separator=self.delimiter,
                    schema={name: pl.Float64 if name in parsed else pl.String for name in self.numeric},
                    null_values=self.nulls or None,
                )
                if not self._complete(frame, content):
                    return None
                return frame.with_columns(pl.col(pl.String).str.strip_chars(" ")) if b" " in content else frame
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
        whole = frame.select(pl.col(sorted(self.whole)).cast(pl.Int32, strict=False))
        self.whole = {series.name for series in whole if series.null_count() == frame[series.name].null_count()}
        numbers = frame.select(self._numbers(name) for name in unparsed if name not in self.whole)
        for cells, series in zip(self.cells, frame, strict=True):
            if series.dtype == pl.Float64:
                cells.add(series.to_numpy())
            elif series.name in self.whole:
                cells.add(whole[series.name].to_numpy(), shapes=shapes(series, whole=True))
            elif series.name in numbers:
                places = (numbers[series.name].is_null() & series.is_not_null()).arg_true()
                spelled = None if series.name in self.measured else shapes(series)
                cells.add(numbers[series.name].to_numpy(), series.gather(places).to_list(), places.to_numpy(), spelled)
            else:
                cells.add(None, series.fill_null("").to_list())

    def _numbers(self, name: str) -> pl.Expr:
        """What `Notation.numbers` gives, with null for a cell that is left to it."""
        notation, cell = self.notation, pl.col(name)
        if name in self.plain:
            number = cell.cast(pl.Float64, strict=False)
            return pl.when(number.abs() < EXACT_INTEGERS).then(number)
        is_number = cell.str.contains(f"^{notation.pattern}$") & ~cell.is_in(sorted(notation.missing))
        if notation.thousands:
            cell = cell.str.replace_all(notation.thousands, "", literal=True)
        if notation.decimal == ",":
            cell = cell.str.replace(",", ".", literal=True)
        return pl.when(is_number).then(cell.cast(pl.Float64, strict=False))
