"""The dependencies and parameters that routes declare."""

import hashlib
import json
from typing import Annotated, Any

from fastapi import Depends, Header, Query, Request
from fastapi.security import HTTPBearer

from coexpo_api.service import Service
from coexpo_store.ownership import ID_PATTERN, Idempotency, User

MAX_WAIT_SECONDS = 600
PRINTABLE = r"^[^\x00-\x1f\x7f]*$"

_bearer = HTTPBearer(
    scheme_name="key", description="An API key, from `coexpo login` or the administrator.", auto_error=False
)


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _user(request: Request, _: Annotated[Any, Depends(_bearer)]) -> User:
    """The user whom the middleware has authenticated."""
    return request.scope["user"]


ServiceDep = Annotated[Service, Depends(_service)]
UserDep = Annotated[User, Depends(_user)]
Cursor = Annotated[str | None, Query(pattern=ID_PATTERN, description="The `next_cursor` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items on a page.")]
IdFilter = Annotated[str | None, Query(pattern=ID_PATTERN)]
Wait = Annotated[
    float,
    Query(ge=0, le=MAX_WAIT_SECONDS, description="Hold the answer until the work ends, for at most these seconds."),
]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        max_length=200,
        pattern=PRINTABLE,
        description="Any unique text. Repeating a request with the same key returns what the first one created.",
    ),
]


def idempotency(key: str | None, *request: Any) -> Idempotency | None:
    """Tie an Idempotency-Key to the content of its request."""
    return Idempotency(key, hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()) if key else None
