"""Turns every exception into an RFC 9457 problem response."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from coexpo.errors import Fault, InputError
from coexpo.schemas.service import Problem
from coexpo.spec.base import fault_of
from coexpo_api.dependencies import PRINTABLE
from coexpo_store import logs
from coexpo_store.errors import ProblemError, StorageUnavailable, disk_is_full
from coexpo_store.ownership import ID_PATTERN

MEDIA_TYPE = "application/problem+json"
MAX_FAULTS = 200
PATTERNS = {
    PRINTABLE: "Use no control characters.",
    ID_PATTERN: "This is not an id or a cursor. Copy one from an earlier answer.",
}


def respond(error: Exception) -> Response:
    failure = translate(error)
    headers = dict(getattr(error, "headers", None) or {})
    if failure.retry_after is not None:
        headers["Retry-After"] = str(failure.retry_after)
    if failure.problem.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if isinstance(failure, StorageUnavailable):
        logs.log.warning("storage is unavailable", extra={"cause": failure.cause})
    return Response(failure.problem.model_dump_json(), failure.problem.status, headers, MEDIA_TYPE)


def translate(error: BaseException) -> ProblemError:
    match error:
        case ProblemError():
            return error
        case InputError():
            return ProblemError(Problem.invalid(InputError(*error.faults[:MAX_FAULTS])))
        case RequestValidationError(body=bytes()):
            return ProblemError.of(
                415, "not_json", "Send the body as JSON, with the header Content-Type: application/json."
            )
        case RequestValidationError():
            return translate(InputError(*map(_fault, error.errors())))
        case HTTPException(__cause__=cause) if isinstance(cause, ProblemError) or disk_is_full(cause):
            assert cause is not None
            return translate(cause)  # FastAPI wraps whatever is raised while it reads a body
        case HTTPException(__cause__=RecursionError()):
            return ProblemError.of(400, "invalid_syntax", "The body is nested far deeper than any valid request.")
        case HTTPException(__cause__=UnicodeDecodeError()):
            return ProblemError.of(400, "invalid_syntax", "The body is not UTF-8 text. Encode the JSON as UTF-8.")
        case HTTPException():
            detail = f"{error.detail.rstrip('.')}. The API is described at /docs."
            return ProblemError.of(error.status_code, "bad_request", detail)
    if disk_is_full(error):
        return StorageUnavailable("the disk is full")
    logs.log.error("request failed", extra=logs.exception_fields(error))
    detail = f"coexpo met an error of its own. Its log has it under {logs.request_id.get()}."
    return ProblemError.of(500, "internal_error", detail)


def _fault(error: Any) -> Fault:
    (_, *path), context = error["loc"], error.get("ctx", {})
    if error["type"] == "json_invalid":
        return Fault.of("invalid_syntax", f"The body is not valid JSON: {context['error']}, at character {path[0]}.")
    if error["type"] == "missing" and not path:
        return Fault.of("missing_key", "This call needs a body.")
    return fault_of(error | {"msg": PATTERNS.get(context.get("pattern"), error["msg"])}, path)


def handle_errors(app: FastAPI) -> None:
    async def handler(_: Request, error: Exception) -> Response:
        return respond(error)

    for kind in ProblemError, InputError, RequestValidationError, HTTPException:
        app.add_exception_handler(kind, handler)
