"""From a table and a spec to a design: the model as numbers, and what each number means."""

from typing import TYPE_CHECKING

from coexpo.lazy import exports

if TYPE_CHECKING:
    from coexpo.design.checking import check as check
    from coexpo.design.preparing import Design as Design
    from coexpo.design.preparing import prepare as prepare

__getattr__, __all__ = exports(__name__, {"checking": ["check"], "preparing": ["Design", "prepare"]})
