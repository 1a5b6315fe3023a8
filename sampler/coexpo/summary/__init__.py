"""From draws to the summary, and the rule that says when there are enough. `summarise` loads on first use."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from coexpo.summary.whole import summarise

__all__ = ["summarise"]


def __getattr__(name: str) -> Any:
    if name != "summarise":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from coexpo.summary.whole import summarise

    return summarise
