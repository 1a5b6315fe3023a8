"""Browsers' sessions, for users who sign on through the institution's provider."""

import secrets

from sqlalchemy import Connection, delete, insert, select, update

from coexpo_store import accounts, audit
from coexpo_store.database import Now, lock_user
from coexpo_store.errors import StateConflict
from coexpo_store.key_format import digest
from coexpo_store.ownership import User
from coexpo_store.tables import sessions, users

_NO_USER = 0


def _user(tx: Connection, subject: str, name: str) -> User:
    """A subject is one user for good. At first it takes over the user of its `name`, if that one has only had keys."""
    lock_user(tx, _NO_USER)
    if row := tx.execute(select(users.c.id, users.c.name).filter_by(subject=subject)).first():
        return User(*row)
    user = accounts.ensure_user(tx, name)
    if not tx.execute(update(users).filter_by(id=user.id, subject=None).values(subject=subject)).rowcount:
        raise StateConflict("name_taken", "Another account has signed in with your address. Tell the administrator.")
    return user


def start(tx: Connection, subject: str, name: str, hours: float) -> str:
    """Return the secret for the browser to hold."""
    user, secret = _user(tx, subject, name), secrets.token_urlsafe(32)
    tx.execute(delete(sessions).where(sessions.c.expires_at < Now()))
    tx.execute(insert(sessions).values(digest=digest(secret), user_id=user.id, expires_at=Now() + 3600 * hours))
    audit.record(tx, user.name, "sign in", user.name)
    return secret


def authenticate(db: Connection, secret: str) -> User | None:
    live = sessions.c.digest == digest(secret), sessions.c.expires_at > Now()
    row = db.execute(select(users.c.id, users.c.name).join(sessions).where(*live)).first()
    return User(*row) if row else None


def end(tx: Connection, secret: str) -> None:
    tx.execute(delete(sessions).filter_by(digest=digest(secret)))
