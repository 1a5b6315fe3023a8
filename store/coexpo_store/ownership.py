"""What datasets, jobs and batches share: ids, who may do what, paging and idempotency."""

import re
import secrets
import time
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, TypeVar, get_args

from sqlalchemy import Connection, Select, Table, func, select

from coexpo.errors import refusal
from coexpo.schemas.service import Page
from coexpo_store.database import Now, lock_user
from coexpo_store.errors import Forbidden, NotFound, StateConflict
from coexpo_store.schemas import Role
from coexpo_store.tables import DbRow, datasets, members, projects

T = TypeVar("T")
Query = Select[*tuple[Any, ...]]
ID_PATTERN = r"^[a-z]{2,5}_[0-9a-f]{21}$"
_NAMES = {
    "datasets": ("ds", "dataset"),
    "jobs": ("job", "job"),
    "batches": ("batch", "batch"),
    "projects": ("proj", "project"),
}
Need = Role | Literal["maker"]
"""A `maker` is the editor who made the thing, or any owner."""
_ROLES = get_args(Role)
_WHO_MAY = {
    "editor": "Only editors and owners may fit, add data, or get the draws or anything with a line for each person.",
    "maker": "Only an owner, or the editor who made it, may stop or delete this.",
    "owner": "Only an owner may do this.",
}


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


def visible_to(table: Table, user: User, *columns: Any) -> Query:
    """The query that every read on a user's behalf starts from. Each row has the user's `role`, and `is_own`."""
    project, is_own = table.c.id if table is projects else table.c.project_id, table.c.user_id == user.id
    memberships = select(members.c.project_id).where(members.c.user_id == user.id)
    role = memberships.with_only_columns(members.c.role).where(members.c.project_id == project).scalar_subquery()
    query = select(*columns or [table], func.coalesce(role, "owner").label("role"), is_own.label("is_own"))
    return query.where((project.is_(None) & is_own) | project.in_(memberships))


def listed_for(table: Table, user: User, *columns: Any, **filters: str | None) -> Query:
    """With no project, dataset or batch among the filters, a list has only what the user made."""
    given = {name: value for name, value in filters.items() if value}
    own = {} if any(name.endswith("_id") for name in given) else {"user_id": user.id}
    return visible_to(table, user, *columns).where(*(table.c[name] == value for name, value in (given | own).items()))


def find(
    db: Connection, table: Table, user: User, id: str, *columns: Any, need: Need = "viewer", lock: bool = False
) -> DbRow:
    """Authorise any access to a row, and return it. One that the user may not see is reported as not found."""
    query = visible_to(table, user, *columns).where(table.c.id == id)
    query = query.with_for_update(of=table) if lock else query
    if not (re.fullmatch(ID_PATTERN, id) and (row := db.execute(query).first())):
        raise NotFound(_NAMES[table.name][1])
    least = ("editor" if row.is_own else "owner") if need == "maker" else need
    if _ROLES.index(row.role) < _ROLES.index(least):
        raise Forbidden(f"{_WHO_MAY[need]} Your role in this project is {row.role}.")
    return row


def project_of(tx: Connection, user: User, dataset_ids: Iterable[str]) -> str | None:
    """Where to put what the user makes from datasets. They are locked, so that none is moved or deleted meanwhile."""
    rows = [
        find(tx, datasets, user, id, datasets.c.project_id, need="editor", lock=True) for id in sorted({*dataset_ids})
    ]
    if len({row.project_id for row in rows}) > 1:
        raise StateConflict("several_projects", "These datasets must all be in one project, or all be private.")
    return rows[0].project_id if rows else None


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
    query = select(table.c.id, table.c.request_hash).filter_by(user_id=user.id)
    if idempotency is None or not (row := tx.execute(query.filter_by(request_key=idempotency.key)).first()):
        return None
    if row.request_hash != idempotency.request_hash:
        detail = "This key was used for a different request. Send a new key."
        raise refusal("idempotency_key_reused", detail, "/Idempotency-Key")
    return row.id
