"""Everything that is computed from a finished fit. Names load on first use, so the schemas import quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from coexpo.results.batch import answer_batch, compare, rank, sensitivity
    from coexpo.results.fit import Fit
    from coexpo.results.prior_preview import preview

__all__ = ["Fit", "answer_batch", "compare", "preview", "rank", "sensitivity"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"Fit": "fit", "preview": "prior_preview"}.get(name, "batch")
    return getattr(import_module(f"{__name__}.{module}"), name)
