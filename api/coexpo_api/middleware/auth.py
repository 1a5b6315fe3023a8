"""Keys, rate limits and body sizes. They are checked before a body is read, so a stranger cannot make us store one."""

import math
import time
from typing import TYPE_CHECKING

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from coexpo import limits
from coexpo_api.service import Service
from coexpo_store import accounts
from coexpo_store.errors import ProblemError
from coexpo_store.ownership import User
from coexpo_store.quotas import format_bytes

if TYPE_CHECKING:
    from limits.strategies import RateLimiter

GUARDED = ("/v1/", "/metrics")
BATCH_BYTES = 16 * limits.SPEC_BYTES
FORM_ALLOWANCE = 2**16


class AuthMiddleware:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service
        self._limiter: RateLimiter | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if path.startswith(GUARDED):
            headers = Headers(scope=scope)
            scope["user"] = await self._admit(scope, headers)
            receive = self._bounded(receive, headers, path)
        await self._app(scope, receive, send)

    async def _admit(self, scope: Scope, headers: Headers) -> User:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        offered = scheme.lower() == "bearer" and key.strip()
        user = await self._service.read(accounts.authenticate, offered) if offered else None
        self._count(f"user {user.id}" if user else f"address {(scope.get('client') or [''])[0]}")
        if user:
            return user
        detail = "Send your API key in the header Authorization: Bearer KEY."
        if offered:
            detail = "This key is unknown, expired or revoked. The administrator makes one with `coexpo keys create`."
        raise ProblemError.of(401, detail)

    def _count(self, caller: str) -> None:
        if not (allowed := self._service.settings.requests_per_minute):
            return
        from limits import RateLimitItemPerMinute, storage, strategies

        self._limiter = self._limiter or strategies.FixedWindowRateLimiter(storage.MemoryStorage())
        rate = RateLimitItemPerMinute(allowed)
        if not self._limiter.hit(rate, caller):
            wait = max(1, math.ceil(self._limiter.get_window_stats(rate, caller).reset_time - time.time()))
            detail = f"You have passed {allowed:,} requests a minute. Wait {wait} s, and poll with ?wait=SECONDS."
            raise ProblemError.of(429, detail, retry_after=wait)

    def _bounded(self, receive: Receive, headers: Headers, path: str) -> Receive:
        if path == "/v1/datasets":
            limit, remedy = int(self._service.settings.max_upload_bytes), "Gzip it, save it as Parquet, or drop columns"
        elif path == "/v1/batches":
            limit, remedy = BATCH_BYTES, "Split the batch, or describe it by a grid"
        else:
            limit, remedy = limits.SPEC_BYTES, "Name columns by * patterns"
        received = 0

        def require_within(size: int) -> None:
            if size > limit + FORM_ALLOWANCE:
                raise ProblemError.of(413, f"This is larger than the limit of {format_bytes(limit)}. {remedy}.")

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            require_within(received)
            return message

        require_within(int(headers.get("content-length", 0)))
        return counting
