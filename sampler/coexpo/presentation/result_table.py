"""The table that users hold, and its file formats. Each writer's library loads on first use."""

import csv
import io
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, get_args

from coexpo.errors import refusal
from coexpo.presentation import html
from coexpo.presentation.formatting import inert
from coexpo.presentation.table_data import TableData
from coexpo.wording import quoted

TableFormat = Literal["json", "txt", "html", "csv", "xlsx"]


def format_of(path: str | Path, known: Collection[str]) -> Any:
    """The extension of `path`, which must be one of those `known`."""
    if (extension := Path(path).suffix.removeprefix(".").lower()) not in known:
        raise refusal("unknown_format", f"End the name {quoted(Path(path).name)} with one of .{', .'.join(known)}.")
    return extension


class ResultTable(TableData):
    """A result with its labels, formatted numbers and notes. It prints in a terminal and displays in a notebook."""

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self.columns())

    def to_polars(self) -> Any:
        import polars as pl

        return pl.DataFrame(self.columns(), strict=False)

    def to_bytes(self, format: TableFormat) -> bytes:
        if format == "xlsx":
            from coexpo.presentation.excel import workbook

            return workbook({"table": self})
        if format == "html":
            return html.render_template("table.html", table=self, title=self.title).encode()
        return (self._csv() if format == "csv" else str(self) if format == "txt" else self.model_dump_json()).encode()

    def save(self, path: str | Path) -> None:
        """Write a `.csv`, `.xlsx`, `.html`, `.txt` or `.json` file."""
        Path(path).write_bytes(self.to_bytes(format_of(path, get_args(TableFormat))))

    def _csv(self) -> str:
        """One header row and the numbers in full, for a program to read."""
        columns, file = self.columns(), io.StringIO()
        rows = [list(columns), *zip(*columns.values(), strict=True)]
        csv.writer(file).writerows([inert(v) if isinstance(v, str) else v for v in row] for row in rows)
        return file.getvalue()

    def __rich__(self) -> Any:
        from coexpo.presentation.terminal import TerminalTable

        return TerminalTable(self)

    def __str__(self) -> str:
        return str(self.__rich__())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return html.render_template("notebook.html", tables=[self])
