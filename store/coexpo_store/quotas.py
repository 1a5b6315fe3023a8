"""Each user's usage, and the quotas on storage, unfinished jobs and compute time."""

from collections.abc import Sequence
from typing import Any

from pydantic import ByteSize
from sqlalchemy import BigInteger, ColumnElement, Connection, Table, cast, func, select

from coexpo.errors import InputError, refusal
from coexpo.schemas.service import UNFINISHED, Problem
from coexpo_store.database import lock_usage
from coexpo_store.errors import ProblemError
from coexpo_store.settings import Settings
from coexpo_store.tables import DbRow, datasets, jobs, results, users


def _total(table: Table, value: Any, *conditions: Any) -> ColumnElement[int]:
    total = cast(func.coalesce(value, 0), BigInteger)
    return select(total).where(table.c.user_id == users.c.id, *conditions).scalar_subquery()


_STORED = [_total(table, func.sum(table.c.stored_bytes)) for table in (datasets, jobs, results)]
_STORED += [_total(results, func.sum(results.c.request_bytes))]
_USAGE = select(
    users.c.name.label("user"),
    _total(datasets, func.count()).label("datasets"),
    _total(jobs, func.count()).label("jobs"),
    _total(jobs, func.count(), jobs.c.status.in_(UNFINISHED)).label("unfinished_jobs"),
    sum(_STORED[1:], _STORED[0]).label("stored_bytes"),
    users.c.compute_seconds,
)


def usage_by_user(db: Connection) -> Sequence[DbRow]:
    return db.execute(_USAGE.order_by(users.c.name)).all()


def usage(db: Connection, user_id: int) -> DbRow:
    return db.execute(_USAGE.where(users.c.id == user_id)).one()


def format_bytes(size: float) -> str:
    return ByteSize(size).human_readable(decimal=True, separator=" ")


def enforce(db: Connection, settings: Settings, user_id: int, new_bytes: int = 0, new_jobs: int = 0) -> None:
    """Call this before storing anything."""
    used = usage(db, user_id)
    if used.stored_bytes + new_bytes > settings.quota_bytes:
        detail = (
            f"You store {format_bytes(used.stored_bytes)}, and this would pass your quota of "
            f"{format_bytes(settings.quota_bytes)}. Delete datasets or jobs, or ask the administrator for more."
        )
        raise ProblemError.of(403, "storage_quota", detail)
    if new_jobs and used.unfinished_jobs + new_jobs > settings.quota_jobs:
        detail = (
            f"You have {used.unfinished_jobs:,} unfinished jobs, and {new_jobs:,} more would pass your quota of "
            f"{settings.quota_jobs:,}. Wait for some, cancel some, or submit fewer at once."
        )
        raise ProblemError.of(429, "too_many_jobs", detail, retry_after=30)


def confirm(tx: Connection, settings: Settings, user_id: int) -> None:
    """End a long transaction with this, since the user's jobs may have stored more meanwhile."""
    lock_usage(tx, user_id)
    enforce(tx, settings, user_id)


def time_exceeded(settings: Settings) -> Problem:
    detail = (
        f"This passed the limit of {settings.quota_job_seconds:,g} seconds of computing. "
        "Ask for fewer draws or fewer exposures, or ask the administrator for more time."
    )
    return Problem.of(403, "compute_quota", detail)


def memory_exceeded(settings: Settings, what: str, needed: int | None = None, remedy: str = "") -> InputError:
    limit = format_bytes(settings.slot_memory)
    amount = f"about {format_bytes(needed)}, and a worker has {limit}" if needed else f"more than the {limit} allowed"
    advice = f"{remedy or 'Use fewer columns or rows'}, or ask the administrator to raise COEXPO_SLOT_MEMORY."
    return refusal("not_enough_memory", f"{what} needs {amount} for one. {advice}")
