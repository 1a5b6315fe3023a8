"""Datasets: uploaded tables and their descriptions."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Connection, Text, cast, delete, func, insert, select, update

from coexpo.errors import remedy
from coexpo.schemas.service import Dataset, DatasetEntry, Page
from coexpo.table.description import Description
from coexpo.wording import counted
from coexpo_store import audit, files, jobs, ownership, quotas, tables
from coexpo_store.database import lock_user
from coexpo_store.errors import Forbidden, StateConflict
from coexpo_store.ownership import Idempotency, User
from coexpo_store.queue import steps
from coexpo_store.settings import Settings
from coexpo_store.tables import batches, dataset_chunks, datasets, json_bytes, projects, users

_JOB = tables.jobs.c
_ENTRY = [datasets.c[name] for name in DatasetEntry.model_fields]


def create(
    tx: Connection,
    settings: Settings,
    user: User,
    name: str,
    table: Path,
    description: Description,
    key: Idempotency | None,
    sources: Sequence[str] = (),
) -> str:
    """Store a table that `Table.save` wrote. One that was made from other datasets stays in their project."""
    if earlier := ownership.lock_and_replay(tx, datasets, user, key):
        return earlier
    described = description.model_dump(mode="json")
    size = table.stat().st_size + json_bytes(described)
    quotas.enforce(tx, settings, user.id, new_bytes=size)
    project_id = ownership.project_of(tx, user, sources)
    [id] = ownership.new_ids(datasets)
    shape = {"rows": description.rows, "column_count": len(description.columns), "stored_bytes": size}
    row = {"id": id, "name": name, "description": described, **shape}
    tx.execute(insert(datasets).values(**row, project_id=project_id, **ownership.new_row(user, key)))
    files.write(tx, dataset_chunks, id, table)
    quotas.confirm(tx, settings, user.id)
    audit.record(tx, user.name, "upload", id, name)
    return id


def get(db: Connection, user: User, id: str) -> Dataset:
    """A viewer gets neither the columns' profiles nor the notes, since both quote cells."""
    row = ownership.find(db, datasets, user, id)
    withheld = {"columns": [], "reading": row.description["reading"] | {"notes": []}} if row.role == "viewer" else {}
    return Dataset.model_validate({**row.description, **withheld, **row._mapping})


def description_bytes(db: Connection, user: User, id: str) -> int:
    """Of a dataset that the user may fit."""
    return ownership.find(db, datasets, user, id, func.length(cast(datasets.c.description, Text)), need="editor")[0]


def page(
    db: Connection, user: User, cursor: str | None, limit: int, project_id: str | None = None
) -> Page[DatasetEntry]:
    query = ownership.listed_for(datasets, user, *_ENTRY, project_id=project_id)
    return ownership.page(db, query, cursor, limit, lambda row: DatasetEntry(**row._mapping))


def _others_jobs(db: Connection, user: User, id: str) -> str:
    """Whose they are and how many, or nothing if there are none."""
    theirs = select(users.c.name, func.count()).join(tables.jobs).where(_JOB.dataset_id == id, users.c.id != user.id)
    counts = db.execute(theirs.group_by(users.c.name).order_by(users.c.name))
    return ", ".join(f"{counted(count, 'job')} of {name}" for name, count in counts)


def move(tx: Connection, user: User, id: str, project_id: str | None) -> None:
    """Put a dataset with its jobs and batches into a project, or with none make it private."""
    lock_user(tx, user.id)
    dataset = ownership.find(tx, datasets, user, id, datasets.c.project_id, need="owner", lock=True)
    if dataset.project_id == project_id:
        return
    if project_id:
        ownership.find(tx, projects, user, project_id, need="editor", lock=True)
    elif not dataset.is_own:
        raise Forbidden("Only the person who uploaded a dataset can make it private.")
    if others := _others_jobs(tx, user, id):
        raise StateConflict("others_work", f"This dataset has {others}, which would leave the project with it.")
    its_batches = select(_JOB.batch_id).where(_JOB.dataset_id == id)
    if shared := tx.scalar(select(_JOB.batch_id).where(_JOB.batch_id.in_(its_batches), _JOB.dataset_id != id).limit(1)):
        detail = f"The batch {shared} uses another dataset too, and a batch is in one project. Delete it first."
        raise StateConflict("several_projects", detail)
    steps.lock_jobs(tx, _JOB.dataset_id == id)
    for table, which in [
        (datasets, datasets.c.id == id),
        (tables.jobs, _JOB.dataset_id == id),
        (batches, batches.c.id.in_(its_batches)),
    ]:
        tx.execute(update(table).where(which).values(project_id=project_id))
    audit.record(tx, user.name, "move", id, f"from {dataset.project_id or 'private'} to {project_id or 'private'}")


def remove(tx: Connection, user: User, id: str, cascade: bool, others: bool = False) -> None:
    """`cascade` deletes the user's own jobs too, and `others` lets an owner delete everyone's."""
    lock_user(tx, user.id)
    dataset = ownership.find(tx, datasets, user, id, datasets.c.id, need="maker", lock=True)
    if (theirs := _others_jobs(tx, user, id)) and not (others and dataset.role == "owner"):
        detail = f"This dataset has {theirs}. Have them deleted first, or an owner can {remedy('others', True)}."
        raise StateConflict("others_work", detail, "/others")
    if not cascade and (count := tx.scalar(select(func.count()).where(_JOB.dataset_id == id))):
        detail = f"This dataset has jobs ({count:,}). Delete them first, or {remedy('cascade', True)} to delete all."
        raise StateConflict("dataset_has_jobs", detail, "/cascade")
    remove_with_jobs(tx, user.name, id)


def remove_with_jobs(tx: Connection, actor: str, id: str) -> None:
    name = tx.scalar(select(datasets.c.name).filter_by(id=id))
    jobs.remove_where(tx, actor, _JOB.dataset_id == id)
    tx.execute(delete(datasets).filter_by(id=id))
    audit.record(tx, actor, "delete", id, name or "")
