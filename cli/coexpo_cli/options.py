"""Shared arguments and options, groups of flags, and the parsing of lists."""

import csv
import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import is_dataclass
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A CSV, TSV, Excel, Parquet, SAS, Stata, SPSS, RDS or JSON file; - for standard input; or a dataset's id.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="One id or several.")]
Limit = Annotated[int, typer.Option(min=1, max=10**9, metavar="N", help="How many of the newest.")]


def panel(title: str) -> Callable[..., Any]:
    """Makes the options of one part of the help, each from its placeholder, its help and any other spellings."""
    return lambda metavar, help, *names: typer.Option(*names, metavar=metavar, help=help, rich_help_panel=title)


on_a_server = panel("With COEXPO_SERVER")
Detach = Annotated[bool, on_a_server(None, "Print the id and return at once.", "--detach")]


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass, whose fields become flags."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [each for name in own for each in (members[name].values() if name in groups else [own[name]])]

    @functools.wraps(command)
    def run(**values: Any) -> None:
        built = {name: group(**{field: values.pop(field) for field in members[name]}) for name, group in groups.items()}
        command(**values, **built)

    run.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run


def split(values: Iterable[str] | None) -> list[str]:
    """The items of a flag that may be repeated or separated by commas. Double quotes keep a comma in an item."""
    rows = (next(csv.reader([" ".join(value.splitlines())], skipinitialspace=True), []) for value in values or ())
    return [item.strip() for row in rows for item in row if item.strip()]


class ListsCommand(TyperCommand):
    """Also takes `--covariates age bmi`, provided that the command's own argument has come first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        lists = {name for each in self.params if each.multiple for name in each.opts}
        if not args or args[0].startswith("--"):
            return super().parse_args(ctx, args)
        spread, flag = args[:1], None
        for word in args[1:]:
            if word.startswith("--") or word in ctx.help_option_names:
                flag = word if word in lists else None
            elif flag and spread[-1] != flag:
                spread.append(flag)
            spread.append(word)
        return super().parse_args(ctx, spread)
