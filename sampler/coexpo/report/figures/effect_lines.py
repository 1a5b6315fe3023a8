"""A forest plot of any estimates: blocks of labelled lines, with their numbers beside each panel."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from coexpo.presentation import formatting as fmt
from coexpo.presentation.columns import is_clear
from coexpo.report.figures.canvas import BLUE, MARGIN, MUTED, ORANGE, PAGE, SMALL, Canvas, clipped, widest, wrapped
from coexpo.report.figures.effect_axis import effect_axis, padded
from coexpo.report.figures.intervals import LineBlock, stripes
from coexpo.results.intervals import as_ratio
from coexpo.schemas.summary import Interval

PITCH, GAP, SHARE_WIDTH = 0.155, 0.12, 1.3
REFERENCE = Interval(median=0, lower=0, upper=0)
FILLED = "A point is filled if its interval stays on one side of the vertical line of no effect."


class EffectLine(NamedTuple):
    """`texts` are its labels, and `effects` has an entry for each panel. A `total` is a bold diamond."""

    texts: Sequence[str]
    effects: Sequence[Interval | None]
    colour: str = BLUE
    total: bool = False
    share: float | None = None


def effect_lines(
    canvas: Canvas, headings: Sequence[str], panels: Sequence[str], blocks: Sequence[Sequence[EffectLine]], ratio: bool
) -> None:
    """Draw the blocks on a page-wide canvas, with every other one shaded."""
    lines = [line for block in blocks for line in block]
    write = fmt.Precision((_shown(each, ratio) for line in lines for each in line.effects), ratio)
    labels = [
        [clipped(line.texts[j], 30 if j else 64 // len(panels), wrap=True) for line in lines]
        for j in range(len(headings))
    ]
    numbers = [[_text(line.effects[j], write, ratio) for line in lines] for j in range(len(panels))]
    shares = SHARE_WIDTH * any(line.share is not None for line in lines)
    room = [1.06 * widest([heading, *texts], SMALL) + GAP for heading, texts in zip(headings, labels, strict=True)]
    beside = [widest(texts, SMALL) + 2 * GAP for texts in numbers]
    if (free := PAGE - 2 * MARGIN - sum(room) - shares) - sum(beside) < 0.9 * len(panels):
        numbers, beside = [[] for _ in panels], [GAP] * len(panels)
    width = (free - sum(beside)) / len(panels)
    titles = [wrapped(title, width + own - GAP, SMALL, "bold") for title, own in zip(panels, beside, strict=True)]
    rows = LineBlock(canvas.y + 0.12 * max(map(len, titles)) + 0.05, PITCH, len(lines), SMALL)
    ends = list(accumulate(map(len, blocks), initial=0))
    shaded = [line for start, stop in zip(ends[::2], ends[1::2], strict=False) for line in range(start, stop)]
    stripes(canvas, MARGIN - 0.04, PAGE - MARGIN, rows, shaded)

    def write_column(left: float, heading: Sequence[str], texts: Sequence[str]) -> None:
        for above, text in enumerate(reversed(heading)):
            canvas.text(left, rows.top - 0.1 - 0.12 * above, text, SMALL, weight="bold")
        for place, text in enumerate(texts):
            canvas.text(left, rows.middle(place), text, SMALL, weight="bold" if lines[place].total else "normal")

    *lefts, left = accumulate(room, initial=MARGIN)
    for at, heading, texts in zip(lefts, headings, labels, strict=True):
        write_column(at, [heading], texts)
    for j, title in enumerate(titles):
        _panel(canvas, left, width, rows, lines, j, ratio)
        write_column(left, title, [])
        write_column(left + width + GAP, [], numbers[j])
        left += width + beside[j]
    if shares:
        write_column(left, ["Signed share"], [])
        _shares(canvas, left, rows, [line.share or 0 for line in lines])
    canvas.y = rows.bottom + 0.2


def _shown(effect: Interval | None, ratio: bool) -> Interval | None:
    return as_ratio(effect) if effect and ratio else effect


def _text(effect: Interval | None, write: fmt.Precision, ratio: bool) -> str:
    shown = _shown(effect, ratio)
    return f"{fmt.no_effect(ratio)} (reference)" if effect is REFERENCE else write(shown) if shown else ""


def _panel(
    canvas: Canvas, left: float, width: float, rows: LineBlock, lines: Sequence[EffectLine], j: int, ratio: bool
) -> None:
    drawn = [(place, line, effect) for place, line in enumerate(lines) if (effect := line.effects[j])]
    y, low, high = np.reshape([(place, effect.lower, effect.upper) for place, _, effect in drawn], (-1, 3)).T
    axes = canvas.axes(left, rows.top, width, rows.bottom - rows.top)
    effect_axis(axes, padded(low.min(initial=0), high.max(initial=0)), ratio, width)
    axes.set_ylim(len(lines) - 0.5, -0.5)
    axes.hlines(y, low, high, [line.colour for _, line, _ in drawn], linewidth=1.1)
    for total, marker, size in (False, "o", 15), (True, "D", 19):
        if own := [each for each in drawn if each[1].total == total]:
            edges = [MUTED if effect is REFERENCE else line.colour for _, line, effect in own]
            fills = [line.colour if is_clear(effect) else "white" for _, line, effect in own]
            points = [effect.median for _, _, effect in own], [place for place, _, _ in own]
            axes.scatter(*points, size, fills, marker=marker, edgecolors=edges, linewidths=0.85, zorder=3)


def _shares(canvas: Canvas, left: float, rows: LineBlock, shares: list[float]) -> None:
    axes = canvas.axes(left, rows.top, SHARE_WIDTH - 0.1, rows.bottom - rows.top)
    axes.barh(range(len(shares)), shares, 0.6, color=[ORANGE if share > 0 else BLUE for share in shares], linewidth=0)
    axes.axvline(0, color=MUTED, linewidth=0.5)
    axes.set(xlim=(-1, 1), ylim=(len(shares) - 0.5, -0.5), yticks=[])
    axes.set_xticks([-1, 0, 1], [f"{fmt.MINUS}100%", "0", "100%"])
    axes.spines["left"].set_visible(False)
