"""The kinds of column, and a table made of columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from coexpo.report import words
from coexpo.report.tables.schema import BOLD, Cell, Heading, ResultTable, Row
from coexpo.schemas.summary import Estimate, Interval
from coexpo.wording import MASKED, Masked

BLANK, WITHHELD = Cell(text=""), Cell(text=MASKED)


class Column(NamedTuple):
    heading: Heading
    cells: list[Cell]


def column(label: str, keys: Sequence[str], cells: Iterable[Cell | None], numeric: bool = True) -> Column:
    heading = Heading(label=words.visible(label), keys=list(keys), numeric=numeric)
    return Column(heading, [cell or BLANK for cell in cells])


def texts(label: str, key: str, values: Iterable[str | None]) -> Column:
    cells = (Cell(text=words.visible(value), values=[value]) if value else None for value in values)
    return column(label, [key], cells, numeric=False)


def numbers(
    label: str,
    key: str,
    values: Iterable[float | Masked | None],
    write: Callable[[Any], str] = words.significant,
    strong: Callable[[Any], bool] = lambda _: False,
) -> Column:
    def cell(value: float | Masked) -> Cell:
        return WITHHELD if isinstance(value, str) else Cell(text=write(value), values=[value], strong=strong(value))

    return column(label, [key], (None if value is None else cell(value) for value in values))


def counts(label: str, key: str, values: Iterable[float | Masked | None]) -> Column:
    return numbers(label, key, values, lambda value: words.fixed(value, 0))


def probabilities(label: str, key: str, values: Iterable[float | None]) -> Column:
    return numbers(label, key, values, words.probability)


def interval_keys(prefix: str = "", centre: str = "median") -> list[str]:
    return [prefix + key for key in (centre, "lower", "upper")]


def interval_cell(interval: Interval, write: Callable[[Interval], str], strong: bool = False) -> Cell:
    return Cell(text=write(interval), values=[interval.median, interval.lower, interval.upper], strong=strong)


def is_clear(effect: Interval) -> bool:
    """Whether an interval on the coefficient's scale excludes no effect."""
    return effect.lower > 0 or effect.upper < 0


def effects(label: str, measure: str, estimates: Sequence[Estimate | None], prefix: str = "") -> Column:
    """Medians and intervals, as ratios where the family has them."""
    write = words.Precision((each and (each.ratio or each) for each in estimates), measure != "difference")
    cells = (interval_cell(each.ratio or each, write, is_clear(each)) if each else None for each in estimates)
    return column(label, [measure.replace(" ", "_") + prefix + key for key in ("", "_lower", "_upper")], cells)


def effect_label(measure: str, level: float) -> str:
    return f"{words.capital(measure)} ({words.percent(level)} CrI)"


def reading_notes(measure: str, level: float) -> list[str]:
    return [
        f"Posterior medians with {words.percent(level)} credible intervals (CrI).",
        f"{BOLD} the interval excludes {words.no_effect(measure)}, the value for no effect.",
    ]


def table(
    title: str,
    columns: Iterable[Column],
    notes: Iterable[str | None] = (),
    converged: bool = True,
    sections: Sequence[str | None] | None = None,
    section_key: str = "section",
) -> ResultTable:
    """A column with nothing in it is left out, a short one ends in blanks, and each section's rows come together."""
    first, *others = columns
    others = [each._replace(cells=each.cells + [BLANK] * (len(first.cells) - len(each.cells))) for each in others]
    kept = [first, *(each for each in others if any(cell.text for cell in each.cells))]
    if any(cell.text == MASKED for each in kept for cell in each.cells if each.heading.numeric):
        notes = [*notes, "Masked: a count under the least that may be shown (min_cell), or one that would reveal it."]
    grouped: dict[str | None, list[Row]] = {}
    for i, section in enumerate(sections or [None] * len(first.cells)):
        row = Row(cells=[each.cells[i] for each in kept], section=section and words.visible(section))
        grouped.setdefault(section, []).append(row)
    return ResultTable(
        title=words.visible(title),
        headings=[each.heading for each in kept],
        rows=[row for rows in grouped.values() for row in rows],
        section_key=section_key,
        notes=[words.visible(note) for note in dict.fromkeys(notes) if note],
        warning=None if converged else words.not_converged(),
    )


def by_class(classes: Sequence[Sequence[str]]) -> list[str] | None:
    """Sections for exposures with these classes."""
    return [", ".join(each) or "No class" for each in classes] if any(classes) else None


def stacked(tables: Mapping[str, ResultTable]) -> ResultTable:
    """The same table of several fits as one, with a section for each fit."""
    headings: list[Heading] = []
    for each in tables.values():
        place = 0
        for heading in each.headings:
            if heading not in headings:
                headings.insert(place, heading)
            place = headings.index(heading) + 1
    rows = []
    for label, each in tables.items():
        places = [each.headings.index(heading) if heading in each.headings else None for heading in headings]
        for row in each.rows:
            cells = [BLANK if place is None else row.cells[place] for place in places]
            rows.append(Row(cells=cells, section=words.visible(f"{label}: {row.section}" if row.section else label)))
    notes: dict[str, list[str]] = {}
    for label, each in tables.items():
        for note in each.notes:
            notes.setdefault(note, []).append(label)
    unconverged = [label for label, each in tables.items() if each.warning]
    first = next(iter(tables.values()))
    return ResultTable(
        title=first.title,
        level=first.level,
        headings=headings,
        rows=rows,
        section_key="fit",
        notes=[
            n if len(of) == len(tables) else words.visible(f"{words.series(of, 4)}: {n}") for n, of in notes.items()
        ],
        warning=words.visible(words.not_converged(unconverged)) if unconverged else None,
    )
