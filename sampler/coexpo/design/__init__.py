"""From a table and a spec to a design: the model as numbers, and what each number means."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from coexpo.design.schema import Check, Flow, Size, Term

if TYPE_CHECKING:
    from coexpo.design.checking import check
    from coexpo.design.plan import precheck
    from coexpo.design.preparing import Design, prepare

__all__ = ["Check", "Design", "Flow", "Size", "Term", "check", "precheck", "prepare"]
_HOMES = {"Design": "preparing", "check": "checking", "precheck": "plan", "prepare": "preparing"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
