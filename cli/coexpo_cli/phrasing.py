"""The library speaks of a spec's keys. Here its messages are put in terms of the flags that set them."""

import csv
import io
import json
import re
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from coexpo.errors import Fault

_READING = "sheet|header_row|last_row|skip_rows|keep_rows|delimiter|decimal|thousands|encoding"
_VALUE = r'("[^"]*"|[^}]*)'
_TEXT = r'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u00[01][0-9a-f])*"'
_CELL = rf"(?:{_TEXT}|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:e[+-][0-9]+)?|true|false)"
_LIST = rf"(\[{_CELL}(?:, {_CELL})*\])"
_SPELLINGS = {  # of the keys whose flag is not simply their name
    "priors": ("priors", "prior"),
    "ratio_ranges": ("ratio-ranges", "ratio-range"),
    "difference_ranges": ("difference-ranges", "difference-range"),
    "substitute": ("detection",),
    "weights": ("contrast",),
    "model": ("prior",),
    "most": ("plot-most",),
}


def _typed(quoted: str) -> str:
    return shlex.quote(quoted.strip('"'))


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def _items(text: str, name: str = "") -> str:
    """A JSON list as a flag's value, after the JSON `name` of its column if it has one."""
    csv.writer(line := io.StringIO(), lineterminator="").writerow(json.loads(text))
    return shlex.quote((json.loads(name) + "=" if name else "") + line.getvalue())


Rule = tuple[str, str | Callable[[re.Match[str]], str]]
_ALWAYS: list[Rule] = [
    (rf"[Tt]he reading options? ({_READING}) (or|and) ({_READING})", lambda m: f"{_flag(m[1])} {m[2]} {_flag(m[3])}"),
    (rf"[Tt]he reading option ({_READING})", lambda m: _flag(m[1])),
    (rf"with ({_READING}) set to", lambda m: f"with {_flag(m[1])}"),
    (r"set short_rows to pad", "add --short-rows pad"),
    (r'(?<!")\b(header_row|last_row|skip_rows)\b', lambda m: _flag(m[1])),
    (r"\??cascade=true", "--cascade"),
    (r"extend the run, or raise", "raise"),
    (r"sampling\.(draws|max_draws|target_ess|chains|seed)", lambda m: _flag(m[1])),
]
_WITHOUT_A_FILE: list[Rule] = [
    (r'set "?missing"?: "drop"', "add --missing drop"),
    (
        rf'Write \{{"column": {_VALUE}, "type": "categorical"\}}, or "type": "numeric"',
        lambda m: f"Add --categorical {_typed(m[1])}, or --numeric {_typed(m[1])}",
    ),
    (rf'\{{"column": {_VALUE}, "event": {_VALUE}\}}', lambda m: f"--event {_typed(m[2])}"),
    (r'"detection": \{"substitute": "([^"]*)"\}', r"--detection \1"),
    (r'set "type": "categorical"', "list it under --categorical"),
    (r'"type": "categorical"', "--categorical"),
    (r'"(family|transform|scale)": "(\w+)"', r"--\1 \2"),
    (r'"gaussian" for a score, or give the outcome an "event"', "--family gaussian for a score, or --event VALUE"),
    (r'(?<=Remove )the "transform"', "--transform"),
    (r'a "detection" limit', 'a "detection" limit in a --spec file'),
    (r'(?<=follow-up as )"entry"', "--entry"),
    (r"\boutcome\.dispersion\b", "--dispersion"),
    (rf"missing_codes: \{{({_TEXT}): {_LIST}\}}", lambda m: f"--missing-codes {_items(m[2], m[1])}"),
    (rf"as_recorded: {_LIST}", lambda m: f"--as-recorded {_items(m[1])}"),
    (rf'give ({_TEXT}) "levels": {_LIST}', lambda m: f"add --levels {_items(m[2], m[1])}"),
    (r'give it "levels"', "list its --levels"),
    (r'give it "detection": \{"negative_limits": true\}', "add --negative-limits"),
    (r'set "random_intercepts": \[\]', "add --random-intercepts none"),
    (r'"near_ties": "keep"', "--near-ties keep"),
    (r"\bset (?=--missing-codes|--as-recorded)", "add "),
]


class Phrasing(NamedTuple):
    """`typed` has the flags on the command line, `offered` all that the command has, and `file` its spec, if any."""

    typed: frozenset[str] = frozenset()
    offered: frozenset[str] = frozenset()
    file: Path | None = None

    def text(self, text: str) -> str:
        for pattern, replacement in _ALWAYS if self.file else _ALWAYS + _WITHOUT_A_FILE:
            text = re.sub(pattern, replacement, text)
        return text

    def faults(self, faults: Iterable[Fault]) -> list[str]:
        lines = (f"{self._place(pointer)}{self.text(detail)}" for pointer, detail in faults)
        return list(dict.fromkeys(lines))

    def _place(self, pointer: str) -> str:
        """The flag that a pointer leads to, by its innermost key that has one; else the place in the file."""
        keys = pointer.replace("/outcome/transform", "/outcome_transform").split("/")[:0:-1]
        flags = [f"--{name}" for key in keys for name in _SPELLINGS.get(key, [key.replace("_", "-")])]
        for usable in (self.typed, frozenset() if self.file else self.offered):
            if flag := next((flag for flag in flags if flag in usable and flag not in ("--spec", "--jobs")), None):
                return f"{flag}: "
        return f"{self.file.name}, at {pointer}: " if self.file and pointer else f"{pointer}: " * bool(pointer)
