"""`coexpo jobs`: the jobs and batches that a running service stores."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coexpo.errors import refusal
from coexpo_cli.flags import Int, sampling
from coexpo_cli.listing import CREATED, Columns, print_list
from coexpo_cli.options import AsJson, Detach, Ids, Limit, with_flag_groups
from coexpo_cli.outputs import OutputFlags
from coexpo_cli.runtime import UserCommand, connect

if TYPE_CHECKING:
    from coexpo_cli.runtime import JobOrBatch
    from coexpo_client import Client

app = typer.Typer(help="List, show, download, cancel, extend and delete jobs and batches.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(metavar="ID", help="A job's or a batch's id.")]


def _status_text(work: Any) -> str:
    if work.status == "running":
        return f"running, {getattr(work, 'progress', work).fraction:.0%}"
    return "NOT CONVERGED" if work.status == "succeeded" and not work.converged else work.status


COMMON: Columns = {"Id": lambda work: work.id, "Label": lambda work: work.label, "Status": _status_text}
JOBS = COMMON | CREATED | {"Dataset": lambda job: job.dataset_id}
BATCHES = COMMON | CREATED | {"Jobs": lambda batch: f"{sum(batch.counts.values()):,}"}


def _find(client: "Client", id: str) -> "JobOrBatch":
    return client.batch(id) if id.startswith("batch_") else client.job(id)


@app.command("list", cls=UserCommand)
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
        raise refusal("invalid_flag", "--status, --batch and --dataset choose among jobs, not batches.")
    with connect(needs_server=True) as client:
        if batches:
            print_list("Batches", client.batches(), BATCHES, as_json, limit)
        else:
            found = client.jobs(status=status, batch_id=batch, dataset_id=dataset)  # type: ignore[arg-type]
            print_list("Jobs", (job.state for job in found), JOBS, as_json, limit)


@app.command(cls=UserCommand)
@with_flag_groups
def show(
    id: Id,
    outputs: OutputFlags,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the end. Ctrl-C leaves it running.")] = False,
) -> None:
    """Show any result of a job or a batch, with no refit; or its progress, if it has not ended."""
    is_batch = id.startswith("batch_")
    outputs.check(is_batch)
    with connect(needs_server=True, quiet=outputs.quiet) as client:
        work = _find(client, id)
        if wait or outputs.wants_results or work.state.finished:
            outputs.deliver(work.wait(), "sensitivity" if is_batch else "estimates")
        elif outputs.as_json:
            typer.echo(work.state.model_dump_json(indent=2))
        else:
            typer.echo(f"{id}: {work.progress()}")
            if is_batch:
                print_list("Its jobs", work.entries(), COMMON, False)


@app.command(cls=UserCommand)
def download(
    id: Id,
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="By default, named after the id.")] = None,
) -> None:
    """Save the report, tables, figures, draws and spec in a folder. For one file, use `show --save`."""
    with connect(needs_server=True) as client:
        OutputFlags(out=folder or Path(id)).deliver(_find(client, id).wait(), default=None)


@app.command(cls=UserCommand)
def cancel(ids: Ids) -> None:
    """Stop jobs or batches. A job keeps its checkpoints, for `extend`."""
    with connect(needs_server=True) as client:
        for id in ids:
            typer.echo(f"{id}: {_status_text(_find(client, id).cancel().state)}")


@app.command(cls=UserCommand)
@with_flag_groups
def extend(
    id: Annotated[str, typer.Argument(metavar="ID", help="A job's id.")],
    outputs: OutputFlags,
    draws: Annotated[Int, sampling("N", "Draws a chain in all, those already made included.")] = None,
    target_ess: Annotated[Int, sampling("N", "Effective draws wanted of every quantity.")] = None,
    max_draws: Annotated[Int, sampling("N", "Where a chain gives up.")] = None,
    detach: Detach = False,
) -> None:
    """Draw on from a job's chains, in a new job. With no flags, a stopped job resumes and a finished one doubles."""
    outputs.check(is_batch=False, detach=detach)
    with connect(needs_server=True, quiet=outputs.quiet) as client:
        child = client.job(id).extend(draws=draws, target_ess=target_ess, max_draws=max_draws)
        outputs.wait_and_deliver(child, "estimates", detach)


@app.command("delete", cls=UserCommand)
def delete_jobs(ids: Ids) -> None:
    """Delete jobs or batches, with their draws and results."""
    with connect(needs_server=True) as client:
        for work in [_find(client, id) for id in ids]:
            work.delete()
            typer.echo(f"Deleted {work.id}.")
