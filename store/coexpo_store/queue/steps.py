"""The queue of steps: fair scheduling, leases, heartbeats and the ending of jobs."""

import math
import secrets
from collections.abc import Collection, Sequence
from itertools import product
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, func, insert, select, update

from coexpo.schemas.service import UNFINISHED, Problem, Status
from coexpo_store.database import Now, notify
from coexpo_store.tables import DbRow, jobs, results, steps, users, workers

StepKind = Literal["prepare", "chain", "review", "result"]
TOP_PRIORITY = -1

READY, LEASED = steps.c.token.is_(None), steps.c.token.is_not(None)
PENDING = results.c.stored_bytes.is_(None) & results.c.error.is_(None)
_OF_USER = steps.c.user_id == users.c.id
_USERS_BY_FAIR_SHARE = (
    select(users.c.id)
    .where(exists().where(_OF_USER, READY))
    .order_by(select(func.count()).where(_OF_USER, LEASED).scalar_subquery(), users.c.served_at)
)
_NEXT_OF_USER = (
    select(steps.c.id)
    .where(steps.c.user_id == bindparam("user"), READY)
    .order_by(steps.c.priority, steps.c.job_id, steps.c.ready_at)
    .limit(1)
    .with_for_update(skip_locked=True)
)
_other = steps.alias().c
_MOST_URGENT = select(func.min(_other.priority)).where(_other.user_id == bindparam("user"), _other.token.is_(None))
_URGENT = _NEXT_OF_USER.where(steps.c.priority == _MOST_URGENT.scalar_subquery())
# Each process that joins a job must load it. So a slot keeps to its job, and shares one only if no job lacks a slot.
_PREFERENCES = (
    _URGENT.where(steps.c.job_id == bindparam("loaded")),
    _URGENT.where(~exists().where(_other.job_id == steps.c.job_id, _other.token.is_not(None))),
    _NEXT_OF_USER,
)
_DEMAND = select(
    select(func.count()).select_from(select(steps.c.id).where(READY).limit(1000).subquery()).scalar_subquery(),
    select(func.coalesce(func.sum(workers.c.slots), 0)).where(workers.c.alive_until > Now()).scalar_subquery(),
    select(func.count())
    .join_from(steps, workers, steps.c.worker == workers.c.name)
    .where(LEASED, workers.c.alive_until > Now())
    .scalar_subquery(),
)


class Lease(NamedTuple):
    """The right to run a step. Its work commits only while the step still bears `token`."""

    token: str
    kind: StepKind
    user_id: int
    job_id: str | None
    chain: int | None
    result_id: str | None


_LEASE = [steps.c[name] for name in Lease._fields]


def priority(compute_seconds: float, batch_id: str | None) -> int:
    """Among one user's jobs, short ones pass long ones and single ones pass batches; equals run oldest first.

    A job drops a level each time its computing time quadruples, so it is seldom put aside and its data stay loaded.
    """
    return int(math.log(1 + compute_seconds / 3, 4)) + (batch_id is not None)


def enqueue(tx: Connection, user_id: int, kind: StepKind, priority: int, rows: Sequence[dict[str, Any]]) -> None:
    tx.execute(insert(steps).values(user_id=user_id, kind=kind, priority=priority, ready_at=Now()), rows)


def claim(tx: Connection, worker: str, seconds: float, loaded: str | None = None) -> Lease | None:
    """Lease the next step of the user who has the fewest running, and among equals has waited longest.

    `loaded` is the job whose data the slot has in memory.
    """
    for user_id, query in product(tx.scalars(_USERS_BY_FAIR_SHARE).all(), _PREFERENCES):
        if (step_id := tx.scalar(query, {"user": user_id, "loaded": loaded})) is not None:
            lease = {"token": secrets.token_hex(16), "worker": worker, "lease_until": Now() + seconds}
            tx.execute(update(steps).filter_by(id=step_id).values(lease))
            row = tx.execute(select(*_LEASE).filter_by(id=step_id)).one()
            tx.execute(update(users).filter_by(id=user_id).values(served_at=Now()))
            return Lease(*row)
    return None


def should_give_way(db: Connection, lease: Lease) -> bool:
    """Whether another user waits, with no slot free, while this step's user holds at least two slots more.

    Only the user's newest step gives way, so the oldest always ends.
    """
    own = db.scalars(select(steps.c.token).where(LEASED, steps.c.user_id == lease.user_id).order_by(steps.c.id)).all()
    if len(own) < 2 or own[-1] != lease.token or slots_to_wake(db):
        return False
    return any(row.waiting_steps and row.running_steps + 2 <= len(own) for row in queue_by_user(db))


def drop_results(tx: Connection, *which: ColumnElement[bool]) -> None:
    """Stop computing results. Their steps go with them, so the workers lose their leases."""
    for id in tx.scalars(select(results.c.id).where(*which, PENDING).order_by(results.c.id)).all():
        tx.execute(delete(results).where(results.c.id == id, *which, PENDING))
        notify(tx, id)


def requeue(tx: Connection, lease: Lease, **values: Any) -> None:
    free = {"token": None, "worker": None, "lease_until": None, "ready_at": Now()}
    tx.execute(update(steps).filter_by(token=lease.token).values(**free, **values))


def heartbeat(tx: Connection, worker: str, slots: int, tokens: Collection[str], seconds: float) -> set[str]:
    """Mark a worker as alive and renew its leases. Return the tokens that are still valid."""
    if not tx.execute(update(workers).filter_by(name=worker).values(alive_until=Now() + seconds)).rowcount:
        tx.execute(insert(workers).values(name=worker, slots=slots, started_at=Now(), alive_until=Now() + seconds))
    held = steps.c.token.in_(list(tokens))
    unlocked = select(steps.c.id).where(held).with_for_update(skip_locked=True)  # a locked one is being committed
    tx.execute(update(steps).where(steps.c.id.in_(unlocked)).values(lease_until=Now() + seconds))
    return set(tx.scalars(select(steps.c.token).where(held)))


def remove_worker(tx: Connection, worker: str) -> None:
    """Delete a stopped worker's row, and expire its leases now."""
    tx.execute(update(steps).where(LEASED, steps.c.worker == worker).values(lease_until=0))
    tx.execute(delete(workers).filter_by(name=worker))


def lock_jobs(tx: Connection, *conditions: ColumnElement[bool]) -> Sequence[DbRow]:
    """Lock jobs in one fixed order. A job's lock is always taken before the locks of its steps."""
    query = select(jobs.c.id, jobs.c.batch_id).where(*conditions).order_by(jobs.c.id)
    return tx.execute(query.with_for_update()).all()


def notify_waiters(tx: Connection, rows: Sequence[DbRow]) -> None:
    for id in {id for row in rows for id in row if id}:
        notify(tx, id)


def finish_jobs(
    tx: Connection, which: ColumnElement[bool], status: Status, error: Problem | None = None, **values: Any
) -> None:
    """End the unfinished jobs among `which`. Their steps are deleted, so a running slice cannot commit."""
    rows = lock_jobs(tx, which, jobs.c.status.in_(UNFINISHED))
    ids = [row.id for row in rows]
    ending = {"status": status, "phase": "finished", "finished_at": Now(), "seconds_left": None}
    tx.execute(update(jobs).where(jobs.c.id.in_(ids)).values(error=error and error.model_dump(), **ending, **values))
    tx.execute(delete(steps).where(steps.c.job_id.in_(ids)))
    notify_waiters(tx, rows)


def expired_leases(db: Connection) -> list[Lease]:
    return [Lease(*row) for row in db.execute(select(*_LEASE).where(LEASED, steps.c.lease_until < Now()))]


def slots_to_wake(db: Connection) -> int:
    """How many idle slots have a step waiting for them. A busy slot needs no waking: it claims again by itself."""
    ready, slots, busy = db.execute(_DEMAND).one()
    return max(0, min(ready, slots - busy))


def list_workers(db: Connection) -> Sequence[DbRow]:
    busy = select(func.count()).where(LEASED, steps.c.worker == workers.c.name).scalar_subquery()
    columns = workers.c.name, (workers.c.alive_until > Now()).label("alive"), workers.c.slots, busy.label("busy")
    return db.execute(select(*columns, workers.c.started_at).order_by(workers.c.name)).all()


def queue_by_user(db: Connection) -> Sequence[DbRow]:
    query = select(
        users.c.name.label("user"),
        func.count().filter(LEASED).label("running_steps"),
        func.count().filter(READY).label("waiting_steps"),
        func.coalesce(Now() - func.min(steps.c.ready_at).filter(READY), 0.0).label("longest_wait_seconds"),
    )
    return db.execute(query.join(steps).group_by(users.c.name).order_by(users.c.name)).all()
