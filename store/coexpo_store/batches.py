"""Batches: jobs that are created, watched, cancelled and deleted together."""

from collections.abc import Sequence
from typing import get_args

from sqlalchemy import Connection, case, exists, func, insert, select

from coexpo.schemas.service import UNFINISHED, Batch, BatchEntry, JobEntry, Page, Status
from coexpo_store import jobs, ownership, tables
from coexpo_store.database import lock_user
from coexpo_store.errors import StateConflict
from coexpo_store.jobs import NewJob
from coexpo_store.ownership import Idempotency, Need, User
from coexpo_store.queue import steps
from coexpo_store.settings import Settings
from coexpo_store.tables import DbRow, batches

_JOB = tables.jobs.c
_COUNTS = select(
    *(func.count().filter(_JOB.status == status).label(status) for status in get_args(Status)),
    func.count().filter(_JOB.converged.is_(False)).label("unconverged"),
    func.coalesce(func.avg(case((_JOB.status.in_(UNFINISHED), _JOB.fraction), else_=1.0)), 1.0).label("fraction"),
)


def create(
    tx: Connection, settings: Settings, user: User, label: str, new: Sequence[NewJob], key: Idempotency | None = None
) -> str:
    if earlier := ownership.lock_and_replay(tx, batches, user, key):
        return earlier
    [id] = ownership.new_ids(batches)
    project_id = ownership.project_of(tx, user, (job.dataset_id for job in new))
    tx.execute(insert(batches).values(id=id, label=label, project_id=project_id, **ownership.new_row(user, key)))
    jobs.add(tx, settings, user, new, None, id)
    return id


def _status(counts: dict[Status, int]) -> Status:
    if counts["queued"] == sum(counts.values()):
        return "queued"
    if counts["queued"] or counts["running"]:
        return "running"
    return "failed" if counts["failed"] else "cancelled" if counts["cancelled"] else "succeeded"


def _entry(db: Connection, row: DbRow) -> BatchEntry:
    totals = db.execute(_COUNTS.where(_JOB.batch_id == row.id)).one()
    counts = {status: totals._mapping[status] for status in get_args(Status)}
    status = _status(counts)
    converged = not totals.unconverged if status == "succeeded" else None
    return BatchEntry(status=status, converged=converged, counts=counts, fraction=totals.fraction, **row._mapping)


def entry(db: Connection, user: User, id: str) -> BatchEntry:
    return _entry(db, ownership.find(db, batches, user, id))


def get(db: Connection, user: User, id: str) -> Batch:
    head = entry(db, user, id)
    columns = (column for column in _JOB if column.name not in ("spec", "preparation"))
    rows = db.execute(ownership.listed_for(tables.jobs, user, *columns, batch_id=id).order_by(_JOB.id))
    return Batch(**dict(head), jobs=[JobEntry.model_validate(jobs.resource_fields(row)) for row in rows])


def finished(db: Connection, user: User, id: str) -> bool:
    ownership.find(db, batches, user, id)
    return not db.scalar(select(exists().where(_JOB.batch_id == id, _JOB.status.in_(UNFINISHED))))


def page(db: Connection, user: User, cursor: str | None, limit: int, project_id: str | None = None) -> Page[BatchEntry]:
    query = ownership.listed_for(batches, user, project_id=project_id)
    return ownership.page(db, query, cursor, limit, lambda row: _entry(db, row))


def require_results(db: Connection, user: User, id: str, need: Need = "viewer") -> None:
    batch = _entry(db, ownership.find(db, batches, user, id, need=need))
    if not batch.finished:
        detail = f"This batch is still {batch.status}. Wait for it, or cancel the rest of it."
        raise StateConflict("not_finished", detail)
    if not batch.counts["succeeded"]:
        raise StateConflict("no_result", "No job of this batch succeeded, so it has no results. See the jobs' errors.")


def cancel(tx: Connection, user: User, id: str) -> None:
    if not finished(tx, user, id):
        ownership.find(tx, batches, user, id, need="maker")
    steps.finish_jobs(tx, _JOB.batch_id == id, "cancelled")
    steps.drop_results(tx, tables.results.c.batch_id == id, tables.results.c.user_id == user.id)


def remove(tx: Connection, user: User, id: str) -> None:
    lock_user(tx, user.id)
    ownership.find(tx, batches, user, id, need="maker")
    jobs.remove_where(tx, user.name, _JOB.batch_id == id)
