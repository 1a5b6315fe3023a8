"""The flow of participants, from those in the data to those analysed."""

from coexpo.presentation import formatting as fmt
from coexpo.report.figures.base import FigureOptions, FigureType
from coexpo.report.figures.canvas import INK, MARGIN, TEXT, Canvas, Picture, wrapped
from coexpo.results.design_tables import FLOW
from coexpo.results.fit_set import FitSet
from coexpo.schemas.design import Flow
from coexpo.wording import counted, number

WIDTH, TRUNK, BRANCH = 5.0, 2.2, 1.75
"""Of the figure and of a box on its trunk; and how far in an exclusion's box starts."""
LINE, PADDING, GAP = 0.15, 0.08, 0.16


def _draw(flow: Flow, fits: FitSet, _: FigureOptions) -> Picture:
    from matplotlib.patches import FancyArrowPatch, Rectangle

    canvas, stem = Canvas(f"Flow of {flow.unit}", fits.alarm, WIDTH), MARGIN + TRUNK / 2
    style = {"transform": canvas.inches, "linewidth": 0.7, "edgecolor": INK}

    def box(left: float, width: float, heading: str, detail: str) -> float:
        """Return its middle."""
        lines, top = [heading, *wrapped(detail, width - 2 * PADDING, TEXT) * bool(detail)], canvas.y
        canvas.y += 2 * PADDING + LINE * len(lines)
        canvas.figure.add_artist(Rectangle((left, top), width, canvas.y - top, fill=False, **style))  # type: ignore[arg-type]
        for place, line in enumerate(lines):
            canvas.text(
                left + PADDING, top + PADDING + LINE * (place + 0.5), line, weight="normal" if place else "bold"
            )
        return (top + canvas.y) / 2

    def arrow(start: tuple[float, float], end: tuple[float, float]) -> None:
        shape = {"arrowstyle": "-|>", "mutation_scale": 7, "shrinkA": 0, "shrinkB": 0, "facecolor": INK}
        canvas.figure.add_artist(FancyArrowPatch(start, end, **shape, **style))  # type: ignore[arg-type]

    box(MARGIN, TRUNK, f"In the data (n = {number(flow.rows_read)})", "")
    top = canvas.y
    for step in flow.dropped:
        canvas.y += GAP
        middle = box(BRANCH, WIDTH - MARGIN - BRANCH, f"Excluded (n = {number(step.rows)})", fmt.capital(step.reason))
        arrow((stem, middle), (BRANCH, middle))
    canvas.y += GAP if flow.dropped else 2 * GAP
    arrow((stem, top), (stem, canvas.y))
    facts = [] if flow.events is None else [counted(flow.events, "event")]
    facts += [f"{flow.copies} imputed copies"] * (flow.copies > 1)
    box(MARGIN, TRUNK, f"Analysed (n = {number(flow.rows_used)})", "; ".join(facts))
    return canvas.finish("Each is counted under the first reason that applies." if len(flow.dropped) > 1 else None)


FLOW_CHART = FigureType("flow", "The flow of participants", FLOW, _draw)
