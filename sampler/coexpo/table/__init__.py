"""From a user's file or data frame to a table of typed columns."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from coexpo.table.description import Description, ReadOptions

if TYPE_CHECKING:
    from coexpo.table.reading import read_table
    from coexpo.table.stored import Table

__all__ = ["Description", "ReadOptions", "Table", "read_table"]


def __getattr__(name: str) -> Any:
    if module := {"read_table": "reading", "Table": "stored"}.get(name):
        return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(name)
