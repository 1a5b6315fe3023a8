"""Time to an event: Cox's partial likelihood with Efron's ties, entry times and strata.

A row is at risk at the event times in (entry, time]. A time with d events, risk-set sum R of e^eta and the events' own
sum D, adds the events' eta less sum_{l < d} log(R - D l / d).

With weights, their logs join eta and `y` is an event's weight; each log then counts by the mean weight of the d events.

Running sums give every R in one pass, but an R far below the largest e^eta is lost to underflow or cancellation. Such
times stay pending, and the pass is repeated on the rows at risk at them. Ordinary data need one pass.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from coexpo.errors import remedy
from coexpo.families.base import Family, Impossible, ParameterPrior, Rows, Uninformative
from coexpo.families.likelihood import Likelihood, OutcomeArrays
from coexpo.families.row_blocks import arrange, group_starts
from coexpo.numerics.arrays import Floats, Ints, Matrix, Vector
from coexpo.numerics.elementary import exp
from coexpo.numerics.jit import Compiled, helper
from coexpo.numerics.linear import copy, dot, fill

_TRUSTED_SHARE = 1e-6  # of all that was added to a running sum
_TRUSTED_SIZE = 1e-100


class Stratum(NamedTuple):
    """Row i is at risk at the event times numbered from `enters[i]` up to but without `leaves[i]`.

    Rows are in order of `leaves`, and those whose last time is t start at `rows[t]`, with its `events[t]` events.
    """

    y: Floats
    enters: Ints
    leaves: Ints
    rows: Ints
    events: Ints


@helper
def _relative_risks(
    stratum: Stratum, eta: Floats, pending: Floats, everyone: bool, risk: Floats, seen: Floats
) -> float:
    """Set `risk` to e^(eta - top) in the rows at risk at a pending time and to nothing elsewhere, and return top."""
    copy(eta, risk)
    if not everyone:
        seen[0] = 0.0
        for t in range(len(pending)):
            seen[t + 1] = seen[t] + pending[t]
        for i in range(len(eta)):
            if seen[stratum.leaves[i]] == seen[stratum.enters[i]]:
                risk[i] = -math.inf
    top = -math.inf
    for value in risk:
        top = value if value > top else top
    for i in range(len(risk)):
        risk[i] = exp(risk[i] - top)
    return top


@helper
def _settle(stratum: Stratum, risk: Floats, top: float, differentiate: bool, score: Floats, scratch: Floats) -> float:
    """Take in the pending times whose R can be trusted. Return their denominators' log, or take it from `score`."""
    times = len(stratum.events)
    pending, late, hazard = scratch[2], scratch[3, : times + 1], scratch[4, : times + 1]
    fill(late, 0.0)
    for i in range(len(risk)):
        if stratum.enters[i]:
            late[stratum.enters[i]] += risk[i]
    total, product, added, removed = 0.0, 1.0, 0.0, 0.0
    for t in range(times - 1, -1, -1):
        first, events = stratum.rows[t], stratum.events[t]
        dying = others = weight = 0.0
        for i in range(first, first + events):
            dying, weight = dying + risk[i], weight + stratum.y[i]
        weight /= events
        for i in range(first + events, stratum.rows[t + 1]):
            others += risk[i]
        added, removed = added + (dying + others), removed + late[t + 1]
        at_risk, hazard[t + 1] = added - removed, 0.0
        if pending[t] and not (at_risk < _TRUSTED_SIZE or at_risk < min(0.5, _TRUSTED_SHARE * added)):
            pending[t], spared = 0.0, 0.0
            for tied in range(events):
                gone = tied / events if tied else 0.0
                if differentiate:
                    step = weight / (at_risk - gone * dying)
                    hazard[t + 1], spared = hazard[t + 1] + step, spared + gone * step
                elif weight != 1:
                    total += weight * math.log(at_risk - gone * dying)
                else:
                    product *= at_risk - gone * dying
                    if not 1e-150 < product < 1e150:
                        total, product = total + math.log(product), 1.0
            total += weight * events * top
            for i in range(first, first + events if spared else first):
                score[i] += risk[i] * spared
    if differentiate:
        hazard[0] = 0.0
        for t in range(times):
            hazard[t + 1] += hazard[t]
        for i in range(len(risk)):
            score[i] -= risk[i] * (hazard[stratum.leaves[i]] - hazard[stratum.enters[i]])
    return total + math.log(product)


@helper
def _stratum_terms(stratum: Stratum, eta: Floats, differentiate: bool, scratch: Floats) -> float:
    times = len(stratum.events)
    risk, score, pending = scratch[0, : len(eta)], scratch[1, : len(eta)], scratch[2, :times]
    copy(stratum.y, score)
    fill(pending, 1.0)
    total = dot(stratum.y, eta, len(eta))
    for attempt in range(times):
        top = _relative_risks(stratum, eta, pending, attempt == 0, risk, scratch[3])
        total -= _settle(stratum, risk, top, differentiate, score, scratch)
        if not dot(pending, pending, times):
            break
    if differentiate:
        copy(score, eta)
    return total


@Compiled
def terms(outcome: OutcomeArrays, start: int, eta: Vector, differentiate: bool, scratch: Matrix) -> float:
    """A stratum's per-row and per-time arrays start at its first row, where its sizes are kept too."""
    y, table = outcome.values[0], outcome.indices
    total, first = 0.0, start
    while first < start + len(eta):
        stop, times = first + table[0, first], table[1, first]
        events = table[5, first : first + times]
        stratum = Stratum(y[first:stop], table[2, first:], table[3, first:], table[4, 2 * first :], events)
        total += _stratum_terms(stratum, eta[first - start : stop - start], differentiate, scratch)
        first = stop
    return total


def build(rows: Rows, parameter: ParameterPrior) -> Likelihood:
    assert rows.time is not None
    group = np.zeros(len(rows.y), np.int64) if rows.group is None else rows.group
    entry = np.full(len(rows.y), -np.inf) if rows.entry is None else rows.entry
    clock, rank = np.unique(np.r_[rows.time, entry], return_inverse=True)
    origin = group * len(clock)  # one ascending clock runs through all the strata
    exit_key, entry_key = origin + rank.reshape(2, -1)
    event_keys, events = np.unique(exit_key[rows.y == 1], return_counts=True)
    earlier, through = np.searchsorted(event_keys, [origin, origin + len(clock)])
    enters, leaves = np.searchsorted(event_keys, [entry_key, exit_key], side="right")

    order = np.lexsort((-rows.y, leaves, group))
    order = order[(enters < leaves)[order]]  # a row in no risk set adds nothing
    starts, size = group_starts(group[order]), len(order)
    firsts, time_rows = starts[:-1], group_starts(leaves[order])[:-1]
    stratum_row = np.repeat(firsts, np.diff(starts))[time_rows]
    time_number = np.arange(len(events)) - earlier[order][time_rows]
    table = np.zeros((6, 2 * size), np.int64)  # twice the rows: a stratum's `rows` has one more entry than it has times
    table[0, firsts], table[1, firsts] = np.diff(starts), (through - earlier)[order][firsts]
    table[2, :size], table[3, :size] = (enters - earlier)[order], (leaves - earlier)[order]
    table[4, 2 * stratum_row + time_number] = time_rows - stratum_row
    table[4, 2 * firsts + table[1, firsts]] = np.diff(starts)
    table[5, stratum_row + time_number] = events

    y, offset = (rows.y * rows.weights)[order], np.log(rows.weights[order])
    data, centre = arrange(
        rows.x.T.take(order, axis=1), OutcomeArrays(y[None], table), intercept=False, starts=starts, offset=offset
    )
    scratch, scores = (5, int(np.diff(starts).max()) + 1), partial(_row_scores, y, enters[order], leaves[order])
    return Likelihood(
        terms, data, centre, np.zeros(len(centre)), scratch_shape=scratch, row_work=60, order=order, row_scores=scores
    )


def _row_scores(y: Floats, enters: Ints, leaves: Ints, x: Floats, eta: Floats) -> Floats:
    """Weighted score residuals under Efron's rule (Therneau and Grambsch 2000), with times numbered across strata."""
    risk, events, times = np.exp(eta - eta.max()), np.flatnonzero(y), leaves.max()
    moments, time = np.c_[risk, x * risk[:, None]], leaves[events] - 1

    def by_time(at: Ints, values: Floats) -> Floats:
        return np.column_stack([np.bincount(at, column, times + 1) for column in values.T])

    count = np.bincount(time)[time]
    gone = ((np.arange(len(time)) - np.searchsorted(time, time)) / count)[:, None]
    at_risk = np.cumsum((by_time(leaves, moments) - by_time(enters, moments))[::-1], axis=0)[::-1][1:]
    left = at_risk[time] - gone * by_time(time, moments[events])[time]
    means = left / np.maximum(left[:, :1], 1e-300)
    steps = means * (np.bincount(time, y[events])[time] / count / np.maximum(left[:, 0], 1e-300))[:, None]
    hazards = np.cumsum(by_time(time + 1, steps), axis=0)
    met = hazards[leaves] - hazards[enters]
    met[events] -= by_time(time, gone * steps)[time]
    scores = risk[:, None] * (met[:, 1:] - x * met[:, :1])
    scores[events] += y[events, None] * (x[events] - by_time(time, means[:, 1:])[time] / count[:, None])
    return scores


def screen(rows: Rows) -> Iterator[Impossible | Uninformative]:
    time, entry, event = rows.time, rows.entry, rows.y > 0
    assert time is not None
    if entry is None:
        advice = f"Correct it, or {remedy('outcome.entry')} for the start of follow-up"
        yield Impossible(time < 0, "time", "a negative time", advice)
        idle = (time == 0) & (rows.per_group(rows.y * (time == 0)) == 0)
    else:
        yield Impossible(time < entry, "entry", "an exit before the entry", "Correct the times")
        yield Impossible((time == entry) & event, "entry", "an event at the time of entry", "Make the exit later")
        idle = (time == entry) & ~event
    yield Uninformative(idle, "no person-time")
    if rows.group is not None:
        yield Uninformative(rows.per_group(rows.y) == 0, "in a stratum with no event")


FAMILY = Family(
    name="cox",
    title="Time to an event (Cox)",
    regression="Cox proportional hazards regression",
    measure="hazard ratio",
    groups="stratum",
    outcome="event",
    needs=("time",),
    allows=("event", "entry", "strata"),
    screen=screen,
    build=build,
    kernels=(terms,),
    unchecked="A Cox model leaves the baseline hazard unknown, and each row is in the risk sets of others",
    noise=lambda *_: math.pi**2 / 6,
)
