"""The results that set several fits side by side."""

from collections import Counter
from collections.abc import Iterable, Mapping

from coexpo.errors import Fault, InputError
from coexpo.results import masking
from coexpo.results.changes import changes
from coexpo.results.comparison import comparison
from coexpo.results.fit import Fit, MaskedFit
from coexpo.results.schema.batches import Comparison, Ranking, Sensitivity
from coexpo.results.schema.requests import BatchRequest, ComparisonRequest, SensitivityRequest
from coexpo.schemas.summary import LEVEL, Record
from coexpo.wording import MASKED

Fits = Mapping[str, Fit] | Iterable[Fit] | Fit
"""Fits by label; without labels, each is named after its prior."""


class BatchFits(dict[str, Fit]):
    """A batch's fits by label. `absent` has the status of each that was asked for and has no result."""

    def __init__(self, absent: Mapping[str, str]) -> None:
        self.absent = dict(absent)


def absent(fits: Fits) -> dict[str, str]:
    return fits.absent if isinstance(fits, BatchFits) else {}


def compare(fits: Fits, level: float = LEVEL, maximum_likelihood: bool = True) -> Comparison:
    """Each exposure's single-exposure and mutually adjusted maximum likelihood, beside its posterior in each fit."""
    request = ComparisonRequest.parse({"level": level, "maximum_likelihood": maximum_likelihood})
    found = comparison(labelled(fits), request.level, request.maximum_likelihood)
    return found.model_copy(update={"absent": absent(fits)})


def sensitivity(fits: Fits, level: float = LEVEL) -> Sensitivity:
    """The fits in one table, and the exposures whose conclusion is not the same in all."""
    return changes(compare(fits, SensitivityRequest.parse({"level": level}).level, False))


def rank(fits: Fits) -> Ranking:
    """Fits of the same rows, from the best leave-one-out predictive accuracy to the worst."""
    from coexpo.results.ranking import ranking

    return ranking(labelled(fits)).model_copy(update={"absent": absent(fits)})


def answer_batch(request: BatchRequest, fits: Fits) -> Record:
    """The result that a request names."""
    if isinstance(request, ComparisonRequest):
        return compare(fits, request.level, request.maximum_likelihood)
    return sensitivity(fits, request.level) if isinstance(request, SensitivityRequest) else rank(fits)


def labelled(fits: Fits, min_cell: int | None = None) -> BatchFits:
    """The fits by label, masked alike, and at least by `min_cell`."""
    if not isinstance(fits, Mapping):
        listing = [fits] if isinstance(fits, Fit) else list(fits)
        counts = Counter(fit.summary.prior for fit in listing)
        fits = {fit.summary.prior + f" #{i}" * (counts[fit.summary.prior] > 1): fit for i, fit in enumerate(listing, 1)}
    if not fits:
        raise InputError(Fault("", "There is no finished fit to show. Give at least one."))
    shown = BatchFits(absent(fits))
    min_cell, wholly = masking.together([fit.summary for fit in fits.values()], min_cell)
    for (label, fit), everything in zip(fits.items(), wholly, strict=True):
        ready = fit.summary.spec.min_cell == min_cell and (not everything or fit.summary.data.rows_used == MASKED)
        shown[label] = MaskedFit(fit, min_cell, everything) if min_cell and not ready else fit
    return shown
