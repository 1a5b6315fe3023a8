"""The forest plot: a line for each exposure, and a panel for each model."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from coexpo.presentation import formatting as fmt
from coexpo.presentation.columns import by_class, effect_label
from coexpo.report.figures import intervals
from coexpo.report.figures.base import FigureOptions, FigureType, choose, clearness
from coexpo.report.figures.canvas import (
    MARGIN,
    MUTED,
    PAGE,
    SMALL,
    TEXT,
    TINY,
    Canvas,
    Picture,
    clipped,
    widest,
    wrapped,
)
from coexpo.report.figures.effect_axis import axis_name
from coexpo.report.figures.intervals import IntervalMark, LineBlock
from coexpo.report.figures.sensitivity import panels
from coexpo.results.base import IntervalsRequest
from coexpo.results.comparison import (
    COMPARISON,
    ML_METHODS,
    Comparison,
    ComparisonCell,
    ComparisonColumn,
    ComparisonRow,
    compare,
    precisions,
)
from coexpo.results.fit_set import FitSet
from coexpo.schemas.summary import PERCENT_CHANGE
from coexpo.wording import number

MOST_EXPOSURES, MOST_PANELS = 300, 8
ROOMY, DENSE = 30, 66
"""The most lines that get full-size type, and the most that stand in one column with their numbers."""
LINES_A_COLUMN = 110
GAP, NARROWEST_PANEL = 0.14, 0.75
OVERHANG = 0.35
"""How far the name of a class, whose line is otherwise empty, may reach past the exposures' names."""

Line = ComparisonRow | str
"""An exposure, or the name of a class."""


class TextColumn(NamedTuple):
    """A column of text beside the panels."""

    heading: str
    texts: list[str]
    grey: bool = False
    flush_left: bool = False


def forest(answer: Comparison, fits: FitSet, request: FigureOptions) -> Picture:
    if len(answer.columns) > MOST_PANELS:
        return panels(answer, fits, request)
    title, warning = (
        fits.title if answer.columns[0].measure == PERCENT_CHANGE else fmt.subject(fits.summaries.values()),
        fits.alarm,
    )
    scores = [max(map(_score, answer.columns, row.cells)) for row in answer.rows]
    places, left_out = choose([row.name for row in answer.rows], scores, request, MOST_EXPOSURES)
    rows = [answer.rows[j] for j in places]
    lines, per = list(_with_classes(rows)), intervals.common_step(rows)
    if len(answer.columns) == 1 and len(lines) > DENSE:
        canvas = Canvas(title, warning)
        cut = _in_columns(canvas, answer, lines)
    else:
        canvas, cut = _side_by_side(answer, lines, title, warning, per is None)
    return canvas.finish(
        intervals.key(_marks(answer, lines), answer.level, cut),
        per or ("What each effect is per is in the table." if len(lines) > DENSE or len(answer.columns) > 4 else None),
        left_out,
    )


def _score(column: ComparisonColumn, cell: ComparisonCell | None) -> float:
    return clearness(cell.effect, cell.prob_zero) if cell and column.method not in ML_METHODS else 0.0


def _units(column: ComparisonColumn) -> str:
    """Panels in the same units share an axis. Ratios have none, but a difference has its outcome's."""
    return column.measure + column.outcome * (not column.ratio)


def _with_classes(rows: list[ComparisonRow]) -> Iterator[Line]:
    sections: dict[str, list[ComparisonRow]] = {}
    for row, section in zip(rows, by_class([row.classes for row in rows]) or [""] * len(rows), strict=True):
        sections.setdefault(section, []).append(row)
    for section, members in sections.items():
        if section:
            yield section
        yield from members


def _marks(answer: Comparison, lines: list[Line], place: int | None = None) -> list[IntervalMark]:
    return [
        IntervalMark(line, column, cell)
        for line, row in enumerate(lines)
        if isinstance(row, ComparisonRow)
        for at, (column, cell) in enumerate(zip(answer.columns, row.cells, strict=True))
        if cell and place in (None, at)
    ]


def _spacing(count: int) -> tuple[float, float]:
    """The pitch of the lines in inches, and the size of their type."""
    return (0.19, TEXT) if count <= ROOMY else (0.13, SMALL) if count <= DENSE else (0.088, TINY)


def _name(row: ComparisonRow, most: int, size: float) -> str:
    return clipped(row.name, most, wrap=size == TEXT)


def _names(canvas: Canvas, left: float, right: float, block: LineBlock, lines: list[Line], most: int = 36) -> None:
    shaded, since_heading = [], 0
    for at, line in enumerate(lines):
        if isinstance(line, str):
            canvas.text(left + 0.03, block.middle(at), clipped(line, most), block.size, weight="bold")
            since_heading = 0
        else:
            canvas.text(left + 0.03, block.middle(at), _name(line, most, block.size), block.size)
            shaded += [at] * (since_heading % 2 == 0)
            since_heading += 1
    intervals.stripes(canvas, left, right, block, shaded)


def _names_width(lines: list[Line], size: float, most: int = 36) -> float:
    headings = [clipped(line, most) for line in lines if isinstance(line, str)]
    names = [_name(line, most, size) for line in lines if isinstance(line, ComparisonRow)]
    return max(widest(names, size), 1.1 * widest(headings, size) - OVERHANG) + 0.03


def _in_columns(canvas: Canvas, answer: Comparison, lines: list[Line]) -> bool:
    """Hundreds of exposures under one model, on one page."""
    across = min(3, max(2, -(-len(lines) // LINES_A_COLUMN)))
    down, ends = -(-len(lines) // across), intervals.ends_of(_marks(answer, lines))
    down += any(isinstance(line, str) for line in lines[down - 1 :: down])  # a class's name stays with its first member
    pitch, size = _spacing(down + ROOMY)
    step, most = (PAGE - 2 * MARGIN + GAP) / across, 72 // across
    names, fit, cut = _names_width(lines, size, most) + GAP / 2, answer.columns[0], False
    for place in range(across):
        part, left = lines[place * down : (place + 1) * down], MARGIN + place * step
        block = LineBlock(canvas.y, pitch, down, size)
        _names(canvas, left, left + step - GAP, block, part, most)
        marks = _marks(answer, part)
        cut |= intervals.panel(canvas, left + names, step - GAP - names, block, marks, ends, fit.ratio)
    canvas.y = block.bottom + 0.2
    canvas.axis_label(axis_name(fit.measure, fit.ratio))
    return cut


def _text_columns(answer: Comparison, lines: list[Line], with_per: bool) -> tuple[list[TextColumn], list[TextColumn]]:
    """The columns of text to the left of the panels, and to their right."""
    rows = [line if isinstance(line, ComparisonRow) else None for line in lines]
    left, right = [], []
    if with_per and len(lines) <= DENSE and len(answer.columns) <= 4:
        left.append(TextColumn("Per", [clipped(row.per or "differs", 24) if row else "" for row in rows], True, True))
    if len(answer.columns) == 1:
        cases = [number(row.exposed_cases) if row and row.exposed_cases is not None else "" for row in rows]
        measure = answer.columns[0].measure
        write = precisions(answer)[measure]
        shown = [row and row.cells[0] for row in rows]
        texts = [write(cell.ratio or cell.effect) if cell and cell.effect else "" for cell in shown]
        left.append(TextColumn("Exposed cases", cases, True))
        right.append(TextColumn(effect_label(measure, answer.level), texts))
    if (last := answer.columns[-1]).has_zeros and sum(column.has_zeros for column in answer.columns) == 1:
        zeros = [cell.prob_zero if row and (cell := row.cells[-1]) else None for row in rows]
        texts = ["" if zero is None else fmt.probability(zero) for zero in zeros]
        right.append(TextColumn(f"{last.method} " * (len(answer.columns) > 1) + "P(zero)", texts))
    return [each for each in left if any(each.texts)], right


def _side_by_side(
    answer: Comparison, lines: list[Line], title: str, warning: str | None, with_per: bool
) -> tuple[Canvas, bool]:
    (pitch, size), columns = _spacing(len(lines)), answer.columns
    left, right = _text_columns(answer, lines, with_per)
    widths = [
        max(widest(each.texts, size), 1.08 * widest(re.split(r" (?=cases|P\()", each.heading), SMALL)) + GAP
        for each in left + right
    ]
    names = max(_names_width(lines, size), 0.55) + GAP
    fixed = 2 * MARGIN + names + sum(widths) + GAP * (len(columns) - 1)
    room = max((PAGE - fixed) / len(columns), NARROWEST_PANEL if len(columns) > 1 else 2)
    canvas = Canvas(title, warning, fixed + room * len(columns))

    mixed = len({column.measure for column in columns}) > 1
    labels = [column.heading(columns) for column in columns]
    headings = [wrapped(clipped(label, 80), room, SMALL, "bold") for label in labels] if len(columns) > 1 else [[]]
    above = [wrapped(each.heading, w - GAP / 2, SMALL, "bold") for each, w in zip(left + right, widths, strict=True)]
    foot = canvas.y + 0.115 * max(map(len, [["Exposure"], *headings, *above]))
    block = LineBlock(foot + (0.2 if len(lines) * pitch > 12 else 0.04), pitch, len(lines), size)

    def head(x: float, texts: list[str], ha: str) -> None:
        for up, text in enumerate(reversed(texts)):
            canvas.text(x, foot - (up + 0.5) * 0.115, text, SMALL, ha, weight="bold")

    head(MARGIN + 0.03, ["Exposure"], "left")
    _names(canvas, MARGIN, canvas.width - MARGIN, block, lines)
    start = x = MARGIN + names + sum(widths[: len(left)])
    cut, marks = False, _marks(answer, lines)
    for place, column in enumerate(columns):
        ends = intervals.ends_of(mark for mark in marks if _units(mark.column) == _units(column))
        head(x + room / 2, headings[place], "center")
        cut |= intervals.panel(canvas, x, room, block, _marks(answer, lines, place), ends, column.ratio)
        x += room + GAP
    stop, x = x - GAP, MARGIN + names - GAP
    for place, (each, width) in enumerate(zip(left + right, widths, strict=True)):
        x = (stop if place == len(left) else x) + width
        at, side = (x - width + GAP, "left") if each.flush_left else (x - 0.03, "right")
        head(at, above[place], side)
        for line, text in enumerate(each.texts):
            canvas.text(at, block.middle(line), text, size, side, **({"color": MUTED} if each.grey else {}))
    label = "Ratios are on a log scale" if mixed else axis_name(columns[0].measure, columns[0].ratio)
    canvas.text((start + stop) / 2, block.bottom + 0.27, label, ha="center")
    canvas.y = block.bottom + 0.36
    return canvas, cut


POSTERIORS = replace(COMPARISON, request=IntervalsRequest, compute=lambda fits, ask: compare(fits, ask.level, False))
FOREST = FigureType("forest", "Medians and intervals, with a panel for each fit", POSTERIORS, forest)
BESIDE_ML = FigureType("comparison", "The forest plot beside maximum likelihood", COMPARISON, forest)
