"""Refusing a file."""

from typing import NoReturn

from coexpo import limits
from coexpo.errors import Fault, InputError


def refuse(message: str) -> NoReturn:
    raise InputError(Fault("", message)) from None


def check_size(rows: int, columns: int) -> None:
    for count, most, noun in (
        (rows, limits.ROWS, "rows"),
        (columns, limits.COLUMNS, "columns"),
        (rows * columns, limits.CELLS, "cells"),
    ):
        if count > most:
            refuse(f"The table has more than {most:,} {noun}, which is the limit. Save only what the analysis needs.")


def check_unpacking(packed: int, unpacked: int) -> None:
    most = min(limits.UNPACKED_BYTES, max(limits.ALWAYS_UNPACKED_BYTES, limits.UNPACKING_RATIO * packed))
    if unpacked > most:
        refuse(
            f"This file of {packed:,} bytes unpacks to more than {most:,}, the limit for its size. "
            "If it really is a table, save it as a CSV file with no compression."
        )
