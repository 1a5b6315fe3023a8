"""The caller's own account and keys."""

from typing import Annotated

from fastapi import APIRouter, Path, Request
from pydantic import Field

from coexpo.schemas.service import Account, Page
from coexpo_api.auth import credentials
from coexpo_api.dependencies import PRINTABLE, ServiceDep, UserDep
from coexpo_api.schemas import KeyRequest
from coexpo_store import accounts, key_format, quotas
from coexpo_store.errors import Forbidden
from coexpo_store.schemas import Key, NewKey

router = APIRouter(tags=["account"])


class OwnAccount(Account):
    administrator: bool
    key_days: float = Field(description="The longest life of a key that you make.")


@router.get("/v1/me")
async def get_account(service: ServiceDep, user: UserDep) -> OwnAccount:
    used, settings = await service.read(quotas.usage, user.id), service.settings
    return OwnAccount(**settings.model_dump(), **used._mapping, administrator=settings.is_administrator(user.name))


@router.get("/v1/keys")
async def list_own_keys(service: ServiceDep, user: UserDep) -> Page[Key]:
    return Page(items=await service.read(accounts.own_keys, user), next_cursor=None)


@router.post("/v1/keys", status_code=201)
async def create_own_key(body: KeyRequest, request: Request, service: ServiceDep, user: UserDep) -> NewKey:
    """Only for a browser that has signed on: a key that could make keys would outlive its own end."""
    if not credentials.by_session(request):
        raise Forbidden("A key cannot make keys. Sign on in a browser, or ask the administrator for one.")
    key = None if body.fingerprint else key_format.new_key()
    fingerprint, most = body.fingerprint or key_format.fingerprint(str(key)), service.settings.key_days
    made = await service.write(accounts.add_own_key, user, fingerprint, min(body.days or most, most), body.label)
    return NewKey(**dict(made), key=key)


@router.delete("/v1/keys/{id}", status_code=204)
async def revoke_own_key(id: Annotated[str, Path(pattern=PRINTABLE)], service: ServiceDep, user: UserDep) -> None:
    await service.write(accounts.revoke_key, id, user)
