"""Submitting, watching, stopping and extending fits."""

from functools import partial

from fastapi import APIRouter, Response

from coexpo.schemas.service import Job, Page, Status
from coexpo.schemas.summary import Summary
from coexpo_api import bodies
from coexpo_api.dependencies import Cursor, IdempotencyKey, IdFilter, Limit, ServiceDep, UserDep, Wait
from coexpo_api.result_delivery import PENDING, WAIT_SECONDS, deliver
from coexpo_api.schemas import ExtendRequest, JobRequest
from coexpo_api.service import Service
from coexpo_api.submission import Screening, screen
from coexpo_store import jobs
from coexpo_store.ownership import User
from coexpo_store.queue.task_types import ResultQuery

router = APIRouter(tags=["jobs"])


async def _accepted(service: Service, user: User, id: str, response: Response) -> Job:
    service.locate(response, f"jobs/{id}")
    return await service.read(jobs.get, user, id)


@router.post("/v1/jobs", status_code=202, **bodies.declare(JobRequest))
async def submit_job(
    body: bodies.Content, service: ServiceDep, user: UserDep, response: Response, key: IdempotencyKey = None
) -> Job:
    """Queue a fit. What the dataset's profile shows to be wrong is refused now; anything else fails the job."""
    id = await screen(service, user, Screening.submit_job, body, key)
    return await _accepted(service, user, id, response)


@router.get("/v1/jobs")
async def list_jobs(
    service: ServiceDep,
    user: UserDep,
    status: Status | None = None,
    project_id: IdFilter = None,
    dataset_id: IdFilter = None,
    batch_id: IdFilter = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Job]:
    """Those that you submitted, or everyone's of a project, a dataset or a batch."""
    filters = {"status": status, "project_id": project_id, "dataset_id": dataset_id, "batch_id": batch_id}
    return await service.read(jobs.page, user, cursor, limit, **filters)


@router.get("/v1/jobs/{id}")
async def get_job(id: str, service: ServiceDep, user: UserDep, wait: Wait = 0) -> Job:
    return await service.long_polls.wait(id, wait, partial(service.read, jobs.get, user, id), lambda job: job.finished)


@router.get("/v1/jobs/{id}/summary", responses={200: {"model": Summary}, 202: PENDING})
async def get_summary(id: str, service: ServiceDep, user: UserDep, wait: Wait = WAIT_SECONDS) -> Response:
    """The posterior, its diagnostics and the resolved spec. Where the service has a `min_cell`, a worker applies it."""
    if service.settings.min_cell:
        return await deliver(service, user, ResultQuery("estimates", {}, job_id=id), wait)
    return Response(await service.read(jobs.summary, user, id), media_type="application/json")


@router.post("/v1/jobs/{id}/cancel")
async def cancel_job(id: str, service: ServiceDep, user: UserDep) -> Job:
    """Stop a job, keeping its checkpoints for `extend`. Of a job that has ended, stop your pending results."""
    await service.free(jobs.cancel, user, id)
    return await service.read(jobs.get, user, id)


@router.post("/v1/jobs/{id}/extend", status_code=202)
async def extend_job(
    id: str,
    service: ServiceDep,
    user: UserDep,
    response: Response,
    body: ExtendRequest | None = None,
    key: IdempotencyKey = None,
) -> Job:
    """Make a new job that draws on from where this one's chains stopped."""
    child_id = await screen(service, user, Screening.extend_job, id, body or ExtendRequest(), key)
    return await _accepted(service, user, child_id, response)


@router.delete("/v1/jobs/{id}", status_code=204)
async def delete_job(id: str, service: ServiceDep, user: UserDep) -> None:
    await service.free(jobs.remove, user, id)
