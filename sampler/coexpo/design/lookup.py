"""What the names and values in a spec refer to in a table."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from coexpo.errors import people
from coexpo.numerics.arrays import Bools
from coexpo.table.column import Column
from coexpo.table.description import Level
from coexpo.table.notation import Notation, cleaned
from coexpo.wording import plain, quoted, suggestion

TRUTH = {"true": True, "yes": True, "false": False, "no": False}


def captures(pattern: str, name: str) -> list[str] | None:
    """What each * of a pattern stands for in a name, or None if they do not match. No other character is special."""
    first, *middle, last = pattern.split("*")
    at, end = len(first), len(name) - len(last)
    if at > end or not name.startswith(first) or not name.endswith(last):
        return None
    found = []
    for piece in middle:
        if (start := name.find(piece, at, end)) < 0:
            return None
        found.append(name[at:start])
        at = start + len(piece)
    return [*found, name[at:end]]


def matches(pattern: str, names: Collection[str]) -> list[str]:
    """The one name that equals `pattern`, if need be but for capitals; or else those that it matches, in order."""
    for exact in (pattern, pattern := cleaned(pattern)):
        if exact in names:
            return [exact]
    if "*" in pattern:
        return [name for name in names if captures(pattern, name) is not None]
    alike = [name for name in names if len(name) == len(pattern) and name.casefold() == pattern.casefold()]
    return alike if len(alike) == 1 else []


def no_match(pattern: str, names: Collection[str], noun: str) -> str:
    """Say that nothing has this name, and what may have been meant."""
    hint = suggestion(pattern, names, "classes" if noun == "class" else f"{noun}s")
    if "*" not in pattern:
        return f"There is no {noun} {quoted(pattern)}. {hint}"
    if near := [name for name in names if captures(pattern.casefold(), name.casefold()) is not None]:
        hint = f"Capitals count: did you mean names like {quoted(near[0])}?"
    return f"No {noun} matches {quoted(pattern)}. {hint}"


def as_number(wanted: object) -> float | None:
    number = Notation().numbers([wanted.strip()])[0] if isinstance(wanted, str) else float(wanted)  # type: ignore[arg-type]
    return number if number == number else None


class Wanted:
    """Values from a spec, which can be held against cells.

    Text like "1" means the number, unless that is labelled with another number.
    True also means "Yes", since YAML turns the one into the other.
    """

    def __init__(self, values: Collection[object]) -> None:
        self.truths = {value for value in values if isinstance(value, bool)}
        self.numbers = {value for value in values if not isinstance(value, bool | str)}
        self.texts = {cleaned(value) for value in values if isinstance(value, str)}
        self.spelled = {{"true": 1.0, "false": 0.0}.get(text.casefold(), as_number(text)) for text in self.texts}
        self.written = set(map(plain, self.numbers))

    def mean(self, value: float | str, label: str | None = None) -> bool:
        text = value if isinstance(value, str) else label
        if value in self.numbers or value in self.written or TRUTH.get((text or "").casefold(), value) in self.truths:
            return True
        return text in self.texts or label in self.texts or (value in self.spelled and as_number(text or "") is None)


def means(wanted: object, value: float | str, label: str | None = None) -> bool:
    return Wanted([wanted]).mean(value, label)


def equal_to(column: Column, wanted: Sequence[Any]) -> Bools:
    """Which cells hold one of these values from a spec."""
    values = Wanted(wanted)

    def is_wanted(value: float | str) -> bool:
        return values.mean(value, column.value_labels.get(value))

    candidates = {0.0, 1.0, *column.value_labels, *map(as_number, wanted)}
    numbers = [number for number in candidates if isinstance(number, float) and is_wanted(number)]
    found = np.isin(column.values, numbers)
    if column.codes is not None:
        found |= np.array([*map(is_wanted, column.words), False])[column.codes]
    return found


def shown(level: Level) -> str:
    return level.label or plain(level.value)


def no_level(wanted: object, column: str, levels: Iterable[Level]) -> str:
    levels = list(levels)
    known = [shown(level) for level in levels]
    if not levels:
        hint = "It holds numbers."
    elif isinstance(wanted, str):
        hint = suggestion(str(wanted), known, "values")
    else:
        hint = f"Its values are {listing(levels)}."
    return f"{quoted(column)} never has the value {quoted(wanted)}. {hint}"


def listing(levels: list[Level]) -> str:
    """Levels with their labels and counts."""
    names = (quoted(lv.value) + (f" = {quoted(lv.label)}" if lv.label else "") for lv in levels)
    parts = [f"{name} (n = {people(lv.count)})" for name, lv in zip(names, levels[:8], strict=False)]
    return ", ".join(parts) + (f" and {len(levels) - 8} more" if len(levels) > 8 else "")


def spec_value(value: float | str) -> int | float | str:
    """A cell's value as a spec would have it."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
