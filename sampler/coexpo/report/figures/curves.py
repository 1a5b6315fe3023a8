"""Exposure-response figures: curves, the overall effect, and two-exposure surfaces."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from coexpo.design.terms.encodings import transformed
from coexpo.errors import refusal
from coexpo.presentation import formatting as fmt
from coexpo.presentation.percent_change import in_percent
from coexpo.report.figures.base import FigureOptions, FigureType, choose, clearness
from coexpo.report.figures.canvas import BLUE, INK, MARGIN, MUTED, PAGE, RULE, SMALL, Axes, Canvas, Picture, clipped
from coexpo.report.figures.effect_axis import axis_name, padded, ticks
from coexpo.results.curves import CLEAR_BEND, CURVES, Curves
from coexpo.results.fit_set import FitSet
from coexpo.results.overall import OVERALL, Overall
from coexpo.results.pair_surfaces import PAIR_SURFACES, PairSurfaces
from coexpo.schemas.answers import Effects
from coexpo.schemas.summary import Interval

MOST_PANELS, INDENT = 24, 0.42


def _bands(
    canvas: Canvas, answer: Effects, titles: list[str], lines: Sequence[Sequence[Interval]]
) -> Iterator[tuple[Axes, float]]:
    """Panels that share their vertical axis of effects, each with its width."""
    across = len(titles) if len(titles) < 4 else 3 if len(titles) in (5, 6, 9) else 2 if len(titles) == 4 else 4
    width = (canvas.width - 2 * MARGIN) / across - 0.2 - INDENT
    height, top = min(0.85 * width, 1.8), canvas.y
    ends = padded(
        min(each.lower for line in lines for each in line), max(each.upper for line in lines for each in line)
    )
    ends = ends[0], ends[1] + 0.08 * (ends[1] - ends[0])
    marks = ticks(*ends, answer.ratio, 1.2 * height)
    for axes in canvas.grid(titles, across, height, INDENT):
        axes.axhline(0, color="#8A9099", linewidth=0.5, zorder=1)
        axes.set_ylim(*ends)
        axes.set_yticks(list(marks), list(marks.values()))
        yield axes, width
    name = axis_name(answer.measure, answer.ratio)
    canvas.text(MARGIN + 0.02, (top + canvas.y) / 2 - 0.08, name, ha="center", rotation=90, rotation_mode="anchor")


def _band(axes: Axes, x: ArrayLike, line: Sequence[Interval]) -> None:
    median, lower, upper = np.array([(each.median, each.lower, each.upper) for each in line]).T
    axes.fill_between(x, lower, upper, color=BLUE, alpha=0.2, linewidth=0)
    axes.plot(x, median, color=BLUE, linewidth=1.3)
    axes.margins(x=0)


def _own_units(values: ArrayLike, transform: str, inches: float) -> tuple[np.ndarray, dict[float, str]]:
    """Where an exposure's values stand on its axis, which is logarithmic if the model's scale is; and the ticks."""
    logged = transform in ("log", "log2", "log10")
    places = transformed(np.asarray(values, float), "log" if logged else None)
    return places, ticks(places.min(), places.max(), logged, inches)


def _canvas(title: str, fits: FitSet, panels: int, percent: bool = True) -> Canvas:
    summary = in_percent(fits.first.summary) if percent else fits.first.summary
    return Canvas(f"{title}: {summary.outcome} under {summary.prior}", fits.alarm, PAGE if panels > 1 else PAGE / 2)


def _curves(answer: Curves, fits: FitSet, request: FigureOptions) -> Picture:
    scores = [max(map(clearness, each.points)) for each in answer.exposures]
    places, left_out = choose([each.name for each in answer.exposures], scores, request, MOST_PANELS)
    if not (curves := [answer.exposures[j] for j in places]):
        raise refusal("withheld", "Every curve is withheld, since it would disclose a few people's values.")
    canvas = _canvas("Exposure-response curves", fits, len(curves))
    panels = _bands(canvas, answer, [each.name for each in curves], [each.points for each in curves])
    for (axes, width), curve in zip(panels, curves, strict=True):
        x, marks = _own_units([point.value for point in curve.points], curve.transform, width)
        _band(axes, x, curve.points)
        axes.set_xticks(list(marks), list(marks.values()))
        rug = x[[point.percentile is not None and point.percentile % 5 == 0 for point in curve.points]]
        axes.vlines(rug, 0, 0.045, INK, linewidth=0.5, transform=axes.get_xaxis_transform())
        clear, evidence = curve.bend_evidence >= CLEAR_BEND, f"bend {fmt.probability(curve.bend_evidence)}"
        style: dict[str, Any] = {"color": INK, "weight": "bold"} if clear else {"color": MUTED}
        axes.text(0.04, 0.99, evidence, size=SMALL - 0.5, va="top", transform=axes.transAxes, **style)
    canvas.axis_label("Exposure, in its own units")
    edge = min(point.percentile for point in curves[0].points if point.percentile)
    key = (
        f"Posterior medians with {fmt.percent(answer.level)} credible bands, over the middle {100 - 2 * edge:g}% of "
        "the data. Marks on the axis are every fifth percentile."
    )
    return canvas.finish(key, *answer.notes, left_out)


def _overall(answer: Overall, fits: FitSet, _: FigureOptions) -> Picture:
    groups = answer.groups[:MOST_PANELS]
    canvas = _canvas("Overall effect of the mixture", fits, len(groups))
    panels = _bands(canvas, answer, [each.name for each in groups], [each.effects for each in groups])
    for (axes, _width), group in zip(panels, groups, strict=True):
        _band(axes, group.percentiles, group.effects)
        axes.set_xticks([each for each in (10, 25, 50, 75, 90) if each in group.percentiles])
    canvas.axis_label("Percentile of every exposure in the group")
    left_out = f"The table has the other {len(answer.groups) - len(groups)} classes." * (groups != answer.groups)
    return canvas.finish(f"Posterior medians with {fmt.percent(answer.level)} credible bands.", *answer.notes, left_out)


def _pair_surfaces(answer: PairSurfaces, fits: FitSet, _: FigureOptions) -> Picture:
    if not answer.surfaces:
        raise refusal("not_applicable", "No product is of two measured exposures, so there is no surface to draw.")
    canvas, side = _canvas("Two exposures together", fits, 2, percent=False), 2.25
    reach = max(abs(p.median) for each in answer.surfaces for row in each.points for p in row if p.observed) or 1
    top = canvas.y
    for place, each in enumerate(answer.surfaces):
        axes = canvas.axes(MARGIN + 0.55 + place % 2 * (side + 0.75), top + place // 2 * (side + 0.5), side, side)
        x, across = _own_units([row[0].first for row in each.points], each.transforms[0], side)
        y, up = _own_units([point.second for point in each.points[0]], each.transforms[1], side)
        medians, observed = np.array([[(p.median, p.observed) for p in row] for row in each.points]).T
        levels = np.linspace(-reach, reach, 22)
        image = axes.contourf(x, y, medians, levels, cmap="RdBu_r", extend="both")
        axes.contourf(x, y, observed, [-1, 0.5], colors=RULE, alpha=0.85)
        sure = np.array([[point.lower > 0 or point.upper < 0 for point in row] for row in each.points]).T
        axes.plot(*(grid[sure & (observed > 0)] for grid in np.meshgrid(x, y)), ".", color=INK, ms=1.3, mew=0.4)
        axes.set(xlabel=clipped(each.first), ylabel=clipped(each.second), xlim=x[[0, -1]], ylim=y[[0, -1]])
        axes.set_xticks(list(across), list(across.values()))
        axes.set_yticks(list(up), list(up.values()))
    left = MARGIN + min(2, len(answer.surfaces)) * (side + 0.75)
    bar = canvas.figure.colorbar(
        image, canvas.axes(left, top, 0.1, side), label=axis_name(answer.measure, answer.ratio)
    )
    marks = ticks(-reach, reach, answer.ratio, side)
    bar.set_ticks(list(marks), labels=list(marks.values()))
    bar.outline.set_linewidth(0.4)
    canvas.y = top + (len(answer.surfaces) + 1) // 2 * (side + 0.5) - 0.12
    key = (
        f"Posterior medians, in the exposures' own units. At a dot, the {fmt.percent(answer.level)} interval excludes "
        "no effect. Grey marks values that few people have."
    )
    return canvas.finish(key, *answer.notes)


FIGURES = (
    FigureType("curves", "Exposure-response curves", CURVES, _curves, section="shape"),
    FigureType("overall", "The overall effect of the mixture", OVERALL, _overall, OVERALL.in_folder, "joint"),
    FigureType("pair_surfaces", "Two exposures together", PAIR_SURFACES, _pair_surfaces, section="shape"),
)
