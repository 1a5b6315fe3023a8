"""The kinds of column in a result table, and making a table of them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from coexpo.presentation import formatting as fmt
from coexpo.presentation.result_table import ResultTable
from coexpo.presentation.table_data import BOLD, TableCell, TableHeading, TableRow
from coexpo.schemas.answers import Effects
from coexpo.schemas.summary import Estimate, Interval, Summary
from coexpo.wording import MASKED, Masked, counted, number

BLANK, WITHHELD = TableCell(text=""), TableCell(text=MASKED)
PRIOR_DRIVEN = "† Driven by the prior: the data alone do not bound this effect, or hardly narrow it."
P_ZERO = "P(zero) is the probability that the effect is exactly zero."


class TableColumn(NamedTuple):
    heading: TableHeading
    cells: list[TableCell]


def column(label: str, keys: Sequence[str], cells: Iterable[TableCell | None], numeric: bool = True) -> TableColumn:
    heading = TableHeading(label=fmt.visible(label), keys=list(keys), numeric=numeric)
    return TableColumn(heading, [cell or BLANK for cell in cells])


def texts(label: str, key: str, values: Iterable[str | None]) -> TableColumn:
    cells = (TableCell(text=fmt.visible(value), values=[value]) if value else None for value in values)
    return column(label, [key], cells, numeric=False)


def numbers(
    label: str,
    key: str,
    values: Iterable[float | Masked | None],
    write: Callable[[Any], str] = fmt.significant,
    strong: Callable[[Any], bool] = lambda _: False,
) -> TableColumn:
    def cell(value: float | Masked) -> TableCell:
        return (
            WITHHELD if isinstance(value, str) else TableCell(text=write(value), values=[value], strong=strong(value))
        )

    return column(label, [key], (None if value is None else cell(value) for value in values))


def fixed(label: str, key: str, values: Iterable[float | Masked | None], decimals: int = 0) -> TableColumn:
    """Counts, or numbers with so many decimals."""
    return numbers(label, key, values, lambda value: fmt.fixed(value, decimals))


def probabilities(label: str, key: str, values: Iterable[float | None]) -> TableColumn:
    return numbers(label, key, values, fmt.probability)


def interval_keys(prefix: str = "", centre: str = "median") -> list[str]:
    return [prefix + key for key in (centre, "lower", "upper")]


def interval_cell(interval: Interval, write: Callable[[Interval], str], strong: bool = False) -> TableCell:
    return TableCell(text=write(interval), values=[interval.median, interval.lower, interval.upper], strong=strong)


def is_clear(effect: Interval) -> bool:
    """Whether an interval on the coefficient's scale excludes no effect."""
    return effect.lower > 0 or effect.upper < 0


def effects(label: str, scale: Summary | Effects, estimates: Sequence[Any], prefix: str = "") -> TableColumn:
    """Intervals, each with its `ratio`, which is shown where the family has them."""
    write = fmt.Precision((each and (each.ratio or each) for each in estimates), scale.ratio)
    key = scale.measure.replace(" ", "_") + prefix
    cells = (interval_cell(each.ratio or each, write, is_clear(each)) if each else None for each in estimates)
    return column(label, [key, f"{key}_lower", f"{key}_upper"], cells)


def posterior(scale: Summary | Effects, estimates: Sequence[Estimate]) -> list[TableColumn]:
    """Each effect with its interval, and its probabilities of being positive and of being zero."""
    return [
        effects(effect_label(scale.measure, scale.level), scale, estimates),
        probabilities(f"P(> {fmt.no_effect(scale.ratio)})", "prob_positive", (e.prob_positive for e in estimates)),
        probabilities("P(zero)", "prob_zero", (each.prob_zero for each in estimates)),
    ]


def intervals(label: str, prefix: str, values: Sequence[Interval | None]) -> TableColumn:
    """Quantities in unlike units, each to its own precision."""

    def write(each: Interval) -> str:
        whole = all(value.is_integer() for value in (each.median, each.lower, each.upper))
        one = fmt.short if whole else fmt.significant
        return f"{one(each.median)} ({one(each.lower)}, {one(each.upper)})"

    return column(label, interval_keys(prefix), (interval_cell(each, write) if each else None for each in values))


def matrix(
    names: list[str], values: Sequence[Sequence[float | None]], write: Callable[[float], str]
) -> list[TableColumn]:
    """The columns of a symmetric matrix, whose halves share their cells."""
    lower = [numbers("", "", row[: i + 1], write).cells for i, row in enumerate(values)]
    columns = [column(name, [name], lower[i] + [row[i] for row in lower[i + 1 :]]) for i, name in enumerate(names)]
    return [texts("Exposure", "exposure", names), *columns]


def effect_label(measure: str, level: float) -> str:
    return f"{fmt.capital(measure)} ({fmt.percent(level)} CrI)"


def reading_notes(scale: Summary | Effects) -> list[str]:
    return [
        f"Posterior medians with {fmt.percent(scale.level)} credible intervals (CrI).",
        f"{BOLD} the interval excludes {fmt.no_effect(scale.ratio)}, the value for no effect.",
    ]


def design_notes(summary: Summary) -> list[str]:
    if survey := summary.data.survey:
        effect, degrees = fmt.short(survey.design_effect or 1, 2), number(survey.degrees_of_freedom)
        return [f"Estimates allow for the survey's design (design effect {effect}, {degrees} degrees of freedom)."]
    groups = fmt.series(each.name for each in summary.data.groupings)
    return [f"Effects are conditional on the group: they compare rows with the same intercept for {groups}."] * bool(
        groups
    )


def adjusted_for(summary: Summary) -> str:
    spec, data = summary.spec, summary.data
    covariates = fmt.series((spec.named(each.column) for each in spec.covariates), 25)
    events = "" if data.events is None else f" with {counted(data.events, 'event')}"
    adjusted = f"adjusted for {covariates}" if covariates else "with no covariates"
    return f"Based on {number(data.rows_used)} {spec.unit}{events}, {adjusted}."


def line_notes(summary: Summary) -> list[str]:
    """What an exposure's own effect is, beside curves, products or a modifier."""
    spec = summary.spec
    over = ["the other exposures"] * bool(spec.interactions) + [spec.modifier or ""] * bool(spec.modifier)
    lines = "the straight lines through the curves" if any(group.curved for group in spec.exposures) else None
    parts = filter(None, [lines, f"averages over {' and '.join(over)}" if over else None])
    zero = " P(zero) is of that part alone, and does not rule out a bend, an interaction or an effect in a subgroup."
    return [f"These effects are {', and '.join(parts)}." + zero * summary.prior_model.zeros] * bool(summary.shrunk)


def build_table(
    title: str,
    columns: Iterable[TableColumn],
    notes: Iterable[str | None] = (),
    sections: Sequence[str | None] | None = None,
    section_key: str = "section",
) -> ResultTable:
    """A column with nothing in it is left out, a short one ends in blanks, and each section's rows come together."""
    first, *others = columns
    others = [each._replace(cells=each.cells + [BLANK] * (len(first.cells) - len(each.cells))) for each in others]
    kept = [first, *(each for each in others if any(cell.text for cell in each.cells))]
    if any(cell.text == MASKED for each in kept for cell in each.cells if each.heading.numeric):
        notes = [*notes, "Masked: a count under the least that may be shown (min_cell), or one that would reveal it."]
    grouped: dict[str | None, list[TableRow]] = {}
    for i, section in enumerate(sections or [None] * len(first.cells)):
        row = TableRow(cells=[each.cells[i] for each in kept], section=section and fmt.visible(section))
        grouped.setdefault(section, []).append(row)
    return ResultTable(
        title=fmt.visible(title),
        headings=[each.heading for each in kept],
        rows=[row for rows in grouped.values() for row in rows],
        section_key=section_key,
        notes=[fmt.visible(note) for note in dict.fromkeys(notes) if note],
    )


def by_class(classes: Sequence[Sequence[str]]) -> list[str] | None:
    """Sections for exposures with these classes."""
    return [", ".join(each) or "No class" for each in classes] if any(classes) else None


def stacked(tables: Mapping[str, ResultTable], title: str | None = None) -> ResultTable:
    """The same table of several fits as one, with a section for each fit."""
    headings: list[TableHeading] = []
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
            rows.append(TableRow(cells=cells, section=fmt.visible(f"{label}: {row.section}" if row.section else label)))
    notes: dict[str, list[str]] = {}
    for label, each in tables.items():
        for note in each.notes:
            notes.setdefault(note, []).append(label)
    unconverged = [label for label, each in tables.items() if each.warning]
    first = next(iter(tables.values()))
    return ResultTable(
        title=title or first.title,
        level=first.level,
        headings=headings,
        rows=rows,
        section_key="fit",
        notes=[n if len(of) == len(tables) else fmt.visible(f"{fmt.series(of, 4)}: {n}") for n, of in notes.items()],
        warning=fmt.not_converged(unconverged) if unconverged else None,
    )
