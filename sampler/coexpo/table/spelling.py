"""What tells 1.1 from 1.10, 01 from 1 and 1e2 from 100, which are different cells where numbers are identifiers.

A number's shape is one byte: its length, and how much of that follows the leading digits, each modulo 16.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from coexpo.wording import plain

if TYPE_CHECKING:
    import polars as pl

Shapes = NDArray[np.uint8]
LEADING = "+-0123456789"


def shape(cell: str) -> int:
    return (len(cell) % 16 + 16 * len(cell.lstrip(LEADING))) % 256


def shapes(cells: "pl.Series", whole: bool = False) -> Shapes:
    """It is quicker if the cells are known to be `whole` numbers."""

    def lengths(text: "pl.Series") -> Shapes:
        return text.str.len_bytes().fill_null(0).to_numpy().astype(np.uint8)

    rest = 0 if whole else lengths(cells.str.strip_chars_start(LEADING))
    return (lengths(cells) & 15 | rest << 4).astype(np.uint8)


def written(number: float, as_shape: int) -> str:
    """The number with its leading and trailing zeros."""
    padded = f"{number:0{as_shape % 16}.{max(0, as_shape // 16 - 1)}f}"
    return padded if shape(padded) == as_shape and float(padded) == number else plain(number)


def written_by_a_program(cells: Iterable[str]) -> bool:
    """Whether many decimals show one format, shortest or fixed. Of identifiers like 7.12, a tenth would end in 0."""
    decimals = [parts for cell in cells if len(parts := cell.strip().replace(",", ".").split(".")) == 2]
    longer = [after for _, after in decimals if len(after) > 1]
    one_format = len({len(after) for _, after in decimals}) == 1 or not any(after[-1] == "0" for after in longer)
    return len(longer) >= 100 and one_format and not any(before[1:] and before[0] == "0" for before, _ in decimals)
