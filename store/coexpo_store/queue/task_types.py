"""The input of each kind of step. Compute processes import this, so it imports no SQL."""

from typing import Any, NamedTuple

MIN_CELL_KEY = "least_min_cell"
"""The key, in a result's request, of the administrator's `min_cell`."""


class JobInput(NamedTuple):
    """What is needed to rebuild a job's design. It is `accepted` once it has chains, its own or inherited."""

    id: str
    dataset_id: str
    spec: dict[str, Any]
    accepted: bool = False
    preparation: dict[str, Any] | None = None


class ResultQuery(NamedTuple):
    """A request for the result named `kind`, about at most one dataset, job or batch."""

    kind: str
    request: dict[str, Any]
    dataset_id: str | None = None
    job_id: str | None = None
    batch_id: str | None = None


class SucceededJob(NamedTuple):
    job: JobInput
    label: str
    summary: str


class PrepareTask(NamedTuple):
    job: JobInput


class SampleTask(NamedTuple):
    job: JobInput
    chain: int
    checkpoint: bytes | None
    target_draws: int
    seconds: float


class ReviewTask(NamedTuple):
    job: JobInput
    conflicts: list[dict[str, Any] | None]  # what each chain's pilot found
    warmup_seconds: float
    sampling_seconds: float


class ResultTask(NamedTuple):
    query: ResultQuery
    fits: list[SucceededJob]  # in the order of their submission
    absent: dict[str, str]  # the status of the other jobs, by label


Task = PrepareTask | SampleTask | ReviewTask | ResultTask
