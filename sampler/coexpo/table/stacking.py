"""Columns of several tables end to end, and which of their rows have the same keys."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from coexpo.numerics.arrays import Ints
from coexpo.table.cells import EXACT_INTEGERS, alphabetical, no_numbers, typed
from coexpo.table.column import Column
from coexpo.table.notation import Notation
from coexpo.table.refusal import refuse
from coexpo.table.spelling import shape, written
from coexpo.wording import plain, quoted


def stacked(columns: Sequence[Column], identifiers: bool = False, retype: bool = False) -> Column:
    """One column, with the first label and all value labels. Its type is judged again if theirs differ, or on request.

    As `identifiers`, 01 and 1 are the same unless one table has both.
    """
    if identifiers and (problem := next((column.problem for column in columns if column.problem), None)):
        refuse("unusable_column", f"The key {quoted(columns[0].name)} cannot be used.", problem)
    if identifiers and any(column.tells_spellings_apart() for column in columns):
        columns = list(map(_as_written, columns))
    kinds = {column.type for column in columns if not column.missing.all()} or {"numeric"}
    labels = {code: text for column in reversed(columns) for code, text in column.value_labels.items()}
    whole = Column(
        columns[0].name,
        next(iter(kinds)) if len(kinds) == 1 else "numeric",
        np.concatenate([column.values for column in columns]),
        label=next((column.label for column in columns if column.label), None),
        value_labels=labels,
        declared_missing=tuple(dict.fromkeys(code for column in columns for code in column.declared_missing)),
        problem=next((column.problem for column in columns if column.problem), None),
    )
    if kinds <= {"numeric", "boolean"}:
        spelled = [column.shapes for column in columns if column.shapes is not None]
        return replace(whole, shapes=np.concatenate(spelled)) if len(spelled) == len(columns) == 1 else whole
    words = list(dict.fromkeys(word for column in columns for word in column.words))
    if len(words) <= 1000 and all(list(c.words) == sorted(c.words, key=alphabetical) for c in columns):
        words.sort(key=alphabetical)  # a factor keeps its own order
    place = {word: code for code, word in enumerate(words)}
    codes = np.concatenate([_recoded(column, place) for column in columns])
    whole = replace(whole, codes=codes, words=tuple(words))
    if kinds in ({"text"}, {"date"}) and not retype:
        return whole
    numbers = np.array([*Notation().numbers(words), np.nan])
    numbers[np.abs(numbers) >= EXACT_INTEGERS] = np.nan
    values = np.where(codes < 0, whole.values, numbers[codes])
    codes = np.where(np.isnan(values), codes, -1).astype(np.int32)
    shapes = None
    if identifiers:
        distinct, places = np.unique(values, return_inverse=True)
        shapes = np.array([shape(plain(number)) for number in distinct.tolist()], np.uint8)[places]
    return typed(replace(whole, type="mixed", values=values, codes=codes, shapes=shapes))


def _recoded(column: Column, place: dict[str, int]) -> NDArray[np.int32]:
    if column.codes is None:
        return np.full(len(column), -1, np.int32)
    return np.array([*map(place.__getitem__, column.words), -1], np.int32)[column.codes]


def _as_written(column: Column) -> Column:
    labels = column.labels()
    first = first_of_each(labels[labels >= 0])
    some = column.take(np.flatnonzero(labels >= 0)[first])
    levels, places = some.levels()
    shapes = [0] * len(some) if some.shapes is None else some.shapes.tolist()
    cells = ((levels[place], as_shape) for place, as_shape in zip(places, shapes, strict=True))
    words = tuple(cell if isinstance(cell, str) else written(cell, as_shape) for cell, as_shape in cells)
    codes = labels.astype(np.int32)
    return replace(column, type="text", values=no_numbers(len(column)), codes=codes, words=words, shapes=None)


def row_numbers(keys: Sequence[Column]) -> Ints:
    """A number for each combination of keys, in order of first appearance. A row that lacks a key has its own."""
    numbers, keyless = np.zeros(len(keys[0]), np.int64), np.zeros(len(keys[0]), bool)
    for place, key in enumerate(keys):
        levels, places = key.levels()
        keyless |= places < 0
        numbers = np.unique(numbers * (len(levels) + 1) + places, return_inverse=True)[1] if place else places
    numbers[keyless] = numbers.max() + 1 + np.arange(keyless.sum())
    first = first_of_each(numbers)
    is_first = np.zeros(len(numbers) + 1, bool)
    is_first[first] = True
    return (is_first.cumsum() - 1)[first[numbers]]


def first_of_each(numbers: Ints) -> Ints:
    """Where each of 0, 1, ... first occurs, or the length if it never does."""
    first = np.full(numbers.max(initial=-1) + 1, len(numbers))
    np.minimum.at(first, numbers, np.arange(len(numbers)))
    return first
