"""Everything that is computed from a finished fit, from several, or from a prior alone."""

from typing import TYPE_CHECKING

from coexpo.lazy import exports

if TYPE_CHECKING:
    from coexpo.results.batch import answer_batch as answer_batch
    from coexpo.results.batch import compare as compare
    from coexpo.results.batch import rank as rank
    from coexpo.results.batch import sensitivity as sensitivity
    from coexpo.results.fit import Fit as Fit
    from coexpo.results.prior_preview import preview as preview

__getattr__, __all__ = exports(
    __name__,
    {"batch": ["answer_batch", "compare", "rank", "sensitivity"], "fit": ["Fit"], "prior_preview": ["preview"]},
)
