"""Imputed values beside the observed ones, with a panel for each variable."""

import numpy as np

from coexpo.presentation import formatting as fmt
from coexpo.report.figures.base import FigureOptions, FigureType, choose
from coexpo.report.figures.canvas import BLUE, GREEN, MUTED, ORANGE, PAGE, SMALL, Axes, Canvas, Picture, clipped
from coexpo.results.fit_set import FitSet
from coexpo.results.imputed import IMPUTED, KINDS, NOTE, TITLE, Imputed, ValueGroup

MOST_PANELS = 24
COLOURS = {"observed": BLUE, "missing": ORANGE, "censored": GREEN}
KEY = "Points are medians, thick lines quartiles, and thin lines the 10th to 90th percentiles. Bars are shares."


def _draw(answer: Imputed, fits: FitSet, request: FigureOptions) -> Picture:
    observed = [column.groups[0].count for column in answer.columns]
    scores = [-count if isinstance(count, int) else -np.inf for count in observed]
    places, left_out = choose(
        [each.name for each in answer.columns], scores, request, MOST_PANELS, "most imputed values"
    )
    columns, across = [answer.columns[j] for j in places], max(2, min(len(places), 3))
    canvas, kinds = Canvas(TITLE, fits.alarm, PAGE), {group.kind for each in columns for group in each.groups}
    canvas.legend({name: {"color": COLOURS[kind], "linewidth": 3} for kind, name in KINDS.items() if kind in kinds})
    for column, axes in zip(columns, canvas.grid([each.name for each in columns], across, 0.6), strict=True):
        axes.spines["left"].set_visible(False)
        axes.set_yticks([])
        if groups := [group for group in column.groups if group.percentiles]:
            _ranges(axes, groups)
        elif groups := [group for group in column.groups if group.shares]:
            _shares(axes, groups)
        else:
            axes.set_xticks([])
            axes.text(0.5, 0.5, "Too few people to show", size=SMALL, color=MUTED, ha="center")
    return canvas.finish(KEY, NOTE, left_out)


def _ranges(axes: Axes, groups: list[ValueGroup]) -> None:
    ends, lines = np.array([group.percentiles for group in groups]).T, range(len(groups))
    colours, logged = [COLOURS[group.kind] for group in groups], ends.min() > 0 and ends.max() > 20 * ends.min()
    if logged:
        axes.set_xscale("log")
        axes.minorticks_off()
        axes.locator_params("x", subs=(1, 3) if ends.max() < 1000 * ends.min() else (1,))
    else:
        axes.locator_params("x", nbins=4)
    axes.hlines(lines, ends[0], ends[4], colours, linewidth=0.9)
    axes.hlines(lines, ends[1], ends[3], colours, linewidth=4)
    axes.scatter(ends[2], lines, 14, "white", edgecolors=colours, linewidths=0.9, zorder=3)
    axes.set_ylim(len(groups) - 0.4, -0.6)
    axes.xaxis.set_major_formatter(lambda value, _: fmt.short(value))


def _shares(axes: Axes, groups: list[ValueGroup]) -> None:
    names = list(groups[0].shares or ())
    for place, group in enumerate(groups):
        at = np.arange(len(names)) + 0.35 * (place - (len(groups) - 1) / 2)
        axes.bar(at, list((group.shares or {}).values()), 0.33, color=COLOURS[group.kind], linewidth=0)
    axes.set_xticks(range(len(names)), [fmt.visible(clipped(name, max(4, 36 // len(names)))) for name in names])


BESIDE_OBSERVED = FigureType("imputed", "Imputed values beside the observed ones", IMPUTED, _draw, section="data")
