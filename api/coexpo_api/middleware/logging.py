"""The outermost middleware: request ids, security headers, logs and metrics. It turns any exception into a problem."""

import re
import secrets
import time

from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from coexpo_api import error_responses
from coexpo_store import logs

METHODS = ("GET", "POST", "DELETE", "HEAD")
POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; font-src data:"


class LoggingMiddleware:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._count = Counter("coexpo_requests", "Requests answered.", ["method", "route", "status"], registry=registry)
        self._time = Histogram(
            "coexpo_request_seconds", "Time to answer, long polls included.", ["route"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if re.fullmatch(r"[\w-]{1,64}", given, re.ASCII) else secrets.token_hex(8)
        logs.request_id.set(request_id)
        started, status = time.perf_counter(), 0

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                headers["X-Request-ID"] = request_id
                headers["X-Content-Type-Options"] = "nosniff"
                if "user" in scope:
                    headers["Cache-Control"] = "no-store"
                    headers["Content-Security-Policy"] = POLICY
            await send(message)

        try:
            await self._app(scope, receive, send_with_headers)
        except Exception as error:
            if status:
                raise  # the connection is cut, so that half a download cannot pass for a whole one
            await error_responses.respond(error)(scope, receive, send_with_headers)
        finally:
            self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """Paths and queries may hold column names or a mistyped key, so the route's template is what is logged."""
        route = getattr(scope.get("route"), "path", "(none)")
        method = scope["method"] if scope["method"] in METHODS else "OTHER"
        self._count.labels(method, route, status).inc()
        self._time.labels(route).observe(seconds)
        fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
        if "user" in scope:
            fields["user"] = scope["user"].name
            if status < 400 and (id := scope.get("path_params", {}).get("id")):
                fields["id"] = id
        (logs.log.debug if route.startswith("/health") and status == 200 else logs.log.info)("request", extra=fields)
