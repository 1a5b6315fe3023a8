"""Numbers that differ only by rounding, as 45.7 - 45 does from 0.7."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from coexpo.families.base import Rows
from coexpo.numerics.arrays import Floats

DOUBLE, SINGLE = 2.0**-26, 2.0**-23
"""The square root of a double's precision, which R's survival package also ties times by; and a single's precision."""
SAMPLE = 20_000


def tolerance(distinct: Floats, at: Floats | float = 0.0, apart: Floats | None = None) -> Floats | float:
    """How far rounding may have moved sorted `distinct` values near `at`. The distances `apart` are meant, if any is.

    Arithmetic in single precision leaves errors too large for a fixed share of the spread. They show as gaps that are
    all tiny, and a hundred times smaller than any other.
    """
    if len(distinct) < 2:
        return 0.0
    low, middle, high = np.quantile(distinct, [0.25, 0.5, 0.75])
    spread, gaps = high - low, np.sort(np.diff(distinct))
    least = max(DOUBLE * spread, 1e-13 * abs(middle))
    most = min(1e-3 * spread, np.inf if apart is None else apart[apart > least].min(initial=np.inf))
    errors = gaps[2:-1][((100 * gaps[:-1] < gaps[1:]) & (gaps[:-1].cumsum() < 0.1 * spread))[2:]]
    found = 2 * errors[2 * errors < most].max(initial=least / 2)
    return np.maximum(found, np.minimum(SINGLE * np.abs(at), 1e-4 * spread))


def snapped(values: Floats, to: Floats | float) -> Floats:
    """The values, with `to` in place of those that differ from it by rounding. Whole numbers are exact."""
    if not (np.isfinite(values) & (values != np.rint(values))).any():
        return values
    sample = values[:: 1 + len(values) // SAMPLE]
    return np.where(np.abs(values - to) <= tolerance(np.unique(sample[np.isfinite(sample)]), to), to, values)


def snapped_to_any(values: Floats, marks: ArrayLike) -> Floats:
    """The same for the nearest of some bounds or cut points."""
    marks = np.unique(marks)
    return snapped(values, marks[np.searchsorted((marks[1:] + marks[:-1]) / 2, values)]) if len(marks) else values


def with_ties(study: Rows) -> Rows:
    """The study, with each run of entry and exit times that differ by rounding set to its earliest."""
    if study.time is None:
        return study
    times = np.stack([study.time] if study.entry is None else [study.time, study.entry])
    if (times == np.rint(times)).all() or not np.isfinite(times).all():
        return study
    distinct = np.unique(times)
    # An exit may have been put just after its entry on purpose.
    near = tolerance(distinct, apart=study.time if study.entry is None else study.time - study.entry)
    first = np.diff(distinct, prepend=-np.inf) > near
    if len(moved := distinct[~first]):
        place = np.searchsorted(moved[:-1], times)
        times = np.where(moved[place] == times, distinct[first][first.cumsum()[~first] - 1][place], times)
    times[np.abs(times) <= near] = 0
    if np.array_equal(times[0], study.time) and (study.entry is None or np.array_equal(times[1], study.entry)):
        return study
    return replace(study, time=times[0], entry=None if study.entry is None else times[1])
