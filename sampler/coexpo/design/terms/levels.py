"""The levels of a categorical variable: which is the reference, and which are the lowest and the highest."""

import re
from typing import NamedTuple

import numpy as np

from coexpo.design.findings import Findings
from coexpo.design.lookup import Wanted, means, no_level, shown, spec_value
from coexpo.design.selection import Variable
from coexpo.design.terms import level_names
from coexpo.errors import remedy
from coexpo.numerics.arrays import Floats
from coexpo.table.cells import alphabetical
from coexpo.table.column import Column
from coexpo.table.description import Level
from coexpo.wording import listed, plain, quoted

USUAL_PLACES = [
    re.compile(rf"({words})([ _-]?(exposed|exposure|smoker|smoked|drinker|user|used))?", re.IGNORECASE)
    for words in (
        "no|none|never|non|not|unexposed|absent|negative",
        "low|light|former|past|ex",
        "medium|moderate|middle|intermediate",
        "high|heavy|current",
    )
]
"""Places an exposure's terms where a spec has no "levels". Stored draws are in this order, so it must not change."""


class Levels(NamedTuple):
    """`terms` has the reference and then each term's level. `order` runs from lowest to highest, if that is known."""

    terms: list[Level]
    order: list[Level] | None = None

    def resolved(self) -> dict[str, object]:
        """The keys of a spec that give these levels again."""
        order, (reference, *others) = self.order or [], self.terms
        keys: dict[str, object] = {"reference": spec_value(reference.value)}
        if [level for level in order if level != reference] == others:
            keys["levels"] = [spec_value(level.value) for level in order]
        return keys

    def numbers(self, column: Column) -> Floats:
        """Each cell's place among the `terms`."""
        values, places = column.levels()
        numbers = {level.value: float(number) for number, level in enumerate(self.terms)}
        return np.array([numbers[value] for value in values])[places]

    def joint_weights(self) -> list[int]:
        """The sum of terms that compares the highest level with the lowest."""
        order = self.order
        return [(level == order[-1]) - (level == order[0]) if order else 0 for level in self.terms[1:]]


def levels_of(variable: Variable, column: Column, findings: Findings) -> Levels:
    values, places = column.levels()
    counts = np.bincount(places).tolist()
    levels = [Level(value=v, label=column.value_labels.get(v), count=n) for v, n in zip(values, counts, strict=True)]
    coding, order, arranged = variable.coding, None, levels
    if variable.role == "exposures" and coding.levels:
        arranged = order = _stated(variable, levels, findings)
    elif variable.role == "exposures":
        order = order_of(column, levels)
        # A factor in any other order keeps it for its terms.
        if list(column.words) == sorted(column.words, key=alphabetical):
            arranged = order if order and coding.reference is None else sorted(levels, key=_usual_place)
    if (wanted := coding.reference) is not None:
        if not (found := [level for level in arranged if means(wanted, level.value, level.label)]):
            detail = f"In the rows used, {no_level(wanted, column.name, levels)}"
            findings.fault("unknown_value", variable.pointer, detail)
        # A resolved spec records the default reference too, so only another one says which level is unexposed.
        elif variable.role == "exposures" and not order and len(levels) == 2 and found[0] != arranged[0]:
            order = arranged[::-1]
        arranged = sorted(arranged, key=lambda level: level not in found[:1])
    if len({shown(level) for level in levels}) < len(levels):
        apart = {lv.value: lv.model_copy(update={"label": f"{shown(lv)} ({plain(lv.value)})"}) for lv in levels}
        arranged, order = [apart[lv.value] for lv in arranged], order and [apart[lv.value] for lv in order]
    return Levels(arranged, order)


def order_of(column: Column, levels: list[Level]) -> list[Level] | None:
    """An exposure's levels from the lowest to the highest, if their names or their numbers tell.

    A factor's order does not: it may be that of the alphabet, of first appearance or of frequency.
    """
    if (named := level_names.by_name(levels)) or column.worded.any():
        return named
    numbers = [float(level.value) for level in levels]
    # 0 is unexposed, but codes from 1 run either way: 1 is often yes, and 2 no.
    codes = numbers[0] == 1 and all(number.is_integer() for number in numbers)
    return None if codes or (any(level.label for level in levels) and numbers != [0, 1]) else levels


def unordered(variable: Variable, levels: list[Level], findings: Findings) -> None:
    advice = remedy("levels", [spec_value(level.value) for level in levels[:8]], variable.name)
    cause = f"Which level of {quoted(variable.name)} is the most exposed is not known, so joint effects leave it out."
    advice = f"To count it, {advice}, rearranged from the lowest to the highest."
    findings.warn("unordered_levels", variable.pointer, cause, advice)


def _stated(variable: Variable, levels: list[Level], findings: Findings) -> list[Level]:
    stated = [Wanted([each]) for each in variable.coding.levels]
    places = {lv.value: next((i for i, w in enumerate(stated) if w.mean(lv.value, lv.label)), -1) for lv in levels}
    if others := [shown(level) for level in levels if places[level.value] < 0]:
        detail = f"{quoted(variable.name)} also has {listed(others)}. List every level, from the lowest to the highest."
        findings.fault("unlisted_levels", variable.pointer_to("levels"), detail)
    return sorted(levels, key=lambda level: places[level.value])


def _usual_place(level: Level) -> float:
    return next((place for place, names in enumerate(USUAL_PLACES) if names.fullmatch(shown(level))), 1.5)
