"""`coexpo datasets`: the tables that a running service stores."""

from typing import Annotated

import typer

from coexpo.wording import counted
from coexpo_cli.listing import CREATED, Columns, print_list
from coexpo_cli.options import AsJson, Ids, Limit
from coexpo_cli.runtime import UserCommand, connect

app = typer.Typer(help="List and delete uploaded datasets.", no_args_is_help=True)
DATASETS: Columns = {
    "Id": lambda dataset: dataset.id,
    "Name": lambda dataset: dataset.name,
    "Size": lambda dataset: f"{counted(dataset.rows, 'row')}, {counted(dataset.column_count, 'column')}",
    **CREATED,
}


@app.command("list", cls=UserCommand)
def list_datasets(limit: Limit = 20, as_json: AsJson = False) -> None:
    """List your datasets, newest first. Any command takes one's id in place of a file."""
    with connect(needs_server=True) as client:
        print_list("Datasets", client.datasets(), DATASETS, as_json, limit)


@app.command("delete", cls=UserCommand)
def delete_datasets(
    ids: Ids,
    cascade: Annotated[bool, typer.Option("--cascade", help="Delete their jobs too.")] = False,
    others: Annotated[bool, typer.Option("--others", help="For a project's owner: other people's jobs too.")] = False,
) -> None:
    """Delete datasets."""
    with connect(needs_server=True) as client:
        for id in ids:
            client.delete_dataset(id, cascade=cascade, others=others)
            typer.echo(f"Deleted {id}.")
