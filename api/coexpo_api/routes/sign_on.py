"""Signing a browser in and out. These routes are for the page, and are no part of the API."""

import secrets
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from coexpo_api.auth import credentials
from coexpo_api.auth.credentials import SESSION_COOKIE
from coexpo_api.dependencies import ServiceDep
from coexpo_store import sessions
from coexpo_store.errors import ProblemError
from coexpo_store.settings import Settings

router = APIRouter(include_in_schema=False)
with_provider = APIRouter(include_in_schema=False)
ATTEMPT_COOKIE, ATTEMPT_SECONDS = "coexpo_sign_on", 900
"""Ties the provider's answer to the browser that asked for it."""
NOT_KEPT = {"Cache-Control": "no-store"}


def _cookie(settings: Settings) -> dict[str, Any]:
    secure = str(settings.public_url).startswith("https:")
    return {"path": f"{settings.root_path}/", "secure": secure, "httponly": True, "samesite": "lax"}


def _to_page(settings: Settings, error: ProblemError | None = None) -> Response:
    """The page words a refusal from its code, so that a link cannot put words on it."""
    fragment = urlencode({"refused": error.problem.code}) if error else "/"
    response = RedirectResponse(f"{settings.root_path}/#{fragment}", 303, NOT_KEPT)
    response.delete_cookie(ATTEMPT_COOKIE, **_cookie(settings))
    return response


@router.get("/auth/status")
async def get_status(request: Request, service: ServiceDep) -> Response:
    user = await credentials.session_user(service, request)
    return JSONResponse({"provider": bool(service.settings.oidc_issuer), "user": user and user.name}, 200, NOT_KEPT)


@with_provider.get("/auth/login")
async def begin(request: Request, service: ServiceDep) -> Response:
    try:
        attempt = await request.app.state.provider.begin()
    except ProblemError as error:
        return _to_page(service.settings, error)
    response = RedirectResponse(attempt["url"], 303, NOT_KEPT)
    kept = ".".join(attempt[name] for name in ("state", "code_verifier", "nonce"))
    response.set_cookie(ATTEMPT_COOKIE, kept, ATTEMPT_SECONDS, **_cookie(service.settings))
    return response


@with_provider.get("/auth/callback")
async def finish(request: Request, service: ServiceDep, state: str = "", code: str = "") -> Response:
    settings, (expected, *proofs) = service.settings, request.cookies.get(ATTEMPT_COOKIE, "").split(".")
    try:
        if not (
            code and len(proofs) == 2 and all(proofs) and secrets.compare_digest(state.encode(), expected.encode())
        ):
            raise ProblemError.of(401, "sign_on_stale", "This sign-in was cancelled, has expired or was used before.")
        identity = await request.app.state.provider.finish(code, *proofs)
        secret = await service.write(sessions.start, identity.subject, identity.name, settings.session_hours)
    except ProblemError as error:
        return _to_page(settings, error)
    response = _to_page(settings)
    response.set_cookie(SESSION_COOKIE, secret, **_cookie(settings))
    return response


@with_provider.post("/auth/logout")
async def sign_out(request: Request, service: ServiceDep) -> Response:
    if not set(request.headers) & {credentials.USER_HEADER.lower(), "authorization"}:  # a forged request has neither
        raise ProblemError.of(403, "forbidden", "Sign out from the page.")
    await service.write(sessions.end, request.cookies.get(SESSION_COOKIE, ""))
    response = Response(status_code=204)
    response.delete_cookie(SESSION_COOKIE, **_cookie(service.settings))
    return response
