"""Jobs: submitting, reading, cancelling, extending and deleting them."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple, get_args

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    Text,
    cast,
    delete,
    exists,
    func,
    insert,
    literal,
    select,
    update,
)

from coexpo.schemas.service import UNFINISHED, Job, Page, Progress, Status
from coexpo_store import audit, ownership, quotas
from coexpo_store.database import lock_user
from coexpo_store.errors import NotFound, StateConflict
from coexpo_store.ownership import Idempotency, Need, User
from coexpo_store.queue import steps
from coexpo_store.settings import Settings
from coexpo_store.tables import DbRow, batches, chains, draw_chunks, jobs, json_bytes, results, summaries

PAGE_BYTES = 2**20


class NewJob(NamedTuple):
    """A job that has passed its checks. `draw_bytes` is the size of the draws that it is sure to make."""

    dataset_id: str
    label: str
    spec: dict[str, Any]
    draw_bytes: int = 0


def add(
    tx: Connection, settings: Settings, user: User, new: Sequence[NewJob], key: Idempotency | None, batch_id: str | None
) -> list[str]:
    """Queue jobs, all or none. The caller holds the user's lock."""
    project_id = ownership.project_of(tx, user, (job.dataset_id for job in new))
    ids, sizes = ownership.new_ids(jobs, len(new)), [json_bytes(job.spec) for job in new]
    quotas.enforce(tx, settings, user.id, sum(sizes) + sum(job.draw_bytes for job in new), len(new))
    rows = [
        {"id": id, "dataset_id": job.dataset_id, "label": job.label, "spec": job.spec, "stored_bytes": size}
        for id, job, size in zip(ids, new, sizes, strict=True)
    ]
    tx.execute(insert(jobs).values(batch_id=batch_id, project_id=project_id, **ownership.new_row(user, key)), rows)
    steps.enqueue(tx, user.id, "prepare", steps.priority(0, batch_id), [{"job_id": id} for id in ids])
    return ids


def create(tx: Connection, settings: Settings, user: User, new: NewJob, key: Idempotency | None = None) -> str:
    return ownership.lock_and_replay(tx, jobs, user, key) or add(tx, settings, user, [new], key, None)[0]


def extend(tx: Connection, settings: Settings, user: User, parent_id: str, new: NewJob, key: Idempotency | None) -> str:
    """Start a job from a copy of a finished job's chains, so that either can be deleted without the other."""
    if earlier := ownership.lock_and_replay(tx, jobs, user, key):
        return earlier
    parent = ownership.find(tx, jobs, user, parent_id)
    if parent.status in UNFINISHED:
        detail = f"This job is still {parent.status}. Wait for it, or cancel it, before extending it."
        raise StateConflict("not_finished", detail)
    copied = json_bytes(parent.preparation) + sum(
        tx.scalar(select(func.sum(func.length(column))).filter_by(job_id=parent_id)) or 0
        for column in (draw_chunks.c.data, chains.c.checkpoint)
    )
    [id] = add(tx, settings, user, [new._replace(draw_bytes=max(new.draw_bytes, copied))], key, None)
    for table in chains, draw_chunks:
        _copy_rows(tx, table, parent_id, id)
    target = parent.target_draws if new.spec == parent.spec else None  # a resumed job stops where its parent would have
    inherited = {"parent_id": parent_id, "draws": parent.draws, "target_draws": target}
    inherited["preparation"] = parent.preparation
    tx.execute(update(jobs).filter_by(id=id).values(stored_bytes=jobs.c.stored_bytes + copied, **inherited))
    quotas.confirm(tx, settings, user.id)
    return id


def longest_chain(db: Connection, id: str) -> int:
    return db.scalar(select(func.max(chains.c.draws)).filter_by(job_id=id)) or 0


def _copy_rows(tx: Connection, table: Table, source_id: str, target_id: str) -> None:
    columns = [literal(target_id) if column.name == "job_id" else column for column in table.c]
    tx.execute(insert(table).from_select(table.c.keys(), select(*columns).where(table.c.job_id == source_id)))


def _error(row: DbRow) -> Any:
    """A refusal may quote cells, so a viewer is told only that there was one."""
    withheld = row.role == "viewer" and row.error and row.error["status"] == 422
    return (
        row.error | {"detail": "The data do not suit this model. An editor can see why.", "errors": []}
        if withheld
        else row.error
    )


def resource_fields(row: DbRow) -> dict[str, Any]:
    """A row of `jobs`, as `ownership.visible_to` gives it, in the shape of the resource."""
    return {**row._mapping, "progress": Progress.model_validate(row._mapping), "error": _error(row)}


def get(db: Connection, user: User, id: str) -> Job:
    return Job.model_validate(resource_fields(ownership.find(db, jobs, user, id)))


def page(db: Connection, user: User, cursor: str | None, limit: int, **filters: str | None) -> Page[Job]:
    query = ownership.listed_for(jobs, user, **filters)
    sizes = query.with_only_columns(jobs.c.id, func.length(cast(jobs.c.spec, Text)))
    totals = accumulate(ownership.page(db, sizes, cursor, limit, lambda row: row[1]).items)
    limit = min(limit, 1 + sum(total <= PAGE_BYTES for total in totals))  # large specs make a short page
    return ownership.page(db, query, cursor, limit, lambda row: Job.model_validate(resource_fields(row)))


def count_by_status(db: Connection) -> dict[Status, int]:
    counts = db.execute(select(jobs.c.status, func.count()).group_by(jobs.c.status))
    return dict.fromkeys(get_args(Status), 0) | dict(counts.all())


def require_success(db: Connection, user: User, id: str, need: Need = "viewer") -> None:
    job = ownership.find(db, jobs, user, id, jobs.c.status, jobs.c.error, need=need)
    if job.status in UNFINISHED:
        detail = f"This job is still {job.status}, so it has no results yet. Wait for it to succeed."
        raise StateConflict("not_finished", detail)
    if job.status == "failed":
        raise StateConflict("no_result", f"This job failed, so it has no results. {_error(job)['detail']}")
    if job.status == "cancelled":
        detail = "This job was cancelled, so it has no results. Extend it to go on from where it stopped."
        raise StateConflict("no_result", detail)


def summary(db: Connection, user: User, id: str, need: Need = "viewer") -> str:
    """The summary's JSON, exactly as the worker wrote it."""
    require_success(db, user, id, need)
    if (body := db.scalar(select(summaries.c.body).filter_by(job_id=id))) is None:
        raise NotFound("job")
    return body


def stored_bytes(db: Connection, user: User, id: str) -> int:
    return ownership.find(db, jobs, user, id, jobs.c.stored_bytes).stored_bytes


def cancel(tx: Connection, user: User, id: str) -> None:
    if ownership.find(tx, jobs, user, id, jobs.c.status).status in UNFINISHED:
        ownership.find(tx, jobs, user, id, jobs.c.id, need="maker")
    steps.finish_jobs(tx, jobs.c.id == id, "cancelled")
    steps.drop_results(tx, results.c.job_id == id, results.c.user_id == user.id)


def remove_where(tx: Connection, actor: str, which: ColumnElement[bool]) -> None:
    """Delete jobs with all that was made from them, including their batches' results and any batch left empty."""
    rows = steps.lock_jobs(tx, which)
    batch_ids = list({row.batch_id for row in rows if row.batch_id})
    tx.execute(delete(results).where(results.c.batch_id.in_(batch_ids)))
    tx.execute(delete(jobs).where(which))
    empty = batches.c.id.in_(batch_ids), ~exists().where(jobs.c.batch_id == batches.c.id)
    for id in [*(row.id for row in rows), *tx.scalars(select(batches.c.id).where(*empty))]:
        audit.record(tx, actor, "delete", id)
    tx.execute(delete(batches).where(*empty))
    steps.notify_waiters(tx, rows)


def remove(tx: Connection, user: User, id: str) -> None:
    lock_user(tx, user.id)
    ownership.find(tx, jobs, user, id, jobs.c.id, need="maker")
    remove_where(tx, user.name, jobs.c.id == id)
