"""Names in a figure: by their labels, wrapped where there is room, and never cut to be alike."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from coexpo.presentation.labels import labelled

BREAK = "\N{LINE SEPARATOR}"
SMALLER = 0.8
"""The size of type that is set in two lines, in the place of one."""

_names: ContextVar[tuple[Mapping[str, str], frozenset[str]] | None] = ContextVar("names", default=None)


@contextmanager
def naming(labels: Mapping[str, str], names: Iterable[str]) -> Iterator[None]:
    """Within this, figures show these labels, and keep these names apart."""
    token = _names.set((labels, frozenset(labelled(name, labels) for name in names)))
    try:
        yield
    finally:
        _names.reset(token)


def clipped(text: str, most: int = 36, wrap: bool = False) -> str:
    """In about `most` letters, or two such lines. A longer name loses its middle, but for what tells it apart."""
    labels, others = _names.get() or ({}, frozenset())
    text, room = labelled(text, labels), int(most / SMALLER)
    if len(text) <= most:
        return text
    text = _cut(text, 2 * room if wrap else most, others)
    if not wrap:
        return text
    lines = textwrap.wrap(text, min(room, 3 * len(text) // 4))
    return BREAK.join(lines if len(lines) == 2 else [text[: len(text) // 2], text[len(text) // 2 :]])


def _cut(text: str, most: int, others: frozenset[str]) -> str:
    if len(text) <= most:
        return text
    for size in range(most, len(text)):
        for head in sorted(range(size), key=lambda head: abs(head - size // 2)):
            start, end = text[:head], text[len(text) - (size - 1 - head) :]
            if not any(other != text and other.startswith(start) and other.endswith(end) for other in others):
                return f"{start}…{end}"
    return text
