"""What the service and its clients exchange: datasets, jobs, batches, pages and problems."""

from datetime import datetime
from http import HTTPStatus
from typing import Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from coexpo.errors import Fault, InputError
from coexpo.table.description import Description

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Phase = Literal["waiting", "preparing", "compiling", "warming up", "sampling", "summarising", "finished"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")

Item = TypeVar("Item")


class Resource(BaseModel):
    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)


class Problem(Resource):
    """An error, in the form of RFC 9457."""

    type: str = "about:blank"
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    code: str = Field(description="A stable name for the cause.", examples=["not_found"])
    detail: str
    errors: list[Fault] = Field([], description="Each points into the body, or is `/NAME` for a parameter.")

    @classmethod
    def of(cls, status: int, code: str, text: str, pointer: str = "") -> Self:
        fault, title = Fault.of(code, text, pointer), HTTPStatus(status).phrase
        return cls(title=title, status=status, code=code, detail=fault.detail, errors=[fault] if pointer else [])

    @classmethod
    def invalid(cls, error: InputError, under: str = "") -> Self:
        """Report bad input that sits at the pointer `under` in the request."""
        error = error.moved(lambda pointer: under + pointer)
        return cls(title="Unprocessable Content", status=422, code="bad_input", detail=str(error), errors=error.faults)


class Page(Resource, Generic[Item]):
    """Part of a list, newest first."""

    items: list[Item]
    next_cursor: str | None = Field(description="Pass it as `cursor` for the next page; null on the last.")


class DatasetEntry(Resource):
    """A dataset as lists show it."""

    id: str = Field(examples=["ds_661f3a9c41b20e5d7a1c4"])
    name: str = Field(examples=["cohort.csv"])
    rows: int
    column_count: int
    stored_bytes: int
    created_at: datetime


class Dataset(Description, DatasetEntry):
    """An uploaded table, with each column's profile and how the file was read."""

    model_config = ConfigDict(frozen=True, extra="ignore")


class Progress(Resource):
    phase: Phase = Field(description="`compiling` happens once after an install and takes some tens of seconds.")
    fraction: float = Field(description="Of the work foreseen so far. It falls if the chains turn out to need more.")
    draws: int = Field(description="Kept by every chain.")
    target_draws: int | None = Field(description="The number at which convergence is next checked.")
    seconds_left: float | None = Field(description="An estimate, once sampling has begun.")


class Work(Resource):
    """What jobs and batches have in common."""

    id: str
    status: Status
    converged: bool | None = Field(description="Null until there is a result.")

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED


class JobEntry(Work):
    """A job as its batch shows it."""

    label: str = Field(examples=["SP2"])
    progress: Progress
    error: Problem | None = Field(description="Why the job failed.")


class Job(JobEntry):
    """One fit of one spec to one dataset."""

    dataset_id: str
    batch_id: str | None
    parent_id: str | None = Field(description="The job that this one extends.")
    spec: dict[str, Any] = Field(description="As submitted, with its seed; once prepared, with every default too.")
    compute_seconds: float
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class BatchEntry(Work):
    """A batch as lists show it. It has succeeded, or converged, only if all its jobs have."""

    label: str
    counts: dict[Status, int] = Field(description="The number of its jobs in each status.")
    fraction: float
    created_at: datetime


class Batch(BatchEntry):
    """Jobs that were submitted together, in the order given."""

    jobs: list[JobEntry]


class Pending(Resource):
    """A result that is still being computed. Repeat the request."""

    status: Literal["pending"] = "pending"


class Account(Resource):
    """A user's use of the service, beside the quotas."""

    user: str
    stored_bytes: int
    unfinished_jobs: int
    compute_seconds: float
    quota_bytes: int
    quota_jobs: int
    quota_job_seconds: float
    max_upload_bytes: int
