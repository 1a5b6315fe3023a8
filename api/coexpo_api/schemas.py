"""The schemas of requests' JSON bodies."""

from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator

from coexpo import limits
from coexpo.spec import Grid, Spec
from coexpo.spec.base import Maybe, Part, refuse
from coexpo.spec.spec import Draws
from coexpo_api.dependencies import PRINTABLE
from coexpo_store.key_format import FINGERPRINT_PATTERN
from coexpo_store.schemas import Role

Label = Annotated[str, Field(min_length=1, max_length=200, pattern=PRINTABLE)]
DatasetId = Annotated[str, Field(max_length=100, description="The id that the upload returned.")]

_DATASET = "ds_661f3a9c41b20e5d7a1c4"
_SPEC: Any = {"outcome": "diabetes", "exposures": ["pcb_*"], "covariates": ["age", "bmi"]}


class CheckRequest(Part):
    dataset_id: DatasetId
    spec: Spec = Field(description="What to fit.")


class JobRequest(CheckRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset_id": _DATASET, "spec": _SPEC}]})

    label: Maybe[Label] = Field(None, description="Names the job in lists and tables. By default, its prior.")


class BatchJob(Part):
    """One job of a batch."""

    dataset_id: Maybe[DatasetId] = Field(None, description="By default, the batch's.")
    spec: Spec = Field(description="What to fit.")
    label: Maybe[Label] = None


class BatchRequest(Part):
    """Either `jobs`, or a `spec` and a `grid` to vary it by."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"dataset_id": _DATASET, "spec": _SPEC, "grid": {"priors": ["P1", "P2", "SP1", "SP2"]}}]
        }
    )

    label: Maybe[Label] = None
    dataset_id: Maybe[DatasetId] = None
    spec: Maybe[Spec] = None
    grid: Maybe[Grid] = None
    jobs: Maybe[Annotated[list[BatchJob], Field(min_length=1, max_length=limits.BATCH_JOBS)]] = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.given("jobs", "spec", "grid") not in (["jobs"], ["spec", "grid"]):
            refuse("conflicting_keys", None, 'Give either "jobs", or both "spec" and "grid".')
        if not self.dataset_id and not (self.jobs and all(job.dataset_id for job in self.jobs)):
            refuse("missing_key", "dataset_id", 'Add the key "dataset_id", here or to every job.')
        return self


class ExtendRequest(Part):
    """How far to go on. With nothing given, a stopped job resumes and a successful one doubles its draws."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"target_ess": 4000}]})

    draws: Maybe[Draws] = Field(None, description="Draws a chain in all, those already made included.")
    target_ess: Maybe[Annotated[int, Field(ge=10, le=limits.TARGET_ESS)]] = None
    max_draws: Maybe[Draws] = None


class ProjectRequest(Part):
    name: Label


class MemberRequest(Part):
    user: Label = Field(description="The name that `/v1/me` shows them.")
    role: Role


class MoveRequest(Part):
    project_id: Annotated[str, Field(max_length=100)] | None = Field(description="Null makes the dataset private.")


class KeyRequest(Part):
    label: Label = Field(description="What the key is for.")
    days: Maybe[Annotated[float, Field(gt=0)]] = Field(None, description="By default, and at most, `key_days`.")
    fingerprint: Maybe[Annotated[str, Field(pattern=FINGERPRINT_PATTERN)]] = Field(
        None, description="Of a key that `coexpo login` made, and which never leaves that computer."
    )
