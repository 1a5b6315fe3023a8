"""What datasets, jobs and batches share: ids, the ownership filter, paging and idempotency."""

import re
import secrets
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, Table, select

from coexpo.errors import Fault, InputError
from coexpo_store.database import Now, lock_user
from coexpo_store.errors import NotFound
from coexpo_store.tables import DbRow

ID_PATTERN = r"^[a-z]{2,5}_[0-9a-f]{21}$"
_NAMES = {"datasets": ("ds", "dataset"), "jobs": ("job", "job"), "batches": ("batch", "batch")}


class User(NamedTuple):
    id: int
    name: str


class Idempotency(NamedTuple):
    """An Idempotency-Key, with a hash of the request that carried it."""

    key: str
    request_hash: str


def new_ids(table: Table, count: int = 1) -> list[str]:
    """Ids that sort by age, so that they serve as cursors and as the order of a queue."""
    prefix, now = _NAMES[table.name][0], time.time_ns() // 1000
    return [f"{prefix}_{now + offset:013x}{secrets.token_hex(4)}" for offset in range(count)]


def new_row(user: User, idempotency: Idempotency | None) -> dict[str, Any]:
    key, request_hash = idempotency or (None, None)
    return {"user_id": user.id, "created_at": Now(), "request_key": key, "request_hash": request_hash}


def select_owned(table: Table, user: User, *columns: Any) -> Select[*tuple[Any, ...]]:
    """The query that every read on a user's behalf starts from."""
    return select(*columns or [table]).where(table.c.user_id == user.id)


def find(db: Connection, table: Table, user: User, id: str, *columns: Any) -> DbRow:
    """Authorise any access to a row, and return it. Another user's row is reported as not found."""
    if re.fullmatch(ID_PATTERN, id) and (
        row := db.execute(select_owned(table, user, *columns).filter_by(id=id)).first()
    ):
        return row
    raise NotFound(_NAMES[table.name][1])


def page(
    db: Connection, query: Select[*tuple[Any, ...]], cursor: str | None, limit: int
) -> tuple[Sequence[DbRow], str | None]:
    """The rows after `cursor`, newest first, and the cursor that follows them."""
    id = query.selected_columns.id
    if cursor:
        query = query.where(id < cursor)
    rows = db.execute(query.order_by(id.desc()).limit(limit + 1)).all()
    return rows[:limit], rows[limit - 1].id if len(rows) > limit else None


def lock_and_replay(tx: Connection, table: Table, user: User, idempotency: Idempotency | None) -> str | None:
    """Take the user's lock, and return the id that an earlier request with the same key created, if any."""
    lock_user(tx, user.id)
    if idempotency is None:
        return None
    row = tx.execute(
        select_owned(table, user, table.c.id, table.c.request_hash).filter_by(request_key=idempotency.key)
    ).first()
    if row and row.request_hash != idempotency.request_hash:
        raise InputError(Fault("/Idempotency-Key", "This key was used for a different request. Send a new key."))
    return row.id if row else None
