"""From a user's file or data frame to a table of typed columns."""

from typing import TYPE_CHECKING

from coexpo.lazy import exports

if TYPE_CHECKING:
    from coexpo.table.codebook import read_codebook as read_codebook
    from coexpo.table.combining import combine as combine
    from coexpo.table.description import Description as Description
    from coexpo.table.description import ReadOptions as ReadOptions
    from coexpo.table.reading import read_table as read_table
    from coexpo.table.stored import Table as Table
    from coexpo.table.writing import write_table as write_table

__getattr__, __all__ = exports(
    __name__,
    {
        "codebook": ["read_codebook"],
        "combining": ["combine"],
        "description": ["Description", "ReadOptions"],
        "reading": ["read_table"],
        "stored": ["Table"],
        "writing": ["write_table"],
    },
)
