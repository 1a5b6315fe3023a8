"""Levels that differ only in how they are typed, such as East and EAST."""

import re
import unicodedata
from dataclasses import replace

import numpy as np

from coexpo.table.column import Column


def folded(word: str) -> str:
    """What two spellings of one level have in common."""
    return "".join(unicodedata.normalize("NFKC", word).casefold().split()).rstrip(".,;")


def is_a_word(word: str) -> bool:
    """Whether capitals can mean nothing in it. They can in initials, in symbols and in genotypes such as Aa."""
    return folded(word) == "no" or (len(folded(word)) > 2 and not re.fullmatch(r"((.)\2\W?)+|(.)\W\3", folded(word)))


def merged(column: Column, preferred: object) -> Column:
    """Each level in one spelling: the `preferred`, or else the commonest."""
    if column.codes is None:
        return column
    counts, usual = np.bincount(column.codes[column.worded], minlength=len(column.words)), dict[str, int]()
    for code in sorted(range(len(counts)), key=lambda code: (column.words[code] != preferred, -counts[code])):
        usual.setdefault(folded(column.words[code]), code)
    return replace(column, codes=np.array([*(usual[folded(w)] for w in column.words), -1], np.int32)[column.codes])
