"""`coexpo fit`, `coexpo compare` and `coexpo batch`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coexpo.errors import Fault, InputError
from coexpo_cli.flags import List, ReadFlags, SpecFlags, document, given
from coexpo_cli.options import Data, grouped, panel, split
from coexpo_cli.outputs import Outputs
from coexpo_cli.runtime import connected, dataset, is_remote, say, warm_up

if TYPE_CHECKING:
    from coexpo.schemas.service import Dataset
    from coexpo.spec import Grid
    from coexpo_cli.outputs import JobOrBatch
    from coexpo_client import Client

on_a_server, varying = panel("With COEXPO_SERVER"), panel("What varies")
Detach = Annotated[bool, on_a_server(None, "Print the id and return at once.", "--detach")]


@dataclass
class Submission:
    label: Annotated[str | None, on_a_server("TEXT", "A name for lists of jobs.")] = None
    detach: Detach = False


@dataclass
class GridFlags:
    priors: Annotated[List, varying("P1,P2,...", "Priors.")] = None
    ratio_ranges: Annotated[List, varying("LOW:HIGH,...", "Prior widths, each the range of 95% of ratios.")] = None
    difference_ranges: Annotated[List, varying("LOW:HIGH,...", "The same for a Gaussian outcome.")] = None
    width_factors: Annotated[List, varying("X,...", "Prior widths, as multiples of the spec's: 0.5,1,2.")] = None
    concentrations: Annotated[List, varying("X,...", "SP1, SP2: fixed concentrations.")] = None
    null_probabilities: Annotated[List, varying("P,...", "SP2: fixed chances that a cluster is at zero.")] = None
    outcomes: Annotated[List, varying("A,B,...", "Outcomes' columns.")] = None
    grid: Annotated[Path | None, varying("FILE", "A grid, which may also have covariate_sets.")] = None

    def build(self) -> "Grid":
        from coexpo.spec import Grid

        axes: dict[str, Any] = {name: split(values) for name, values in vars(self).items() if name != "grid"}
        axes["priors"] = [name.upper() for name in axes["priors"]]
        for name in "ratio_ranges", "difference_ranges":
            axes[name] = [text.split(":") for text in axes[name]]
            if any(len(ends) != 2 for ends in axes[name]):
                raise InputError(Fault(f"/{name}", "Write each range as LOW:HIGH, as in 0.5:2,0.25:4."))
        return Grid.parse(document(self.grid) | given(**axes))


def follow(work: "JobOrBatch", outputs: Outputs, lead: str, detach: bool, note: str = "") -> None:
    """See work that this command has just queued through to its results."""
    if detach:
        typer.echo(work.id)
        return
    try:
        with work.cancelled_if_interrupted():
            if is_remote() and not outputs.quiet:
                say(f"Queued {work.id}{note}.")
            work.wait()
    except SystemExit:
        if is_remote() and work.state.status == "cancelled":
            say(f"Cancelled {work.id}. `coexpo jobs extend` resumes a job.")
        raise
    outputs.deliver(work, lead)


def check_outputs(outputs: Outputs, detach: bool, several: bool) -> None:
    if detach and outputs.wants_results:
        raise InputError(Fault("", "With --detach there are no results yet. Ask `coexpo jobs show ID` for them later."))
    outputs.check(several)


def _run(
    data: str,
    read: ReadFlags,
    outputs: Outputs,
    submission: Submission,
    lead: str,
    submit: Callable[["Client", "Dataset"], "JobOrBatch"],
) -> None:
    options = read.options()
    check_outputs(outputs, submission.detach, several=lead != "estimates")
    if Path(data).resolve() in (target.path.resolve() for target in outputs.targets()):
        raise InputError(Fault("/save", f"{data} is the data. Save the result under another name, as NAME=FILE."))
    with (
        connected(must_last=submission.detach, quiet=outputs.quiet) as client,
        dataset(client, data, options) as stored,
    ):
        for note in [] if outputs.quiet else stored.reading.notes:
            say(f"{stored.name}: {note}")
        follow(submit(client, stored), outputs, lead, submission.detach, f" on the dataset {stored.id}")


@grouped
def fit(data: Data, model: SpecFlags, outputs: Outputs, read: ReadFlags, submission: Submission) -> None:
    """Fit one model, and print each exposure's effect.

    For example: coexpo fit study.csv --outcome diabetes --exposures 'pcb_*' --covariates age,bmi --prior SP2

    Exits with 0 if the fit converged, 1 on a failure, 2 on bad input and 3 if it did not converge.
    """
    warm_up()
    spec, label = model.build(), submission.label
    _run(data, read, outputs, submission, "estimates", lambda client, stored: client.submit(stored, spec, label=label))


@grouped
def compare(data: Data, model: SpecFlags, outputs: Outputs, read: ReadFlags, submission: Submission) -> None:
    """Fit P1, P2, SP1 and SP2 to the same rows, and set them beside maximum likelihood."""
    warm_up()
    from coexpo_client.client import FOUR_PRIORS

    if model.prior:
        raise InputError(Fault("/prior", "This fits all four priors. To choose some, use `coexpo batch --priors`."))
    spec = model.build()

    def submit(client: "Client", stored: "Dataset") -> "JobOrBatch":
        return client.submit_grid(stored, spec, FOUR_PRIORS, label=submission.label)

    _run(data, read, outputs, submission, "comparison", submit)


@grouped
def batch(
    data: Data,
    axes: GridFlags,
    *,
    jobs: Annotated[Path | None, varying("FILE", "In place of a grid: a list of specs, or specs by label.")] = None,
    model: SpecFlags,
    outputs: Outputs,
    read: ReadFlags,
    submission: Submission,
) -> None:
    """Fit every combination in a grid, or a list of specs, and say which conclusions change.

    For example: coexpo batch study.csv --spec spec.json --priors P2,SP2 --ratio-ranges 0.5:2,0.25:4
    """
    warm_up()
    grid = axes.build()
    if bool(jobs) == bool(grid.model_dump()):
        raise InputError(Fault("", "Say what varies, either by a grid (such as --priors P2,SP2) or by --jobs FILE."))
    listed, spec = (_listed(jobs, model), None) if jobs else ([], model.build())

    def submit(client: "Client", stored: "Dataset") -> "JobOrBatch":
        if spec is None:
            return client.submit_batch(stored, listed, label=submission.label)
        return client.submit_grid(stored, spec, grid, label=submission.label)

    _run(data, read, outputs, submission, "sensitivity", submit)


def _listed(path: Path, model: SpecFlags) -> list[dict[str, Any]]:
    """Each job's spec has what it leaves out from --spec, and the flags overrule both."""
    from coexpo.spec.files import load_document

    content = load_document(path)
    content = content["jobs"] if isinstance(content, dict) and isinstance(content.get("jobs"), list) else content
    if isinstance(content, dict):
        content = [{"label": str(label), "spec": spec} for label, spec in content.items()]
    entries = content if isinstance(content, list) else []
    jobs = [each if isinstance(each, dict) and "spec" in each else {"spec": each} for each in entries]
    if not jobs or not all(isinstance(job["spec"], dict) for job in jobs):
        raise InputError(Fault("", f"{path} should hold a list of specs, or an object with a spec for each label."))
    for place, job in enumerate(jobs):
        try:
            job["spec"] = model.build(job["spec"])
        except InputError as error:
            raise InputError(*(Fault(f"/jobs/{place}/spec{at}", detail) for at, detail in error.faults)) from None
    return jobs
