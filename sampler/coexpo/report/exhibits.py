"""Any table or figure of one fit or of several, by name."""

from typing import Any, Literal

from pydantic import Field

from coexpo.errors import InputError, refusal
from coexpo.presentation.columns import adjusted_for, stacked
from coexpo.presentation.labels import with_labels
from coexpo.presentation.result_table import ResultTable
from coexpo.record import Record
from coexpo.report.figures.canvas import Picture, styled
from coexpo.report.figures.names import naming
from coexpo.report.figures.registry import FIGURES
from coexpo.report.requests import FigureName, FigureRequest, TableName, TableRequest
from coexpo.results.base import Result, ResultRequest, Section, require
from coexpo.results.fit_set import Fits, FitSet
from coexpo.results.registry import RESULTS, TABLES
from coexpo.schemas.summary import LEVEL

MOST_CELLS = 2_000_000


class Exhibit(Record):
    kind: Literal["table", "figure"]
    name: str
    description: str
    section: Section | None = Field(description="The part of the report and the page that ends with it, if any.")


class Exhibits(Record):
    """The tables and figures that apply, less those that must be given an option."""

    exhibits: list[Exhibit]


def available(fits: Fits) -> Exhibits:
    """Each result's figures, and then its table. What only the rows can show, such as few cases, is refused later."""
    summaries, found = FitSet.of(fits).summaries.values(), list[tuple[str, Any]]()
    for result in RESULTS.values():
        having = [each for each in summaries if not result.inapplicable(each)]
        needs_option = any(field.is_required() for field in result.request.model_fields.values())
        if needs_option or len(having) < (len(summaries) if result.scope == "batch" else 1):
            continue
        figures = [each for each in FIGURES.values() if each.result.name == result.name]
        found += [("figure", each) for each in figures if each.shows_all(summaries)]
        if result.table and not all(map(result.no_table, having)):
            found.append(("table", result))
    listed = [Exhibit(kind=kind, name=e.name, description=e.description, section=e.section) for kind, e in found]
    return Exhibits(exhibits=listed)


def table(fits: Fits, name: TableName = "estimates", level: float = LEVEL, **options: Any) -> ResultTable:
    """A table, with any options of its result. One of a single fit is stacked over the fits that have it."""
    request, fits = TableRequest.parse({"name": name, "level": level, **options}), FitSet.of(fits)
    result = TABLES[request.name]
    if result.scope == "batch":
        return _table(fits, result, request)
    labels = list(fits.analyses if result.scope == "data" else fits)
    tables, refusals, cells = {}, [], 0
    for label in labels:
        try:
            tables[label] = made = _table(fits.only(label), result, request)
            cells += len(made.rows) * len(made.headings)
        except InputError as error:
            refusals.append(error)
        if cells > MOST_CELLS:
            detail = f"This table would have over {MOST_CELLS:,} cells. Ask for it fit by fit."
            raise refusal("result_too_large", detail)
        if len(labels) > 1:
            fits[label].release()
    if not tables:
        raise refusals[0]
    if len(labels) > 1:
        made = stacked(
            tables, result.stacked_title and result.stacked_title(map(result.shown, fits.summaries.values()))
        )
    return (made.warned(fits.warning) if result.scope == "data" else made).lacking(fits.absent)


def _table(fits: FitSet, result: Result, request: TableRequest) -> ResultTable:
    require(lambda summary: result.inapplicable(summary) or result.no_table(summary), fits.summaries.values())
    made = result.tabulate(answer := _answer(fits, result, request))
    if result.effects and result.scope == "fit":
        made = made.noted(adjusted_for(fits.first.summary))
    return made if hasattr(answer, "labels") else with_labels(made, fits.labels)


def figure(fits: Fits, name: FigureName = "forest", **options: Any) -> Picture:
    """A figure. The options are `level`, `exposures`, `most`, and any of the result that it shows."""
    request, fits = FigureRequest.parse({"name": name, **options}), FitSet.of(fits)
    if not (kind := FIGURES[request.name]).shows_all(fits.summaries.values()):
        raise refusal("one_fit_only", "This figure shows one fit at a time. Ask for it of one of the fits.", "/name")
    answer = kind.result.shown(_answer(fits, kind.result, request))
    with styled(), naming(fits.labels, (each.name for fit in fits.summaries.values() for each in fit.exposures)):
        return kind.draw(answer, fits, request)


def _answer(fits: FitSet, result: Result, request: ResultRequest) -> Any:
    return fits.answer(result, **request.model_dump(include=set(result.request.model_fields)))
