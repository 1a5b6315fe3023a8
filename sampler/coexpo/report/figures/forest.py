"""The forest plot: a line for each exposure, and a panel for each model."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from coexpo.report import words
from coexpo.report.figures import intervals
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
from coexpo.report.figures.choosing import choose, clearness
from coexpo.report.figures.intervals import Lines, Mark
from coexpo.report.figures.scales import axis_name
from coexpo.report.requests import FigureRequest
from coexpo.report.tables import several
from coexpo.report.tables.building import by_class, effect_label
from coexpo.results.schema.batches import Cell, Column, Comparison, Row
from coexpo.wording import number

MOST_EXPOSURES, MOST_PANELS = 300, 8
ROOMY, DENSE = 30, 66
"""The most lines that get full-size type, and the most that stand in one column with their numbers."""
LINES_A_COLUMN = 110
GAP, NARROWEST_PANEL = 0.14, 0.75
OVERHANG = 0.35
"""How far the name of a class, whose line is otherwise empty, may reach past the exposures' names."""

Line = Row | str
"""An exposure, or the name of a class."""


class Written(NamedTuple):
    """A column of text beside the panels."""

    heading: str
    texts: list[str]
    grey: bool = False


def forest(answer: Comparison, title: str, warning: str | None, request: FigureRequest) -> Picture:
    scores = [max(map(_score, answer.columns, row.cells)) for row in answer.rows]
    places, left_out = choose([row.name for row in answer.rows], scores, request, MOST_EXPOSURES)
    rows = [answer.rows[j] for j in places]
    lines, per = list(_with_classes(rows)), several.per_in_common(rows)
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


def _score(column: Column, cell: Cell | None) -> float:
    return clearness(cell.effect, cell.prob_zero) if cell and column.method not in several.UNSHRUNK else 0.0


def _units(column: Column) -> str:
    """Panels in the same units share an axis. Ratios have none, but a difference has its outcome's."""
    return column.measure + column.outcome * (column.measure == "difference")


def _with_classes(rows: list[Row]) -> Iterator[Line]:
    sections: dict[str, list[Row]] = {}
    for row, section in zip(rows, by_class([row.classes for row in rows]) or [""] * len(rows), strict=True):
        sections.setdefault(section, []).append(row)
    for section, members in sections.items():
        if section:
            yield section
        yield from members


def _marks(answer: Comparison, lines: list[Line], place: int | None = None) -> list[Mark]:
    return [
        Mark(line, column, cell)
        for line, row in enumerate(lines)
        if isinstance(row, Row)
        for at, (column, cell) in enumerate(zip(answer.columns, row.cells, strict=True))
        if cell and place in (None, at)
    ]


def _spacing(count: int) -> tuple[float, float]:
    """The pitch of the lines in inches, and the size of their type."""
    return (0.19, TEXT) if count <= ROOMY else (0.13, SMALL) if count <= DENSE else (0.088, TINY)


def _names(canvas: Canvas, left: float, right: float, block: Lines, lines: list[Line], most: int = 36) -> None:
    shaded, since_heading = [], 0
    for at, line in enumerate(lines):
        if isinstance(line, str):
            canvas.text(left + 0.03, block.middle(at), clipped(line, most), block.size, weight="bold")
            since_heading = 0
        else:
            canvas.text(left + 0.03, block.middle(at), clipped(line.name, most), block.size)
            shaded += [at] * (since_heading % 2 == 0)
            since_heading += 1
    intervals.stripes(canvas, left, right, block, shaded)


def _names_width(lines: list[Line], size: float, most: int = 36) -> float:
    headings = [clipped(line, most) for line in lines if isinstance(line, str)]
    names = [clipped(line.name, most) for line in lines if isinstance(line, Row)]
    return max(widest(names, size), 1.1 * widest(headings, size) - OVERHANG) + 0.03


def _in_columns(canvas: Canvas, answer: Comparison, lines: list[Line]) -> bool:
    """Hundreds of exposures under one model, on one page."""
    across = min(3, max(2, -(-len(lines) // LINES_A_COLUMN)))
    down, ends = -(-len(lines) // across), intervals.ends_of(_marks(answer, lines))
    down += any(isinstance(line, str) for line in lines[down - 1 :: down])  # a class's name stays with its first member
    pitch, size = _spacing(down + ROOMY)
    step, most = (PAGE - 2 * MARGIN + GAP) / across, 72 // across
    names, measure, cut = _names_width(lines, size, most) + GAP / 2, answer.columns[0].measure, False
    for place in range(across):
        part, left = lines[place * down : (place + 1) * down], MARGIN + place * step
        block = Lines(canvas.y, pitch, down, size)
        _names(canvas, left, left + step - GAP, block, part, most)
        marks = _marks(answer, part)
        cut |= intervals.panel(canvas, left + names, step - GAP - names, block, marks, ends, measure != "difference")
    canvas.y = block.bottom + 0.2
    canvas.axis_label(axis_name(measure))
    return cut


def _written(answer: Comparison, lines: list[Line], with_per: bool) -> tuple[list[Written], list[Written]]:
    """The columns of text to the left of the panels, and to their right."""
    rows = [line if isinstance(line, Row) else None for line in lines]
    left, right = [], []
    if with_per and len(lines) <= DENSE and len(answer.columns) <= 4:
        left.append(Written("Per", [clipped(row.per or "differs", 24) if row else "" for row in rows], True))
    if len(answer.columns) == 1:
        cases = [number(row.exposed_cases) if row and row.exposed_cases is not None else "" for row in rows]
        measure = answer.columns[0].measure
        write = several.precisions(answer)[measure]
        shown = [row and row.cells[0] for row in rows]
        texts = [write(cell.ratio or cell.effect) if cell and cell.effect else "" for cell in shown]
        left.append(Written("Exposed cases", cases, True))
        right.append(Written(effect_label(measure, answer.level), texts))
    if answer.columns[-1].method == "SP2" and sum(column.method == "SP2" for column in answer.columns) == 1:
        zeros = [cell.prob_zero if row and (cell := row.cells[-1]) else None for row in rows]
        right.append(
            Written(
                "SP2 " * (len(answer.columns) > 1) + "P(zero)",
                ["" if zero is None else words.probability(zero) for zero in zeros],
            )
        )
    return [each for each in left if any(each.texts)], right


def _side_by_side(
    answer: Comparison, lines: list[Line], title: str, warning: str | None, with_per: bool
) -> tuple[Canvas, bool]:
    (pitch, size), columns = _spacing(len(lines)), answer.columns
    left, right = _written(answer, lines, with_per)
    widths = [
        max(widest(each.texts, size), 1.08 * widest(re.split(r" (?=cases|P\()", each.heading), SMALL)) + GAP
        for each in left + right
    ]
    names = max(_names_width(lines, size), 0.55) + GAP
    fixed = 2 * MARGIN + names + sum(widths) + GAP * (len(columns) - 1)
    room = max((PAGE - fixed) / len(columns), NARROWEST_PANEL if len(columns) > 1 else 2)
    canvas = Canvas(title, warning, fixed + room * len(columns))

    mixed = len({column.measure for column in columns}) > 1
    labels = [words.heading(column, columns) for column in columns]
    headings = [wrapped(clipped(label, 80), room, SMALL, "bold") for label in labels] if len(columns) > 1 else [[]]
    above = [wrapped(each.heading, w - GAP / 2, SMALL, "bold") for each, w in zip(left + right, widths, strict=True)]
    foot = canvas.y + 0.115 * max(map(len, [["Exposure"], *headings, *above]))
    block = Lines(foot + (0.2 if len(lines) * pitch > 12 else 0.04), pitch, len(lines), size)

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
        cut |= intervals.panel(
            canvas, x, room, block, _marks(answer, lines, place), ends, column.measure != "difference"
        )
        x += room + GAP
    stop, x = x - GAP, MARGIN + names - GAP
    for place, (each, width) in enumerate(zip(left + right, widths, strict=True)):
        x = (stop if place == len(left) else x) + width
        at, side = (x - width + GAP, "left") if each.heading == "Per" else (x - 0.03, "right")
        head(at, above[place], side)
        for line, text in enumerate(each.texts):
            canvas.text(at, block.middle(line), text, size, side, **({"color": MUTED} if each.grey else {}))
    label = "Ratios are on a log scale" if mixed else axis_name(columns[0].measure)
    canvas.text((start + stop) / 2, block.bottom + 0.27, label, ha="center")
    canvas.y = block.bottom + 0.36
    return canvas, cut
