"""Gathering a column's cells as a reader finds them, and settling what they are."""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, time, timedelta
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coexpo.numerics.arrays import Floats, Ints
from coexpo.table.column import Column
from coexpo.table.description import ReadOptions
from coexpo.table.notation import (
    BELOW_LIMIT,
    ISO_DATE,
    MISSING,
    PUNCTUATED,
    TAGGED_MISSING,
    WITH_UNIT,
    Notation,
    cleaned,
    decimal_mark,
    is_result,
    number_in,
)
from coexpo.table.precision import as_typed
from coexpo.table.spelling import Shapes, shape, written
from coexpo.wording import plain

EXACT_INTEGERS = 2**53


class Cells:
    """A growing column: numbers that a reader has parsed, and text that is yet to be. Each spelling is kept once."""

    def __init__(self, expected: int = 0) -> None:
        self.spellings: dict[str, int] = {}
        self._numbers, self._length = np.empty(expected), 0
        self._places, self._codes = array("i"), array("i")
        self._shapes: bytearray | None = bytearray()

    def add(
        self, numbers: Floats | None, text: Sequence[str] = (), places: Ints | None = None, shapes: Shapes | None = None
    ) -> "Cells":
        """Append rows: `numbers`, with `text` in their stead at `places`; or else text alone.

        The column keeps how its numbers were written only if all of them come as text or with their `shapes`.
        """
        if self._shapes is None or (numbers is not None and shapes is None):
            self._shapes = None
        else:
            self._shapes += bytes(len(text)) if shapes is None else shapes.tobytes()
        start, spellings = self._length, self.spellings
        self._length += len(text if numbers is None else numbers)
        if self._length > len(self._numbers):
            earlier, self._numbers = self._numbers[:start], np.empty(max(self._length, start + start // 2))
            self._numbers[:start] = earlier
        # Adding zero turns -0.0 into 0.0, so that equal numbers are the same bytes.
        np.add(np.nan if numbers is None else numbers, 0.0, out=self._numbers[start : self._length])
        if len(text):
            for spelling in dict.fromkeys(text):
                spellings.setdefault(spelling, len(spellings))
            self._codes.fromlist(list(map(spellings.__getitem__, text)))
            places = np.arange(len(text)) if places is None else places
            self._places.frombytes((start + places).astype("i").tobytes())
        return self

    def parsed(self, name: str, notation: Notation) -> Column:
        """The column before it is `typed`. If it has words, its numbers keep their spelling beside their value."""
        values = self._numbers[: self._length]
        codes_for_missing = [code for code in notation.numbers(list(notation.missing)) if code == code]
        if codes_for_missing:
            values[np.isin(values, codes_for_missing)] = np.nan
        shapes = None if self._shapes is None else np.frombuffer(self._shapes, np.uint8)
        if not self.spellings:
            return Column(name, "numeric", values, shapes=_if_varied(shapes, values))
        words = list(map(cleaned, self.spellings))
        notation = notation.shown_by(words)
        numbers = np.array(notation.numbers(words)) + 0.0
        absent = np.fromiter(map(notation.missing.__contains__, words), bool, len(words))
        absent |= np.isin(numbers, codes_for_missing)
        numbers[absent] = np.nan
        for place in np.flatnonzero(np.abs(numbers) >= EXACT_INTEGERS):
            if words[place].isdecimal():  # an identifier, which a float would merge with its neighbours
                numbers[place] = np.nan
        for place in np.flatnonzero(np.isnan(numbers) & ~absent):
            absent[place] = bool(TAGGED_MISSING.fullmatch(words[place]))
            if is_result(words[place]) and (digits := number_in(words[place])):
                words[place] = words[place].replace(digits, notation.with_point(digits), 1)
        places, spelled = np.frombuffer(self._places, "i"), np.frombuffer(self._codes, "i")
        values[places] = numbers[spelled]
        if shapes is not None and not np.isnan(numbers).all():
            shapes[places] = np.fromiter(map(shape, words), np.uint8, len(words))[spelled]
        if (absent | ~np.isnan(numbers)).all():
            return Column(name, "numeric", values, shapes=_if_varied(shapes, values))
        codes = np.full(len(values), -1, np.int32)
        codes[places] = np.where(absent[spelled], -1, spelled)
        return Column(name, "mixed", values, codes, tuple(words), shapes=shapes)


def _if_varied(shapes: Shapes | None, values: Floats) -> Shapes | None:
    if shapes is None or not len(shapes):
        return None
    numbered = ~np.isnan(values)
    return shapes if ((shapes != shapes[numbered.argmax()]) & numbered).any() else None


def notation_of(columns: Iterable[Cells], options: ReadOptions, otherwise: str | None = ".") -> Notation:
    """The notation that the options give or the cells show. `otherwise` is the decimal mark if neither does."""
    implied = {",": ".", ".": ","}.get(options.thousands or "")
    decimal = options.decimal or implied or decimal_mark(cells.spellings for cells in columns) or otherwise
    return Notation(
        decimal, options.thousands, frozenset(MISSING if options.missing is None else ["", *options.missing])
    )


def with_sas_zeros(column: Column) -> Column:
    """Zero in place of 5.397605346934028e-79, to any number of digits. The same column, if it has none."""

    def is_zero(values: Floats) -> NDArray[np.bool_]:
        return (values > 5.38e-79) & (values < 5.41e-79) | (values == 5e-79)

    if column.type == "text" and column.codes is not None:  # a factor
        zeros = is_zero(np.array(Notation().numbers(column.words)))
        words = ["0" if zero else word for zero, word in zip(zeros, column.words, strict=True)]
        return (
            replace(factor(column.codes.astype(np.int64), words), name=column.name, label=column.label)
            if zeros.any()
            else column
        )
    if column.values.min() > 1e-78 or not (zeros := is_zero(column.values)).any():
        return column
    codes = None if column.codes is None else np.where(zeros, -1, column.codes).astype(np.int32)
    return replace(column, values=np.where(zeros, 0.0, column.values), codes=codes, shapes=None)


def typed(column: Column) -> Column:
    """Decide whether a parsed column with words in it is text, dates, true/false or numbers with stray words."""
    if column.type != "mixed" or column.codes is None:
        return column
    numbered = ~np.isnan(column.values)
    strays = np.where(numbered, -1, column.codes).astype(np.int32)
    tally = np.bincount(strays[strays >= 0])
    counts: dict[str, int] = {}
    for code in np.flatnonzero(tally)[:5000]:
        counts[column.words[code]] = counts.get(column.words[code], 0) + int(tally[code])
    if not counts:
        return replace(column, type="numeric", codes=None, words=())
    folded = {word.casefold() for word in counts}
    if (folded <= {"true", "false"} or folded == {"t", "f"}) and np.isin(column.values[numbered], (0, 1)).all():
        truth = np.array([word[:1] in "tT" for word in column.words], float)
        values = np.where(strays < 0, column.values, truth[strays])
        return replace(column, type="boolean", values=values, codes=None, words=(), shapes=None)
    if _is_measurement(column.values[numbered], counts):
        return _in_order(replace(column, codes=strays))
    unspelled = numbered & (column.codes < 0)
    shapes = np.zeros(len(column)) if column.shapes is None else column.shapes
    pairs, places = np.unique(np.column_stack([column.values[unspelled], shapes[unspelled]]), False, True, axis=0)
    codes = column.codes.copy()
    codes[unspelled] = len(column.words) + places
    dates = not numbered.any() and all(map(ISO_DATE.fullmatch, counts))
    words = column.words + tuple(written(number, int(as_shape)) for number, as_shape in pairs.tolist())
    column = replace(column, values=no_numbers(len(column)), codes=codes, words=words, shapes=None)
    return _in_order(replace(column, type="date" if dates else "text"))


def _is_measurement(numbers: Floats, counts: dict[str, int]) -> bool:
    """Whether these numbers and words are meant as numbers, rather than as the names of categories."""
    punctuated = sum(count for word, count in counts.items() if PUNCTUATED.fullmatch(word))
    others = {w: count for w, count in counts.items() if not (PUNCTUATED.fullmatch(w) or BELOW_LIMIT.fullmatch(w))}
    with_units = sum(bool(WITH_UNIT.fullmatch(word)) and not word.isdecimal() for word in others)
    if not others or with_units > max(10, len(others) / 2):
        return True
    if not len(numbers) + punctuated:
        return False
    return 2 * sum(others.values()) <= len(numbers) + sum(counts.values()) or len(np.unique(numbers)) > len(others)


def _in_order(column: Column) -> Column:
    """Keep each word that occurs once, sorted so that "dose 2" comes before "dose 10"."""
    assert column.codes is not None
    used = {column.words[code] for code in np.unique(column.codes[column.codes >= 0])}
    words = sorted(used, key=alphabetical if len(used) <= 1000 else None)
    place = {word: code for code, word in enumerate(words)}
    codes = np.array([*(place.get(word, -1) for word in column.words), -1], np.int32)[column.codes]
    return replace(column, codes=codes, words=tuple(words))


def alphabetical(word: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), word.casefold()), word


def no_numbers(rows: int) -> Floats:
    return np.broadcast_to(np.nan, rows)


def from_objects(objects: Sequence[Any] | NDArray[Any]) -> Cells | Column:
    """Cells from Python's or NumPy's values, or else a column that says why they are of no use."""
    if isinstance(objects, np.ndarray) and objects.dtype.kind == "m":
        objects = objects / np.timedelta64(1, "D")
    if isinstance(objects, np.ndarray) and objects.dtype == np.float32:
        objects = as_typed(np.ma.filled(objects, np.nan))
    if isinstance(objects, np.ndarray) and objects.dtype.kind not in "iuf":
        objects = (objects.astype("datetime64[s]") if objects.dtype.kind == "M" else objects).tolist()
    if isinstance(objects, np.ndarray):
        numbers = np.ma.filled(objects.astype(float, copy=False), np.nan)
        if objects.dtype.kind == "f" or not (np.abs(numbers) >= EXACT_INTEGERS).any():
            return Cells().add(numbers)
        objects = objects.tolist()
    kinds = set(map(type, objects)) - {float, type(None)}
    if not kinds or (kinds == {int} and max(map(abs, filter(None, objects)), default=0) < EXACT_INTEGERS):
        return Cells().add(np.array(objects, float))
    numbers, text, shapes = np.full(len(objects), np.nan), {}, np.zeros(len(objects), np.uint8)
    for place, item in enumerate(objects):
        if isinstance(item, str | bool | np.bool_ | date | time) or (
            isinstance(item, int) and abs(item) >= EXACT_INTEGERS
        ):
            text[place] = str(item)
        elif isinstance(item, timedelta):
            numbers[place] = item / timedelta(days=1)
        elif isinstance(item, Number) and not isinstance(item, complex):
            numbers[place] = item
            shapes[place] = shape(plain(numbers[place] + 0.0))
        elif item is not None:
            return unusable(len(objects), f"Its cells are of the type {type(item).__name__}, not numbers or text.")
    return Cells().add(numbers, list(text.values()), np.fromiter(text, np.int64, len(text)), shapes)


def labelled(column: Column, label: str | None, value_labels: Iterable[tuple[Any, str]]) -> Column:
    """A column with its file's labels. A code that is text, like "1", also labels the number that it is read as."""
    found: dict[float | str, str] = {}
    for code, text in value_labels:
        spellings: list[Any] = (
            [cleaned(code), *Notation().numbers([cleaned(code)])] if isinstance(code, str) else [float(code)]
        )
        found |= {spelling: cleaned(str(text)) for spelling in spellings if spelling == spelling}
    return replace(column, label=label or None, value_labels=found)


def unusable(rows: int, problem: str) -> Column:
    return Column("", "empty", no_numbers(rows), problem=problem)


def factor(codes: Ints, levels: Iterable[Any]) -> Column:
    """A column that its source declares categorical, in the declared order. A negative code is missing."""
    names = ["" if level is None else cleaned(plain(level)) for level in levels]
    words = tuple(dict.fromkeys(name for name in names if name))
    place = {word: code for code, word in enumerate(words)}
    recoded = np.array([*(place.get(name, -1) for name in names), -1], np.int32)[np.maximum(codes, -1)]
    return Column("", "text", no_numbers(len(codes)), recoded, words)
