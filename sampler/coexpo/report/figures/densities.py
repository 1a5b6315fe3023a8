"""Priors and posteriors as curves, with the mass at zero as a stem."""

from typing import Any

import numpy as np

from coexpo.presentation import formatting as fmt
from coexpo.report.figures.base import FigureOptions, FigureType, choose_exposures
from coexpo.report.figures.canvas import BLUE, MARGIN, MUTED, ORANGE, PAGE, RULE, SMALL, Axes, Canvas, Picture, styled
from coexpo.report.figures.effect_axis import axis_name, effect_axis, padded
from coexpo.results.densities import DENSITIES, Densities
from coexpo.results.fit_set import FitSet
from coexpo.results.prior_preview import Preview

MOST_EXPOSURES = 20
HEADROOM = 1.15
CORNER: dict[str, Any] = {"size": SMALL - 0.5, "color": MUTED, "ha": "right", "va": "top"}
STEM_APART = 0.028
"""Inches from no effect."""
STEM: Any = {"marker": "o", "markevery": [1], "ms": 3.5, "solid_capstyle": "butt", "clip_on": False, "zorder": 4}


def densities(answer: Densities, fits: FitSet, request: FigureOptions) -> Picture:
    summary = fits.first.summary
    places, left_out = choose_exposures(summary.exposures, request, MOST_EXPOSURES)
    curves, title = [answer.exposures[j] for j in places], f"Prior and posterior of each effect under {summary.prior}"
    across = len(curves) if len(curves) < 4 else 3 if len(curves) in (5, 6, 9) else 4
    canvas, spike = Canvas(title, fits.alarm, PAGE if across > 1 else PAGE / 2), summary.prior_model.zeros
    keys: dict[str, dict[str, Any]] = {
        "Prior": {"color": MUTED, "linestyle": (0, (3, 1.5))},
        "Posterior": {"color": BLUE, "linewidth": 1.3},
    }
    stems = {"Prior P(zero)": STEM | {"color": MUTED, "mfc": "white"}, "Posterior P(zero)": STEM | {"color": ORANGE}}
    canvas.legend(keys | (stems if spike and across > 1 else {}))
    width = canvas.width / across - 0.25
    panels = canvas.grid([curve.name for curve in curves], across, 0.52 * width, share=0.65 if spike else 1)
    for curve, axes in zip(curves, panels, strict=True):
        grid, prior, posterior = np.array([curve.grid, curve.prior, curve.posterior])
        effect_axis(axes, _window(grid, posterior), answer.ratio, width, line=not spike)
        axes.fill_between(grid, prior, color=RULE, alpha=0.35, linewidth=0)
        axes.plot(grid, prior, **keys["Prior"], linewidth=0.8)
        axes.fill_between(grid, posterior, color=BLUE, alpha=0.22, linewidth=0)
        axes.plot(grid, posterior, **keys["Posterior"])
        height = max(prior.max(), posterior.max()) or 1
        axes.set_ylim(0, HEADROOM * height / (max(0.3, 1 - curve.prob_zero) if curve.prob_zero is not None else 1))
        if curve.prob_zero is not None and curve.prior_prob_zero is not None:
            _stem(axes, curve.prior_prob_zero, -STEM_APART / width, MUTED, "white")
            _stem(axes, curve.prob_zero, STEM_APART / width, ORANGE, ORANGE)
            change = f"P(zero)\n{fmt.probability(curve.prior_prob_zero)} → {fmt.probability(curve.prob_zero)}"
            axes.annotate(change, (1, 1), (0, 13), "axes fraction", "offset points", **CORNER)
    canvas.axis_label(axis_name(answer.measure, answer.ratio))
    mass = "Stems are the probability of exactly zero, on a scale where a panel's height is 1; curves hold the rest."
    return canvas.finish(mass if spike else None, fmt.per_in_common(summary.exposures[j] for j in places), left_out)


def _window(grid: np.ndarray, posterior: np.ndarray) -> tuple[float, float]:
    """The posterior, and enough on either side to see how the prior differs."""
    if not posterior.any():
        return padded(grid[0], grid[-1], 0)
    mass = np.cumsum(np.diff(grid, prepend=grid[0]) * posterior)
    low, high = np.interp([0.01, 0.99], mass / mass[-1], grid)
    return padded(max(grid[0], low - (high - low) / 2), min(grid[-1], high + (high - low) / 2), 0.05)


def _stem(axes: Axes, probability: float, aside: float, colour: str, fill: str) -> None:
    """At no effect, or `aside` by that share of the axis."""
    low, high = axes.get_xlim()
    x, frame = aside * (high - low), axes.get_xaxis_transform()
    axes.plot([x, x], [0, probability], color=colour, mfc=fill, linewidth=1.4, transform=frame, **STEM)


@styled()
def prior_figure(prior: Preview) -> Picture:
    """The figure of what `coexpo.preview` returned: the effects and, under clusters, how many distinct ones."""
    canvas = Canvas(f"What the {prior.prior} prior says before any data", None, 4.2)
    height, top = 1.15, canvas.y
    width = (0.54 if prior.cluster_count else 1) * (canvas.width - 2 * MARGIN)
    axes = canvas.axes(MARGIN, top, width, height)
    grid, density = np.array([prior.grid, prior.density])
    effect_axis(axes, padded(grid[0], grid[-1], 0), prior.ratio, width, line=not prior.prob_zero)
    axes.set_ylim(0, HEADROOM * density.max() / (1 - min(prior.prob_zero or 0, 0.7)))
    axes.set_xlabel(axis_name(prior.measure, prior.ratio))
    axes.plot(grid, density, color=BLUE, linewidth=1.3)
    low, high = min(each.effect.lower for each in prior.ranges), max(each.effect.upper for each in prior.ranges)
    inside = np.linspace(low, high, len(grid))
    axes.fill_between(inside, np.interp(inside, grid, density), color=BLUE, alpha=0.22, linewidth=0)
    if prior.prob_zero:
        _stem(axes, prior.prob_zero, 0, ORANGE, ORANGE)
    if prior.cluster_count:
        left = MARGIN + width + 0.55
        bars = canvas.axes(left, top, canvas.width - MARGIN - left, height)
        shares = np.array(prior.cluster_count)
        counts = np.flatnonzero(shares >= 0.005 * shares.max())
        bars.bar(counts, shares[counts], color=BLUE, linewidth=0)
        bars.locator_params("x", nbins=5, steps=None, integer=True, min_n_ticks=1)
        bars.locator_params("y", nbins=4, steps=[1, 2, 5, 10])
        bars.set(xlabel="Distinct non-zero effect sizes", ylabel="Probability")
    canvas.y += height + 0.33
    zero = prior.prob_zero
    stem = f"The stem is the probability of exactly zero, {fmt.probability(zero)}." if zero else None
    return canvas.finish(f"Shaded: the range of 95% of {'non-zero ' * bool(zero)}effects.", stem)


PRIOR_AND_POSTERIOR = FigureType("densities", "Prior and posterior", DENSITIES, densities, section="learned")
