"""Submitting, watching, cancelling and deleting batches of fits."""

from functools import partial

from fastapi import APIRouter, Response

from coexpo.schemas.service import Batch, BatchEntry, Page
from coexpo_api import bodies
from coexpo_api.dependencies import Cursor, IdempotencyKey, IdFilter, Limit, ServiceDep, UserDep, Wait
from coexpo_api.schemas import BatchRequest
from coexpo_api.submission import Screening, screen
from coexpo_store import batches

router = APIRouter(tags=["batches"])


@router.post("/v1/batches", status_code=202, **bodies.declare(BatchRequest))
async def submit_batch(
    body: bodies.Content, service: ServiceDep, user: UserDep, response: Response, key: IdempotencyKey = None
) -> Batch:
    """Queue a list of jobs, or a grid of variations on one spec. If any is refused, none is queued."""
    id = await screen(service, user, Screening.submit_batch, body, key)
    service.locate(response, f"batches/{id}")
    return await service.read(batches.get, user, id)


@router.get("/v1/batches")
async def list_batches(
    service: ServiceDep, user: UserDep, project_id: IdFilter = None, cursor: Cursor = None, limit: Limit = 50
) -> Page[BatchEntry]:
    """Those that you submitted, or all of a project's."""
    return await service.read(batches.page, user, cursor, limit, project_id)


@router.get("/v1/batches/{id}")
async def get_batch(id: str, service: ServiceDep, user: UserDep, wait: Wait = 0) -> Batch:
    if wait:
        await service.long_polls.wait(id, wait, partial(service.read, batches.finished, user, id), bool)
    return await service.read(batches.get, user, id)


@router.post("/v1/batches/{id}/cancel")
async def cancel_batch(id: str, service: ServiceDep, user: UserDep) -> Batch:
    """Stop the jobs that have not ended. Those that have keep their results. Stops your pending results of it too."""
    await service.free(batches.cancel, user, id)
    return await service.read(batches.get, user, id)


@router.delete("/v1/batches/{id}", status_code=204)
async def delete_batch(id: str, service: ServiceDep, user: UserDep) -> None:
    await service.free(batches.remove, user, id)
