"""The figure of the posterior predictive check."""

from collections.abc import Sequence

import numpy as np

from coexpo.presentation import formatting as fmt
from coexpo.report.figures.base import FigureOptions, FigureType
from coexpo.report.figures.canvas import BLUE, INK, MARGIN, ORANGE, PAGE, SMALL, Axes, Canvas, Picture
from coexpo.report.figures.effect_axis import round_ticks
from coexpo.results.fit_set import FitSet
from coexpo.results.predictive import PREDICTIVE, CheckedStatistic, Predictive


def _draw(answer: Predictive, fits: FitSet, _: FigureOptions) -> Picture:
    summary = fits.first.summary
    canvas = Canvas(f"Observed and simulated {summary.outcome} under {summary.prior}", fits.alarm)
    dot = {"linestyle": "none", "markevery": [1], "markersize": 4}
    band = {"color": BLUE, "alpha": 0.35, "linewidth": 6, "solid_capstyle": "butt"}
    keys = {
        f"Simulated from the fit ({fmt.percent(answer.level)} range)": band,
        "Observed": dot | {"color": INK, "marker": "o"},
        "Observed, outside the range": dot | {"color": ORANGE, "marker": "D"},
    }
    canvas.legend(dict(list(keys.items())[: 2 + any(s.surprising for s in answer.statistics + answer.calibration)]))
    top, middle = canvas.y + 0.2, PAGE / 2 + 0.3
    height = max(1.9 if answer.calibration else 0.2, 0.5 * len(answer.statistics) - 0.3)
    title = "Outcome by fitted value" + ": too few to show" * (not answer.calibration)
    canvas.text(MARGIN, top - 0.14, title, weight="bold")
    axes = canvas.axes(MARGIN + 0.55, top, middle - 1.05, height)
    groups = np.arange(1, len(answer.calibration) + 1)
    _ranges(axes, groups, answer.calibration, vertical=True)
    axes.set_visible(bool(answer.calibration))
    round_ticks(axes)
    axes.set(
        xticks=groups, xlabel="Group of rows, from the lowest fitted values to the highest", ylabel=answer.quantity
    )
    canvas.text(middle, top - 0.14, "The outcome as a whole", weight="bold")
    for place, each in enumerate(answer.statistics):
        y = top + place * 0.5
        canvas.text(middle, y + 0.03, each.name, SMALL)
        strip = canvas.axes(middle, y + 0.08, PAGE - MARGIN - middle - 0.1, 0.15)
        _ranges(strip, np.zeros(1), [each], vertical=False)
        round_ticks(strip)
        strip.set_yticks([])
        strip.spines["left"].set_visible(False)
    canvas.y = top + height + 0.35
    return canvas.finish(*answer.notes)


def _ranges(axes: Axes, places: np.ndarray, statistics: Sequence[CheckedStatistic], vertical: bool) -> None:
    rows = [(s.replicated.lower, s.replicated.upper, s.observed, s.surprising) for s in statistics]
    lower, upper, observed, odd = np.reshape(rows, (-1, 4)).T
    (axes.vlines if vertical else axes.hlines)(places, lower, upper, BLUE, alpha=0.35, linewidth=6)
    for which, marker, colour in (odd == 0, "o", INK), (odd == 1, "D", ORANGE):
        point = places[which], observed[which]
        axes.plot(*(point if vertical else point[::-1]), marker, color=colour, markersize=4, clip_on=False)
    axes.margins(0.08)


PREDICTIVE_CHECK = FigureType("predictive", "Observed outcomes beside simulated ones", PREDICTIVE, _draw)
