"""One column of a table, and its profile."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coexpo import limits
from coexpo.numerics.arrays import Bools, Floats, Ints
from coexpo.table.description import ColumnType, Level, Profile, Stray
from coexpo.table.notation import is_result
from coexpo.table.spelling import Shapes

FEW_LEVELS = 20


@dataclass(frozen=True)
class Column:
    """A cell is a number in `values`, or the word `words[codes[i]]`, or missing (NaN, and a code of -1).

    Text has words alone, in the order of its levels, and only a mixed column has both. `shapes` says how each
    number was written, if they were text and not all of one shape.
    """

    name: str
    type: ColumnType
    values: Floats
    codes: NDArray[np.int32] | None = None
    words: tuple[str, ...] = ()
    label: str | None = None
    value_labels: dict[float | str, str] = field(default_factory=dict)
    declared_missing: tuple[str, ...] = ()
    problem: str | None = None
    shapes: Shapes | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def worded(self) -> Bools:
        return np.zeros(len(self), bool) if self.codes is None else self.codes >= 0

    @property
    def missing(self) -> Bools:
        return np.isnan(self.values) if self.codes is None else np.isnan(self.values) & (self.codes < 0)

    def take(self, rows: Ints | Bools | slice) -> "Column":
        codes = None if self.codes is None else self.codes[rows]
        shapes = None if self.shapes is None else self.shapes[rows]
        return replace(self, values=self.values[rows], codes=codes, shapes=shapes)

    def levels(self) -> tuple[list[float | str], Ints]:
        """The values that occur, numbers first, and each cell's place among them (-1 if it is missing)."""
        places = np.full(len(self), -1)
        numbered = ~np.isnan(self.values)
        numbers = np.unique(self.values[numbered])
        places[numbered] = np.searchsorted(numbers, self.values[numbered])
        if self.codes is None:
            return numbers.tolist(), places
        worded = self.worded
        used = np.bincount(self.codes[worded], minlength=len(self.words)) > 0
        places[worded] = (len(numbers) + used.cumsum() - 1)[self.codes[worded]]
        return numbers.tolist() + [self.words[code] for code in np.flatnonzero(used)], places

    def labels(self) -> Ints:
        """The cells as names of groups: a code from 0 for each, in the order of `levels`, or -1 if it is missing.

        Cells share a code only if they were written alike, so 1.1 and 1.10 do not.
        """
        places = self.levels()[1]
        if self.shapes is not None:
            known, spelled = places >= 0, 256 * places + np.where(self.worded, 0, self.shapes)
            places[known] = np.unique(spelled[known], return_inverse=True)[1]
        return places

    def tells_spellings_apart(self) -> bool:
        """Whether it has one number written in two ways, such as 1.1 and 1.10."""
        return self.shapes is not None and bool(self.labels().max() > self.levels()[1].max())

    def profile(self, rows: Ints | None = None) -> Profile:
        """Describe the column. `rows` are the places of its cells in the table, if it is a part of one."""

        def row(place: np.intp) -> int:
            return int(place if rows is None else rows[place]) + 1

        missing, worded, numbered = self.missing, self.worded, ~np.isnan(self.values)
        numbers = self.values if numbered.all() else self.values[numbered]
        counts = np.bincount(self.codes[worded], minlength=len(self.words)) if self.codes is not None else np.zeros(0)
        words = np.flatnonzero(counts)
        kind = "empty" if missing.all() else "numeric" if self.type == "mixed" and not len(words) else self.type
        facts: dict[str, Any] = {}
        if len(numbers):
            low, high = float(numbers.min()), float(numbers.max())
            facts = {"minimum": low, "maximum": high, "minimum_row": row((self.values == low).argmax())}
            facts["whole"] = all((part == np.rint(part)).all() for part in (numbers[:100], numbers))
            if np.isinf([low, high]).any():
                infinite = row(np.isinf(self.values).argmax())
                facts = {
                    "problem": f"It has an infinite value in data row {infinite:,}. Correct it, or leave it empty."
                }
        if kind == "mixed":
            examples = sorted((self.words[code] for code in words[:1000]), key=is_result)
            facts["stray"] = Stray(count=int(worded.sum()), examples=examples[:5], first_row=row(worded.argmax()))
        levels = self._counted(numbers, {self.words[code]: counts[code] for code in words[: limits.LEVELS + 1]})
        shown = levels and (len(levels) <= FEW_LEVELS or kind == "text" or self.value_labels) and "problem" not in facts
        return Profile(
            name=self.name,
            label=self.label,
            type=kind,
            missing=int(missing.sum()),
            first_missing_row=row(missing.argmax()) if missing.any() else None,
            declared_missing=list(self.declared_missing),
            distinct=None if levels is None else len(levels),
            levels=[
                Level(value=value, label=self.value_labels.get(value), count=count)
                for value, count in (levels.items() if levels and shown else ())
            ],
            **{"problem": self.problem} | facts,
        )

    @staticmethod
    def _counted(numbers: Floats, words: dict[str, int]) -> dict[float | str, int] | None:
        """How often each value occurs, or None if there are too many. A column's start usually shows that."""
        for part in (numbers[:2000], numbers):
            values, counts = np.unique(part, return_counts=True)
            if len(values) + len(words) > limits.LEVELS:
                return None
        return dict(zip(values.tolist(), counts.tolist(), strict=True)) | words
