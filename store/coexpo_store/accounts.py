"""Users and their API keys."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, case, delete, exists, func, insert, select, update

from coexpo_store import audit, key_format
from coexpo_store.database import DAY, Now, lock_user
from coexpo_store.errors import NotFound, ProblemError, StateConflict
from coexpo_store.key_format import ID_LENGTH
from coexpo_store.ownership import User
from coexpo_store.schemas import Key
from coexpo_store.tables import DbRow, keys, sessions, users

MAX_KEYS = 100
_STATE = case((keys.c.revoked_at.is_not(None), "revoked"), (keys.c.expires_at <= Now(), "expired"), else_="active")
_OWNER = select(users.c.id, users.c.name).join(keys).where(keys.c.digest == bindparam("digest"), _STATE == "active")


def ensure_user(tx: Connection, name: str) -> User:
    if not tx.scalar(select(exists().where(users.c.name == name))):
        tx.execute(insert(users).values(name=name))
    return find_user(tx, name)


def find_user(db: Connection, name: str) -> User:
    if row := db.execute(select(users.c.id, users.c.name).filter_by(name=name)).first():
        return User(*row)
    raise NotFound("user")


def _store_key(tx: Connection, actor: str, user: User, fingerprint: str, days: float | None, label: str | None) -> None:
    id, digest = fingerprint[:ID_LENGTH], fingerprint[ID_LENGTH:]
    if tx.scalar(select(exists().where((keys.c.id == id) | (keys.c.digest == digest)))):
        raise StateConflict("name_taken", "This key has been registered before. Start again, for a new one.")
    times = {"created_at": Now(), "expires_at": None if days is None else Now() + days * DAY}
    tx.execute(insert(keys).values(id=id, user_id=user.id, digest=digest, label=label, **times))
    audit.record(tx, actor, "create key", id, user.name)


def create_key(tx: Connection, name: str, days: float | None = None) -> str:
    """The administrator makes a key, and its user if need be."""
    key = key_format.new_key()
    _store_key(tx, audit.ADMINISTRATOR, ensure_user(tx, name), key_format.fingerprint(key), days, None)
    return key


def add_own_key(tx: Connection, user: User, fingerprint: str, days: float, label: str) -> Key:
    lock_user(tx, user.id)
    if len(own_keys(tx, user)) >= MAX_KEYS:
        raise ProblemError.of(403, "storage_quota", f"You have {MAX_KEYS} keys. Revoke one first.")
    _store_key(tx, user.name, user, fingerprint, days, label)
    return next(key for key in own_keys(tx, user) if fingerprint.startswith(key.id))


def own_keys(db: Connection, user: User) -> list[Key]:
    """Those that work, newest first."""
    query = select(keys).where(keys.c.user_id == user.id, _STATE == "active").order_by(keys.c.created_at.desc())
    return [Key(**row._mapping) for row in db.execute(query)]


def authenticate(db: Connection, key: str) -> User | None:
    row = db.execute(_OWNER, {"digest": key_format.digest(key)}).first()
    return User(*row) if row else None


def list_keys(db: Connection, name: str | None = None) -> Sequence[DbRow]:
    columns = keys.c.id, users.c.name.label("user"), _STATE.label("state"), keys.c.created_at, keys.c.expires_at
    query = select(*columns).join(users).order_by(users.c.name, keys.c.created_at)
    return db.execute(query if name is None else query.where(users.c.name == name)).all()


def expire_key(tx: Connection, key_id: str, days: float) -> None:
    """Make a key stop working `days` from now."""
    _change_key(tx, key_id, "expire key", expires_at=Now() + days * DAY)


def revoke_key(tx: Connection, key_id: str, owner: User | None = None) -> None:
    """Make a key stop working for good. An `owner` can revoke only their own."""
    _change_key(tx, key_id, "revoke key", owner, revoked_at=func.coalesce(keys.c.revoked_at, Now()))


def _change_key(tx: Connection, key_id: str, action: str, owner: User | None = None, **values: Any) -> None:
    own = {"user_id": owner.id} if owner else {}
    if not tx.execute(update(keys).filter_by(id=key_id, **own).values(values)).rowcount:
        raise NotFound("key")
    audit.record(tx, owner.name if owner else audit.ADMINISTRATOR, action, key_id)


def sign_out_everywhere(tx: Connection, name: str) -> None:
    user = find_user(tx, name)
    tx.execute(delete(sessions).filter_by(user_id=user.id))
    for key in own_keys(tx, user):
        revoke_key(tx, key.id)
    audit.record(tx, audit.ADMINISTRATOR, "sign out", name)


def rename(tx: Connection, name: str, new_name: str) -> None:
    if tx.scalar(select(exists().where(users.c.name == new_name))):
        raise StateConflict("name_taken", "Another user has that name. Rename them first.")
    tx.execute(update(users).filter_by(id=find_user(tx, name).id).values(name=new_name))
    audit.record(tx, audit.ADMINISTRATOR, "rename", name, new_name)
