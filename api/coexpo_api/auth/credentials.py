"""Authentication by API key, or by a browser's session."""

from urllib.parse import unquote

from starlette.requests import HTTPConnection

from coexpo_api.service import Service
from coexpo_store import accounts, sessions
from coexpo_store.errors import ProblemError
from coexpo_store.ownership import User

SESSION_COOKIE = "coexpo_session"
USER_HEADER = "X-Coexpo-User"
"""A session counts only with this header, which another site's page cannot send. It names the user whom the page shows,
so a tab that was left open cannot act for whoever signed in next."""


async def session_user(service: Service, request: HTTPConnection) -> User | None:
    secret = service.settings.oidc_issuer and request.cookies.get(SESSION_COOKIE)
    return await service.read(sessions.authenticate, secret) if secret else None


def by_session(request: HTTPConnection) -> bool:
    return USER_HEADER in request.headers and "authorization" not in request.headers


async def authenticate(service: Service, request: HTTPConnection) -> User | ProblemError:
    """The owner of the bearer key or the session, or else the 401 to send."""
    if by_session(request):
        if (user := await session_user(service, request)) and user.name == unquote(request.headers[USER_HEADER]):
            return user
        return ProblemError.of(401, "signed_out", "Your session has ended. Sign in again.")
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        return ProblemError.of(401, "no_api_key", "Send your API key in the header Authorization: Bearer KEY.")
    own = "Get another with `coexpo login`, or under Keys on the web page."
    remedy = own if service.settings.oidc_issuer else "The administrator makes one with `coexpo keys create`."
    refused = ProblemError.of(401, "invalid_api_key", f"This key is unknown, expired or revoked. {remedy}")
    return await service.read(accounts.authenticate, key.strip()) or refused
