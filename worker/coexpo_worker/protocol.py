"""The messages from a compute process, which has no database connection, to its worker."""

from typing import Any, NamedTuple

from coexpo.schemas.service import Phase
from coexpo_store.queue.outcomes import Died, StepOutcome

NO_ROOM = Died("the worker's temporary folder was full", "Ask the administrator to give TMPDIR more room.")


class FetchTable(NamedTuple):
    """Answered with the path of the stored table."""

    dataset_id: str


class FetchDraws(NamedTuple):
    """Answered with the path of an array file."""

    job_id: str


class ReportPhase(NamedTuple):
    """Answered with None, once the job's progress shows the phase."""

    phase: Phase


class TaskReply(NamedTuple):
    outcome: StepOutcome
    error_fields: dict[str, Any] | None = None  # for the log, of an unexpected exception


WorkerRequest = FetchTable | FetchDraws | ReportPhase
