"""Refusing a file."""

from typing import NoReturn

from coexpo import limits
from coexpo.errors import refusal


def refuse(code: str, *sentences: str) -> NoReturn:
    raise refusal(code, " ".join(sentences)) from None


def check_size(rows: int, columns: int) -> None:
    for count, most, noun in (
        (rows, limits.ROWS, "rows"),
        (columns, limits.COLUMNS, "columns"),
        (rows * columns, limits.CELLS, "cells"),
    ):
        if count > most:
            detail = f"The table has more than {most:,} {noun}, which is the limit. Save only what the analysis needs."
            refuse("table_too_large", detail)


def check_unpacking(packed: int, unpacked: int) -> None:
    most = min(limits.UNPACKED_BYTES, max(limits.ALWAYS_UNPACKED_BYTES, limits.UNPACKING_RATIO * packed))
    if unpacked > most:
        cause = f"This file of {packed:,} bytes unpacks to more than {most:,}, the limit for its size."
        refuse("table_too_large", cause, "If it really is a table, save it as a CSV file with no compression.")
