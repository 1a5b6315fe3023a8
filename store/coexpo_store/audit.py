"""The audit log of uploads, downloads, deletions, sharing and key changes. An entry outlives its subject."""

from collections.abc import Sequence

from sqlalchemy import Connection, insert, select

from coexpo_store import logs
from coexpo_store.database import Now
from coexpo_store.tables import DbRow, audit

ADMINISTRATOR = "(administrator)"
RETENTION = "(retention)"


def record(tx: Connection, actor: str, action: str, subject: str, detail: str = "") -> None:
    entry = {"actor": actor, "action": action, "subject": subject, "detail": detail}
    tx.execute(insert(audit).values(at=Now(), request_id=logs.request_id.get(), **entry))


def latest(db: Connection, limit: int, actor: str | None = None, subject: str | None = None) -> Sequence[DbRow]:
    """The last entries, oldest first."""
    wanted = {name: value for name, value in {"actor": actor, "subject": subject}.items() if value is not None}
    query = select(*(column for column in audit.c if column.name != "id")).filter_by(**wanted)
    return db.execute(query.order_by(audit.c.id.desc()).limit(limit)).all()[::-1]
