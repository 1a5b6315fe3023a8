"""Prints what a reader must know beside a result: rows and seed, warnings, failures and non-convergence."""

from typing import TYPE_CHECKING

from coexpo.wording import counted, listed, number, quoted
from coexpo_cli.runtime import ExitCode, is_remote, phrasing, print_note

if TYPE_CHECKING:
    from coexpo.schemas.summary import Summary
    from coexpo_cli.runtime import JobOrBatch

MAX_FITS = 24
"""Of a larger batch, a terminal gets the verdict alone."""


def footer(summary: "Summary") -> str:
    data, diagnostics = summary.data, summary.diagnostics
    events = "" if data.events is None else f" with {counted(data.events, 'event')}"
    dropped = f" ({number(data.rows_dropped)} left out)" * bool(data.rows_dropped)
    line = f"{counted(data.rows_used, 'row')}{events}{dropped}. Seed {summary.provenance.seed}."
    return f"{line}\n{diagnostics.verdict}" if diagnostics.converged else line


def report(work: "JobOrBatch") -> list[ExitCode]:
    """Print warnings, failures and non-convergence on standard error, and return their exit codes."""
    from coexpo.presentation import formatting
    from coexpo_client import RemoteFit
    from coexpo_client.fit import job_error

    is_job, jobs = isinstance(work, RemoteFit), work.entries()
    fits = [work] if isinstance(work, RemoteFit) else list(work) if len(jobs) <= MAX_FITS else []
    found = {fit.state.label: fit.summary for fit in fits if fit.state.status == "succeeded"}
    if not fits:
        print_note("The warnings of so many fits are not printed. Read them in the report: use --save report.html.")
    for caution, labels in formatting.cautions(found).items():
        print_note(f"Warning{f' ({listed(labels)})' * (len(labels) < len(found))}: {phrasing.get().text(caution)}")
    failed = [job for job in jobs if job.status != "succeeded"]
    for job in failed[:MAX_FITS]:
        faults = getattr(error := job_error(job), "faults", ())
        print_note(f"Error: {quoted(job.label)} has no result. {' '.join(phrasing.get().faults(faults)) or error}")
    if unconverged := [job for job in jobs if job.converged is False]:
        verdict = f"Not converged: {listed([job.label for job in unconverged])}. Do not report their numbers."
        own = is_job and phrasing.get().text(found[jobs[0].label].diagnostics.cautions[0])
        print_note(own or f"{verdict} Raise --draws or --max-draws.")
        if is_remote():
            print_note(f"To draw on from where it stopped: coexpo jobs extend {unconverged[0].id}")
    return [ExitCode.FAILED] * bool(failed) + [ExitCode.NOT_CONVERGED] * bool(unconverged)
