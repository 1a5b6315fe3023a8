"""HTML from the templates. Everything put into one is escaped."""

from functools import cache
from typing import TYPE_CHECKING, Any

from coexpo.priors.models import PRIORS
from coexpo.report import words
from coexpo.report.tables.answers import overview
from coexpo.report.tables.schema import ResultTable
from coexpo.wording import number

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("coexpo.report")
    made = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined)
    made.globals.update(PRIORS=PRIORS, words=words, number=number)
    made.finalize = _visible
    return made


def _visible(value: object) -> object:
    """Markup, which is a subclass of `str`, is the templates' own."""
    return "\n".join(map(words.visible, value.split("\n"))) if type(value) is str else value


def filled(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def table_html(*tables: ResultTable) -> str:
    """A fragment for a notebook."""
    return filled("notebook.html", tables=tables)


def table_page(table: ResultTable) -> str:
    return filled("table.html", table=table, title=table.title)


def notebook(result: Any) -> str | None:
    """How a fit, a summary, a check or an answer displays in a notebook; None if it has no table."""
    tables = overview(getattr(result, "summary", result))
    return table_html(*tables) if tables else None
