"""Logs as one JSON object a line. An exception's message may quote a cell, so only its type and place are logged."""

import logging
import traceback
from collections.abc import MutableMapping
from contextvars import ContextVar
from typing import Any

log = logging.getLogger("coexpo")
request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def exception_fields(error: BaseException) -> dict[str, Any]:
    """The fields that describe an exception safely."""
    frames = traceback.extract_tb(error.__traceback__, limit=-12)
    return {"error": type(error).__name__, "frames": [f"{f.filename}:{f.lineno} {f.name}" for f in frames]}


def _add_context(_logger: Any, _method: str, event: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
    if current := request_id.get():
        event["request_id"] = current
    _, error, _ = event.pop("exc_info", None) or (None, None, None)
    if error is not None:
        event.update(exception_fields(error))
    event.pop("color_message", None)
    return event


def configure(level: str) -> None:
    """Send the process's logs, its libraries' included, to standard error."""
    import structlog  # slow to import, and only the long-running commands need it

    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=structlog.processors.JSONRenderer(),
            foreign_pre_chain=[
                structlog.processors.TimeStamper(fmt="iso"),
                structlog.stdlib.add_log_level,
                structlog.stdlib.add_logger_name,
                structlog.stdlib.ExtraAdder(),
                _add_context,
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    log.setLevel(level.upper())
