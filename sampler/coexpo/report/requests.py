"""The files that can be asked for: of one fit, of several, or of a prior alone."""

from typing import Annotated, Literal

from pydantic import Field

from coexpo import limits
from coexpo.results.schema.preview import PreviewRequest
from coexpo.results.schema.requests import Level
from coexpo.schemas.summary import LEVEL
from coexpo.spec.base import Maybe, Name, Part

TableName = Literal[
    "estimates",
    "comparison",
    "joint",
    "selection",
    "clusters",
    "same_effect",
    "sensitivity",
    "changes",
    "ranking",
    "loo",
    "predictive",
    "covariates",
    "hyperparameters",
    "convergence",
    "diagnostics",
    "flow",
    "terms",
    "descriptives",
    "correlations",
]
FigureName = Literal[
    "forest", "comparison", "sensitivity", "densities", "same_effect", "correlations", "trace", "rank", "predictive"
]
TableFormat = Literal["json", "txt", "html", "csv", "xlsx"]
FigureFormat = Literal["svg", "pdf", "png"]


class TableRequest(Part):
    """A result as a table. `json` has the formatted text and the numbers behind it; several fits are stacked."""

    name: TableName
    format: TableFormat = "json"
    level: Level = LEVEL


class FigureRequest(Part):
    """A figure. `forest`, `comparison` and `sensitivity` set several fits side by side; the others show one."""

    name: FigureName
    format: FigureFormat = "svg"
    level: Level = LEVEL
    exposures: list[Name] = Field([], max_length=limits.EXPOSURES, description="Show only these names or * patterns.")
    most: Maybe[Annotated[int, Field(ge=1, le=300)]] = Field(
        None, description="Of more exposures than this, show those with the clearest effects."
    )


class ReportRequest(Part):
    """The report: one HTML file that needs nothing else."""

    format: Literal["html"] = "html"
    level: Level = LEVEL


class ArchiveRequest(Part):
    """A zip file of the report, every table and figure, the draws, and the spec that repeats them."""

    format: Literal["zip"] = "zip"
    level: Level = LEVEL


class PriorFigureRequest(PreviewRequest):
    """The figure of what a prior says before any data."""

    format: FigureFormat = "svg"


FileRequest = TableRequest | FigureRequest | ReportRequest | ArchiveRequest | PriorFigureRequest
FILES: dict[str, type[FileRequest]] = {
    "table": TableRequest,
    "figure": FigureRequest,
    "report": ReportRequest,
    "archive": ArchiveRequest,
    "prior_figure": PriorFigureRequest,
}
