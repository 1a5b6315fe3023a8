"""One panel of a forest plot: a point and an interval on each line."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from coexpo.presentation import formatting as fmt
from coexpo.priors.models import PRIORS
from coexpo.report.figures.canvas import BAND, BLUE, GREEN, INK, MUTED, ORANGE, PURPLE, Canvas
from coexpo.report.figures.effect_axis import effect_axis, padded
from coexpo.results.comparison import ML_METHODS, ComparisonCell, ComparisonColumn, ComparisonRow

LOOKS = dict(zip(ML_METHODS, [(MUTED, "s"), (INK, "s")], strict=True))
LOOKS |= {name: (colour, "o") for name, colour in zip(PRIORS, cycle([GREEN, BLUE, PURPLE, ORANGE]))}
FARTHEST_POINT = 2.0
"""How many times its usual reach the axis may grow, to show a maximum-likelihood estimate."""


class IntervalMark(NamedTuple):
    line: int
    column: ComparisonColumn
    cell: ComparisonCell


class LineBlock(NamedTuple):
    """Where a block of lines stands on the canvas, and the size of its type."""

    top: float
    pitch: float
    number: int
    size: float

    def middle(self, line: int) -> float:
        return self.top + (line + 0.5) * self.pitch

    @property
    def bottom(self) -> float:
        return self.top + self.number * self.pitch


def stripes(canvas: Canvas, left: float, right: float, lines: LineBlock, shaded: Iterable[int]) -> None:
    from matplotlib.collections import PolyCollection

    tops = [lines.top + line * lines.pitch for line in shaded]
    boxes = [[(left, y), (right, y), (right, y + lines.pitch), (left, y + lines.pitch)] for y in tops]
    canvas.figure.add_artist(PolyCollection(boxes, facecolor=BAND, linewidth=0, transform=canvas.inches, zorder=-1))


def ends_of(marks: Iterable[IntervalMark]) -> tuple[float, float]:
    """Every posterior interval fits. The wildest quarter of the maximum-likelihood ones may not flatten the rest."""
    found = [(m.column.method in ML_METHODS, m.cell.effect.lower, m.cell.effect.upper) for m in marks if m.cell.effect]
    posterior, ml = (np.reshape([e[1:] for e in found if e[0] == kind], (-1, 2)) for kind in (False, True))
    low, high = posterior.min(initial=0), posterior.max(initial=0)
    if len(ml):
        reach = max(-low, high, float(np.quantile(np.abs(ml).max(axis=1), 0.75, method="lower")))
        points = np.clip(1.1 * ml.mean(axis=1), -FARTHEST_POINT * reach, FARTHEST_POINT * reach)
        low = min(low, points.min(), max(ml.min(), -reach))
        high = max(high, points.max(), min(ml.max(), reach))
    return padded(low, high)


def panel(
    canvas: Canvas,
    left: float,
    width: float,
    lines: LineBlock,
    marks: Sequence[IntervalMark],
    ends: tuple[float, float],
    ratio: bool,
) -> bool:
    """Draw the marks, and say whether any interval runs off the axis."""
    axes = canvas.axes(left, lines.top, width, lines.bottom - lines.top)
    effect_axis(axes, ends, ratio, width)
    axes.set_ylim(lines.number - 0.5, -0.5)
    if lines.number * lines.pitch > 12:
        axes.tick_params(top=True, labeltop=True)
    dot, cut = min(4.2 if width > 1.2 else 3.4, 0.52 * 72 * lines.pitch), False
    for line, _, cell in marks:
        if cell.effect is None:
            box = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
            style = {"color": MUTED, "bbox": box}
            canvas.text(left + width / 2, lines.middle(line), cell.lack, lines.size - 1, "center", **style)
    for method, (colour, shape) in LOOKS.items():
        drawn = [
            (line, cell.effect.median, cell.effect.lower, cell.effect.upper, cell.prior_driven)
            for line, column, cell in marks
            if column.method == method and cell.effect
        ]
        if not drawn:
            continue
        y, median, lower, upper, driven = np.array(drawn).T
        dashes = [(0, (2, 1.2)) if each else "solid" for each in driven]
        axes.hlines(y, np.clip(lower, *ends), np.clip(upper, *ends), colour, dashes, linewidth=0.27 * dot)  # type: ignore[arg-type]
        for beyond, end, arrow in (lower < ends[0], ends[0], "<"), (upper > ends[1], ends[1], ">"):
            if beyond.any():
                axes.plot([end] * beyond.sum(), y[beyond], arrow, color=colour, ms=0.75 * dot, mew=0, clip_on=False)
                cut = True
        clear = (lower > 0) | (upper < 0)
        for which, fill in (clear, colour), (~clear, "white"):
            size = dot * (0.85 if shape == "s" else 1)
            axes.plot(median[which], y[which], shape, color=colour, mfc=fill, ms=size, mew=0.21 * dot, zorder=3)
    return cut


def key(marks: Sequence[IntervalMark], level: float, cut: bool) -> str:
    ml = any(mark.column.method in ML_METHODS for mark in marks)
    sentences = [
        f"Posterior medians with {fmt.percent(level)} credible intervals",
        "; squares are maximum likelihood (ML) with confidence intervals" * ml,
        ". A point is filled if its interval stays on one side of the vertical line of no effect.",
        " A dashed interval is driven by the prior." * any(mark.cell.prior_driven for mark in marks),
        " An arrow marks an interval that runs off the axis." * cut,
    ]
    return "".join(sentences)


def common_step(rows: Iterable[ComparisonRow]) -> str | None:
    return fmt.per_in_common(cell for row in rows for cell in row.cells if cell)
