"""Words faults and cautions for the command line: pointers and remedies become the flags that set them."""

import csv
import io
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from coexpo.errors import Fault, Message, Remedy
from coexpo_cli.flags import ReadFlags, SpecFlags

_SPELLINGS = {  # of the keys whose flag is not simply their name
    "priors": ("priors", "prior"),
    "ratio_ranges": ("ratio-ranges", "ratio-range"),
    "difference_ranges": ("difference-ranges", "difference-range"),
    "substitute": ("detection",),
    "derived": ("derive",),
    "flag": ("detection-flag",),
    "limit": ("detection-limit",),
    "weights": ("contrast", "weights"),
    "survey": ("weights", "psu", "survey-strata"),
    "model": ("prior",),
    "modifier": ("by",),
    "categories": ("cut-points", "categories"),
    "reference": ("versus",),
    "most": ("plot-most",),
}


_FLAGS = {*vars(SpecFlags), *vars(ReadFlags), "cascade"}


def _as_flag(remedy: Remedy) -> str | None:
    """A flag and its value, ready to paste. None if only a spec file can say it."""
    key, value = remedy.key.replace("outcome.transform", "outcome_transform").rpartition(".")[2], remedy.value
    key, name = "by" if key == "modifier" else key, remedy.column if key in ("levels", "spline") else None
    if key == "type":
        key, value = value, [remedy.column]
    elif key == "missing_codes":
        [(name, value)] = value.items()
    elif key == "detection":
        [(key, value)] = value.items()
        key = "detection" if key == "substitute" else key
    elif key == "survey":
        return "--weights, --survey-strata and --psu"
    flag = "--" + key.replace("_", "-")
    return None if key not in _FLAGS else flag if value is None or value is True else f"{flag} {_word(value, name)}"


def _word(value: Any, name: str | None) -> str:
    if isinstance(value, list):
        csv.writer(line := io.StringIO(), lineterminator="").writerow(value or ["none"])
        value = line.getvalue()
    return shlex.quote(f"{name}={value}" if name else str(value))


class Phrasing(NamedTuple):
    """`typed` has the flags on the command line, `offered` all that the command has, and `file` its spec, if any."""

    typed: frozenset[str] = frozenset()
    offered: frozenset[str] = frozenset()
    file: Path | None = None

    def text(self, message: Message) -> str:
        return message.worded(self._remedy)

    def _remedy(self, remedy: Remedy) -> str:
        """Whoever wrote a spec file is told what to write there."""
        if remedy.action == "raise":
            return "raise --draws or --max-draws"
        if self.file and not remedy.key.startswith("reading."):
            return remedy.text
        if (flag := _as_flag(remedy)) and remedy.column and remedy.key == "spline" and remedy.action == "remove":
            return "name the exposures that bend, as in --spline 'pcb_*=4'"
        return f"{'add' if remedy.action == 'set' else 'remove'} {flag}" if flag else f"{remedy.text} in a --spec file"

    def faults(self, faults: Iterable[Fault]) -> list[str]:
        return list(dict.fromkeys(self._place(fault.pointer) + self.text(fault) for fault in faults))

    def _place(self, pointer: str) -> str:
        """The flag that a pointer leads to, by its innermost key that has one; else the place in the file."""
        keys = (
            pointer.replace("/outcome/transform", "/outcome_transform")
            .replace("/survey/strata", "/survey/survey_strata")
            .split("/")[:0:-1]
        )
        flags = [f"--{name}" for key in keys for name in _SPELLINGS.get(key, [key.replace("_", "-")])]
        for usable in (self.typed, frozenset() if self.file else self.offered):
            if flag := next((flag for flag in flags if flag in usable and flag not in ("--spec", "--jobs")), None):
                return f"{flag}: "
        return f"{self.file.name}, at {pointer}: " if self.file and pointer else f"{pointer}: " * bool(pointer)
