"""`coexpo fit`, `coexpo compare` and `coexpo batch`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from coexpo.errors import InputError, refusal
from coexpo_cli.flags import List, ReadFlags, SpecFlags, load_object, non_empty
from coexpo_cli.options import Data, Detach, on_a_server, panel, split, with_flag_groups
from coexpo_cli.outputs import OutputFlags
from coexpo_cli.runtime import connect, open_dataset, preload, print_note

if TYPE_CHECKING:
    from coexpo.schemas.service import Dataset
    from coexpo.spec import Grid
    from coexpo_cli.runtime import JobOrBatch
    from coexpo_client import Client

varying = panel("What varies")


@dataclass
class SubmitFlags:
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
                raise refusal("invalid_flag", "Write each range as LOW:HIGH, as in 0.5:2,0.25:4.", f"/{name}")
        return Grid.parse(load_object(self.grid) | non_empty(**axes))


def _run(
    data: str,
    read: ReadFlags,
    outputs: OutputFlags,
    submission: SubmitFlags,
    default: str,
    submit: Callable[["Client", "Dataset"], "JobOrBatch"],
) -> None:
    options = read.options()
    outputs.check(default != "estimates", submission.detach)
    if Path(data).resolve() in (target.path.resolve() for target in outputs.targets()):
        raise refusal("file_exists", f"{data} is the data. Save the result under another name, as NAME=FILE.", "/save")
    with (
        connect(needs_server=submission.detach, quiet=outputs.quiet) as client,
        open_dataset(client, data, options) as stored,
    ):
        for note in [] if outputs.quiet else stored.reading.notes:
            print_note(f"{stored.name}: {note}")
        outputs.wait_and_deliver(submit(client, stored), default, submission.detach, f" on the dataset {stored.id}")


@with_flag_groups
def fit(data: Data, model: SpecFlags, outputs: OutputFlags, read: ReadFlags, submission: SubmitFlags) -> None:
    """Fit one model, and print each exposure's effect.

    For example: coexpo fit study.csv --outcome diabetes --exposures 'pcb_*' --covariates age,bmi --prior SP2

    Exits with 0 if the fit converged, 1 on a failure, 2 on bad input and 3 if it did not converge.
    """
    preload()
    spec, label = model.build(), submission.label
    _run(data, read, outputs, submission, "estimates", lambda client, stored: client.submit(stored, spec, label=label))


@with_flag_groups
def compare(data: Data, model: SpecFlags, outputs: OutputFlags, read: ReadFlags, submission: SubmitFlags) -> None:
    """Fit P1, P2, SP1 and SP2 to the same rows, and set them beside maximum likelihood."""
    preload()
    from coexpo_client.client import FOUR_PRIORS

    if model.prior:
        detail = "This fits all four priors. To choose some, use `coexpo batch --priors`."
        raise refusal("invalid_flag", detail, "/prior")
    spec = model.build()

    def submit(client: "Client", stored: "Dataset") -> "JobOrBatch":
        return client.submit_grid(stored, spec, FOUR_PRIORS, label=submission.label)

    _run(data, read, outputs, submission, "comparison", submit)


@with_flag_groups
def batch(
    data: Data,
    axes: GridFlags,
    *,
    jobs: Annotated[Path | None, varying("FILE", "In place of a grid: a list of specs, or specs by label.")] = None,
    model: SpecFlags,
    outputs: OutputFlags,
    read: ReadFlags,
    submission: SubmitFlags,
) -> None:
    """Fit every combination in a grid, or a list of specs, and say which conclusions change.

    For example: coexpo batch study.csv --spec spec.json --priors P2,SP2 --ratio-ranges 0.5:2,0.25:4
    """
    preload()
    grid = axes.build()
    if bool(jobs) == bool(grid.model_dump()):
        raise refusal("missing_key", "Say what varies, either by a grid (such as --priors P2,SP2) or by --jobs FILE.")
    listed, spec = (_load_jobs(jobs, model), None) if jobs else ([], model.build())

    def submit(client: "Client", stored: "Dataset") -> "JobOrBatch":
        if spec is None:
            return client.submit_batch(stored, listed, label=submission.label)
        return client.submit_grid(stored, spec, grid, label=submission.label)

    _run(data, read, outputs, submission, "sensitivity", submit)


def _load_jobs(path: Path, model: SpecFlags) -> list[dict[str, Any]]:
    """Each job's spec has what it leaves out from --spec, and the flags overrule both."""
    from coexpo.spec.files import load_document

    content = load_document(path)
    content = content["jobs"] if isinstance(content, dict) and isinstance(content.get("jobs"), list) else content
    if isinstance(content, dict):
        content = [{"label": str(label), "spec": spec} for label, spec in content.items()]
    entries = content if isinstance(content, list) else []
    jobs = [each if isinstance(each, dict) and "spec" in each else {"spec": each} for each in entries]
    if not jobs or not all(isinstance(job["spec"], dict) for job in jobs):
        raise refusal("invalid_syntax", f"{path} should hold a list of specs, or an object with a spec for each label.")
    for place, job in enumerate(jobs):
        try:
            job["spec"] = model.build(job["spec"])
        except InputError as error:
            raise error.moved(f"/jobs/{place}/spec{{}}".format) from None
    return jobs
