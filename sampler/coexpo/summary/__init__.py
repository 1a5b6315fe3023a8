"""From draws to the summary, and the rule that says when there are enough."""

from typing import TYPE_CHECKING

from coexpo.lazy import exports

if TYPE_CHECKING:
    from coexpo.summary.whole import summarise as summarise

__getattr__, __all__ = exports(__name__, {"whole": ["summarise"]})
