"""The one way that a computed result is served: look it up, else have a worker compute it and wait."""

from functools import partial
from itertools import chain

from anyio import to_thread
from fastapi import Response
from fastapi.responses import JSONResponse, StreamingResponse

from coexpo.schemas.service import Pending, Problem
from coexpo.schemas.summary import LEVEL
from coexpo_api import downloads
from coexpo_api.service import Service
from coexpo_store import audit, files, results
from coexpo_store.errors import ProblemError
from coexpo_store.ownership import User
from coexpo_store.queue.task_types import MIN_CELL_KEY, ResultQuery
from coexpo_store.tables import result_chunks

WAIT_SECONDS = 120.0
PENDING = {"model": Pending, "description": "Not ready after `wait` seconds. Repeat the request."}


async def ask(service: Service, user: User, query: ResultQuery, wait: float) -> Response:
    """Answer with JSON, or with a download if the request names another `format`."""
    if floor := service.settings.min_cell:  # as part of the query, so that no result from before it is served
        query = query._replace(request=query.request | {MIN_CELL_KEY: floor})
    id = results.result_id(user, query)
    look = partial(service.read, results.find, user, query)
    result = await look()
    if result is None or not result.finished:
        await service.write(results.enqueue, service.settings, user, query)
        result = await service.long_polls.until(id, wait, look, lambda seen: seen is None or seen.finished)
    if result is None or not result.finished:
        return JSONResponse(Pending().model_dump(), 202, {"Retry-After": "1"})
    if result.error:
        problem = Problem.model_validate(result.error)
        if problem.status != 422:  # not the query's fault, so asking again tries again
            await service.write(results.remove, id)
        raise ProblemError(problem)
    rest = files.read(service.database, result_chunks, id)
    pieces = chain([await to_thread.run_sync(next, rest)], rest)
    if (format := query.request.get("format", "json")) == "json":
        response = StreamingResponse(pieces, media_type="application/json")
    else:
        subject, name = query.job_id or query.batch_id, query.request.get("name", query.kind)
        if (level := query.request.get("level", LEVEL)) != LEVEL:
            name += f"-{100 * level:g}pct"
        response = downloads.attachment(pieces, f"{subject}-{name}" if subject else name, format)
        if subject:
            await service.write(audit.record, user.name, "download", subject, f"{name} as {format}")
    response.headers["Content-Length"] = str(result.stored_bytes)
    return response
