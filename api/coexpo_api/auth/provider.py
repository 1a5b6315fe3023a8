"""The institution's OpenID Connect provider: the authorisation code flow with PKCE, and who is let in."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth

from coexpo_store.errors import Forbidden, ProblemError
from coexpo_store.logs import log
from coexpo_store.settings import Settings

LEEWAY_SECONDS = 60


class Identity(NamedTuple):
    subject: str
    name: str


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except AuthlibBaseError as error:
        log.warning("a sign-on was refused", extra={"cause": error.error})
        detail = f"The provider's answer was not accepted ({error.error}). Sign in again, or tell the administrator."
        raise ProblemError.of(401, "sign_on_failed", detail) from None
    except (httpx2.HTTPError, ValueError) as error:
        log.warning("the provider cannot be used", extra={"error": type(error).__name__})
        detail = "Your institution's sign-on does not answer. Try again shortly. API keys still work."
        raise ProblemError.of(503, "provider_unavailable", detail) from None


class Provider:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._callback = settings, f"{str(settings.public_url).rstrip('/')}/auth/callback"
        self._client: Any = OAuth().register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret,
            server_metadata_url=f"{str(settings.oidc_issuer).rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": settings.oidc_scopes, "code_challenge_method": "S256", "timeout": 10},
        )

    async def begin(self) -> dict[str, str]:
        """The `url` to send the browser to, and the `state`, `nonce` and `code_verifier` that it must bring back."""
        with _refusing():
            return await self._client.create_authorization_url(self._callback)

    async def finish(self, code: str, code_verifier: str, nonce: str) -> Identity:
        with _refusing():
            token = await self._client.fetch_access_token(self._callback, code=code, code_verifier=code_verifier)
            if not (claims := await self._client.parse_id_token(token, nonce, leeway=LEEWAY_SECONDS)):
                raise AuthlibBaseError("missing_id_token")
        return admit(self._settings, claims)


def admit(settings: Settings, claims: Mapping[str, Any]) -> Identity:
    """Only an address that the provider vouches for lets anyone in, or names a user by itself."""
    subject, email = f"{claims['iss']} {claims['sub']}", str(claims.get("email") or "").lower()
    verified = "@" in email and claims.get("email_verified") in (True, "true")
    groups = claims.get(settings.oidc_groups_claim) or []
    in_domain = verified and email.rpartition("@")[2] in map(str.lower, settings.oidc_domains)
    if not (
        in_domain or any(group in settings.oidc_groups for group in (groups if isinstance(groups, list) else [groups]))
    ):
        cause = (
            "is not in a domain or a group that may" if verified else "has no verified address, and no group that may"
        )
        raise Forbidden(f"Your account {cause} use this service. Ask its administrator.")
    shown = "".join(filter(str.isprintable, email or str(claims.get("preferred_username") or "user")))[:150]
    return Identity(subject, shown if verified else f"{shown} ({hashlib.sha256(subject.encode()).hexdigest()[:8]})")
