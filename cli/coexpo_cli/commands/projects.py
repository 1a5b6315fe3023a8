"""`coexpo projects`: sharing work on a running service."""

from typing import Annotated, Literal

import typer

from coexpo_cli.commands.datasets import DATASETS
from coexpo_cli.listing import CREATED, Columns, print_list
from coexpo_cli.options import AsJson, Limit
from coexpo_cli.runtime import UserCommand, connect

app = typer.Typer(help="Share datasets and their fits.", no_args_is_help=True)
ProjectId = Annotated[str, typer.Argument(metavar="PROJECT", help="An id from `coexpo projects list`.")]
PROJECTS: Columns = {"Id": lambda p: p.id, "Name": lambda p: p.name, "Your role": lambda p: p.role, **CREATED}
MEMBERS: Columns = {"User": lambda member: member.user, "Role": lambda member: member.role}
WORK: Columns = {"Id": lambda work: work.id, "Label": lambda work: work.label, "Status": lambda work: work.status}


@app.command("create", cls=UserCommand)
def create_project(name: str) -> None:
    """Make a project that you own, and print its id."""
    with connect(needs_server=True) as client:
        typer.echo(client.create_project(name).id)


@app.command("list", cls=UserCommand)
def list_projects(limit: Limit = 20, as_json: AsJson = False) -> None:
    """List the projects that you are a member of."""
    with connect(needs_server=True) as client:
        print_list("Projects", client.projects(), PROJECTS, as_json, limit)


@app.command("show", cls=UserCommand)
def show_project(id: ProjectId, limit: Limit = 20) -> None:
    """A project's members, datasets and jobs."""
    with connect(needs_server=True) as client:
        print_list("Members", client.project(id).members, MEMBERS, False)
        if datasets := list(client.datasets(project_id=id)):
            print_list("Datasets", datasets, DATASETS, False, limit)
            print_list("Jobs", (job.state for job in client.jobs(project_id=id)), WORK, False, limit)


@app.command("move", cls=UserCommand)
def move_dataset(
    dataset: Annotated[str, typer.Argument(help="An id from `coexpo datasets list`.")],
    project: Annotated[str, typer.Argument(help="A project's id, or `private`.")],
) -> None:
    """Move a dataset, with its jobs and batches, into a project or out of one."""
    with connect(needs_server=True) as client:
        client.move_dataset(dataset, None if project == "private" else project)
        typer.echo(f"Moved {dataset}.")


@app.command("share", cls=UserCommand)
def share_project(
    id: ProjectId,
    user: str,
    role: Annotated[Literal["viewer", "editor", "owner"], typer.Option(help="A viewer sees only results.")] = "viewer",
) -> None:
    """Add a member, or change one's role."""
    with connect(needs_server=True) as client:
        print_list("Members", client.share(id, user, role).members, MEMBERS, False)


@app.command("unshare", cls=UserCommand)
def unshare_project(id: ProjectId, user: str) -> None:
    """Remove a member, or leave. What they made stays in the project."""
    with connect(needs_server=True) as client:
        client.unshare(id, user)
        typer.echo("Their access has ended.")


@app.command("delete", cls=UserCommand)
def delete_project(id: ProjectId) -> None:
    """Delete a project that has no datasets."""
    with connect(needs_server=True) as client:
        client.delete_project(id)
        typer.echo(f"Deleted {id}.")
