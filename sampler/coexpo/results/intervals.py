"""Means, intervals and probabilities from the draws of one quantity."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from coexpo.model import Floats
from coexpo.schemas.summary import Estimate, Interval

T = TypeVar("T")
WORTH_THREADS = 40_000  # draws of one column
COLUMNS_AT_ONCE = 8  # one cache line of a draw
LARGEST_LOG = 700.0
FEWEST_NONZERO = 20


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


def quantiles(ordered: Floats, probabilities: Sequence[float]) -> list[float]:
    """`numpy.quantile` of values that are sorted already."""
    position = np.multiply(probabilities, len(ordered) - 1)
    below, above = ordered[np.floor(position).astype(int)], ordered[np.ceil(position).astype(int)]
    return (below + (above - below) * (position % 1)).tolist()


def interval(values: np.ndarray, level: float) -> Interval:
    lower, median, upper = quantiles(np.sort(values, axis=None), ((1 - level) / 2, 0.5, (1 + level) / 2))
    return Interval(median=median, lower=lower, upper=upper)


def as_ratio(effect: Interval) -> Interval:
    """The exponential of a log ratio, held below the largest float."""
    median, lower, upper = np.exp(np.minimum([effect.median, effect.lower, effect.upper], LARGEST_LOG))
    return Interval(median=median, lower=lower, upper=upper)


def estimate(values: Floats, level: float, ratio: bool, spike: bool = False) -> Estimate:
    """Summarise draws. `ratio` says that they are log ratios, and `spike` that they can be exactly zero."""
    effect = interval(values, level)
    with np.errstate(over="ignore", invalid="ignore"):
        mean, sd = values.mean(), values.std(ddof=min(1, values.size - 1))
    return Estimate(
        **dict(effect),
        mean=finite(mean),
        sd=finite(sd),
        ratio=as_ratio(effect) if ratio else None,
        prob_positive=np.count_nonzero(values > 0) / values.size,
        prob_zero=np.count_nonzero(values == 0) / values.size if spike else None,
    )


def estimate_if_nonzero(values: Floats, level: float, ratio: bool) -> Estimate | None:
    """The effect given that it is not zero; None if too few draws say."""
    nonzero = values[values != 0]
    return estimate(nonzero, level, ratio) if len(nonzero) >= FEWEST_NONZERO else None


def finite(value: float | None) -> float | None:
    return float(value) if value is not None and np.isfinite(value) else None
