"""One or more fits that are shown together."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

from coexpo.errors import refusal
from coexpo.families import FAMILIES
from coexpo.numerics.blas import one_thread
from coexpo.presentation import formatting as fmt
from coexpo.presentation.percent_change import in_percent
from coexpo.results import masking
from coexpo.results.base import Result, require
from coexpo.results.posterior import MaskedPosterior, Posterior
from coexpo.schemas.summary import Summary
from coexpo.wording import MASKED

Fits = Mapping[str, Posterior] | Iterable[Posterior] | Posterior
"""Fits by label; without labels, each is named after its prior."""
PRIOR_KEYS = {
    "prior",
    "shrunk_prior",
    "group_prior",
    "covariate_prior",
    "intercept_prior",
    *(f.parameter.key for f in FAMILIES.values() if f.parameter),
}


def likelihood_key(summary: Summary) -> tuple[str, str]:
    """Equal for fits that differ only in their priors and sampling."""
    return summary.provenance.data_hash, summary.spec.model_dump_json(exclude={*PRIOR_KEYS, "sampling"})


class FitSet(dict[str, Posterior]):
    """Fits by label, masked alike and at least by `min_cell`. `absent` has the status of each that has no result."""

    def __init__(self, fits: Fits, min_cell: int | None = None, absent: Mapping[str, str] | None = None) -> None:
        if not isinstance(fits, Mapping):
            listing = [fits] if isinstance(fits, Posterior) else list(fits)
            count = Counter(priors := [fit.summary.prior for fit in listing])
            fits = {prior + f" #{i + 1}" * (count[prior] > 1): listing[i] for i, prior in enumerate(priors)}
        if not fits:
            raise refusal("no_fits", "There is no finished fit to show. Give at least one.")
        min_cell, wholly = masking.together([fit.summary for fit in fits.values()], min_cell)
        for (label, fit), everything in zip(fits.items(), wholly, strict=True):
            ready = fit.summary.spec.min_cell == min_cell and (not everything or fit.summary.data.rows_used == MASKED)
            self[label] = MaskedPosterior(fit, min_cell, everything) if min_cell and not ready else fit
        self.absent = dict(absent or {})
        self.summaries = {label: fit.summary for label, fit in self.items()}
        self.first = next(iter(self.values()))
        self._answers: dict[object, Any] = {}

    @classmethod
    def of(cls, fits: Fits) -> Self:
        return fits if isinstance(fits, cls) else cls(fits)

    def only(self, label: str) -> "FitSet":
        one = FitSet({label: self[label]})
        one._answers = self._answers
        return one

    @one_thread
    def answer(self, result: Result, **options: Any) -> Any:
        """Of them all or, by the result's scope, of the first. One with a table is kept, as a figure may share it."""
        request, together = result.request.parse(options), result.scope == "batch"
        labels = tuple(self)[: None if together else 1]
        require(result.inapplicable, (self.summaries[label] for label in labels))
        if (found := self._answers.get(key := (result.compute, labels, request.model_dump_json()))) is None:
            found = result.compute(self if together else self.first, request)
        return self._answers.setdefault(key, found) if result.table else found

    @cached_property
    def analyses(self) -> dict[str, list[str]]:
        """The labels of the fits that differ only in their priors, under the first one's."""
        found: dict[object, list[str]] = {}
        for label, summary in self.summaries.items():
            found.setdefault(likelihood_key(summary), []).append(label)
        return {labels[0]: labels for labels in found.values()}

    @cached_property
    def labels(self) -> dict[str, str]:
        """What to call the columns that have labels."""
        return {name: label for summary in self.summaries.values() for name, label in summary.labels.items()}

    @property
    def title(self) -> str:
        return fmt.subject(map(in_percent, self.summaries.values()))

    @property
    def unconverged(self) -> list[str]:
        return [label for label, summary in self.summaries.items() if not summary.converged]

    @property
    def warning(self) -> str | None:
        return fmt.not_converged(self.unconverged * (len(self) > 1)) if self.unconverged else None

    @property
    def alarm(self) -> str | None:
        """All that a reader must know before any number."""
        return " ".join(filter(None, [self.warning, fmt.incomplete(self.absent)])) or None
