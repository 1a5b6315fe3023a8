"""The fits that a table, a figure or a report is about."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from coexpo.report import words
from coexpo.results import Fit
from coexpo.results.batch import absent, compare, labelled, rank, sensitivity
from coexpo.results.comparison import likelihood_key
from coexpo.results.schema.answers import Predictive
from coexpo.results.schema.batches import Comparison, Ranking, Sensitivity
from coexpo.schemas.summary import LEVEL
from coexpo.table.description import Reading

Fits = Fit | Mapping[str, Fit] | Iterable[Fit]


class Study:
    """Fits by label, at one interval level. A result that both a table and a figure show is computed once."""

    def __init__(self, fits: Fits, level: float = LEVEL) -> None:
        self.fits, self.level = labelled(fits), level
        self.absent = absent(fits)
        self.summaries = {label: fit.summary for label, fit in self.fits.items()}
        self._predictive: dict[int, Predictive] = {}
        self._readings: dict[str, Reading] = {}

    @property
    def first(self) -> Fit:
        return next(iter(self.fits.values()))

    def only(self, label: str) -> "Study":
        one = Study({label: self.fits[label]}, self.level)
        one._predictive = self._predictive
        return one

    def reading(self, label: str) -> Reading:
        """How a fit's file was read. Fits of the same data share the first one's, so that few designs are loaded."""
        fit = self.fits[label]
        if (data := fit.summary.provenance.data_hash) not in self._readings:
            self._readings[data] = fit.design.reading
            fit.release()
        return self._readings[data]

    @cached_property
    def analyses(self) -> dict[str, Fit]:
        """The first of each set of fits that differ only in their priors."""
        found: dict[object, tuple[str, Fit]] = {}
        for label, fit in self.fits.items():
            found.setdefault(likelihood_key(fit.summary), (label, fit))
        return dict(found.values())

    @cached_property
    def warning(self) -> str | None:
        unconverged = [label for label, fit in self.fits.items() if not fit.converged]
        return words.visible(words.not_converged(unconverged * (len(self.fits) > 1))) if unconverged else None

    @cached_property
    def alarm(self) -> str | None:
        """All that a reader must know before any number."""
        return " ".join(filter(None, [self.warning, words.incomplete(self.absent)])) or None

    @cached_property
    def comparison(self) -> Comparison:
        return compare(self.fits, self.level)

    @cached_property
    def sensitivity(self) -> Sensitivity:
        return sensitivity(self.fits, self.level)

    @cached_property
    def ranking(self) -> Ranking:
        return rank(self.fits)

    def predictive(self, fit: Fit) -> Predictive:
        if id(fit) not in self._predictive:
            self._predictive[id(fit)] = fit.predictive(self.level)
        return self._predictive[id(fit)]
