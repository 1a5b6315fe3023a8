"""The sensitivity plot: a panel for each exposure, and a line for each fit."""

from coexpo.presentation import formatting as fmt
from coexpo.report.figures import intervals
from coexpo.report.figures.base import FigureOptions, FigureType, choose, clearness
from coexpo.report.figures.canvas import ALARM, INK, MARGIN, PAGE, SMALL, Canvas, Picture, clipped, widest
from coexpo.report.figures.effect_axis import axis_name
from coexpo.report.figures.intervals import IntervalMark, LineBlock
from coexpo.results.comparison import Comparison
from coexpo.results.fit_set import FitSet
from coexpo.results.sensitivity import SENSITIVITY, Sensitivity

MOST_NAMED = 60
"""More fits than this are drawn in their order, unnamed."""
GAP, NARROWEST_PANEL, LINES_A_PAGE = 0.16, 0.95, 60


def panels(answer: Comparison, fits: FitSet, request: FigureOptions) -> Picture:
    columns, named = answer.columns, len(answer.columns) <= MOST_NAMED
    changed = {change.name for change in answer.changes} if isinstance(answer, Sensitivity) else set()
    labels = [clipped(column.heading(columns), 48) for column in columns] if named else []
    left = MARGIN + widest(labels, SMALL) + GAP * named
    across = int((PAGE - MARGIN - left + GAP) / (NARROWEST_PANEL + GAP))
    scores = [
        1e6 * (row.name in changed) + max(clearness(cell.effect) for cell in row.cells if cell) for row in answer.rows
    ]
    most = across * min(5, max(1, LINES_A_PAGE // (len(columns) + 4)))
    best = "changed conclusions or the clearest effects" if changed else "clearest effects"
    places, left_out = choose([row.name for row in answer.rows], scores, request, most, best)
    rows = [answer.rows[j] for j in places]
    bands = -(-len(rows) // across)
    across = -(-len(rows) // bands)
    step = (PAGE - MARGIN - left + GAP) / across

    measures, ratio = {column.measure for column in columns}, all(column.ratio for column in columns)
    measure = measures.pop() if len(measures) == 1 else "ratio" if ratio else None
    marks = [[IntervalMark(i, columns[i], cell) for i, cell in enumerate(row.cells) if cell] for row in rows]
    everything = [mark for each in marks for mark in each]
    canvas, cut = Canvas(f"{fmt.subject(columns)} under every model", fits.alarm), False
    ends = intervals.ends_of(everything)
    for band in range(bands):
        block = LineBlock(canvas.y + 0.17, 0.13 if named else 7 / len(columns), len(columns), SMALL)
        shown = range(band * across, min(len(rows), (band + 1) * across))
        for line, label in enumerate(labels):
            canvas.text(
                MARGIN + 0.03, block.middle(line), label, SMALL, color=INK if columns[line].converged else ALARM
            )
        intervals.stripes(canvas, MARGIN, left + len(shown) * step - GAP, block, range(0, len(labels), 2))
        for place, j in enumerate(shown):
            x, name = (
                left + place * step,
                clipped(rows[j].name, int(step * 14), wrap=True) + " *" * (rows[j].name in changed),
            )
            canvas.text(x + (step - GAP) / 2, canvas.y + 0.06, name, SMALL + 0.5, "center", weight="bold")
            cut |= intervals.panel(canvas, x, step - GAP, block, marks[j], ends, ratio)
        canvas.y = block.bottom + 0.28
    canvas.y -= 0.07
    canvas.axis_label(axis_name(measure, ratio) if measure else "Coefficient (a difference, or the log of a ratio)")
    return canvas.finish(
        intervals.key(everything, answer.level, cut),
        intervals.common_step(rows),
        "* The conclusion, or the size of the effect, depends on the model." if changed else None,
        None if named else f"The {len(columns):,} models run from top to bottom in the order of the table.",
        left_out,
    )


PANELS = FigureType("sensitivity", "Each effect under every model", SENSITIVITY, panels, lambda fits: len(fits) > 1)
