"""Faults, which refuse bad input, and cautions, which stand beside a result.

Each has a stable `code`, a `pointer` and a message. Write the message as an f-string, with `remedy` for whatever an
interface would word in its own way, and `people` for whatever `min_cell` must mask:

    raise refusal("missing_values", f"{people(3, 'row')} have gaps. {remedy('missing', 'drop')}.", "/outcome")

Those two stay data, among the message's `parts`. Their text must go straight into `refusal`, `Fault.of` or
`Caution.of`. To change a message's pointer, use `at` or `InputError.moved`, which keep its code and parts.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from coexpo.wording import Masked, as_json, counted, number

Action = Literal["set", "remove", "raise"]
_BOUNDARY = os.urandom(16).hex()
"""Sets a part off within an f-string. As with a MIME boundary, no user's text can contain it."""


@dataclass(frozen=True)
class Remedy:
    """A change to a spec's `key`, to that key of one `column`'s entry, or to a reading option (`reading.sheet`).

    `value` is null where the user must choose it.
    """

    text: str
    action: Action
    key: str
    value: Any = None
    column: str | None = None


@dataclass(frozen=True)
class Maskable:
    """A count of people, or a number from which one would follow. `min_cell` masks it in a caution."""

    text: str
    noun: str = ""

    @classmethod
    def of(cls, value: float | Masked, noun: str = "") -> Self:
        return cls(counted(value, noun) if noun else number(value), noun)


@dataclass(frozen=True)
class Message:
    pointer: str
    detail: str
    code: str = ""
    parts: tuple[str | Remedy | Maskable, ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, code: str, text: str, pointer: str = "") -> Self:
        text, pointer = (each.encode(errors="replace").decode() for each in (text, pointer))
        pieces = [json.loads(piece) if i % 2 else piece for i, piece in enumerate(text.split(_BOUNDARY))]
        parts = (p if isinstance(p, str) else (Remedy if "key" in p else Maskable)(**p) for p in pieces if p)
        return cls(pointer, "", code).with_parts(parts)

    def with_parts(self, parts: Iterable[str | Remedy | Maskable]) -> Self:
        message = replace(self, parts=tuple(parts))
        return replace(message, detail=message.worded(lambda remedy: remedy.text))

    def worded(self, word: Callable[[Remedy], str]) -> str:
        """The message, with each remedy in an interface's own words."""
        text = ""
        for part in self.parts or [self.detail]:
            said = word(part) if isinstance(part, Remedy) else part if isinstance(part, str) else part.text
            text += said[0].upper() + said[1:] if isinstance(part, Remedy) and text[-2:] in ("", ". ", "? ") else said
        return text

    def at(self, pointer: str) -> Self:
        return replace(self, pointer=pointer)

    def __str__(self) -> str:
        return self.detail

    def __iter__(self) -> Iterator[str]:
        return iter((self.pointer, self.detail))


class Fault(Message):
    """One thing wrong with the input. `detail` names the cause and the remedy, and `parts` are its pieces.

    `pointer` is a JSON pointer into the spec or the request, and is empty for the file or the input as a whole.
    """


class Caution(Message):
    """What a reader must know beside a result, in the form of a fault."""


def remedy(key: str, value: Any = None, column: str | None = None, action: Action = "set") -> str:
    """A clause such as `set missing: "drop"`. It gets a capital where it starts a sentence."""
    name = key.replace("reading.", "the reading option ")
    if action == "raise":
        text = f"extend the run, or raise {key} or sampling.max_draws"
    elif value is None:
        text = f"{action} {name}" + f" for {as_json(column)}" * bool(column)
    elif column:
        text = f'give {as_json(column)} "{key}": {as_json(value)}'
    else:
        text = f"{action} {name}{' to' if '.' in key else ':'} {as_json(value)}"
    return _embedded(Remedy(text, action, key, value, column))


def people(count: float, noun: str = "") -> str:
    """A count such as "3 rows", or a number from which a count would follow."""
    return _embedded(Maskable.of(count, noun))


def _embedded(part: Remedy | Maskable) -> str:
    return _BOUNDARY + as_json(vars(part)) + _BOUNDARY


class InputError(ValueError):
    """A table or spec that cannot be used, with every fault that was found."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(f"{pointer}: {detail}" if pointer else detail for pointer, detail in self.faults)

    def moved(self, to: Callable[[str], str]) -> "InputError":
        """The same faults, with other pointers."""
        return InputError(*(fault.at(to(fault.pointer)) for fault in self.faults))


def refusal(code: str, text: str, pointer: str = "") -> InputError:
    """The error for a single fault."""
    return InputError(Fault.of(code, text, pointer))


class ConvergenceWarning(UserWarning):
    """A fit did not converge, so its numbers must not be reported."""
