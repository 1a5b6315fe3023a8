"""The ways in: a table, a figure or the report, as an object or as the bytes that a request names."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coexpo.report import requests
from coexpo.report.requests import FigureName, TableName
from coexpo.report.study import Fits, Study
from coexpo.report.tables.named import named_table
from coexpo.report.tables.schema import ResultTable
from coexpo.report.tables.writing import table_file
from coexpo.results.schema.answers import Preview
from coexpo.results.schema.preview import PreviewRequest
from coexpo.schemas.summary import LEVEL

if TYPE_CHECKING:
    from coexpo.report.figures.canvas import Picture


def table(fits: Fits, name: TableName = "estimates", level: float = LEVEL) -> ResultTable:
    """A table of one fit or of several."""
    request = requests.TableRequest.parse({"name": name, "level": level})
    return named_table(Study(fits, request.level), request.name)


def figure(fits: Fits, name: FigureName = "forest", **options: Any) -> "Picture":
    """A figure of one fit or of several. The options are `level`, `exposures` and `most`."""
    from coexpo.report.figures.named import named_figure

    request = requests.FigureRequest.parse({"name": name, **options})
    return named_figure(Study(fits, request.level), request)


def prior_figure(prior: Preview) -> "Picture":
    """The figure of what `coexpo.preview` returned."""
    from coexpo.report.figures import canvas, densities

    with canvas.styled():
        return densities.preview(prior)


def write_report(fits: Fits, path: str | Path, level: float = LEVEL) -> None:
    """Write the report on one fit, or on several side by side, as one HTML file."""
    Path(path).write_bytes(render(requests.ReportRequest.parse({"level": level}), fits))


def render(request: requests.FileRequest, fits: Fits = ()) -> bytes:
    """The file that a request names."""
    match request:
        case requests.TableRequest():
            return table_file(table(fits, request.name, request.level), request.format)
        case requests.FigureRequest():
            return figure(fits, **request.model_dump()).to_bytes(request.format)
        case requests.PriorFigureRequest():
            from coexpo.results import preview

            prior = PreviewRequest.parse(request.model_dump(exclude={"format"}))
            return prior_figure(preview(prior)).to_bytes(request.format)
        case requests.ReportRequest():
            from coexpo.report.document import Contents, document

            return document(Contents(Study(fits, request.level))).encode()
        case requests.ArchiveRequest():
            from coexpo.report.folder import write_archive

            write_archive(fits, file := io.BytesIO(), request.level)
            return file.getvalue()
