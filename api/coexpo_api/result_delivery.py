"""Serves a computed result: from the cache, or else by queueing it for a worker and waiting."""

import time
from itertools import chain

from fastapi import Response
from fastapi.responses import JSONResponse, StreamingResponse

from coexpo.report.figures.registry import FIGURES
from coexpo.schemas.service import Pending, Problem
from coexpo.schemas.summary import LEVEL
from coexpo_api import downloads
from coexpo_api.service import Service
from coexpo_store import audit, files, results
from coexpo_store.errors import ProblemError, StateConflict
from coexpo_store.ownership import User
from coexpo_store.queue.task_types import MIN_CELL_KEY, ResultQuery
from coexpo_store.schemas import Role
from coexpo_store.tables import DbRow, result_chunks

WAIT_SECONDS = 120.0
WANTED_SECONDS, ASK_AGAIN_SECONDS = 12.0, 120.0
"""Work on a result stops this long after its last waiter hung up, or was told to ask again and did not."""
NOT_FOR_VIEWERS = {"surface", "group_estimates", "archive"}
"""These have a line for each person or group, or the draws from which one can be made."""
PENDING = {"model": Pending, "description": "Not ready after `wait` seconds. Repeat the request."}


def _role_for(query: ResultQuery) -> Role:
    name = query.request["name"] if query.kind in ("table", "figure") else query.kind
    return "editor" if (FIGURES[name].result.name if query.kind == "figure" else name) in NOT_FOR_VIEWERS else "viewer"


async def _computed(service: Service, user: User, query: ResultQuery, id: str, wait: float) -> DbRow:
    await service.write(results.enqueue, service.settings, user, query, WANTED_SECONDS)
    renewed = time.monotonic()

    async def fetch() -> DbRow:
        nonlocal renewed
        if time.monotonic() > renewed + WANTED_SECONDS / 6:
            renewed = time.monotonic()
            await service.write(results.want, id, WANTED_SECONDS)
        if (state := await service.read(results.find, user, query, _role_for(query))) is None:
            raise StateConflict("no_result", "The work on this result was stopped. Ask again to start it afresh.")
        return state

    return await service.long_polls.wait(id, wait, fetch, lambda state: state.finished)


async def deliver(service: Service, user: User, query: ResultQuery, wait: float) -> Response:
    """Answer with JSON, or with a download if the request names another `format`."""
    if min_cell := service.settings.min_cell:  # part of the cache key, so that no unmasked result is served
        query = query._replace(request=query.request | {MIN_CELL_KEY: min_cell})
    id = await service.in_thread(results.result_id, user, query)
    result = await service.read(results.find, user, query, _role_for(query))
    if result is None or not result.finished:
        result = await _computed(service, user, query, id, wait)
    if not result.finished:
        await service.write(results.want, id, ASK_AGAIN_SECONDS)
        return JSONResponse(Pending().model_dump(), 202, {"Retry-After": "1"})
    if result.error:
        problem = Problem.model_validate(result.error)
        if problem.status != 422:  # not the request's fault, so it is not cached
            await service.write(results.remove, id)
        raise ProblemError(problem)
    rest = files.read(service.database, result_chunks, id)
    chunks = service.stream(chain([await service.in_thread(lambda: next(rest))], rest))
    if (format := query.request.get("format", "json")) == "json":
        response = StreamingResponse(chunks, media_type="application/json")
    else:
        source_id, name = query.job_id or query.batch_id, query.request.get("name", query.kind)
        if (level := query.request.get("level", LEVEL)) != LEVEL:
            name += f"-{100 * level:g}pct"
        response = downloads.attachment(chunks, f"{source_id}-{name}" if source_id else name, format)
        if source_id:
            await service.write(audit.record, user.name, "download", source_id, f"{name} as {format}")
    response.headers["Content-Length"] = str(result.stored_bytes)
    return response
