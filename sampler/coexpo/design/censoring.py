"""Which of a laboratory's results lie beyond a limit, and what that limit is."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from coexpo.design.lookup import as_number, equal_to
from coexpo.design.rounding import snapped
from coexpo.errors import remedy
from coexpo.numerics.arrays import Bools, Floats
from coexpo.spec.variables import Detection
from coexpo.table.column import Column
from coexpo.table.notation import ABOVE_LIMIT, BELOW_LIMIT, QUALIFIED, number_in, unit_in
from coexpo.wording import listed, quoted

SHARE_OF_LIMIT = {"limit/sqrt2": 1 / math.sqrt(2), "limit/2": 0.5, "limit": 1.0}
SAYS_BELOW = re.compile(r"UJ?|[<≤]=?|below(?: .*)?|undetected", re.IGNORECASE)
SAYS_DETECTED = re.compile(r"J[+-]?|E|=|>=?|D|detect(?:ed)?|estimated|quantified", re.IGNORECASE)
Complain = Callable[[Bools, str], None]


class Censoring(NamedTuple):
    """`values` are the numbers that were measured or filled in. `limit` is that of each cell `below` or `above` one.

    Where a flag alone marks a cell, it is `recorded`: its number stands for the limit.
    """

    values: Floats
    below: Bools
    above: Bools
    limit: Floats
    recorded: Bools


def censoring(
    column: Column, rule: Detection, limits: Floats | float | None, flag: Column | None, exact: bool, fault: Complain
) -> Censoring:
    """Read a column by its rule, beside the `limits` and the `flag` that the rule names."""
    values, below, above, limit = _written(column, fault)
    if rule.negative_limits:
        below, limit = below | (values < 0), np.where(values < 0, -values, limit)
    if limits is not None:
        limit = np.where(np.isnan(limit) & ~above, limits, limit)
        if flag is None:
            below |= ~above & ((values if exact else snapped(values, limit)) < limit)
        if rule.blank == "below":
            below |= column.missing & ~np.isnan(limit)
    recorded = np.zeros(len(values), bool)
    if flag is not None:
        raised, over = _flagged(flag, rule, values, fault)
        below, above = below | raised, above | over
        recorded = (raised & np.isnan(limit)) if limits is None else recorded
        limit = np.where(recorded | (over & ~np.isnan(values)), values, limit)
    return Censoring(values, below, above, limit, recorded)


def _written(column: Column, fault: Complain) -> tuple[Floats, Bools, Bools, Floats]:
    """The numbers, with those of cells such as "0.7 J"; the cells that say below or above; and their limits."""
    places = np.full(len(column), -1) if column.codes is None else column.codes
    below, above, qualified = (
        np.array([*(bool(form.fullmatch(word)) for word in column.words), False])[places]
        for form in (BELOW_LIMIT, ABOVE_LIMIT, QUALIFIED)
    )
    numbers = np.array([*(as_number(number_in(word)) for word in column.words), None], float)[places]
    known = below | above | qualified
    units = {unit.casefold(): unit for code in np.unique(places[known]) if (unit := unit_in(column.words[code]))}
    if len(units) > 1:
        fault(known, f"its cells are in several units, {listed(list(units.values()))}. Convert them to one.")
    values = np.where(qualified & ~below, numbers, column.values)
    return values, below, above, np.where(below | above, numbers, np.nan)


def _flagged(flag: Column, rule: Detection, values: Floats, fault: Complain) -> tuple[Bools, Bools]:
    """Where a flag says below the limit, and where it says above another."""
    name, words = quoted(flag.name), [word for word in flag.levels()[0] if isinstance(word, str)]
    over = equal_to(flag, [word for word in words if word.startswith(">")])
    if rule.below:
        raised = equal_to(flag, rule.below)
    else:
        said = [word for word in words if SAYS_BELOW.fullmatch(word) or BELOW_LIMIT.fullmatch(word)]
        raised = equal_to(flag, [True, "1", *said])
        strange = ~(
            raised | over | flag.missing | equal_to(flag, [False, "0", *filter(SAYS_DETECTED.fullmatch, words)])
        )
        found = listed(flag.take(strange).levels()[0])
        advice = f"To say which of its values mean below the limit, {remedy('detection.below')}."
        fault(strange, f"its flag {name} is neither 1 (below the limit) nor 0, but {found}. {advice}")
        if strange.any():
            return raised & False, over
    flagged, others = (values[rows & ~np.isnan(values)] for rows in (raised, ~raised))
    if len(others) and len(flagged) and flagged.min() >= others.max() and len(np.unique(flagged)) >= 5:
        detail = (
            f"its flag {name} is {listed(rule.below or [1])} for the highest values, so it seems to mean detected. "
            f"To say which of its values mean below the limit, {remedy('detection.below')}."
        )
        fault(raised, detail)
    return raised, over


def recorded_as(values: Floats, below: Bools, recorded: Bools) -> str:
    """What flagged cells hold, by the gap up to the lowest measurement. Where limits vary, it is as in NHANES."""
    flagged, measured = values[recorded & (values > 0)], values[~below & ~np.isnan(values)]
    gap = measured.min() / flagged.max() if len(flagged) and len(measured) else 0
    return "limit" if 0.999 < gap < 1.15 else "limit/2" if gap > 1.9 else "limit/sqrt2"
