"""Reading the draws a few columns at a time."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from coexpo.numerics.arrays import Floats

T = TypeVar("T")
WORTH_THREADS = 40_000  # draws of one column
COLUMNS_AT_ONCE = 8  # one cache line of a draw


def each_column(draws: Floats, columns: Sequence[int]) -> Iterator[Floats]:
    """Contiguous (chains, draws) copies of some columns, made a few at a time so that memory stays small."""
    for start in range(0, len(columns), COLUMNS_AT_ONCE):
        block = draws[:, :, list(columns[start : start + COLUMNS_AT_ONCE])]
        yield from np.ascontiguousarray(np.moveaxis(block, 2, 0))


def map_columns(function: Callable[[int, Floats], T], draws: Floats, columns: Sequence[int]) -> Iterator[T]:
    """`function(column, values)` for some columns in order. Long runs use several cores, as their chains did."""
    if draws.shape[0] * draws.shape[1] < WORTH_THREADS:
        yield from map(function, columns, each_column(draws, columns))
        return
    with ThreadPoolExecutor(min(os.cpu_count() or 1, COLUMNS_AT_ONCE // 2)) as pool:
        for start in range(0, len(columns), COLUMNS_AT_ONCE):
            some = columns[start : start + COLUMNS_AT_ONCE]
            yield from pool.map(function, some, each_column(draws, some))
