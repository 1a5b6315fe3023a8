"""Checks the key, the rate limit and the body's size before a body is read, so a stranger cannot make us store one."""

from contextlib import nullcontext

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from coexpo import limits
from coexpo_api.auth.credentials import authenticate
from coexpo_api.auth.rate_limit import RateLimiter
from coexpo_api.service import Service
from coexpo_api.turns import Turns, caller
from coexpo_store.errors import ProblemError
from coexpo_store.ownership import User
from coexpo_store.quotas import format_bytes

PROTECTED = ("/v1/", "/metrics")
BATCH_BYTES = 16 * limits.SPEC_BYTES
FORM_ALLOWANCE = 2**16


class AuthMiddleware:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service
        self._limiter = RateLimiter(service.settings) if service.settings.requests_per_minute else None
        self._large_bodies = Turns(each=2)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        caller.set(None)
        if not path.startswith(PROTECTED):
            return await self._app(scope, receive, send)
        user, headers = await authenticate(self._service, HTTPConnection(scope)), Headers(scope=scope)
        if self._limiter:
            address = (scope.get("client") or [""])[0]
            name = f"user {user.id}" if isinstance(user, User) else f"address {address}"
            await self._service.in_thread(self._limiter.hit, name)
        if not isinstance(user, User):
            raise user
        scope["user"] = user
        caller.set(user.id)
        receive = self._limit_body(receive, headers, path)
        large = "transfer-encoding" in headers or int(headers.get("content-length", 0)) > FORM_ALLOWANCE
        async with self._large_bodies.take() if large else nullcontext():  # the others stay unread
            return await self._app(scope, receive, send)

    def _limit_body(self, receive: Receive, headers: Headers, path: str) -> Receive:
        if path == "/v1/datasets":
            limit, remedy = int(self._service.settings.max_upload_bytes), "Gzip it, save it as Parquet, or drop columns"
        elif path == "/v1/batches":
            limit, remedy = BATCH_BYTES, "Split the batch, or describe it by a grid"
        else:
            limit, remedy = limits.SPEC_BYTES, "Name columns by * patterns"
        received = 0

        def require_within(size: int) -> None:
            if size > limit + FORM_ALLOWANCE:
                detail = f"This is larger than the limit of {format_bytes(limit)}. {remedy}."
                raise ProblemError.of(413, "request_too_large", detail)

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            require_within(received)
            return message

        require_within(int(headers.get("content-length", 0)))
        return counting
