"""The methods that a fit has, whether it is held in this process or on a service."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coexpo.numerics.arrays import Floats
from coexpo.presentation.result_table import format_of
from coexpo.results.clusters import EffectClusters
from coexpo.results.comparison import Comparison
from coexpo.results.correlations import Correlations
from coexpo.results.curves import Curves
from coexpo.results.densities import Densities
from coexpo.results.descriptives import Descriptives
from coexpo.results.export import DRAWS_EXTENSIONS, DrawsFormat
from coexpo.results.interactions import Interactions
from coexpo.results.joint import Contrast, Joint
from coexpo.results.loo import Loo
from coexpo.results.modification import Modification
from coexpo.results.overall import Overall
from coexpo.results.predictive import Predictive
from coexpo.results.profile_contrast import ProfileContrast
from coexpo.results.quartiles import Quartiles
from coexpo.results.selection import VariableSelection
from coexpo.schemas.summary import LEVEL, Summary
from coexpo.wording import counted, quoted, suggestion

if TYPE_CHECKING:
    import xarray


class FitMethods(ABC):
    """Nothing here refits. A result with no meaning for this family or prior raises `InputError` with the reason."""

    summary: Summary

    @property
    @abstractmethod
    def draws(self) -> Floats:
        """Chains x draws x `summary.columns`. With imputed copies, each copy's chains follow the last's."""

    @abstractmethod
    def result(self, name: str, **options: Any) -> Any:
        """Any result by its name, with its options."""

    @abstractmethod
    def write_draws(self, path: Path, format: DrawsFormat) -> None:
        """Write the draws in one of their formats."""

    @property
    def converged(self) -> bool:
        return self.summary.converged

    def __repr__(self) -> str:
        summary, verdict = self.summary, "converged" if self.converged else "NOT CONVERGED"
        size = f"{counted(len(summary.exposures), 'exposure')}, {counted(summary.data.rows_used, 'row')}"
        return f"<{type(self).__name__} {summary.prior} {summary.family}: {size}, {verdict}>"

    def _repr_html_(self) -> str | None:
        return self.summary._repr_html_()

    def __getitem__(self, name: str) -> Floats:
        """One column's draws, as chains x draws."""
        if name not in self.summary.columns:
            raise KeyError(
                f"There is no column {quoted(name)}. {suggestion(str(name), self.summary.columns, 'columns')}"
            )
        return self.draws[:, :, self.summary.columns.index(name)]

    def estimates(self, level: float = LEVEL) -> Summary:
        """The summary, with intervals that hold the probability `level`."""
        return self.result("estimates", level=level)

    def joint(self, level: float = LEVEL) -> Joint:
        """The effect of raising all exposures together, and those of each class; under SP2, P(any is not zero)."""
        return self.result("joint", level=level)

    def contrast(self, weights: Mapping[str, float], level: float = LEVEL) -> Contrast:
        """A weighted sum of the effects of exposures, covariates or whole classes, such as `{"a": 1, "b": -1}`."""
        return self.result("contrast", weights=weights, level=level)

    def curves(self, level: float = LEVEL) -> Curves:
        """Each exposure-response curve in the exposure's own units, with the evidence for a bend."""
        return self.result("curves", level=level)

    def overall(self, level: float = LEVEL) -> Overall:
        """The effect of moving all exposures, and each class, together across their percentiles."""
        return self.result("overall", level=level)

    def quartiles(self, groups: int = 4, level: float = LEVEL) -> Quartiles:
        """Each exposure's groups against its lowest, with people, cases and the trend."""
        return self.result("quartiles", groups=groups, level=level)

    def interactions(self, level: float = LEVEL) -> Interactions:
        """The coefficient of each product of two exposures, the surest first."""
        return self.result("interactions", level=level)

    def modification(self, level: float = LEVEL) -> Modification:
        """Each effect and joint effect at each level of the modifier, and their differences."""
        return self.result("modification", level=level)

    def profile_contrast(
        self, profile: Mapping[str, Any], reference: Mapping[str, Any] | None = None, **options: Any
    ) -> ProfileContrast:
        """One profile, such as `{"lead": 5, "pcb_*": "p75"}`, against another. What is left out is at its median."""
        return self.result("profile_contrast", profile=profile, reference=reference or {}, **options)

    def selection(self, level: float = LEVEL) -> VariableSelection:
        """SP2: each effect's prior and posterior P(zero), its Bayes factor, and its size if it is not zero."""
        return self.result("selection", level=level)

    def clusters(self, level: float = LEVEL) -> EffectClusters:
        """SP1 and SP2: the same-effect matrix and one representative grouping."""
        return self.result("clusters", level=level)

    def loo(self) -> Loo:
        """Leave-one-out predictive accuracy, which a ranking compares between fits."""
        return self.result("loo")

    def predictive(self, level: float = LEVEL) -> Predictive:
        """The observed outcome beside outcomes simulated from the fit."""
        return self.result("predictive", level=level)

    def descriptives(self) -> Descriptives:
        """The descriptive table of the rows used, by case status where there is one."""
        return self.result("descriptives")

    def correlations(self) -> Correlations:
        """Pearson correlations between the exposures, after their transforms."""
        return self.result("correlations")

    def densities(self) -> Densities:
        """Each effect's prior and posterior density, with any mass at zero apart."""
        return self.result("densities")

    def comparison(self, level: float = LEVEL) -> Comparison:
        """Single-exposure and adjusted maximum likelihood beside this fit."""
        return self.result("comparison", level=level)

    def save_draws(self, path: str | Path) -> None:
        """Write the draws to a `.csv`, a `.parquet`, or a `.nc` file for ArviZ."""
        self.write_draws(Path(path), DRAWS_EXTENSIONS[format_of(path, DRAWS_EXTENSIONS)])

    def to_arviz(self) -> "xarray.DataTree":
        """The draws as ArviZ's functions take them."""
        import xarray

        with tempfile.TemporaryDirectory(prefix="coexpo-") as scratch:
            self.write_draws(path := Path(scratch, "draws.nc"), "netcdf")
            return xarray.load_datatree(path, engine="h5netcdf")
