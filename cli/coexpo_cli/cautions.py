"""What a reader must know beside the numbers: what they rest on, warnings, failures and non-convergence."""

from typing import TYPE_CHECKING

from coexpo.wording import counted, listed, number, quoted
from coexpo_cli.runtime import Exit, is_remote, phrasing, say

if TYPE_CHECKING:
    from coexpo.schemas.summary import Summary
    from coexpo_cli.outputs import JobOrBatch

MOST_FITS = 24
"""Of a larger batch, a terminal gets the verdict alone."""


def basis(summary: "Summary") -> str:
    data, diagnostics = summary.data, summary.diagnostics
    events = "" if data.events is None else f" with {counted(data.events, 'event')}"
    dropped = f" ({number(data.rows_dropped)} left out)" * bool(data.rows_dropped)
    line = f"{counted(data.rows_used, 'row')}{events}{dropped}. Seed {summary.provenance.seed}."
    return f"{line}\n{diagnostics.verdict}" if diagnostics.converged else line


def tell(work: "JobOrBatch") -> list[Exit]:
    """Print them on standard error, and give the exit codes that they call for."""
    from coexpo.report import words
    from coexpo_client import RemoteFit
    from coexpo_client.fit import failure

    is_one = isinstance(work, RemoteFit)
    jobs = [work.state] if isinstance(work, RemoteFit) else work.state.jobs
    fits = [work] if isinstance(work, RemoteFit) else list(work) if len(jobs) <= MOST_FITS else []
    found = {fit.state.label: fit.summary for fit in fits if fit.state.status == "succeeded"}
    if not fits:
        say("The warnings of so many fits are not printed. Read them in the report: use --save report.html.")
    for warning, labels in words.cautions(found).items():
        say(f"Warning{f' ({listed(labels)})' * (len(labels) < len(found))}: {phrasing.get().text(warning)}")
    lost = [job for job in jobs if job.status != "succeeded"]
    for job in lost[:MOST_FITS]:
        say(f"Error: {quoted(job.label)} has no result. {phrasing.get().text(str(failure(job)))}")
    if unsettled := [job for job in jobs if job.converged is False]:
        verdict = f"Not converged: {listed([job.label for job in unsettled])}. Do not report their numbers."
        verdict = found[jobs[0].label].diagnostics.verdict if is_one else f"{verdict} Raise --draws or --max-draws."
        say(phrasing.get().text(verdict))
        if is_remote():
            say(f"To draw on from where it stopped: coexpo jobs extend {unsettled[0].id}")
    return [Exit.FAILED] * bool(lost) + [Exit.NOT_CONVERGED] * bool(unsettled)
