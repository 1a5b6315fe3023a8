"""Figures of the evidence that a fit is sound: the chains, and the predictive check."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from coexpo.diagnostics.columns import each_column
from coexpo.numerics.arrays import Floats
from coexpo.report import words
from coexpo.report.figures.canvas import BLUE, COLOURS, INK, MARGIN, MUTED, ORANGE, PAGE, SMALL, Canvas, Picture
from coexpo.results.schema.answers import Predictive, Statistic
from coexpo.schemas.summary import Parameter

MOST_QUANTITIES = 8
TRACE_POINTS, RANKED_DRAWS, BINS = 300, 20_000, 20
SKEWED = 20
"""A positive quantity whose highest draw is this many times its median is traced on a log scale."""


def trace(
    draws: Floats, quantities: dict[int, Parameter], title: str, warning: str | None, *notes: str | None
) -> Picture:
    """`draws` are those of one imputed copy, and `quantities` the columns to show."""
    canvas, step = Canvas(title, warning), -(-draws.shape[1] // TRACE_POINTS)
    for axes, values in _panels(canvas, draws[:, ::step], quantities, 0.42):
        for chain, line in enumerate(values):
            axes.plot(np.arange(len(line)) * step + 1, line, color=_colour(chain), linewidth=0.45, alpha=0.8)
        axes.set_xlim(0, draws.shape[1])
        _round_ticks(axes)
        if values.min() > 0 and values.max() > SKEWED * np.median(values):
            axes.set_yscale("log")
            axes.minorticks_off()
            axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: words.short(value)))
    canvas.axis_label("Draw")
    thinned = f"One draw in {step:,} is drawn." if step > 1 else None
    return canvas.finish("Chains that have mixed overlap, with no drift. Effects are coefficients.", thinned, *notes)


def rank(
    draws: Floats, quantities: dict[int, Parameter], title: str, warning: str | None, *notes: str | None
) -> Picture:
    """Each chain's histogram of ranks among all draws (Vehtari et al., 2021). Ties, such as zeros, fall at random."""
    canvas, rng = Canvas(title, warning), np.random.default_rng(0)
    for axes, values in _panels(canvas, draws[:, :: -(-draws.shape[1] // RANKED_DRAWS)], quantities, 0.12):
        ranks = np.lexsort((rng.random(values.size), values.ravel())).argsort().reshape(values.shape)
        shares = np.array([np.bincount(each * BINS // values.size, minlength=BINS) for each in ranks])
        even = values.shape[1] / BINS
        pitch = 1.15 * max(shares.max(), 1.3 * even)
        for chain, counts in enumerate(shares):
            base = (len(shares) - 1 - chain) * pitch
            axes.stairs(base + counts, np.linspace(0, 1, BINS + 1), baseline=base, fill=True, color=_colour(chain))
        axes.hlines(np.arange(len(shares)) * pitch + even, 0, 1, INK, linewidth=0.5, linestyles=(0, (3, 2)))
        axes.set(xlim=(0, 1), ylim=(0, len(shares) * pitch), yticks=[])
        axes.set_xticks([0, 0.5, 1], ["low", "middle", "high"])
        axes.spines["left"].set_visible(False)
    canvas.axis_label("Rank among the draws of all chains")
    return canvas.finish("Each row is one chain. If the chains agree, every row is flat, near its dashed line.", *notes)


def _panels(
    canvas: Canvas, draws: Floats, quantities: dict[int, Parameter], indent: float
) -> Iterator[tuple[Axes, Floats]]:
    if len(draws) <= len(COLOURS):
        canvas.legend({f"Chain {chain + 1}": {"color": _colour(chain), "linewidth": 2} for chain in range(len(draws))})
    panels = canvas.grid([each.name for each in quantities.values()], min(2, len(quantities)), 0.85, indent, 0.55)
    for each, axes, values in zip(quantities.values(), panels, each_column(draws, list(quantities)), strict=True):
        if each.rhat and each.ess_bulk:
            mixing = f"R-hat {each.rhat:.3f}, ESS {each.ess_bulk:,.0f}"
            axes.text(1, 1.1, mixing, size=SMALL, color=MUTED, ha="right", transform=axes.transAxes)
        yield axes, values


def _colour(chain: int) -> str:
    return COLOURS[chain % len(COLOURS)]


def _round_ticks(axes: Axes) -> None:
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: words.short(float(f"{value:.12f}"), 6)))


def predictive(answer: Predictive, title: str, warning: str | None) -> Picture:
    canvas = Canvas(title, warning)
    dot = {"linestyle": "none", "markevery": [1], "markersize": 4}
    keys = {
        f"Simulated from the fit ({words.percent(answer.level)} range)": {
            "color": BLUE,
            "alpha": 0.35,
            "linewidth": 6,
            "solid_capstyle": "butt",
        },
        "Observed": dot | {"color": INK, "marker": "o"},
        "Observed, outside the range": dot | {"color": ORANGE, "marker": "D"},
    }
    canvas.legend(dict(list(keys.items())[: 2 + any(s.surprising for s in answer.statistics + answer.calibration)]))
    top, height, middle = (
        canvas.y + 0.2,
        max(1.9 if answer.calibration else 0.2, 0.5 * len(answer.statistics) - 0.3),
        PAGE / 2 + 0.3,
    )
    canvas.text(
        MARGIN, top - 0.14, "Outcome by fitted value" + ": too few to show" * (not answer.calibration), weight="bold"
    )
    axes = canvas.axes(MARGIN + 0.55, top, middle - 1.05, height)
    groups = np.arange(1, len(answer.calibration) + 1)
    _ranges(axes, groups, answer.calibration, vertical=True)
    axes.set_visible(bool(answer.calibration))
    _round_ticks(axes)
    axes.set(
        xticks=groups, xlabel="Group of rows, from the lowest fitted values to the highest", ylabel=answer.quantity
    )
    canvas.text(middle, top - 0.14, "The outcome as a whole", weight="bold")
    for place, each in enumerate(answer.statistics):
        y = top + place * 0.5
        canvas.text(middle, y + 0.03, each.name, SMALL)
        strip = canvas.axes(middle, y + 0.08, PAGE - MARGIN - middle - 0.1, 0.15)
        _ranges(strip, np.zeros(1), [each], vertical=False)
        _round_ticks(strip)
        strip.set_yticks([])
        strip.spines["left"].set_visible(False)
    canvas.y = top + height + 0.35
    return canvas.finish(*answer.notes)


def _ranges(axes: Axes, places: np.ndarray, statistics: Sequence[Statistic], vertical: bool) -> None:
    rows = [(s.replicated.lower, s.replicated.upper, s.observed, s.surprising) for s in statistics]
    lower, upper, observed, odd = np.reshape(rows, (-1, 4)).T
    (axes.vlines if vertical else axes.hlines)(places, lower, upper, BLUE, alpha=0.35, linewidth=6)
    for which, marker, colour in (odd == 0, "o", INK), (odd == 1, "D", ORANGE):
        point = places[which], observed[which]
        axes.plot(*(point if vertical else point[::-1]), marker, color=colour, markersize=4, clip_on=False)
    axes.margins(0.08)
