"""Small pieces of the messages that users read."""

import json
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Final, Literal

Masked = Literal["masked"]
MASKED: Final = "masked"
"""Stands in a result for a number that `min_cell` withholds."""
Count = int | Masked


def plain(value: object) -> str:
    """A cell's value as it would be typed: 3 and not 3.0."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def quoted(value: object) -> str:
    """Text in quotes and cut to a readable length; a number as it is."""
    if not isinstance(value, str):
        return plain(value)
    return f'"{value}"' if len(value) <= 60 else f'"{value[:57]}..."'


def listed(values: Sequence[object], most: int = 8) -> str:
    shown = ", ".join(map(quoted, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def as_json(value: object) -> str:
    """A part of a spec, to be copied from a message."""
    return json.dumps(value, ensure_ascii=False)


def number(count: float | Masked) -> str:
    return f"[{MASKED}]" if isinstance(count, str) else f"{count:,}".removesuffix(".0")


def counted(count: float | Masked, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def suggestion(wrong: str, known: Iterable[str], noun: str) -> str:
    """A sentence that offers the nearest of the `known` names, or else lists some of them."""
    names = {name.casefold(): name for name in known}
    if near := get_close_matches(wrong.casefold()[:100], names, n=1):
        return f"Did you mean {quoted(names[near[0]])}?"
    return f"The {noun} are {listed(list(names.values()), 12)}." if names else f"There are no {noun}."
