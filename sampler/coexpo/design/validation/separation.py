"""Terms that the likelihood cannot estimate: those that cancel from it, and those that separate the cases."""

import numpy as np

from coexpo.families.base import Rows
from coexpo.numerics.arrays import Floats, Ints


def comparable(study: Rows) -> tuple[Ints, Ints] | None:
    """The rows that enter a partial likelihood, sorted into sets that are compared, and where each set starts.

    A column that is constant within each of these sets cancels from the likelihood.
    """
    if study.time is None:
        if study.group is None:
            return None
        order = np.argsort(study.group, kind="stable")
        return order, np.flatnonzero(np.diff(study.group[order], prepend=-1))
    # A row is at risk at the events numbered first to last - 1, and rows whose runs of events overlap are compared.
    group = study.copy if study.group is None else study.group
    times = np.unique(study.time[study.y > 0])
    entry = np.full(len(group), -np.inf) if study.entry is None else study.entry
    start, end = (group * (len(times) + 1) + np.searchsorted(times, t, "right") for t in (entry, study.time))
    events = np.unique(end[study.y > 0])
    first, last = np.searchsorted(events, start, "right"), np.searchsorted(events, end, "right")
    order = np.flatnonzero(last > first)
    order = order[np.argsort(first[order], kind="stable")]
    return order, np.flatnonzero(first[order] >= np.append(0, np.maximum.accumulate(last[order])[:-1]))


def constant_within(values: Floats, sets: tuple[Ints, Ints]) -> bool:
    order, starts = sets
    arranged = values[order]
    return bool((np.maximum.reduceat(arranged, starts) == np.minimum.reduceat(arranged, starts)).all())


def separates(values: Floats, cases: Ints, controls: Ints, sets: tuple[Ints, Ints] | None) -> bool:
    """Whether no case is below any control, or none is above; with matched `sets`, within each of them."""
    if sets is None:
        return all(_apart(values[cases[:most]], values[controls[:most]]) for most in (200, None))
    order, starts = sets

    def highest(signed: Floats, members: Ints) -> Floats:
        masked = np.full(len(signed), -np.inf)
        masked[members] = signed[members]
        return np.maximum.reduceat(masked[order], starts)

    return any((highest(signed, controls) <= -highest(-signed, cases)).all() for signed in (values, -values))


def _apart(one: Floats, other: Floats) -> bool:
    return bool(one.min() >= other.max() or one.max() <= other.min())
