"""How a step's outcome is committed, and what runs next.

A job is a `prepare` step, then rounds of `chain` steps that each end in a `review`, which either sets a further target
or writes the summary. Every commit first locks the job and checks the lease's token, so a step that ran twice counts
once, and of two chains that finish together exactly one sees the round end.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from coexpo.schemas.service import Phase, Problem
from coexpo_store import files, quotas, tables
from coexpo_store.database import Now, lock_usage, notify
from coexpo_store.errors import ProblemError
from coexpo_store.queue import outcomes
from coexpo_store.queue import steps as queue
from coexpo_store.queue.outcomes import StepOutcome
from coexpo_store.queue.steps import Lease
from coexpo_store.settings import Settings
from coexpo_store.tables import DbRow, chains, draw_chunks, json_bytes, result_chunks, results, steps, summaries, users

MAX_DEATHS = 5
_JOB = tables.jobs.c


def _lock_lease(tx: Connection, lease: Lease, *conditions: Any) -> tuple[DbRow, DbRow] | None:
    """Lock the lease's job or result and then its step, or return None if the lease has been lost."""
    table, id = (results, lease.result_id) if lease.result_id else (tables.jobs, lease.job_id)
    columns = (column for column in table.c if column.name not in ("spec", "request"))
    subject = tx.execute(select(*columns).filter_by(id=id).with_for_update()).first()
    step = tx.execute(select(steps).filter_by(token=lease.token).where(*conditions).with_for_update()).first()
    return (subject, step) if subject and step else None


def report_phase(tx: Connection, lease: Lease, phase: Phase) -> None:
    if lease.job_id and _lock_lease(tx, lease):
        _update_job(tx, lease, status="running", phase=phase, started_at=func.coalesce(_JOB.started_at, Now()))


def release_if_expired(tx: Connection, lease: Lease) -> None:
    if held := _lock_lease(tx, lease, steps.c.lease_until < Now()):
        _count_death(tx, lease, held[1], outcomes.Died("its worker stopped answering"))


def commit(tx: Connection, settings: Settings, lease: Lease, outcome: StepOutcome, seconds: float = 0.0) -> bool:
    """Apply an outcome that took `seconds` to compute. Return False, changing nothing, if the lease has been lost."""
    lock_usage(tx, lease.user_id)
    if not (held := _lock_lease(tx, lease)):
        return False
    subject, step = held
    growth = _growth(tx, lease, subject, outcome)
    if problem := _past_a_limit(tx, settings, lease, outcome, growth):
        outcome = outcomes.Failed(problem)
    elif lease.job_id and growth:
        _update_job(tx, lease, stored_bytes=subject.stored_bytes + growth)
    match outcome:
        case outcomes.Abandoned():
            queue.requeue(tx, lease)
        case outcomes.Died():
            _count_death(tx, lease, step, outcome)
        case outcomes.Failed(problem):
            _fail(tx, lease, problem)
        case outcomes.ResultWritten(file):
            files.write(tx, result_chunks, subject.id, file)
            _finish_result(tx, lease, stored_bytes=growth)
        case outcomes.Summarised(summary, converged):
            tx.execute(insert(summaries).values(job_id=subject.id, body=summary))
            _update_job(tx, lease, compute_seconds=subject.compute_seconds + seconds)
            queue.finish_jobs(tx, _JOB.id == subject.id, "succeeded", None, fraction=1.0, converged=converged)
        case _:
            _advance(tx, settings, lease, subject, outcome, subject.compute_seconds + seconds)
    tx.execute(update(users).filter_by(id=lease.user_id).values(compute_seconds=users.c.compute_seconds + seconds))
    return True


def _growth(tx: Connection, lease: Lease, subject: DbRow, outcome: StepOutcome) -> int:
    """How many more bytes would be stored."""
    match outcome:
        case outcomes.ResultWritten(file):
            return file.stat().st_size
        case outcomes.Summarised(summary):
            return len(summary.encode())
        case outcomes.Sampled(chain, chunks):
            before = select(func.length(chains.c.checkpoint)).filter_by(job_id=subject.id, number=lease.chain)
            return sum(map(len, chunks.values())) + len(chain["checkpoint"]) - (tx.scalar(before) or 0)
        case outcomes.Prepared(spec, preparation=preparation):
            submitted = json_bytes(tx.scalar(select(_JOB.spec).filter_by(id=subject.id)))
            return json_bytes(spec) - submitted + (0 if subject.preparation else json_bytes(preparation))
    return 0


def _past_a_limit(
    tx: Connection, settings: Settings, lease: Lease, outcome: StepOutcome, growth: int
) -> Problem | None:
    if isinstance(outcome, outcomes.Prepared) and outcome.memory > settings.slot_memory:
        return Problem.invalid(
            quotas.memory_exceeded(settings, "This fit", outcome.memory, outcome.memory_remedy), "/spec"
        )
    try:
        if growth > 0:
            quotas.enforce(tx, settings, lease.user_id, growth)
    except ProblemError as error:
        return error.problem
    return None


def _update_job(tx: Connection, lease: Lease, **values: Any) -> None:
    tx.execute(update(tables.jobs).filter_by(id=lease.job_id).values(values))


def _finish_result(tx: Connection, lease: Lease, **values: Any) -> None:
    tx.execute(update(results).filter_by(id=lease.result_id).values(values))
    tx.execute(delete(steps).filter_by(token=lease.token))
    notify(tx, str(lease.result_id))


def _fail(tx: Connection, lease: Lease, problem: Problem) -> None:
    if lease.result_id:
        error = problem.model_dump()
        _finish_result(tx, lease, error=error, request_bytes=results.c.request_bytes + json_bytes(error))
    else:
        queue.finish_jobs(tx, _JOB.id == lease.job_id, "failed", problem)


def _count_death(tx: Connection, lease: Lease, step: DbRow, death: outcomes.Died) -> None:
    if step.deaths + 1 < MAX_DEATHS:
        queue.requeue(tx, lease, deaths=step.deaths + 1)
    else:
        detail = f"The work was lost {MAX_DEATHS} times running, the last time because {death.reason}. {death.remedy}"
        _fail(tx, lease, Problem.of(500, "internal_error", detail))


def _advance(
    tx: Connection, settings: Settings, lease: Lease, job: DbRow, outcome: StepOutcome, compute_seconds: float
) -> None:
    """Store a step's work and queue what follows it."""
    changes: dict[str, Any] = {"compute_seconds": compute_seconds, "target_draws": job.target_draws}
    match outcome:
        case outcomes.Prepared(spec, count, target, preparation):
            changes |= {"spec": spec, "preparation": job.preparation or preparation}
            inherited = tx.scalar(select(func.max(chains.c.draws)).filter_by(job_id=job.id))
            if inherited is None:
                tx.execute(insert(chains), [{"job_id": job.id, "number": number} for number in range(count)])
            changes["target_draws"] = job.target_draws or max(target, inherited or 0)
        case outcomes.Continued(target):
            changes["target_draws"] = target
        case outcomes.Sampled(chain, chunks):
            tx.execute(update(chains).filter_by(job_id=job.id, number=lease.chain).values(chain))
            for first, data in chunks.items():
                row = {"job_id": job.id, "chain": lease.chain, "first_draw": first, "data": data}
                tx.execute(insert(draw_chunks), row)

    target = changes["target_draws"]
    counters = (column for column in chains.c if column.name not in ("checkpoint", "conflict"))
    states = tx.execute(select(*counters).filter_by(job_id=job.id)).all()
    behind = [state.number for state in states if state.draws < target]
    _update_job(tx, lease, **changes, **_progress(job, states, target))

    priority = queue.priority(compute_seconds, job.batch_id)
    if lease.chain in behind:
        queue.requeue(tx, lease, deaths=0, priority=priority)
    else:
        tx.execute(delete(steps).filter_by(token=lease.token))
        if not behind:
            queue.enqueue(tx, lease.user_id, "review", priority, [{"job_id": job.id}])
        elif lease.kind != "chain":
            queue.enqueue(tx, lease.user_id, "chain", priority, [{"job_id": job.id, "chain": n} for n in behind])

    if behind and compute_seconds > settings.quota_job_seconds:
        _fail(tx, lease, quotas.time_exceeded(settings))


def _progress(job: DbRow, states: Sequence[DbRow], target: int) -> dict[str, Any]:
    """Count iterations, and project the job's pace since it was prepared over those that are left."""
    warmup = max(state.warmup_total for state in states)
    done = sum(state.warmup_done + state.draws for state in states)
    left = max(0, len(states) * (warmup + target) - done)
    draws = min(state.draws for state in states)
    phase = "summarising" if draws >= target else "sampling" if any(s.draws for s in states) else "warming up"
    progress: dict[str, Any] = {"phase": phase, "draws": draws, "fraction": 0.99 * done / (done + left)}
    if job.prepared_at is None:
        progress |= {"prepared_at": Now(), "inherited_iterations": done}
    elif done > job.inherited_iterations:
        progress["seconds_left"] = (Now() - job.prepared_at) * (left / (done - job.inherited_iterations))
    return progress
