"""How numbers and names are written, wherever a result is shown."""

import math
import re
from collections.abc import Iterable, Mapping
from statistics import median_high
from typing import Any

from coexpo.errors import Caution
from coexpo.schemas.summary import Interval, PerStep, Summary

MINUS = "\N{MINUS SIGN}"
MOST_DECIMALS = 7
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def visible(text: str) -> str:
    """Text with no character that a terminal would obey, that XML forbids, or that turns its neighbours around."""
    return _CONTROLS.sub(" ", text)


def inert(text: str) -> str:
    """Text that a spreadsheet will show and not run."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def distinct(names: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """The names, with underscores added to any that is taken, such as an exposure called `chain`."""
    taken, found = set(reserved), []
    for name in names:
        while name in taken:
            name += "_"
        taken.add(name)
        found.append(name)
    return found


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def series(items: Iterable[str], most: int = 12) -> str:
    """A list as prose: a, b and c. Semicolons part items that have commas."""
    names = list(items)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} others"]
    comma, last = ("; ", "; and ") if any(", " in name for name in names) else (", ", " and ")
    return last.join(filter(None, [comma.join(names[:-1]), *names[-1:]]))


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def no_effect(ratio: bool) -> str:
    return "1" if ratio else "0"


def subject(estimated: Iterable[Any]) -> str:
    """What some summaries, or a comparison's columns, estimate. A title: Odds ratios for diabetes."""
    fits = list(estimated)
    measures, outcomes = dict.fromkeys(fit.measure for fit in fits), dict.fromkeys(fit.outcome for fit in fits)
    link = "for" if any(fit.ratio for fit in fits) else "in"
    prior = f" under {fits[0].prior}" if len(fits) == 1 and isinstance(fits[0], Summary) else ""
    return capital(f"{series(f'{measure}s' for measure in measures)} {link} {series(outcomes, 4)}{prior}")


def per(step: str | None, kind: str | None) -> str:
    """What an effect refers to, as it reads after the effect."""
    return f"{'per' if kind == 'increase' else 'for'} {step}"


def per_in_common(effects: Iterable[PerStep]) -> str | None:
    """A sentence, if all effects are per the same step."""
    if len(steps := {(each.step, each.step_kind) for each in effects}) != 1:
        return None
    step, kind = steps.pop()
    exposed = "Each effect compares the exposed (1) with the unexposed (0)."
    return exposed if kind == "exposed" else f"Each effect is {per(step, kind)}."


def not_converged(labels: Iterable[str] = ()) -> str:
    """The warning on everything that shows such a fit. Name the fits only where there are several."""
    which = series(labels, 6)
    return visible(f"NOT CONVERGED{f' ({which})' * bool(which)}: do not report these numbers. Extend the run first.")


def incomplete(absent: Mapping[str, str]) -> str | None:
    """The notice on everything that shows a batch, if some of its fits have no result."""
    which = series(f"{label} ({status})" for label, status in absent.items())
    return visible(f"INCOMPLETE: there is no result for {which}.") if absent else None


def cautions(summaries: Mapping[str, Summary]) -> dict[Caution, list[str]]:
    """Each caution but the convergence verdict, with the labels of the fits that have it."""
    found: dict[Caution, list[str]] = {}
    for label, summary in summaries.items():
        for caution in summary.diagnostics.cautions:
            if caution.code != "not_converged":
                found.setdefault(caution, []).append(label)
    return found


def fixed(value: float, decimals: int) -> str:
    return f"{value:z,.{decimals}f}".replace("-", MINUS)


def significant(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits, with no exponent unless the number is extreme."""
    if value == 0:
        return "0"
    if not 1e-5 <= abs(value) < 1e9:
        return f"{value:.{digits - 1}e}".replace("-", MINUS)
    return fixed(value, max(0, digits - 1 - math.floor(math.log10(abs(value)))))


def short(value: float, digits: int = 3) -> str:
    """The same without trailing zeros, for prose and axes."""
    text = significant(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def probability(value: float) -> str:
    """A share of draws, which is never shown as a certainty."""
    return "<0.01" if value < 0.005 else ">0.99" if value > 0.995 else f"{value:.2f}"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.{3 if value < 0.1 else 2}f}"


class Precision:
    """The decimals for a set of intervals: two digits of a typical width, and more for a far narrower one."""

    def __init__(self, intervals: Iterable[Interval | None], ratio: bool) -> None:
        widths = [each.upper - each.lower for each in intervals if each and each.upper > each.lower]
        self._ratio = ratio
        self._decimals = max(2 * ratio, _first_digit(median_high(widths)) + 1 if widths else 2)

    def __call__(self, interval: Interval) -> str:
        width = interval.upper - interval.lower
        decimals = _first_digit(width) + 1 if 0 < width < 10.0**-self._decimals else self._decimals
        median, lower, upper = (self._one(each, decimals) for each in (interval.median, interval.lower, interval.upper))
        return f"{median} ({lower}, {upper})"

    def _one(self, value: float, decimals: int) -> str:
        if self._ratio and decimals <= 2 and not 0.01 <= value < 100:
            return "<0.01" if value < 1 else ">9,999" if value > 9999 else fixed(value, 0)
        if abs(value) >= 1e9 or (decimals > MOST_DECIMALS and not self._ratio):
            return significant(value)
        return fixed(value, min(decimals, MOST_DECIMALS))


def _first_digit(value: float) -> int:
    """The decimal place of a positive number's first digit."""
    return -math.floor(math.log10(value))
