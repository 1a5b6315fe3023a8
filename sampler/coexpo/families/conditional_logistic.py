"""Matched sets. A set's likelihood is the chance that its cases are the cases, given how many it has.

With one case that is a softmax. With c cases it is prod_i p_i^y_i (1 - p_i)^(1 - y_i) / P(sum y = c), for
p_i = expit(eta_i + s) and any s. An s that makes c the expected count keeps the denominator far from underflow.
"""

import math
from collections.abc import Iterator

import numpy as np

from coexpo.families.base import Family, Impossible, ParameterPrior, Rows, Uninformative
from coexpo.families.likelihood import Likelihood, OutcomeArrays
from coexpo.families.row_blocks import arrange, group_starts
from coexpo.numerics.arrays import Floats, Ints, Matrix, Vector
from coexpo.numerics.elementary import exp, expit, log, softplus
from coexpo.numerics.jit import Compiled, helper
from coexpo.numerics.linear import fill

_TABLE_CELLS = 1 << 22


@helper
def _tilt(eta: Floats, cases: int, risk: Floats) -> float:
    """Find by bisection an s at which the expected count is within 1/2 of `cases`, and fill `risk` with the p_i."""
    low = high = shift = -eta[0]
    for value in eta:
        low, high = min(low, -value), max(high, -value)
    odds = math.log(cases / (len(eta) - cases))
    low, high = low + odds, high + odds
    for _ in range(100):
        shift, expected = (low + high) / 2, 0.0
        for i in range(len(eta)):
            risk[i] = expit(eta[i] + shift)
            expected += risk[i]
        if not abs(expected - cases) > 0.5:
            break
        low, high = (shift, high) if expected < cases else (low, shift)
    return shift


@helper
def _count_in(before: Floats, risk: float, after: Floats) -> None:
    """The law of a count after one more Bernoulli(risk). `after` may be `before`."""
    for count in range(len(after) - 1, 0, -1):
        after[count] = before[count] * (1 - risk) + before[count - 1] * risk
    after[0] = before[0] * (1 - risk)


@helper
def _several_cases(y: Floats, eta: Floats, cases: int, differentiate: bool, risk: Floats, table: Floats) -> float:
    """Row i of `table` is the law of the number of cases among the first i members."""
    size, width = len(eta), cases + 1
    shift = _tilt(eta, cases, risk)
    fill(table[:width], 0.0)
    table[0] = 1.0
    for i in range(size):
        _count_in(table[i * width :], risk[i], table[(i + 1) * width : (i + 2) * width])
    chance = table[size * width + cases]
    total = -math.log(chance)
    later = table[size * width : (size + 1) * width]
    fill(later, 0.0)
    later[0] = 1.0
    for i in range(size - 1, -1, -1):
        if differentiate:
            others = 0.0
            for count in range(cases):
                others += table[i * width + count] * later[cases - 1 - count]
            eta[i] = y[i] - risk[i] * others / chance
            _count_in(later, risk[i], later)
        else:
            total -= softplus((eta[i] + shift) * (1 - 2 * y[i]))
    return total


@helper
def _single_cases(y: Floats, eta: Floats, starts: Ints, differentiate: bool, risk: Floats, values: Floats) -> None:
    """Sets of one case, which is their first row. `starts` counts from `starts[0]`, where `eta` begins."""
    sets, origin = len(starts) - 1, starts[0]
    for s in range(sets):
        members, relative = eta[starts[s] - origin : starts[s + 1] - origin], risk[starts[s] - origin :]
        top = members[0]
        for value in members:
            top = max(top, value)
        for i in range(len(members)):
            relative[i] = members[i] - top
    for i in range(starts[sets] - origin):
        risk[i] = exp(risk[i])
    for s in range(sets):
        first, stop = starts[s] - origin, starts[s + 1] - origin
        total, top = 0.0, eta[first]
        for i in range(first, stop):
            total, top = total + risk[i], max(top, eta[i])
        if differentiate:
            share = 1 / total
            for i in range(first, stop):
                eta[i] = y[i] - risk[i] * share
        else:
            values[s] = eta[first] - top - log(total)


@Compiled
def terms(outcome: OutcomeArrays, start: int, eta: Vector, differentiate: bool, scratch: Matrix) -> float:
    """Sets with one case come first. Each set's log likelihood is left in `scratch[0]`."""
    y, set_of, starts, cases = outcome.values[0], outcome.indices[0], outcome.indices[1], outcome.indices[2]
    values, risk, table = scratch[0], scratch[1], scratch[2]
    first, stop = set_of[start], set_of[start + len(eta) - 1] + 1
    several = stop
    while several > first and cases[several - 1] > 1:
        several -= 1
    _single_cases(y[start:], eta, starts[first : several + 1], differentiate, risk, values)
    for s in range(several, stop):
        members = eta[starts[s] - start : starts[s + 1] - start]
        values[s - first] = _several_cases(y[starts[s] :], members, cases[s], differentiate, risk, table)
    total = 0.0
    for s in range(0 if differentiate else stop - first):
        total += values[s]
    return total


def _sets(rows: Rows) -> tuple[Ints, Ints, OutcomeArrays, int]:
    """The order of the rows, where each set starts, the kernel's outcome, and the scratch width that it needs."""
    assert rows.group is not None
    _, group = np.unique(rows.group, return_inverse=True)
    cases = np.bincount(group, rows.y).astype(np.int64)[group]
    order = np.lexsort((-rows.y, group, cases))
    starts = group_starts(group[order])
    sizes, cases = np.diff(starts), cases[order][starts[:-1]]
    indices = np.zeros((3, len(order) + 1), np.int64)
    indices[0, :-1] = np.repeat(np.arange(len(sizes)), sizes)
    indices[1, : len(starts)], indices[2, : len(cases)] = starts, cases
    return order, starts, OutcomeArrays(rows.y[order][None], indices), int(((sizes + 1) * (cases + 1)).max())


def build(rows: Rows, parameter: ParameterPrior) -> Likelihood:
    order, starts, outcome, width = _sets(rows)
    data, centre = arrange(rows.x.T.take(order, axis=1), outcome, intercept=False, starts=starts)
    cases = outcome.indices[2, outcome.indices[0, :-1]]
    work = 50 + np.where(cases > 1, 300 + 20 * cases, 0).mean()
    scratch = (3, max(width, int(np.diff(data.cuts).max())))
    return Likelihood(terms, data, centre, np.zeros(len(centre)), scratch_shape=scratch, row_work=work)


def pointwise(rows: Rows, eta: Floats, parameter: None) -> Floats:
    assert rows.group is not None
    order, starts, outcome, width = _sets(rows)
    scratch, ascending = np.empty((3, max(width, len(order)))), np.argsort(rows.group[order][starts[:-1]])
    values = np.empty((len(eta), len(ascending)))
    for draw, predictor in enumerate(eta):
        terms(outcome, 0, predictor[order], False, scratch)
        values[draw] = scratch[0, ascending]
    return values


def _choose_cases(eta: Floats, cases: int, rng: np.random.Generator) -> Floats:
    """For each column of `eta`, choose its cases member by member, given how many the later members have to supply."""
    size, sets = eta.shape
    log_ways = np.full((size + 1, cases + 2, sets), -np.inf)  # index c + 1 is for c cases
    log_ways[-1, 1] = 0
    for i in reversed(range(size)):
        log_ways[i, 1:] = np.logaddexp(log_ways[i + 1, 1:], log_ways[i + 1, :-1] + eta[i])
    y, left, each = np.empty_like(eta), np.full(sets, cases), np.arange(sets)
    for i in range(size):
        chosen = rng.random(sets) < np.exp(eta[i] + log_ways[i + 1, left, each] - log_ways[i, left + 1, each])
        y[i], left = chosen, left - chosen
    return y


def replicate(rows: Rows, eta: Floats, parameter: None, rng: np.random.Generator) -> Floats:
    """Sets of one size and number of cases are drawn together."""
    order, starts, outcome, _ = _sets(rows)
    shapes, y = np.c_[np.diff(starts), outcome.indices[2, : len(starts) - 1]], np.empty_like(eta)
    for size, cases in np.unique(shapes, axis=0):
        members = order[np.arange(size)[:, None] + starts[:-1][(shapes == (size, cases)).all(axis=1)]]
        step = max(1, _TABLE_CELLS // (members.size * (cases + 2)))
        for first in range(0, len(eta), step):
            part = eta[first : first + step].T[members]
            y[first : first + step].T[members] = _choose_cases(part.reshape(size, -1), cases, rng).reshape(part.shape)
    return y


def screen(rows: Rows) -> Iterator[Impossible | Uninformative]:
    yield Uninformative(rows.per_group(rows.y) == 0, "in a matched set with no case")
    yield Uninformative(rows.per_group(1 - rows.y) == 0, "in a matched set with no control")


FAMILY = Family(
    name="conditional_logistic",
    title="Matched cases and controls",
    regression="conditional logistic regression",
    measure="odds ratio",
    groups="matched set",
    outcome="event",
    needs=("matched_set",),
    allows=("event",),
    screen=screen,
    build=build,
    kernels=(terms,),
    unit="matched set",
    pointwise=pointwise,
    replicate=replicate,
)
