"""A table as a file."""

import csv
import io

from coexpo.report.requests import TableFormat
from coexpo.report.tables.schema import ResultTable


def table_file(table: ResultTable, format: TableFormat) -> bytes:
    if format == "xlsx":
        from coexpo.report.tables.excel import workbook

        return workbook({"table": table})
    if format == "html":
        from coexpo.report.markup import table_page

        return table_page(table).encode()
    return (_csv(table) if format == "csv" else str(table) if format == "txt" else table.model_dump_json()).encode()


def _csv(table: ResultTable) -> str:
    """One header row and the numbers in full, for a program to read."""
    from coexpo.results.export import inert

    columns = table.columns()
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    csv.writer(file := io.StringIO()).writerows([inert(v) if isinstance(v, str) else v for v in row] for row in rows)
    return file.getvalue()
