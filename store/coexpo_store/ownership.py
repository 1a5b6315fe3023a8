"""What datasets, jobs and batches share: ids, the ownership filter, paging and idempotency."""

import re
import secrets
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, Select, Table, select

from coexpo.errors import refusal
from coexpo.schemas.service import Page
from coexpo_store.database import Now, lock_user
from coexpo_store.errors import NotFound
from coexpo_store.tables import DbRow

T = TypeVar("T")
Query = Select[*tuple[Any, ...]]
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


def owned_by(table: Table, user: User, *columns: Any) -> Query:
    """The query that every read on a user's behalf starts from."""
    return select(*columns or [table]).where(table.c.user_id == user.id)


def find(db: Connection, table: Table, user: User, id: str, *columns: Any) -> DbRow:
    """Authorise any access to a row, and return it. Another user's row is reported as not found."""
    if re.fullmatch(ID_PATTERN, id) and (row := db.execute(owned_by(table, user, *columns).filter_by(id=id)).first()):
        return row
    raise NotFound(_NAMES[table.name][1])


def page(db: Connection, query: Query, cursor: str | None, limit: int, item: Callable[[DbRow], T]) -> Page[T]:
    """The rows after `cursor`, newest first, each turned into an `item`."""
    id = query.selected_columns.id
    if cursor:
        query = query.where(id < cursor)
    rows = db.execute(query.order_by(id.desc()).limit(limit + 1)).all()
    return Page(items=list(map(item, rows[:limit])), next_cursor=rows[limit - 1].id if len(rows) > limit else None)


def lock_and_replay(tx: Connection, table: Table, user: User, idempotency: Idempotency | None) -> str | None:
    """Take the user's lock, and return the id that an earlier request with the same key created, if any."""
    lock_user(tx, user.id)
    query = owned_by(table, user, table.c.id, table.c.request_hash)
    if idempotency is None or not (row := tx.execute(query.filter_by(request_key=idempotency.key)).first()):
        return None
    if row.request_hash != idempotency.request_hash:
        detail = "This key was used for a different request. Send a new key."
        raise refusal("idempotency_key_reused", detail, "/Idempotency-Key")
    return row.id
