"""The axis of an effect. Effects are always plotted as coefficients, which makes a ratio's axis logarithmic."""

import math
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from coexpo.report import words
from coexpo.report.figures.canvas import SMALL, width_of

LADDERS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 3, 5), (1, 2, 5), (1, 3), (1,))
NARROW = math.log(4)
LABEL_GAP, OVERHANG = 0.07, 0.03
LARGEST_LOG = 300.0


def axis_name(measure: str) -> str:
    return words.capital(measure) + (" (log scale)" if measure != "difference" else "")


def effect_axis(axes: Axes, ends: tuple[float, float], ratio: bool, width: float, line: bool = True) -> None:
    """Set the horizontal axis of a panel `width` inches wide, and draw the line of no effect."""
    axes.set_xlim(*ends)
    marks = ticks(*ends, ratio, width)
    axes.set_xticks(list(marks), list(marks.values()))
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    if line:
        axes.axvline(0, color="#8A9099", linewidth=0.5, zorder=1)


def ticks(low: float, high: float, ratio: bool, width: float) -> dict[float, str]:
    """The most round values whose labels keep apart, by position."""
    inch = (high - low) / width
    marks: dict[float, str] = {}
    for values in _candidates(low, high, ratio):
        positions = np.log(values) if ratio else values
        found = {float(at): words.short(v, 7) for at, v in zip(positions, values, strict=True) if low <= at <= high}
        found = {
            at: text
            for at, text in found.items()
            if min(at - low, high - at) / inch + OVERHANG >= width_of(text, SMALL) / 2
        }
        needs = [(at, (width_of(text, SMALL) + LABEL_GAP) * inch / 2) for at, text in found.items()]
        marks = found or marks
        if found and all(left + reach <= right - other for (left, reach), (right, other) in pairwise(needs)):
            break
    return marks


def _candidates(low: float, high: float, ratio: bool) -> list[np.ndarray]:
    """Sets of round values, from the densest to the sparsest."""
    if ratio and high - low > NARROW:
        first, last = (round(float(np.clip(end, -LARGEST_LOG, LARGEST_LOG)) / math.log(10)) for end in (low, high))
        powers = np.arange(first - 1, last + 1)
        ladders = [np.outer(10.0**powers, ladder).ravel() for ladder in LADDERS]
        return ladders + [10.0 ** powers[powers % step == 0] for step in (2, 3, 5, 10, 25, 100)]
    ends = np.exp(np.clip([low, high], -LARGEST_LOG, LARGEST_LOG)) if ratio else (low, high)
    found = [MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(*ends) for bins in (8, 6, 4, 3, 2, 1)]
    rounded = [np.where(np.abs(values) < 1e-9 * np.ptp(values), 0, values) for values in map(np.asarray, found)]
    return [values[values > 0] if ratio else values for values in rounded]


def padded(low: float, high: float, share: float = 0.06) -> tuple[float, float]:
    """Ends that include no effect, with a margin."""
    low, high = min(low, 0), max(high, 0)
    margin = share * (high - low) or 0.1
    return low - margin, high + margin
