"""Users and their API keys. A key is 256 random bits, so a fast hash is enough to store it safely."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, case, func, insert, select, update

from coexpo_store import audit
from coexpo_store.database import DAY, Now
from coexpo_store.errors import NotFound
from coexpo_store.ownership import User
from coexpo_store.tables import DbRow, keys, users

_STATE = case((keys.c.revoked_at.is_not(None), "revoked"), (keys.c.expires_at <= Now(), "expired"), else_="active")
_OWNER = select(users.c.id, users.c.name).join(keys).where(keys.c.digest == bindparam("digest"), _STATE == "active")


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def create_key(tx: Connection, name: str, days: float | None = None) -> str:
    """Make a key, and its user if need be. The key's second part is its id, which is no secret."""
    user_id = tx.scalar(select(users.c.id).filter_by(name=name))
    if user_id is None:
        user_id = tx.execute(insert(users).values(name=name)).inserted_primary_key[0]  # type: ignore[index]
    key_id = secrets.token_hex(4)
    key = f"cx_{key_id}_{secrets.token_hex(32)}"
    expires_at = None if days is None else Now() + days * DAY
    row = {"id": key_id, "user_id": user_id, "digest": _digest(key), "created_at": Now(), "expires_at": expires_at}
    tx.execute(insert(keys).values(row))
    audit.record(tx, audit.ADMINISTRATOR, "create key", key_id, name)
    return key


def authenticate(db: Connection, key: str) -> User | None:
    row = db.execute(_OWNER, {"digest": _digest(key)}).first()
    return User(*row) if row else None


def list_keys(db: Connection, name: str | None = None) -> Sequence[DbRow]:
    columns = keys.c.id, users.c.name.label("user"), _STATE.label("state"), keys.c.created_at, keys.c.expires_at
    query = select(*columns).join(users).order_by(users.c.name, keys.c.created_at)
    return db.execute(query if name is None else query.where(users.c.name == name)).all()


def expire_key(tx: Connection, key_id: str, days: float) -> None:
    """Make a key stop working `days` from now."""
    _change_key(tx, key_id, "expire key", expires_at=Now() + days * DAY)


def revoke_key(tx: Connection, key_id: str) -> None:
    """Make a key stop working for good."""
    _change_key(tx, key_id, "revoke key", revoked_at=func.coalesce(keys.c.revoked_at, Now()))


def _change_key(tx: Connection, key_id: str, action: str, **values: Any) -> None:
    if not tx.execute(update(keys).filter_by(id=key_id).values(values)).rowcount:
        raise NotFound("key")
    audit.record(tx, audit.ADMINISTRATOR, action, key_id)
