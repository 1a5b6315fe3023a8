"""The `coexpo` command. Each command imports what it needs when it runs, so that `--help` answers at once."""

import io
import os
import sys
from typing import Annotated

import typer

from coexpo import __version__
from coexpo_cli.commands import admin, check, combine, datasets, fit, jobs, login, projects, results, serve
from coexpo_cli.runtime import UserCommand

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"coexpo {__version__}")
        raise typer.Exit


@app.callback()
def coexpo(
    _: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Bayesian hierarchical models for highly correlated exposures.

    Commands run on this computer, unless COEXPO_SERVER and COEXPO_API_KEY name a service.

    New here? Run `coexpo example demo`.
    """


for command in check.example, combine.combine, check.describe, check.check, check.preview:
    app.command(cls=UserCommand, rich_help_panel="Plan")(command)
for command in fit.fit, fit.compare, fit.batch, results.results:
    app.command(cls=UserCommand, rich_help_panel="Fit")(command)

STORED = "Your work on a service"
for command in login.login, login.logout:
    app.command(cls=UserCommand, rich_help_panel=STORED)(command)
app.add_typer(jobs.app, name="jobs", rich_help_panel=STORED)
app.add_typer(datasets.app, name="datasets", rich_help_panel=STORED)
app.add_typer(projects.app, name="projects", rich_help_panel=STORED)

SERVICE = "Run the service"
for command in serve.serve, serve.worker, serve.migrate:
    app.command(rich_help_panel=SERVICE)(command)
app.add_typer(admin.keys, name="keys", rich_help_panel=SERVICE)
app.add_typer(admin.admin, name="admin", rich_help_panel=SERVICE)


def main() -> None:
    os.environ["PYTHONSAFEPATH"] = "1"  # so that no child process imports a user's file from the working folder
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a file or a pipe would get a code page
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    app(prog_name="coexpo", windows_expand_args=False)  # 'pcb_*' means columns, never files
