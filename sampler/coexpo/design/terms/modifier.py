"""A modifier's levels, and the checks that each can bear effects of its own."""

from collections.abc import Sequence

import numpy as np

from coexpo import limits
from coexpo.design.findings import Findings
from coexpo.design.lookup import shown
from coexpo.design.selection import Variable
from coexpo.design.terms.encodings import Encoding, Flag, Indicators, Linear, transformed
from coexpo.design.terms.surface import Modifier
from coexpo.errors import people, remedy
from coexpo.families.base import Rows
from coexpo.numerics.arrays import Floats, quantiles, sorted_with, standard_deviation, two_valued
from coexpo.table.description import Level
from coexpo.wording import plain, quoted

FEWEST_ROWS = 10


def check_sizes(variable: Variable, levels: Sequence[Level], findings: Findings) -> None:
    if len(levels) > limits.MODIFIER_LEVELS:
        detail = f"{quoted(variable.name)} has {len(levels)} levels, and a modifier may have {limits.MODIFIER_LEVELS}."
        findings.fault("too_many_levels", "/modifier", detail, "Merge some.")
    for level in levels[: limits.MODIFIER_LEVELS]:
        if level.count < FEWEST_ROWS:
            has = f"only {people(level.count, 'row')}" if level.count else "no complete rows"
            _thin(variable, shown(level), has, findings)


def _thin(variable: Variable, level: str, has: str, findings: Findings) -> None:
    cause = f"The level {quoted(level)} of {quoted(variable.name)} has {has}, so it cannot have effects of its own."
    advice = f"Merge it with another level, leave it out with a filter, or {remedy('modifier', action='remove')}."
    findings.fault("empty_modifier_level", "/modifier", cause, advice)


def modifier_of(
    variable: Variable, values: Floats, levels: list[Level], first: Rows, weights: Floats | None, findings: Findings
) -> Modifier:
    """`values` are those of all imputed copies or, if it has `levels`, their numbers."""
    (ordered, by), own = sorted_with(values, weights), values[: len(first.y)].copy()
    encoding: Encoding
    if numeric := not (levels or two_valued(ordered)):
        transform = variable.coding.transform or "none"
        encoding = Linear(transform, "sd", standard_deviation(transformed(values, transform), weights))
        at = _typical_values(variable, ordered, by, findings)
        named, contrasts = {plain(value): value for value in at}, np.ones((1, 1))
    else:
        ends = float(ordered[0]), float(ordered[-1])
        named = {shown(lv): float(j) for j, lv in enumerate(levels)} or {plain(end): end for end in ends}
        encoding = Indicators(tuple(named)) if levels else Flag(ends, (plain(ends[0]), plain(ends[1])))
        contrasts = _helmert(len(named))
        parts = {name: first.y[own == value] for name, value in named.items()}
        check_sizes(variable, [Level(value=name, count=len(y)) for name, y in parts.items()], findings)
        for name, y in parts.items():
            if len(y) >= FEWEST_ROWS and not first.family.measured:
                all_cases = first.time is None and first.family.outcome == "event" and y.all()
                if all_cases or not y.any():
                    _thin(variable, name, "only cases" if all_cases else "no cases", findings)
    means = np.array([np.average(column, weights=weights) for column in encoding.encode(values)])
    return Modifier(variable.name, encoding, means, contrasts, named, own, numeric)


def _typical_values(variable: Variable, ordered: Floats, weights: Floats | None, findings: Findings) -> list[float]:
    """The distinct quartiles or, if those are one value, it and the medians of the rows on either side."""
    at = np.unique(quantiles(ordered, (0.25, 0.5, 0.75), weights=weights))
    sides = ordered[ordered < at[0]], ordered[ordered > at[0]]
    if len(at) == 1:
        at = np.sort([*at, *(np.median(side) for side in sides if len(side) >= FEWEST_ROWS)])
    if len(at) == 1:
        cause = (
            f"All but {people(sum(map(len, sides)), 'row')} have the same {quoted(variable.name)}, so effects "
            "cannot vary with it."
        )
        findings.fault("empty_modifier_level", "/modifier", cause, f"{remedy('modifier', action='remove')}.")
        return at.tolist()
    return np.round(at, 1 - int(np.floor(np.log10(np.diff(at).min())))).tolist()


def _helmert(levels: int) -> Floats:
    """Orthogonal contrasts less their first row, scaled so that any two levels are 1 apart."""
    level, step = np.arange(levels)[:, None], np.arange(1, levels)
    contrasts = (step * (level == step) - (level < step)) / np.sqrt(2 * step * (step + 1))
    return contrasts[1:] - contrasts[0]
