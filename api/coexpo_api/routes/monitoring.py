"""Health, readiness, metrics and the administrator's overview."""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import Field

import coexpo
from coexpo.schemas.service import Resource
from coexpo_api.dependencies import ServiceDep, UserDep
from coexpo_store import quotas, scratch
from coexpo_store.errors import Forbidden
from coexpo_store.queue import steps

router = APIRouter(tags=["service"])


class Health(Resource):
    status: Literal["ok"] = "ok"
    version: str


class Readiness(Health):
    broker: bool = Field(description="Whether the broker answers. Without it jobs are accepted, and wait.")
    workers: int = Field(description="How many are alive.")


class Usage(Resource):
    user: str
    datasets: int
    jobs: int
    unfinished_jobs: int
    stored_bytes: int
    compute_seconds: float


class QueueShare(Resource):
    user: str
    running_steps: int
    waiting_steps: int
    longest_wait_seconds: float


class WorkerEntry(Resource):
    name: str
    alive: bool
    slots: int
    busy: int
    started_at: datetime


class Overview(Resource):
    people: list[Usage]
    queue: list[QueueShare]
    workers: list[WorkerEntry]


@router.get("/health")
async def get_health() -> Health:
    """Whether this process is alive."""
    return Health(version=coexpo.__version__)


@router.get("/health/ready")
async def get_readiness(service: ServiceDep) -> Readiness:
    """Whether this process can serve requests: 503 while the database or the temporary folder cannot store more."""
    async with service.probes.take():
        workers = await service.read(steps.list_workers)
        await service.in_thread(service.database.require_writable)
        await service.in_thread(scratch.require_room)
        broker = await service.in_thread(service.broker.reachable)
    return Readiness(version=coexpo.__version__, broker=broker, workers=sum(worker.alive for worker in workers))


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(request: Request, _: UserDep) -> Response:
    """Prometheus metrics: this process's requests, and the whole service's jobs, queue and workers."""
    return Response(generate_latest(request.app.state.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/v1/admin/overview")
async def get_overview(service: ServiceDep, user: UserDep) -> Overview:
    """For administrators: everyone's usage, the queue and the workers. It shows nothing of anyone's data or results."""
    if not service.settings.is_administrator(user.name):
        raise Forbidden("Only the users named in COEXPO_ADMINISTRATORS may see this.")
    lists = {"people": quotas.usage_by_user, "queue": steps.queue_by_user, "workers": steps.list_workers}
    return Overview.model_validate(
        {name: [row._mapping for row in await service.read(query)] for name, query in lists.items()}
    )
