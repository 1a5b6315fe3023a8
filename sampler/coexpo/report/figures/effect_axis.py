"""The axis of an effect. Effects are always plotted as coefficients, which makes a ratio's axis logarithmic."""

import math

import numpy as np

from coexpo.presentation import formatting as fmt
from coexpo.report.figures.canvas import SMALL, Axes, width_of

LADDERS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 3, 5), (1, 2, 5), (1, 3), (1,))
ENOUGH = 3
NARROW = math.log(4)
LABEL_GAP, OVERHANG = 0.07, 0.03
LARGEST_LOG = 300.0


def axis_name(measure: str, ratio: bool) -> str:
    return fmt.capital(measure) + " (log scale)" * ratio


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
    """Labels by position: the densest set of round values that keep apart, or else as much of a set as does."""
    inch = (high - low) / width
    best: dict[float, str] = {}
    outermost: dict[float, str] = {}
    for values in _candidates(low, high, ratio):
        places = np.log(values) if ratio else values
        labels = {float(at): fmt.short(v, 7) for at, v in zip(places, values, strict=True) if low <= at <= high}
        reach = {at: width_of(text, SMALL) * inch / 2 for at, text in labels.items()}
        inside = [at for at in labels if min(at - low, high - at) + OVERHANG * inch >= reach[at]]
        kept: list[float] = []
        for at in sorted(inside, key=abs):
            if all(abs(at - other) >= reach[at] + reach[other] + LABEL_GAP * inch for other in kept):
                kept.append(at)
        if len(kept) == len(inside) >= ENOUGH:
            return {at: labels[at] for at in inside}
        if len(kept) >= min(len(best), ENOUGH):
            best = {at: labels[at] for at in sorted(kept)}
        outermost = outermost or {at: labels[at] for at in inside[:1] + inside[-1:]}
    return best if len(best) > 1 else outermost


def _candidates(low: float, high: float, ratio: bool) -> list[np.ndarray]:
    """Sets of round values, from the densest to the sparsest."""
    from matplotlib.ticker import MaxNLocator

    if ratio and high - low > NARROW:
        first, last = (round(float(np.clip(end, -LARGEST_LOG, LARGEST_LOG)) / math.log(10)) for end in (low, high))
        powers = np.arange(first - 1, last + 1)
        ladders = [np.outer(10.0**powers, ladder).ravel() for ladder in LADDERS]
        return ladders + [10.0 ** powers[powers % step == 0] for step in (2, 3, 5, 10, 25, 100)]
    ends = np.exp(np.clip([low, high], -LARGEST_LOG, LARGEST_LOG)) if ratio else (low, high)
    found = [MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(*ends) for bins in (10, 6, 4, 3, 2)]
    rounded = [np.round(values, 9 - math.floor(math.log10(np.ptp(values)))) for values in found]
    return [values[values > 0] if ratio else values for values in rounded]


def round_ticks(axes: Axes) -> None:
    axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(lambda value, _: fmt.short(float(f"{value:.12f}"), 6))


def padded(low: float, high: float, share: float = 0.06) -> tuple[float, float]:
    """Ends that include no effect, with a margin."""
    low, high = min(low, 0), max(high, 0)
    margin = share * (high - low) or 0.1
    return low - margin, high + margin
