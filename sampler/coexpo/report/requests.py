"""The files that can be asked for: of one fit, of several, or of a prior alone."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import create_model

from coexpo.presentation.result_table import TableFormat
from coexpo.report.figures.base import FigureOptions
from coexpo.report.figures.canvas import FigureFormat
from coexpo.report.figures.registry import FIGURES
from coexpo.results.base import IntervalsRequest, Result
from coexpo.results.prior_preview import PreviewRequest
from coexpo.results.registry import TABLES

if TYPE_CHECKING:
    TableName = str
    FigureName = str
else:
    TableName, FigureName = Literal[tuple(TABLES)], Literal[tuple(FIGURES)]


class ExhibitRequest(IntervalsRequest):
    """A request for a table or a figure. It also takes the options of the result that `name` stands for."""

    results: ClassVar[Mapping[str, Result]]

    @classmethod
    def parse(cls, data: Any) -> Self:
        result = cls.results.get(str(data.get("name")))
        model = _with_options(cls, result.request) if result else cls
        return super(ExhibitRequest, model).parse(data)  # type: ignore[misc]


@cache
def _with_options(request: Any, options: Any) -> Any:
    return request if issubclass(request, options) else create_model(request.__name__, __base__=(options, request))


class TableRequest(ExhibitRequest):
    """A result as a table, with any options of that result. `json` has the text and the numbers behind it."""

    results = TABLES
    name: TableName
    format: TableFormat = "json"


class FigureRequest(ExhibitRequest, FigureOptions):
    """A figure, with any options of the result that it shows."""

    results = {name: figure.result for name, figure in FIGURES.items()}
    name: FigureName
    format: FigureFormat = "svg"


class ReportRequest(IntervalsRequest):
    """The report: one HTML file that needs nothing else."""

    format: Literal["html"] = "html"


class ArchiveRequest(IntervalsRequest):
    """A zip file of the report, every table and figure, the draws, and the spec that repeats them."""

    format: Literal["zip"] = "zip"


class PriorFigureRequest(PreviewRequest):
    """The figure of what a prior says before any data."""

    format: FigureFormat = "svg"


FILES: dict[str, type[IntervalsRequest]] = {
    "table": TableRequest,
    "figure": FigureRequest,
    "report": ReportRequest,
    "archive": ArchiveRequest,
}
"""Of a fit or of several."""
