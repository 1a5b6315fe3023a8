"""Authentication by API key."""

from starlette.datastructures import Headers

from coexpo_api.service import Service
from coexpo_store import accounts
from coexpo_store.errors import ProblemError
from coexpo_store.ownership import User


async def authenticate(service: Service, headers: Headers) -> User | ProblemError:
    """The owner of the bearer key, or else the 401 to send."""
    scheme, _, key = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        return ProblemError.of(401, "no_api_key", "Send your API key in the header Authorization: Bearer KEY.")
    detail = "This key is unknown, expired or revoked. The administrator makes one with `coexpo keys create`."
    return await service.read(accounts.authenticate, key.strip()) or ProblemError.of(401, "invalid_api_key", detail)
