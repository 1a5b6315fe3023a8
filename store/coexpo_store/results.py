"""The cache of results that workers compute on request. One is kept until it expires or its source is deleted."""

import hashlib
import json

from sqlalchemy import Connection, delete, func, insert, select

import coexpo
from coexpo_store import batches, jobs, ownership, quotas
from coexpo_store.database import Now, lock_user
from coexpo_store.errors import ProblemError
from coexpo_store.ownership import User
from coexpo_store.queue import steps
from coexpo_store.queue.task_types import ResultQuery
from coexpo_store.settings import Settings
from coexpo_store.tables import DbRow, datasets, results

MAX_PENDING = 200
_FINISHED = results.c.stored_bytes.is_not(None) | results.c.error.is_not(None)


def result_id(user: User, query: ResultQuery) -> str:
    return hashlib.sha256(json.dumps([coexpo.__version__, user.id, *query]).encode()).hexdigest()


def find(db: Connection, user: User, query: ResultQuery) -> DbRow | None:
    """The result's state, if it was queued. Raises if its dataset, job or batch is another's or has no results."""
    if query.dataset_id is not None:
        ownership.find(db, datasets, user, query.dataset_id, datasets.c.id)
    if query.job_id is not None:
        jobs.require_success(db, user, query.job_id)
    if query.batch_id is not None:
        batches.require_results(db, user, query.batch_id)
    state = select(_FINISHED.label("finished"), results.c.stored_bytes, results.c.error)
    return db.execute(state.filter_by(id=result_id(user, query))).first()


def enqueue(tx: Connection, settings: Settings, user: User, query: ResultQuery) -> None:
    """Queue the step that computes a result, unless it is queued or stored already."""
    lock_user(tx, user.id)
    if find(tx, user, query) is None:
        quotas.enforce(tx, settings, user.id)
        if (tx.scalar(select(func.count()).where(results.c.user_id == user.id, ~_FINISHED)) or 0) >= MAX_PENDING:
            detail = f"You are waiting for {MAX_PENDING} results already. Ask again when some have come."
            raise ProblemError.of(429, "too_many_jobs", detail, retry_after=5)
        id = result_id(user, query)
        tx.execute(insert(results).values(id=id, user_id=user.id, created_at=Now(), **query._asdict()))
        steps.enqueue(tx, user.id, "result", steps.TOP_PRIORITY, [{"result_id": id}])


def remove(tx: Connection, id: str) -> None:
    tx.execute(delete(results).filter_by(id=id))
