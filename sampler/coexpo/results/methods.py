"""The methods that a fit has, whether it is held in this process or on a service."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coexpo.errors import Fault, InputError
from coexpo.results.schema import answers, batches, requests
from coexpo.schemas.summary import LEVEL, Summary
from coexpo.wording import counted, quoted, suggestion

if TYPE_CHECKING:
    import xarray

    from coexpo.numerics.arrays import Floats
    from coexpo.results.export import DrawsFormat

SUFFIXES: "dict[str, DrawsFormat]" = {".csv": "csv", ".parquet": "parquet", ".nc": "netcdf"}


class Results(ABC):
    """Nothing here refits. A result with no meaning for this family or prior raises `InputError` with the reason."""

    summary: Summary

    @property
    @abstractmethod
    def draws(self) -> "Floats":
        """Chains x draws x `summary.columns`. With imputed copies, each copy's chains follow the last's."""

    @abstractmethod
    def answer(self, request: requests.FitRequest | requests.ComparisonRequest) -> Any:
        """The result that a request names."""

    @abstractmethod
    def write_draws(self, path: Path, format: "DrawsFormat") -> None:
        """Write the draws in one of their formats."""

    @property
    def converged(self) -> bool:
        return self.summary.diagnostics.converged

    def __repr__(self) -> str:
        summary, verdict = self.summary, "converged" if self.converged else "NOT CONVERGED"
        size = f"{counted(len(summary.exposures), 'exposure')}, {counted(summary.data.rows_used, 'row')}"
        return f"<{type(self).__name__} {summary.prior} {summary.family}: {size}, {verdict}>"

    def _repr_html_(self) -> str | None:
        return self.summary._repr_html_()

    def __getitem__(self, name: str) -> "Floats":
        """One column's draws, as chains x draws."""
        if name not in self.summary.columns:
            raise KeyError(
                f"There is no column {quoted(name)}. {suggestion(str(name), self.summary.columns, 'columns')}"
            )
        return self.draws[:, :, self.summary.columns.index(name)]

    def estimates(self, level: float = LEVEL) -> Summary:
        """The summary, with intervals that hold the probability `level`."""
        return self.answer(requests.EstimatesRequest.parse({"level": level}))

    def joint(self, level: float = LEVEL) -> answers.Joint:
        """The effect of raising all exposures together, and those of each class; under SP2, P(any is not zero)."""
        return self.answer(requests.JointRequest.parse({"level": level}))

    def contrast(self, weights: Mapping[str, float], level: float = LEVEL) -> answers.Contrast:
        """A weighted sum of the effects of exposures, covariates or whole classes, such as `{"a": 1, "b": -1}`."""
        return self.answer(requests.ContrastRequest.parse({"weights": weights, "level": level}))

    def selection(self, level: float = LEVEL) -> answers.Selection:
        """SP2: each effect's prior and posterior P(zero), its Bayes factor, and its size if it is not zero."""
        return self.answer(requests.SelectionRequest.parse({"level": level}))

    def clusters(self, level: float = LEVEL) -> answers.Clusters:
        """SP1 and SP2: the same-effect matrix and one representative grouping."""
        return self.answer(requests.ClustersRequest.parse({"level": level}))

    def loo(self) -> answers.Loo:
        """Leave-one-out predictive accuracy, which a ranking compares between fits."""
        return self.answer(requests.LooRequest())

    def predictive(self, level: float = LEVEL) -> answers.Predictive:
        """The observed outcome beside outcomes simulated from the fit."""
        return self.answer(requests.PredictiveRequest.parse({"level": level}))

    def descriptives(self) -> answers.Descriptives:
        """The descriptive table of the rows used, by case status where there is one."""
        return self.answer(requests.DescriptivesRequest())

    def correlations(self) -> answers.Correlations:
        """Pearson correlations between the exposures, after their transforms."""
        return self.answer(requests.CorrelationsRequest())

    def densities(self) -> answers.Densities:
        """Each effect's prior and posterior density, with any mass at zero apart."""
        return self.answer(requests.DensitiesRequest())

    def comparison(self, level: float = LEVEL) -> batches.Comparison:
        """Single-exposure and adjusted maximum likelihood beside this fit."""
        return self.answer(requests.ComparisonRequest.parse({"level": level}))

    def save_draws(self, path: str | Path) -> None:
        """Write the draws to a `.csv`, a `.parquet`, or a `.nc` file for ArviZ."""
        path = Path(path)
        if path.suffix.lower() not in SUFFIXES:
            raise InputError(Fault("", f"End the name {quoted(path.name)} with one of {', '.join(SUFFIXES)}."))
        self.write_draws(path, SUFFIXES[path.suffix.lower()])

    def to_arviz(self) -> "xarray.DataTree":
        """The draws as ArviZ's functions take them."""
        import xarray

        with tempfile.TemporaryDirectory(prefix="coexpo-") as scratch:
            self.write_draws(path := Path(scratch, "draws.nc"), "netcdf")
            return xarray.load_datatree(path, engine="h5netcdf")
