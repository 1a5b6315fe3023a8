"""`coexpo jobs` and `coexpo datasets`: the work that a running service keeps."""

import json
from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coexpo.errors import Fault, InputError
from coexpo.wording import counted
from coexpo_cli.commands.fit import Detach, check_outputs, follow
from coexpo_cli.flags import Whole, sampling
from coexpo_cli.options import AsJson, grouped
from coexpo_cli.outputs import Outputs, print_tables
from coexpo_cli.runtime import UserCommand, connected

if TYPE_CHECKING:
    from coexpo_cli.outputs import JobOrBatch
    from coexpo_client import Client

jobs = typer.Typer(help="List, show, download, cancel, extend and delete jobs and batches.", no_args_is_help=True)
datasets = typer.Typer(help="List and delete uploaded datasets.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(metavar="ID", help="A job's or a batch's id.")]
Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="One id or several.")]
Limit = Annotated[int, typer.Option(min=1, max=10**9, metavar="N", help="How many of the newest.")]
Columns = dict[str, Callable[[Any], str]]


def _when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def _standing(work: Any) -> str:
    if work.status == "running":
        return f"running, {getattr(work, 'progress', work).fraction:.0%}"
    return "NOT CONVERGED" if work.status == "succeeded" and not work.converged else work.status


WORK: Columns = {"Id": lambda work: work.id, "Label": lambda work: work.label, "Status": _standing}
CREATED: Columns = {"Created": lambda entry: _when(entry.created_at)}
JOBS = WORK | CREATED | {"Dataset": lambda job: job.dataset_id}
BATCHES = WORK | CREATED | {"Jobs": lambda batch: f"{sum(batch.counts.values()):,}"}
DATASETS: Columns = {
    "Id": lambda dataset: dataset.id,
    "Name": lambda dataset: dataset.name,
    "Size": lambda dataset: f"{counted(dataset.rows, 'row')}, {counted(dataset.column_count, 'column')}",
    **CREATED,
}


def _list(title: str, entries: Iterable[Any], columns: Columns, as_json: bool, limit: int = 10**9) -> None:
    from coexpo.report.tables import building

    found = list(islice(entries, limit + 1))
    rows, notes = found[:limit], ["There are more: raise --limit."] * (len(found) > limit)
    if as_json or not rows:
        typer.echo(
            json.dumps([row.model_dump(mode="json") for row in rows], indent=2) if as_json else "There are none."
        )
        return
    made = [building.texts(label, label, map(text, rows)) for label, text in columns.items()]
    print_tables([building.table(title, made, notes)])


def _find(client: "Client", id: str) -> "JobOrBatch":
    return client.batch(id) if id.startswith("batch_") else client.job(id)


@jobs.command("list", cls=UserCommand)
def list_jobs(
    status: Annotated[str | None, typer.Option(help="queued, running, succeeded, failed or cancelled.")] = None,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="Only the jobs of this batch.")] = None,
    dataset: Annotated[str | None, typer.Option(metavar="ID", help="Only the jobs on this dataset.")] = None,
    batches: Annotated[bool, typer.Option("--batches", help="List batches instead.")] = False,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """List your jobs, newest first."""
    if batches and (status or batch or dataset):
        raise InputError(Fault("", "--status, --batch and --dataset choose among jobs, not batches."))
    with connected(must_last=True) as client:
        if batches:
            _list("Batches", client.batches(), BATCHES, as_json, limit)
        else:
            found = client.jobs(status=status, batch_id=batch, dataset_id=dataset)  # type: ignore[arg-type]
            _list("Jobs", (job.state for job in found), JOBS, as_json, limit)


@jobs.command(cls=UserCommand)
@grouped
def show(
    id: Id,
    outputs: Outputs,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the end. Ctrl-C leaves it running.")] = False,
) -> None:
    """Show any result of a job or a batch, with no refit; or its progress, if it has not ended."""
    several = id.startswith("batch_")
    outputs.check(several)
    with connected(must_last=True, quiet=outputs.quiet) as client:
        work = _find(client, id)
        if wait or outputs.wants_results or work.state.finished:
            outputs.deliver(work.wait(), "sensitivity" if several else "estimates")
        elif outputs.as_json:
            typer.echo(work.state.model_dump_json(indent=2))
        else:
            typer.echo(f"{id}: {work.progress()}")
            if several:
                _list("Its jobs", client.batch(id).state.jobs, WORK, False)


@jobs.command(cls=UserCommand)
def download(
    id: Id,
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="By default, named after the id.")] = None,
) -> None:
    """Save the report, tables, figures, draws and spec in a folder. For one file, use `show --save`."""
    with connected(must_last=True) as client:
        Outputs(out=folder or Path(id)).deliver(_find(client, id).wait(), lead=None)


@jobs.command(cls=UserCommand)
def cancel(ids: Ids) -> None:
    """Stop jobs or batches. A job keeps its checkpoints, for `extend`."""
    with connected(must_last=True) as client:
        for id in ids:
            typer.echo(f"{id}: {_standing(_find(client, id).cancel().state)}")


@jobs.command(cls=UserCommand)
@grouped
def extend(
    id: Annotated[str, typer.Argument(metavar="ID", help="A job's id.")],
    outputs: Outputs,
    draws: Annotated[Whole, sampling("N", "Draws a chain in all, those already made included.")] = None,
    target_ess: Annotated[Whole, sampling("N", "Effective draws wanted of every quantity.")] = None,
    max_draws: Annotated[Whole, sampling("N", "Where a chain gives up.")] = None,
    detach: Detach = False,
) -> None:
    """Draw on from a job's chains, in a new job. With no flags, a stopped job resumes and a finished one doubles."""
    check_outputs(outputs, detach, several=False)
    with connected(must_last=True, quiet=outputs.quiet) as client:
        child = client.job(id).extend(draws=draws, target_ess=target_ess, max_draws=max_draws)
        follow(child, outputs, "estimates", detach)


@jobs.command("delete", cls=UserCommand)
def delete_jobs(ids: Ids) -> None:
    """Delete jobs or batches, with their draws and results."""
    with connected(must_last=True) as client:
        for work in [_find(client, id) for id in ids]:
            work.delete()
            typer.echo(f"Deleted {work.id}.")


@datasets.command("list", cls=UserCommand)
def list_datasets(limit: Limit = 20, as_json: AsJson = False) -> None:
    """List your datasets, newest first. Any command takes one's id in place of a file."""
    with connected(must_last=True) as client:
        _list("Datasets", client.datasets(), DATASETS, as_json, limit)


@datasets.command("delete", cls=UserCommand)
def delete_datasets(
    ids: Ids, cascade: Annotated[bool, typer.Option("--cascade", help="Delete their jobs too.")] = False
) -> None:
    """Delete datasets."""
    with connected(must_last=True) as client:
        for id in ids:
            client.delete_dataset(id, cascade=cascade)
            typer.echo(f"Deleted {id}.")
