"""Trace plots and rank plots of the chains that mix worst."""

from collections.abc import Iterator

import numpy as np

from coexpo.diagnostics.columns import each_column
from coexpo.numerics.arrays import Floats
from coexpo.presentation import formatting as fmt
from coexpo.report.figures.base import FigureOptions, FigureType, choose
from coexpo.report.figures.canvas import COLOURS, INK, MUTED, SMALL, Axes, Canvas, Picture
from coexpo.report.figures.effect_axis import round_ticks
from coexpo.results.convergence import DIAGNOSTICS
from coexpo.results.fit_set import FitSet
from coexpo.results.posterior import Posterior
from coexpo.schemas.summary import Parameter, Summary

MOST_QUANTITIES = 8
TRACE_POINTS, RANKED_DRAWS, BINS = 300, 20_000, 20
SKEWED = 20
"""A positive quantity whose highest draw is this many times its median is traced on a log scale."""


def trace(summary: Summary, fits: FitSet, request: FigureOptions) -> Picture:
    canvas = Canvas(f"Traces of the chains under {summary.prior}", fits.alarm)
    draws, quantities, notes = _slowest(fits.first, request)
    step = -(-draws.shape[1] // TRACE_POINTS)
    for axes, values in _panels(canvas, draws[:, ::step], quantities, 0.42):
        for chain, line in enumerate(values):
            axes.plot(np.arange(len(line)) * step + 1, line, color=_colour(chain), linewidth=0.45, alpha=0.8)
        axes.set_xlim(0, draws.shape[1])
        round_ticks(axes)
        if values.min() > 0 and values.max() > SKEWED * np.median(values):
            axes.set_yscale("log")
            axes.minorticks_off()
            axes.yaxis.set_major_formatter(lambda value, _: fmt.short(value))
    canvas.axis_label("Draw")
    thinned = f"One draw in {step:,} is drawn." if step > 1 else None
    return canvas.finish("Chains that have mixed overlap, with no drift. Effects are coefficients.", thinned, *notes)


def ranks(summary: Summary, fits: FitSet, request: FigureOptions) -> Picture:
    """Each chain's histogram of ranks among all draws (Vehtari et al., 2021). Ties, such as zeros, fall at random."""
    canvas, rng = Canvas(f"Ranks of the chains under {summary.prior}", fits.alarm), np.random.default_rng(0)
    draws, quantities, notes = _slowest(fits.first, request)
    for axes, values in _panels(canvas, draws[:, :: -(-draws.shape[1] // RANKED_DRAWS)], quantities, 0.12):
        places = np.lexsort((rng.random(values.size), values.ravel())).argsort().reshape(values.shape)
        shares = np.array([np.bincount(each * BINS // values.size, minlength=BINS) for each in places])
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


def _slowest(fit: Posterior, request: FigureOptions) -> tuple[Floats, dict[int, Parameter], list[str | None]]:
    """The first imputed copy's draws, the quantities to show by column, and notes. Stuck chains have no ESS."""
    summary, found = fit.summary, list(fit.summary.parameters.items())
    slowness = [1 / each.ess_bulk if each.ess_bulk else float(each.sd != 0) for _, each in found]
    names = [each.name for _, each in found]
    places, left_out = choose(names, slowness, request, MOST_QUANTITIES, "lowest effective sample size (ESS)")
    copy = "These are the chains of the first imputed copy." if summary.data.copies > 1 else None
    return fit.draws[: summary.diagnostics.chains], dict(found[j] for j in places), [copy, left_out]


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


TRACE = FigureType("trace", "Traces of the chains", DIAGNOSTICS, trace)
RANK = FigureType("rank", "Ranks of the chains", DIAGNOSTICS, ranks, lambda fits: not fits[0].converged)
