"""Turning a lease into an order."""

from sqlalchemy import Connection, exists, func, select

from coexpo_store.orders import Answer, Finished, Order, Prepare, Question, Review, Sample, Subject
from coexpo_store.steps import Lease
from coexpo_store.tables import chains, jobs, results, summaries

_SUBJECT = jobs.c.id, jobs.c.dataset_id, jobs.c.spec, exists().where(chains.c.job_id == jobs.c.id), jobs.c.warnings


def order_for(db: Connection, lease: Lease, slice_seconds: float) -> Order | None:
    """What the leased step must compute, or None if its subject has just been deleted."""
    if lease.result_id:
        row = db.execute(select(*(results.c[name] for name in Question._fields)).filter_by(id=lease.result_id)).first()
        return _answer(db, Question(*row)) if row else None
    if not (row := db.execute(select(jobs.c.target_draws, *_SUBJECT).where(jobs.c.id == lease.job_id)).first()):
        return None
    job = Subject(*row[1:])
    if lease.chain is not None:
        checkpoint = db.scalar(select(chains.c.checkpoint).filter_by(job_id=job.id, number=lease.chain))
        return Sample(job, lease.chain, checkpoint, row.target_draws, slice_seconds)
    if lease.kind == "review":
        totals = select(func.sum(chains.c.warmup_seconds), func.sum(chains.c.sampling_seconds))
        conflicts = db.scalars(select(chains.c.conflict).filter_by(job_id=job.id).order_by(chains.c.number))
        return Review(job, list(conflicts), *db.execute(totals.filter_by(job_id=job.id)).one())
    return Prepare(job)


def _answer(db: Connection, question: Question) -> Answer:
    if question.job_id is None and question.batch_id is None:
        return Answer(question, [], {})
    which = jobs.c.id == question.job_id if question.job_id else jobs.c.batch_id == question.batch_id
    query = select(jobs.c.label, summaries.c.body, *_SUBJECT).join(summaries).where(which).order_by(jobs.c.id)
    fits = [Finished(Subject._make(job), label, summary) for label, summary, *job in db.execute(query)]
    others = select(jobs.c.label, jobs.c.status).where(which, jobs.c.status != "succeeded").order_by(jobs.c.id)
    return Answer(question, fits, dict(db.execute(others).all()))
