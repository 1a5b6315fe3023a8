"""Submitting, watching, cancelling and deleting batches of fits."""

from functools import partial

from fastapi import APIRouter, Response

from coexpo.schemas.service import Batch, BatchEntry, Page
from coexpo.wording import counted
from coexpo_api import submission
from coexpo_api.dependencies import Cursor, IdempotencyKey, Limit, ServiceDep, UserDep, Wait, idempotency
from coexpo_api.schemas import BatchRequest
from coexpo_store import batches

router = APIRouter(tags=["batches"])


@router.post("/v1/batches", status_code=202)
async def submit_batch(
    body: BatchRequest, service: ServiceDep, user: UserDep, response: Response, key: IdempotencyKey = None
) -> Batch:
    """Queue a list of jobs, or a grid of variations on one spec. If any is refused, none is queued."""
    new = await service.read(submission.new_batch, service.settings, user, body)
    label, request = body.label or counted(len(new), "job"), idempotency(key, body.model_dump(mode="json"))
    id = await service.write(batches.create, service.settings, user, label, new, request)
    response.headers["Location"] = f"/v1/batches/{id}"
    return await service.read(batches.get, user, id)


@router.get("/v1/batches")
async def list_batches(
    service: ServiceDep, user: UserDep, cursor: Cursor = None, limit: Limit = 50
) -> Page[BatchEntry]:
    return await service.read(batches.page, user, cursor, limit)


@router.get("/v1/batches/{id}")
async def get_batch(id: str, service: ServiceDep, user: UserDep, wait: Wait = 0) -> Batch:
    if wait:
        await service.long_polls.wait(id, wait, partial(service.read, batches.finished, user, id), bool)
    return await service.read(batches.get, user, id)


@router.post("/v1/batches/{id}/cancel")
async def cancel_batch(id: str, service: ServiceDep, user: UserDep) -> Batch:
    """Stop the jobs that have not ended. Those that have keep their results."""
    await service.write(batches.cancel, user, id)
    return await service.read(batches.get, user, id)


@router.delete("/v1/batches/{id}", status_code=204)
async def delete_batch(id: str, service: ServiceDep, user: UserDep) -> None:
    await service.delete(batches.remove, user, id)
