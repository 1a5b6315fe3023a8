"""Results as tables, figures, a report and a folder."""

from coexpo.report.document import write_report
from coexpo.report.exhibits import available, figure, table
from coexpo.report.figures.densities import prior_figure
from coexpo.report.folder import write_folder

__all__ = ["available", "figure", "prior_figure", "table", "write_folder", "write_report"]
