"""A finished fit, with a method for every result."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coexpo.errors import Fault, InputError
from coexpo.model import Floats
from coexpo.results.schema import answers, batches, requests
from coexpo.results.schema.catalog import OF_A_FIT
from coexpo.summary.export import DrawsFormat, write_draws
from coexpo.summary.schema import LEVEL, Record, Summary
from coexpo.wording import quoted, suggestion

if TYPE_CHECKING:
    from coexpo.design import Design

SUFFIXES: dict[str, DrawsFormat] = {".csv": "csv", ".parquet": "parquet", ".nc": "netcdf"}


class Fit:
    """The design, draws and summary of one model. Nothing here refits it.

    `design` and `draws` may be functions, which are called when a result first needs them. A result that has no
    meaning for this family or prior raises `InputError` with the reason.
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
        """Chains x draws x `summary.columns`. With imputed copies, each copy's chains follow the last's."""
        return self._load("draws")

    @property
    def converged(self) -> bool:
        return self.summary.diagnostics.converged

    def _load(self, name: str) -> Any:
        if name not in self._loaded:
            source = self._sources[name]
            self._loaded[name] = source() if callable(source) else source
        return self._loaded[name]

    def release(self) -> None:
        """Forget what was loaded, so that a walk over many fits holds one at a time."""
        self._loaded.clear()

    def __repr__(self) -> str:
        summary = self.summary
        size = f"{len(summary.exposures)} exposures, {summary.data.rows_used:,} rows"
        return f"<Fit {summary.prior} {summary.family}: {size}, {'converged' if self.converged else 'NOT CONVERGED'}>"

    def __getitem__(self, name: str) -> Floats:
        """One column's draws, as chains x draws."""
        if name not in self.summary.columns:
            raise KeyError(f"There is no column {quoted(name)}. {suggestion(name, self.summary.columns, 'columns')}")
        return self.draws[:, :, self.summary.columns.index(name)]

    def answer(self, request: requests.FitRequest) -> Record:
        """The result that a request names."""
        return getattr(self, request.kind)(**request.model_dump(exclude={"kind"}))

    def estimates(self, level: float = LEVEL) -> Summary:
        """The summary, with intervals that hold the probability `level`."""
        from coexpo.results.levels import at_level

        return at_level(self, _checked("estimates", level=level).level)

    def joint(self, level: float = LEVEL) -> answers.Joint:
        """The effect of raising all exposures together, and those of each class; under SP2, P(any is not zero)."""
        from coexpo.results.combinations import joint

        return joint(self, _checked("joint", level=level).level)

    def contrast(self, weights: Mapping[str, float], level: float = LEVEL) -> answers.Contrast:
        """A weighted sum of the effects of exposures, covariates or whole classes, such as `{"a": 1, "b": -1}`."""
        from coexpo.results.combinations import contrast

        request = _checked("contrast", weights=weights, level=level)
        return contrast(self, request.weights, request.level)

    def selection(self, level: float = LEVEL) -> answers.Selection:
        """SP2: each effect's prior and posterior P(zero), its Bayes factor, and its size if it is not zero."""
        from coexpo.results.selection import selection

        return selection(self.estimates(level))

    def clusters(self, level: float = LEVEL) -> answers.Clusters:
        """SP1 and SP2: the same-effect matrix and one representative grouping."""
        from coexpo.results.clusters import clusters

        return clusters(self, _checked("clusters", level=level).level)

    def loo(self) -> answers.Loo:
        """Leave-one-out predictive accuracy. `coexpo.results.rank` compares it between fits."""
        from coexpo.results.loo import leave_one_out

        return leave_one_out(self)[0]

    def predictive(self, level: float = LEVEL) -> answers.Predictive:
        """The observed outcome beside outcomes simulated from the fit."""
        from coexpo.results.predictive import predictive

        return predictive(self, _checked("predictive", level=level).level)

    def descriptives(self) -> answers.Descriptives:
        """The descriptive table of the rows used, by case status where there is one."""
        from coexpo.results.descriptives import descriptives

        return descriptives(self.design)

    def correlations(self) -> answers.Correlations:
        """Pearson correlations between the exposures, after their transforms."""
        names = [term.name for term in self.design.exposures]
        return answers.Correlations(names=names, pearson=self.design.correlation.tolist())

    def densities(self) -> answers.Densities:
        """Each effect's prior and posterior density, with any mass at zero apart."""
        from coexpo.results.densities import densities

        return densities(self)

    def comparison(self, level: float = LEVEL) -> batches.Comparison:
        """Single-exposure and adjusted maximum likelihood beside this fit."""
        from coexpo.results.batch import compare

        return compare([self], level)

    def save_draws(self, path: str | Path) -> None:
        """Write the draws to a `.csv`, a `.parquet`, or a `.nc` file for ArviZ."""
        path = Path(path)
        if path.suffix not in SUFFIXES:
            raise InputError(Fault("", f"End the name {quoted(path.name)} with one of {', '.join(SUFFIXES)}."))
        write_draws(path, SUFFIXES[path.suffix], self.summary, enumerate(self.draws))


def _checked(kind: str, **arguments: Any) -> Any:
    return OF_A_FIT[kind].request.parse(arguments)
