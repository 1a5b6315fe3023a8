"""The `coexpo` command. Each command imports what it needs when it runs, so that `--help` answers at once."""

import typer

from coexpo_cli import admin, serve

app = typer.Typer(
    help="Bayesian hierarchical models for highly correlated exposures.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

SERVICE = "Run the service"
for command in serve.serve, serve.worker, serve.migrate:
    app.command(rich_help_panel=SERVICE)(command)
app.add_typer(admin.keys, name="keys", rich_help_panel=SERVICE)
app.add_typer(admin.admin, name="admin", rich_help_panel=SERVICE)


def main() -> None:
    app(prog_name="coexpo")
