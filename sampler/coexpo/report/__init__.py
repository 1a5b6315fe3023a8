"""Results as tables, figures, a report and a folder. Names load on first use, so tables need no NumPy."""

from typing import TYPE_CHECKING

from coexpo.lazy import exports

if TYPE_CHECKING:
    from coexpo.report.destination import check_folder as check_folder
    from coexpo.report.destination import unpack as unpack
    from coexpo.report.folder import write_archive as write_archive
    from coexpo.report.folder import write_folder as write_folder
    from coexpo.report.markup import notebook as notebook
    from coexpo.report.rendering import figure as figure
    from coexpo.report.rendering import prior_figure as prior_figure
    from coexpo.report.rendering import render as render
    from coexpo.report.rendering import table as table
    from coexpo.report.rendering import write_report as write_report
    from coexpo.report.tables.answers import overview as overview
    from coexpo.report.tables.answers import tabulate as tabulate

__getattr__, __all__ = exports(
    __name__,
    {
        "destination": ["check_folder", "unpack"],
        "folder": ["write_archive", "write_folder"],
        "markup": ["notebook"],
        "rendering": ["figure", "prior_figure", "render", "table", "write_report"],
        "tables.answers": ["overview", "tabulate"],
    },
)
