"""What a step is asked to compute. Compute processes import this, so it imports no SQL."""

from typing import Any, NamedTuple

MIN_CELL_KEY = "least_min_cell"
"""The key, in a question's request, of the administrator's `min_cell`."""


class JobInput(NamedTuple):
    """A job, with what is needed to rebuild its design. It is `accepted` once it has chains, its own or inherited."""

    id: str
    dataset_id: str
    spec: dict[str, Any]
    accepted: bool = False
    warnings: list[str] | None = None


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
    """`conflicts` has what each chain's pilot found."""

    job: JobInput
    conflicts: list[dict[str, Any] | None]
    warmup_seconds: float
    sampling_seconds: float


class ResultTask(NamedTuple):
    """`fits` are the successful jobs that the question is about, in the order of their submission.

    `absent` has the status of the others, by label.
    """

    question: ResultQuery
    fits: list[SucceededJob]
    absent: dict[str, str]


Task = PrepareTask | SampleTask | ReviewTask | ResultTask
