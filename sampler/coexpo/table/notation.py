"""How numbers, missing values and non-detects are spelled in cells of text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

MISSING = ("", ".", "NA", "N/A", "n/a", "#N/A", "#NULL!", "NaN", "nan", "NULL", "null", "<NA>")
TAGGED_MISSING = re.compile(r"\.[A-Za-z_]")  # as SAS and Stata export them
_NUMBER = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?"
_UNIT = r"(?:[^\W\d]{1,5}/\s?\w{1,5}(?: (?:lipid|creatinine))?|pp[mbt])"
_AMOUNT = rf"{_NUMBER}(?:\s*{_UNIT})?"
_NOT_DETECTED = (
    r"(?:(?:[<≤]|below)?\s*(?:l?lo[dq]|m?dl|lor|m?rl|pql)|n\.?d\.?|bdl|bl?lo[dq]|blq|bql"
    r"|non-?\s?detect(?:ed)?|not detected)"
)
BELOW_LIMIT = re.compile(
    rf"[<≤]=?\s*{_AMOUNT}(?:\s*UJ?)?|{_AMOUNT}\s*(?-i:UJ?|ND)"
    rf"|{_NOT_DETECTED}(?:\s*(?:[<≤]=?\s*{_AMOUNT}|[(\[][<≤]?=?\s*{_AMOUNT}[)\]]))?",
    re.IGNORECASE,
)
ABOVE_LIMIT = re.compile(rf"[>≥]=?\s*{_AMOUNT}", re.IGNORECASE)
QUALIFIED = re.compile(rf"{_AMOUNT}(?:\s*(?-i:J[+-]?|E))?", re.IGNORECASE)
"""A measured value with its unit, or with a laboratory's mark for an estimate."""
PUNCTUATED = re.compile(r"[+-]?(?:\d{1,3}(?:[., ']\d{2,3})*[., ']\d{3}(?:[.,]\d+)?|\d*[.,]\d+(?:[eE][+-]?\d+)?)")
WITH_UNIT = re.compile(r"[<>$€£(]?\s?[+-]?\d[\d.,' ]*(?:[%)*$€£]|[^\W\d]{1,4}(?:/\w+)?)?")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d.*)?|\d\d:\d\d:\d\d(?:\.\d+)?")
EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
ONE_MARK = re.compile(r"<?\s*[+-]?(?:\d*|\d{1,3}(?:([., '])\d{3})+(?!\1))(?P<mark>[.,])\d+(?:[eE][+-]?\d+)?")
LOOKALIKES = str.maketrans({"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u2019": "'", "\ufeff": "", "\u200b": ""})


def cleaned(cell: str) -> str:
    """A cell without padding, and with one spelling for characters that look the same."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(LOOKALIKES).encode(errors="replace").decode())
    return cell.replace("\0", "").strip(" \t\r\n\x1a")


def number_in(cell: str) -> str:
    """The digits of a laboratory's result, such as "ND (0.5)", if it has any."""
    return found[0] if (found := re.search(_NUMBER, cell, re.IGNORECASE)) else ""


def unit_in(cell: str) -> str:
    found = re.search(rf"\d\s*({_UNIT})", cell, re.IGNORECASE)
    return found[1].replace("\u00b5", "u").replace("\u03bc", "u") if found else ""


def is_result(cell: str) -> bool:
    """Whether a cell that is no plain number is one of those that a detection rule reads."""
    if PUNCTUATED.fullmatch(cell) or cell.isdecimal():
        return False
    return any(form.fullmatch(cell) for form in (BELOW_LIMIT, ABOVE_LIMIT, QUALIFIED))


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number under some decimal mark."""
    return cell.lstrip("+-").isdecimal() or bool(PUNCTUATED.fullmatch(cell))


def decimal_mark(columns: Iterable[Iterable[str]]) -> str | None:
    """The mark that most columns show to be decimal. A cell like 22,630 shows nothing."""
    votes = {".": 0, ",": 0}
    for cells in columns:
        for cell in map(cleaned, islice(cells, 2000)):
            if (match := ONE_MARK.fullmatch(cell)) and not EITHER_MARK.fullmatch(cell):
                votes[match["mark"]] += 1
                break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


class Notation(NamedTuple):
    """One file's way of writing. With no decimal mark, only whole numbers are read."""

    decimal: str | None = "."
    thousands: str | None = None
    missing: frozenset[str] = frozenset(MISSING)

    @property
    def pattern(self) -> str:
        digits = "[0-9]+"
        if self.thousands:
            digits = f"(?:[0-9]{{1,3}}(?:[{self.thousands}][0-9]{{3}})+|[0-9]+)"
        if self.decimal:
            digits = f"(?:{digits}(?:[{self.decimal}][0-9]*)?|[{self.decimal}][0-9]+)"
        return f"[+-]?(?:{digits}(?:[eE][+-]?[0-9]+)?|[Ii]nf)"

    def numbers(self, cells: Sequence[str]) -> list[float]:
        """Each cell's number, or NaN."""
        is_number, nan = re.compile(self.pattern).fullmatch, float("nan")
        if self.decimal != "," and not self.thousands:
            return [float(cell) if is_number(cell) else nan for cell in cells]
        return [float(self.with_point(cell)) if is_number(cell) else nan for cell in cells]

    def shown_by(self, cells: Sequence[str]) -> "Notation":
        """With the thousands mark that a cell such as 1.584,78 proves, since it has the decimal mark too."""
        other = {",": ".", ".": ","}.get(self.decimal or "")
        if self.thousands or not other:
            return self
        both = re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{other}]\d{{3}})+[{self.decimal}]\d+")
        return self._replace(thousands=other) if any(other in cell and both.fullmatch(cell) for cell in cells) else self

    def with_point(self, cell: str) -> str:
        return cell.replace(self.thousands or "", "").replace(self.decimal or ".", ".")
