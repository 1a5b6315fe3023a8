"""Results as tables, figures, a report and a folder. Names load on first use, so tables need no NumPy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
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

_MODULES = {
    "folder": ("write_archive", "write_folder"),
    "markup": ("notebook",),
    "rendering": ("figure", "prior_figure", "render", "table", "write_report"),
    "tables.answers": ("overview", "tabulate"),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
