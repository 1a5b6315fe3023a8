"""What each family needs of the outcome and of the rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coexpo.model import Floats, Ints
from coexpo.spec.spec import FamilyName

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Study:
    """The outcome side of some rows. `row` is each one's place in the table; no group spans two imputed copies."""

    row: Ints
    copy: Ints
    y: Floats
    person_time: Floats | None = None
    group: Ints | None = None
    time: Floats | None = None
    entry: Floats | None = None

    def take(self, keep: Mask | slice) -> "Study":
        return Study(*(None if (part := getattr(self, f.name)) is None else part[keep] for f in fields(self)))  # type: ignore[arg-type]

    def per_group(self, values: Floats) -> Floats:
        """For each row, the sum of `values` over its group."""
        group = self.copy if self.group is None else self.group
        return np.asarray(np.bincount(group, values)[group], np.float64)


class Impossible(NamedTuple):
    """Rows that cannot be right. `key` is the outcome's key for the column at fault."""

    rows: Mask
    key: str
    what: str
    remedy: str


class Uninformative(NamedTuple):
    """Rows that add nothing to the likelihood."""

    rows: Mask
    reason: str


Screen = Callable[[Study], Iterator[Impossible | Uninformative]]


class Family(NamedTuple):
    """`level` gives the intercept of a model with nothing else in it; it is None where there is no intercept."""

    outcome: Literal["event", "count", "measurement"]
    needs: tuple[str, ...] = ()
    allows: tuple[str, ...] = ()
    level: Callable[[Study], float] | None = None
    screen: Screen = lambda _: iter(())
    groups: str = ""


def _log_rate(study: Study) -> float:
    return float(np.log(study.y.sum() / (len(study.y) if study.person_time is None else study.person_time.sum())))


def _poisson(study: Study) -> Iterator[Impossible | Uninformative]:
    if (time := study.person_time) is not None:
        yield Impossible(
            (time == 0) & (study.y > 0), "person_time", "events but no person-time", "Correct the person-time"
        )
        yield Uninformative((time == 0) & (study.y == 0), "no person-time")


def _conditional_logistic(study: Study) -> Iterator[Impossible | Uninformative]:
    yield Uninformative(study.per_group(study.y) == 0, "in a matched set with no case")
    yield Uninformative(study.per_group(1 - study.y) == 0, "in a matched set with no control")


def _cox(study: Study) -> Iterator[Impossible | Uninformative]:
    time, entry, event = study.time, study.entry, study.y > 0
    assert time is not None
    if entry is None:
        yield Impossible(time < 0, "time", "a negative time", 'Correct it, or give the start of follow-up as "entry"')
        idle = (time == 0) & (study.per_group(study.y * (time == 0)) == 0)
    else:
        yield Impossible(time < entry, "entry", "an exit before the entry", "Correct the times")
        yield Impossible((time == entry) & event, "entry", "an event at the time of entry", "Make the exit later")
        idle = (time == entry) & ~event
    yield Uninformative(idle, "no person-time")
    if study.group is not None:
        yield Uninformative(study.per_group(study.y) == 0, "in a stratum with no event")


FAMILIES: dict[FamilyName, Family] = {
    "logistic": Family("event", (), ("event",), lambda study: float(np.log(study.y.sum() / (1 - study.y).sum()))),
    "gaussian": Family("measurement", (), ("transform",), lambda study: float(study.y.mean())),
    "poisson": Family("count", (), ("person_time", "dispersion", "event"), _log_rate, _poisson),
    "conditional_logistic": Family("event", ("matched_set",), ("event",), None, _conditional_logistic, "matched set"),
    "cox": Family("event", ("time",), ("event", "entry", "strata"), None, _cox, "stratum"),
}
IMPLIED_BY: dict[str, FamilyName] = {
    "time": "cox",
    "matched_set": "conditional_logistic",
    "person_time": "poisson",
    "entry": "cox",
    "strata": "cox",
    "dispersion": "poisson",
    "event": "logistic",
    "transform": "gaussian",
}


def comparable(study: Study) -> tuple[Ints, Ints] | None:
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
