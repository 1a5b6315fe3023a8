"""Text from the templates. Everything put into an HTML one is escaped."""

from functools import cache
from typing import Any

from coexpo.presentation import formatting as fmt
from coexpo.wording import number


@cache
def _environment() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("coexpo")
    made = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined)
    made.globals.update(fmt=fmt, number=number)
    made.finalize = _visible
    return made


def _visible(value: object) -> object:
    """Markup, which is a subclass of `str`, is the templates' own."""
    return "\n".join(map(fmt.visible, value.split("\n"))) if type(value) is str else value


def render_template(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)
