"""Retention: deleting jobs, datasets and cached results by age."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, exists, func, or_, select

from coexpo_store import audit, datasets, jobs, tables
from coexpo_store.database import DAY, Database, Now, lock_user
from coexpo_store.ownership import User
from coexpo_store.tables import batches, results, steps, users, workers

RESULT_DAYS = 7


class Purged(NamedTuple):
    jobs: int
    datasets: int


def purge(database: Database, days: float, dry_run: bool = False) -> Purged:
    """Delete the jobs that ended more than `days` ago, and then the datasets of that age that have no job left."""
    with database.read() as db:
        everyone = [User(*row) for row in db.execute(select(users.c.id, users.c.name))]
    counts = [database.free(_purge_user, user, days, dry_run) for user in everyone]
    return Purged(sum(count.jobs for count in counts), sum(count.datasets for count in counts))


def _purge_user(tx: Connection, user: User, days: float, dry_run: bool) -> Purged:
    lock_user(tx, user.id)
    cutoff = tx.execute(select(Now())).scalar_one() - days * DAY
    job, sibling, dataset = tables.jobs.c, tables.jobs.alias().c, tables.datasets.c
    recent = or_(sibling.finished_at.is_(None), sibling.finished_at >= cutoff)
    live_batches = select(batches.c.id).where(exists().where(sibling.batch_id == batches.c.id, recent))
    alone_or_with_batch = or_(job.batch_id.is_(None), job.batch_id.not_in(live_batches))  # a batch goes whole
    old = (job.user_id == user.id) & job.finished_at.is_not(None) & (job.finished_at < cutoff) & alone_or_with_batch
    in_use = exists().where(job.dataset_id == dataset.id, ~old)
    unused = tx.scalars(
        select(dataset.id)
        .where(dataset.user_id == user.id, dataset.created_at < cutoff, ~in_use)
        .with_for_update(skip_locked=True)
    ).all()
    purged = Purged(tx.execute(select(func.count()).select_from(tables.jobs).where(old)).scalar_one(), len(unused))
    if not dry_run:
        jobs.remove_where(tx, audit.RETENTION, old)
        for id in unused:
            datasets.remove_with_jobs(tx, audit.RETENTION, id)
    return purged


def delete_stale(tx: Connection) -> None:
    """Drop old results, which can be computed again, and the rows of workers that died long ago."""
    pending = exists().where(steps.c.result_id == results.c.id)
    tx.execute(delete(results).where(results.c.created_at < Now() - RESULT_DAYS * DAY, ~pending))
    tx.execute(delete(workers).where(workers.c.alive_until < Now() - DAY))
