"""Heat maps over pairs of exposures: their correlations, and the probability of the same effect."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from coexpo.numerics.arrays import Floats
from coexpo.presentation import formatting as fmt
from coexpo.presentation.columns import by_class
from coexpo.report.figures.base import FigureOptions, FigureType, choose, choose_exposures
from coexpo.report.figures.canvas import (
    INK,
    MARGIN,
    PAGE,
    RULE,
    SMALL,
    TEXT,
    TINY,
    Axes,
    Canvas,
    Picture,
    clipped,
    widest,
)
from coexpo.results.clusters import BOTH_ZERO, SAME_EFFECT, SAME_EFFECT_TITLE, grouping
from coexpo.results.correlations import CORRELATIONS, TITLE, pearson_note
from coexpo.results.fit_set import FitSet
from coexpo.schemas.summary import Summary

MOST_NAMED, MOST_LEGIBLE, MOST_NUMBERED = 70, 45, 20
LARGEST_CELL, NARROWEST, BAR = 0.38, 3.6, 0.75


class ColourScale(NamedTuple):
    """Both colour maps are from ColorBrewer, and safe for colour-blind readers."""

    label: str
    colours: str
    low: float


def _correlations(pearson: Floats, fits: FitSet, request: FigureOptions) -> Picture:
    exposures = fits.first.summary.exposures
    places, left_out = choose_exposures(exposures, request, len(exposures))
    classes, groups = by_class([each.classes for each in exposures]), dict[str, list[int]]()
    for j in places:
        groups.setdefault(classes[j] if classes else "", []).append(j)
    outlined = f"Outlined, from the top: {fmt.series(groups)}." if len(groups) > 1 else None
    notes = pearson_note(bool(np.isnan(pearson).any())), outlined, left_out
    names, scale = [each.name for each in exposures], ColourScale("Correlation", "RdBu_r", -1)
    return heat_map(names, pearson, list(groups.values()), scale, TITLE, fits.alarm, *notes)


def _same_effect(summary: Summary, fits: FitSet, request: FigureOptions) -> Picture:
    exposures, same = summary.exposures, np.array(summary.same_effect)
    names, distinct = [each.name for each in exposures], (-same.sum(axis=1)).tolist()
    places, left_out = choose(names, distinct, request, MOST_LEGIBLE, "least shared effects")
    effect, shown = [each.mean or each.median for each in exposures], set(places)
    groups = [kept for group in grouping(same) if (kept := sorted(shown.intersection(group), key=effect.__getitem__))]
    groups.sort(key=lambda group: sum(effect[j] for j in group) / len(group))
    notes = [
        "Exposures run from the lowest effect to the highest.",
        "Outlined: one representative grouping." if len(groups) > 1 else None,
        BOTH_ZERO if summary.prior_model.zeros else None,
        "This says nothing of how the exposures themselves are correlated.",
    ]
    title, scale = (
        f"{SAME_EFFECT_TITLE} under {summary.prior}",
        ColourScale("Probability of the same effect size", "Blues", 0),
    )
    return heat_map(names, same, groups, scale, title, fits.alarm, *notes, left_out)


def heat_map(
    names: Sequence[str],
    matrix: Floats,
    groups: Sequence[Sequence[int]],
    scale: ColourScale,
    title: str,
    warning: str | None,
    *notes: str | None,
) -> Picture:
    """The exposures in `groups`, group by group. Where there are several groups, each is outlined."""
    order = [j for group in groups for j in group]
    k, values = len(order), matrix[np.ix_(order, order)]
    every = -(-k // MOST_NAMED)
    labels = {at: clipped(names[order[at]], 28, k <= MOST_NUMBERED) for at in range(0, k, every)}
    size = TEXT if k <= MOST_NUMBERED else SMALL if k <= MOST_LEGIBLE else TINY
    room = widest(labels.values(), size) + 0.06
    side = min(LARGEST_CELL * k, PAGE - 2 * MARGIN - room - BAR)
    canvas = Canvas(title, warning, max(NARROWEST, 2 * MARGIN + room + side + BAR))
    left, top, cell = MARGIN + room, canvas.y, side / k
    axes = canvas.axes(left, top, side, side)
    colouring: dict[str, Any] = {"cmap": scale.colours, "vmin": scale.low, "vmax": 1}
    image: Any
    if k <= MOST_NAMED:
        edges = np.arange(k + 1) - 0.5
        image = axes.pcolormesh(
            edges, edges, values, edgecolors="white", linewidth=0.4 * (k <= MOST_LEGIBLE), **colouring
        )
        axes.invert_yaxis()
    else:
        image = axes.imshow(values, interpolation="none", aspect="auto", **colouring)
    image.set_cmap(image.get_cmap().with_extremes(bad=RULE))
    axes.set_axis_off()
    for at, label in labels.items():
        canvas.text(left - 0.06, top + (at + 0.5) * cell, label, size, "right")
        foot = left + (at + 0.5) * cell + 0.35 * size / 72, top + side + 0.06 - 0.35 * size / 72
        canvas.text(*foot, label, size, "right", rotation=90, rotation_mode="anchor")
    if k <= MOST_NUMBERED:
        for i, j in zip(*np.tril_indices(k, -1), strict=True):
            colour = "white" if abs(values[i, j]) > 0.62 else INK
            text = "" if np.isnan(values[i, j]) else fmt.fixed(values[i, j], 2)
            canvas.text(
                left + (j + 0.5) * cell, top + (i + 0.5) * cell, text, min(TEXT, 21 * cell), "center", color=colour
            )
    if len(groups) > 1:
        _outline(axes, [len(group) for group in groups])
    bar = canvas.figure.colorbar(
        image, canvas.axes(left + side + 0.14, top, 0.1, min(max(side, 1.7), 2.4)), label=scale.label
    )
    bar.set_ticks(np.linspace(scale.low, 1, 5).tolist(), labels=list(map(fmt.short, np.linspace(scale.low, 1, 5))))
    bar.outline.set_linewidth(0.4)
    canvas.y = top + max(side + room, 1.75)
    return canvas.finish(*notes, f"One exposure in {every} is named; the table has all." if every > 1 else None)


def _outline(axes: Axes, sizes: list[int]) -> None:
    edges = np.cumsum([0, *sizes]) - 0.5
    first, last, gap = edges[:-1], edges[1:], np.full(len(sizes), np.nan)
    x, y = np.ravel([first, last, last, first, first, gap], "F"), np.ravel([first, first, last, last, first, gap], "F")
    axes.plot(x, y, color=INK, linewidth=0.9, clip_on=False, scalex=False, scaley=False)


PEARSON_ARRAY = replace(CORRELATIONS, compute=lambda fit, _: fit.design.correlation)
CORRELATION_MAP = FigureType("correlations", "The exposures' correlations, by class", PEARSON_ARRAY, _correlations)
SAME_EFFECT_MAP = FigureType("same_effect", "The probability that two effects are equal", SAME_EFFECT, _same_effect)
