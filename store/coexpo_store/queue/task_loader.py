"""Loads a leased step's input from the database."""

from sqlalchemy import Connection, exists, func, select

from coexpo_store.queue import task_types as tasks
from coexpo_store.queue.steps import Lease
from coexpo_store.tables import chains, jobs, results, summaries

_RESULT_QUERY = select(*(results.c[name] for name in tasks.ResultQuery._fields))
_JOB_INPUT = jobs.c.id, jobs.c.dataset_id, jobs.c.spec, exists().where(chains.c.job_id == jobs.c.id), jobs.c.preparation


def load_task(db: Connection, lease: Lease, slice_seconds: float) -> tasks.Task | None:
    """The step's task, or None if its job or result has just been deleted."""
    if lease.result_id:
        row = db.execute(_RESULT_QUERY.filter_by(id=lease.result_id)).first()
        return _result_task(db, tasks.ResultQuery(*row)) if row else None
    if not (row := db.execute(select(jobs.c.target_draws, *_JOB_INPUT).where(jobs.c.id == lease.job_id)).first()):
        return None
    job = tasks.JobInput(*row[1:])
    if lease.chain is not None:
        checkpoint = db.scalar(select(chains.c.checkpoint).filter_by(job_id=job.id, number=lease.chain))
        return tasks.SampleTask(job, lease.chain, checkpoint, row.target_draws, slice_seconds)
    if lease.kind == "review":
        totals = select(func.sum(chains.c.warmup_seconds), func.sum(chains.c.sampling_seconds))
        conflicts = db.scalars(select(chains.c.conflict).filter_by(job_id=job.id).order_by(chains.c.number))
        return tasks.ReviewTask(job, list(conflicts), *db.execute(totals.filter_by(job_id=job.id)).one())
    return tasks.PrepareTask(job)


def _result_task(db: Connection, query: tasks.ResultQuery) -> tasks.ResultTask:
    if query.job_id is None and query.batch_id is None:
        return tasks.ResultTask(query, [], {})
    which = jobs.c.id == query.job_id if query.job_id else jobs.c.batch_id == query.batch_id
    rows = select(jobs.c.label, summaries.c.body, *_JOB_INPUT).join(summaries).where(which).order_by(jobs.c.id)
    fits = [tasks.SucceededJob(tasks.JobInput._make(job), label, summary) for label, summary, *job in db.execute(rows)]
    others = select(jobs.c.label, jobs.c.status).where(which, jobs.c.status != "succeeded").order_by(jobs.c.id)
    return tasks.ResultTask(query, fits, dict(db.execute(others).all()))
