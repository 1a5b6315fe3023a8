"""A finished fit in this process, from which every result is computed."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coexpo import report
from coexpo.design.masking import Mask
from coexpo.numerics.arrays import Floats
from coexpo.results import export
from coexpo.results.masking import of_summary
from coexpo.results.methods import Results
from coexpo.results.schema.requests import ComparisonRequest, FitRequest
from coexpo.schemas.summary import LEVEL, Summary

if TYPE_CHECKING:
    from coexpo.design.design import Design
    from coexpo.report.requests import FigureName, TableName
    from coexpo.report.tables.schema import ResultTable

MODULES = {"joint": "combinations", "contrast": "combinations", "correlations": "descriptives"}
"""A result of kind K is the function `K(fit, **request's fields)`, in the module K unless it is listed here."""


class Fit(Results):
    """The design, draws and summary of one model.

    `design` and `draws` may be functions, which are called when a result first needs them.
    """

    def __init__(
        self, design: "Design | Callable[[], Design]", draws: Floats | Callable[[], Floats], summary: Summary
    ) -> None:
        self.summary = summary
        self._sources: dict[str, Any] = {"design": design, "draws": draws}
        self._loaded: dict[str, Any] = {}

    @property
    def design(self) -> "Design":
        return self._load("design")

    @property
    def draws(self) -> Floats:
        return self._load("draws")

    def _load(self, name: str) -> Any:
        if name not in self._loaded:
            source = self._sources[name]
            self._loaded[name] = source() if callable(source) else source
        return self._loaded[name]

    def release(self) -> None:
        """Forget what was loaded, so that a walk over many fits holds one at a time."""
        self._loaded.clear()

    def answer(self, request: FitRequest | ComparisonRequest) -> Any:
        if isinstance(request, ComparisonRequest):
            from coexpo.results.batch import answer_batch

            return answer_batch(request, self)
        module = import_module(f"coexpo.results.{MODULES.get(request.kind, request.kind)}")
        return getattr(module, request.kind)(self, **request.model_dump(exclude={"kind"}))

    def write_draws(self, path: Path, format: export.DrawsFormat) -> None:
        export.write_draws(path, format, self.summary, enumerate(self.draws))

    def table(self, name: "TableName" = "estimates", level: float = LEVEL) -> "ResultTable":
        """A table, which prints, displays in a notebook, saves itself and becomes a data frame."""
        return report.table(self, name, level)

    def figure(self, name: "FigureName" = "forest", **options: Any) -> Any:
        """A figure; the options are those of `coexpo.report.figure`."""
        return report.figure(self, name, **options)

    def report(self, path: str | Path, level: float = LEVEL) -> None:
        """Write the report, as one HTML file."""
        report.write_report(self, path, level)

    def save(self, folder: str | Path, level: float = LEVEL) -> None:
        """Write the report, every table and figure, the draws, and the spec that repeats them."""
        report.write_folder(self, folder, level)


class MaskedFit(Fit):
    """Another fit under a `min_cell` that it was not made with. It keeps none of that fit's rows or draws loaded."""

    def __init__(self, whole: Fit, min_cell: int, everything: bool) -> None:
        design, self._whole = whole.design, whole
        self._mask = Mask(design.model.copies[0], design.exposures + design.covariates, min_cell, everything)
        self.summary = of_summary(whole.summary, self.design)
        self.release()

    def _load(self, name: str) -> Any:
        return self._whole.design.masked(self._mask) if name == "design" else self._whole.draws

    def release(self) -> None:
        self._whole.release()
