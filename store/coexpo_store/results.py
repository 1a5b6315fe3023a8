"""Results that are computed on request by a worker, and kept until their subject is deleted or they grow old."""

import hashlib
import json

from sqlalchemy import Connection, delete, func, insert, select

import coexpo
from coexpo.schemas.service import Problem
from coexpo_store import batches, jobs, ownership, quotas
from coexpo_store.database import Now, lock_user
from coexpo_store.errors import ProblemError
from coexpo_store.ownership import User
from coexpo_store.queue import steps
from coexpo_store.queue.task_types import ResultQuery
from coexpo_store.settings import Settings
from coexpo_store.tables import DbRow, datasets, results

MOST_PENDING = 200
_SETTLED = results.c.stored_bytes.is_not(None) | results.c.error.is_not(None)


def identify(user: User, question: ResultQuery) -> str:
    return hashlib.sha256(json.dumps([coexpo.__version__, user.id, *question]).encode()).hexdigest()


def look_up(db: Connection, user: User, question: ResultQuery) -> DbRow | None:
    """The result's state, if it has been asked for. Refuses a subject that is not the user's, or has no results."""
    if question.dataset_id is not None:
        ownership.find(db, datasets, user, question.dataset_id, datasets.c.id)
    if question.job_id is not None:
        jobs.require_success(db, user, question.job_id)
    if question.batch_id is not None:
        batches.require_results(db, user, question.batch_id)
    query = select(_SETTLED.label("settled"), results.c.stored_bytes, results.c.error)
    return db.execute(query.filter_by(id=identify(user, question))).first()


def ask(tx: Connection, settings: Settings, user: User, question: ResultQuery) -> None:
    """Queue the step that computes a result, unless that has been done."""
    lock_user(tx, user.id)
    if look_up(tx, user, question) is None:
        quotas.require_room(tx, settings, user.id)
        if (tx.scalar(select(func.count()).where(results.c.user_id == user.id, ~_SETTLED)) or 0) >= MOST_PENDING:
            detail = f"You are waiting for {MOST_PENDING} results already. Ask again when some have come."
            raise ProblemError(Problem.of(429, detail), retry_after=5)
        id = identify(user, question)
        tx.execute(insert(results).values(id=id, user_id=user.id, created_at=Now(), **question._asdict()))
        steps.enqueue(tx, user.id, "result", steps.FIRST, [{"result_id": id}])


def forget(tx: Connection, id: str) -> None:
    tx.execute(delete(results).filter_by(id=id))
