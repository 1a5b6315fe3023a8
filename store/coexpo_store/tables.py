"""The database's tables. Times are seconds since 1970 on the database's clock."""

import json
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Row,
    Table,
    Text,
    UniqueConstraint,
    text,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)
DbRow = Row[*tuple[Any, ...]]
Serial = BigInteger().with_variant(Integer, "sqlite")
Json = JSON(none_as_null=True)


def json_bytes(value: Any) -> int:
    """The size of a value in a JSON column."""
    return len(json.dumps(value))


def _required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _foreign_key(name: str, table: str, **options: Any) -> Column[Any]:
    return Column(name, ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


def _owned(name: str, *items: Any) -> Table:
    """A table of resources that users own. `request_key` is the Idempotency-Key that created the row.

    The user made it, and pays for it. With no project, it is private to that user.
    """
    return Table(
        name,
        metadata,
        Column("id", Text, primary_key=True),
        _foreign_key("user_id", "users", nullable=False),
        Column("project_id", ForeignKey("projects.id"), index=True),
        _required("created_at", Double),
        Column("request_key", Text),
        Column("request_hash", Text),
        *items,
        UniqueConstraint("user_id", "request_key"),
        Index(None, "user_id", "id"),
    )


def _chunks(name: str, owner: str) -> Table:
    """A table of files, each cut into numbered chunks."""
    return Table(
        name,
        metadata,
        _foreign_key("owner_id", owner, primary_key=True),
        Column("number", Integer, primary_key=True),
        _required("data", LargeBinary),
    )


users = Table(
    "users",
    metadata,
    Column("id", Serial, primary_key=True),
    _required("name", Text, unique=True),
    _required("served_at", Double, default=0.0, doc="When a worker last took one of this user's steps."),
    _required("compute_seconds", Double, default=0.0),
    Column("subject", Text, unique=True, index=True, doc="The provider, and its lasting name for one who signs on."),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    _foreign_key("user_id", "users", nullable=False, index=True),
    _required("expires_at", Double),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    _foreign_key("user_id", "users", nullable=False),
    _required("digest", Text, unique=True),
    _required("created_at", Double),
    Column("expires_at", Double),
    Column("revoked_at", Double),
    Column("label", Text),
)

projects = Table(
    "projects",
    metadata,
    Column("id", Text, primary_key=True),
    _foreign_key("user_id", "users", nullable=False, doc="Who made it."),
    _required("name", Text),
    _required("created_at", Double),
)

members = Table(
    "members",
    metadata,
    _foreign_key("project_id", "projects", primary_key=True),
    _foreign_key("user_id", "users", primary_key=True, index=True),
    _required("role", Text),
)

datasets = _owned(
    "datasets",
    _required("name", Text),
    _required("rows", BigInteger),
    _required("column_count", Integer),
    _required("stored_bytes", BigInteger),
    _required("description", Json),
)
dataset_chunks = _chunks("dataset_chunks", "datasets")

batches = _owned("batches", _required("label", Text))

jobs = _owned(
    "jobs",
    _foreign_key("dataset_id", "datasets", nullable=False, index=True),
    _foreign_key("batch_id", "batches", index=True),
    Column("parent_id", ForeignKey("jobs.id", ondelete="SET NULL"), index=True),
    _required("label", Text),
    _required("status", Text, default="queued", index=True),
    _required("phase", Text, default="waiting"),
    _required("fraction", Double, default=0.0),
    _required("draws", BigInteger, default=0),
    Column("target_draws", BigInteger),
    Column("seconds_left", Double),
    Column("prepared_at", Double),
    _required("inherited_iterations", BigInteger, default=0, doc="Of all chains, made by the job that this extends."),
    Column("converged", Boolean),
    _required("compute_seconds", Double, default=0.0),
    _required("stored_bytes", BigInteger, default=0),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("error", Json),
    _required("spec", Json),
    Column("preparation", Json, doc="What preparing the submitted spec found: its cautions and a fingerprint."),
    CheckConstraint("(status = 'succeeded') = (converged IS NOT NULL)", name="success_has_a_verdict"),
    CheckConstraint("(status = 'failed') = (error IS NOT NULL)", name="failure_has_a_reason"),
)

chains = Table(
    "chains",
    metadata,
    _foreign_key("job_id", "jobs", primary_key=True),
    Column("number", Integer, primary_key=True),
    _required("draws", BigInteger, default=0),
    _required("warmup_done", BigInteger, default=0),
    _required("warmup_total", BigInteger, default=0),
    _required("warmup_seconds", Double, default=0.0),
    _required("sampling_seconds", Double, default=0.0),
    Column("checkpoint", LargeBinary),
    Column("conflict", Json, doc="What the pilot found, if the prior conflicts with the data."),
)

draw_chunks = Table(
    "draw_chunks",
    metadata,
    _foreign_key("job_id", "jobs", primary_key=True),
    Column("chain", Integer, primary_key=True),
    Column("first_draw", BigInteger, primary_key=True),
    _required("data", LargeBinary),
)

summaries = Table("summaries", metadata, _foreign_key("job_id", "jobs", primary_key=True), _required("body", Text))

results = Table(
    "results",
    metadata,
    Column("id", Text, primary_key=True, doc="A hash of everything that fixes the result."),
    _foreign_key("user_id", "users", nullable=False, index=True),
    _foreign_key("dataset_id", "datasets", index=True),
    _foreign_key("job_id", "jobs", index=True),
    _foreign_key("batch_id", "batches", index=True),
    _required("kind", Text),
    _required("created_at", Double),
    Column("stored_bytes", BigInteger, doc="Null until the result is ready."),
    Column("error", Json),
    _required("request", Json),
    _required("request_bytes", BigInteger, server_default="0", doc="Of the request, and of any error."),
    Column("wanted_until", Double, doc="When the work stops, unless someone has asked for it again."),
)
result_chunks = _chunks("result_chunks", "results")

_READY, _LEASED = text("token IS NULL"), text("token IS NOT NULL")
steps = Table(
    "steps",
    metadata,
    Column("id", Serial, primary_key=True),
    _foreign_key("user_id", "users", nullable=False),
    _foreign_key("job_id", "jobs", index=True),
    _foreign_key("result_id", "results", index=True),
    _required("kind", Text),
    Column("chain", Integer),
    _required("priority", Integer, doc="Among one user's steps, the lowest runs first."),
    _required("ready_at", Double),
    _required("deaths", Integer, default=0, doc="Runs lost since the step last made progress."),
    Column("token", Text, unique=True, doc="The fencing token of the current lease."),
    Column("worker", Text),
    Column("lease_until", Double),
    Index("ix_steps_ready", "user_id", "priority", "job_id", "ready_at", postgresql_where=_READY, sqlite_where=_READY),
    Index("ix_steps_leased", "user_id", postgresql_where=_LEASED, sqlite_where=_LEASED),
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    _required("slots", Integer),
    _required("started_at", Double),
    _required("alive_until", Double),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Serial, primary_key=True),
    _required("at", Double),
    _required("actor", Text, index=True),
    _required("action", Text),
    _required("subject", Text),
    _required("detail", Text),
    Column("request_id", Text),
)
