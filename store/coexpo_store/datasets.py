"""Datasets: uploaded tables and their descriptions."""

from pathlib import Path

from sqlalchemy import Connection, Text, cast, delete, func, insert, select

from coexpo.errors import remedy
from coexpo.schemas.service import Dataset, DatasetEntry, Page
from coexpo.table.description import Description
from coexpo_store import audit, files, jobs, ownership, quotas, tables
from coexpo_store.database import lock_user
from coexpo_store.errors import StateConflict
from coexpo_store.ownership import Idempotency, User
from coexpo_store.settings import Settings
from coexpo_store.tables import dataset_chunks, datasets, json_bytes

_ENTRY = [datasets.c[name] for name in DatasetEntry.model_fields]


def create(
    tx: Connection,
    settings: Settings,
    user: User,
    name: str,
    table: Path,
    description: Description,
    key: Idempotency | None,
) -> str:
    """Store a table that `Table.save` wrote."""
    if earlier := ownership.lock_and_replay(tx, datasets, user, key):
        return earlier
    described = description.model_dump(mode="json")
    size = table.stat().st_size + json_bytes(described)
    quotas.enforce(tx, settings, user.id, new_bytes=size)
    [id] = ownership.new_ids(datasets)
    shape = {"rows": description.rows, "column_count": len(description.columns), "stored_bytes": size}
    row = {"id": id, "name": name, "description": described, **shape}
    tx.execute(insert(datasets).values(**row, **ownership.new_row(user, key)))
    files.write(tx, dataset_chunks, id, table)
    audit.record(tx, user.name, "upload", id, name)
    return id


def get(db: Connection, user: User, id: str) -> Dataset:
    row = ownership.find(db, datasets, user, id)
    return Dataset.model_validate({**row.description, **row._mapping})


def description_bytes(db: Connection, user: User, id: str) -> int:
    return ownership.find(db, datasets, user, id, func.length(cast(datasets.c.description, Text)))[0]


def page(db: Connection, user: User, cursor: str | None, limit: int) -> Page[DatasetEntry]:
    query = ownership.owned_by(datasets, user, *_ENTRY)
    return ownership.page(db, query, cursor, limit, lambda row: DatasetEntry(**row._mapping))


def remove(tx: Connection, user: User, id: str, cascade: bool, actor: str | None = None) -> None:
    lock_user(tx, user.id)
    name = ownership.find(tx, datasets, user, id, datasets.c.name).name
    of_dataset = tables.jobs.c.dataset_id == id
    if not cascade and (count := tx.scalar(select(func.count()).where(of_dataset))):
        detail = f"This dataset has jobs ({count:,}). Delete them first, or {remedy('cascade', True)} to delete all."
        raise StateConflict("dataset_has_jobs", detail, "/cascade")
    jobs.remove_where(tx, actor or user.name, of_dataset)
    tx.execute(delete(datasets).filter_by(id=id))
    audit.record(tx, actor or user.name, "delete", id, name)
