"""Turning a lease into a task."""

from sqlalchemy import Connection, exists, func, select

from coexpo_store.queue.steps import Lease
from coexpo_store.queue.task_types import (
    JobInput,
    PrepareTask,
    ResultQuery,
    ResultTask,
    ReviewTask,
    SampleTask,
    SucceededJob,
    Task,
)
from coexpo_store.tables import chains, jobs, results, summaries

_SUBJECT = jobs.c.id, jobs.c.dataset_id, jobs.c.spec, exists().where(chains.c.job_id == jobs.c.id), jobs.c.warnings


def load_task(db: Connection, lease: Lease, slice_seconds: float) -> Task | None:
    """What the leased step must compute, or None if its subject has just been deleted."""
    if lease.result_id:
        row = db.execute(
            select(*(results.c[name] for name in ResultQuery._fields)).filter_by(id=lease.result_id)
        ).first()
        return _answer(db, ResultQuery(*row)) if row else None
    if not (row := db.execute(select(jobs.c.target_draws, *_SUBJECT).where(jobs.c.id == lease.job_id)).first()):
        return None
    job = JobInput(*row[1:])
    if lease.chain is not None:
        checkpoint = db.scalar(select(chains.c.checkpoint).filter_by(job_id=job.id, number=lease.chain))
        return SampleTask(job, lease.chain, checkpoint, row.target_draws, slice_seconds)
    if lease.kind == "review":
        totals = select(func.sum(chains.c.warmup_seconds), func.sum(chains.c.sampling_seconds))
        conflicts = db.scalars(select(chains.c.conflict).filter_by(job_id=job.id).order_by(chains.c.number))
        return ReviewTask(job, list(conflicts), *db.execute(totals.filter_by(job_id=job.id)).one())
    return PrepareTask(job)


def _answer(db: Connection, question: ResultQuery) -> ResultTask:
    if question.job_id is None and question.batch_id is None:
        return ResultTask(question, [], {})
    which = jobs.c.id == question.job_id if question.job_id else jobs.c.batch_id == question.batch_id
    query = select(jobs.c.label, summaries.c.body, *_SUBJECT).join(summaries).where(which).order_by(jobs.c.id)
    fits = [SucceededJob(JobInput._make(job), label, summary) for label, summary, *job in db.execute(query)]
    others = select(jobs.c.label, jobs.c.status).where(which, jobs.c.status != "succeeded").order_by(jobs.c.id)
    return ResultTask(question, fits, dict(db.execute(others).all()))
