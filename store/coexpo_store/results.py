"""The cache of results that workers compute on request. One is kept until it expires or its source is deleted."""

import hashlib
import json

from sqlalchemy import Connection, delete, func, insert, select, update

import coexpo
from coexpo_store import batches, jobs, ownership, quotas, tables
from coexpo_store.database import Now, lock_user
from coexpo_store.errors import ProblemError
from coexpo_store.ownership import Need, User
from coexpo_store.queue import steps
from coexpo_store.queue.task_types import ResultQuery
from coexpo_store.settings import Settings
from coexpo_store.tables import DbRow, datasets, json_bytes, results

MAX_PENDING = 200
_UNWANTED = results.c.wanted_until < Now()


def result_id(user: User, query: ResultQuery) -> str:
    return hashlib.sha256(json.dumps([coexpo.__version__, user.id, *query]).encode()).hexdigest()


def find(db: Connection, user: User, query: ResultQuery, need: Need = "viewer") -> DbRow | None:
    """The result's state, if it was queued. Raises if its source is not the user's to see, or has no results."""
    if query.dataset_id is not None:
        ownership.find(db, datasets, user, query.dataset_id, datasets.c.id, need="editor")
    if query.job_id is not None:
        jobs.require_success(db, user, query.job_id, need)
    if query.batch_id is not None:
        batches.require_results(db, user, query.batch_id, need)
    state = select((~steps.PENDING).label("finished"), results.c.stored_bytes, results.c.error)
    return db.execute(state.filter_by(id=result_id(user, query))).first()


def enqueue(tx: Connection, settings: Settings, user: User, query: ResultQuery, seconds: float = 60) -> None:
    """Queue the step that computes a result, unless it is queued or stored already, and `want` it for `seconds`."""
    lock_user(tx, user.id)
    id = result_id(user, query)
    if find(tx, user, query) is None:
        quotas.enforce(tx, settings, user.id, size := json_bytes(query.request))
        if (tx.scalar(select(func.count()).where(results.c.user_id == user.id, steps.PENDING)) or 0) >= MAX_PENDING:
            detail = f"You are waiting for {MAX_PENDING} results already. Ask again when some have come."
            raise ProblemError.of(429, "too_many_jobs", detail, retry_after=5)
        row = {"id": id, "user_id": user.id, "created_at": Now(), "request_bytes": size}
        tx.execute(insert(results).values(**row, **query._asdict()))
        steps.enqueue(tx, user.id, "result", steps.TOP_PRIORITY, [{"result_id": id}])
    want(tx, id, seconds)


def want(tx: Connection, id: str, seconds: float) -> None:
    """Keep a result's work going for at least `seconds` more."""
    sooner = func.coalesce(results.c.wanted_until, 0) < Now() + seconds
    tx.execute(update(results).where(results.c.id == id, sooner).values(wanted_until=Now() + seconds))


def any_unwanted(db: Connection) -> bool:
    return db.scalar(select(results.c.id).join(tables.steps).where(_UNWANTED).limit(1)) is not None


def drop_unwanted(tx: Connection) -> None:
    steps.drop_results(tx, _UNWANTED)


def remove(tx: Connection, id: str) -> None:
    tx.execute(delete(results).filter_by(id=id))
