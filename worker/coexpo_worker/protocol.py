"""What a compute process says to its worker. It has no database: it gets a task and may ask for more."""

from typing import Any, NamedTuple

from coexpo.schemas.service import Phase
from coexpo_store.queue.outcomes import TaskOutcome


class FetchTable(NamedTuple):
    """ResultWritten with the path of the stored table."""

    dataset_id: str


class FetchDraws(NamedTuple):
    """ResultWritten with the path of an array file."""

    job_id: str


class ReportPhase(NamedTuple):
    """ResultWritten with None, once the job's progress shows the phase."""

    phase: Phase


class TaskReply(NamedTuple):
    """`bug` has the log fields of an exception that the library should not have raised."""

    outcome: TaskOutcome
    bug: dict[str, Any] | None = None


WorkerRequest = FetchTable | FetchDraws | ReportPhase
