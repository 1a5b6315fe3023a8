"""Projects and their members."""

from sqlalchemy import Connection, delete, exists, func, insert, select

from coexpo.schemas.service import Page
from coexpo.wording import quoted
from coexpo_store import audit, ownership
from coexpo_store.database import Now, lock_user
from coexpo_store.errors import ProblemError, StateConflict
from coexpo_store.ownership import User
from coexpo_store.queue import steps
from coexpo_store.schemas import Member, Project, ProjectEntry, Role
from coexpo_store.tables import batches, datasets, jobs, members, projects, results, users

MAX_PROJECTS = 500


def create(tx: Connection, user: User, name: str) -> str:
    lock_user(tx, user.id)
    if tx.execute(select(func.count()).where(projects.c.user_id == user.id)).scalar_one() >= MAX_PROJECTS:
        raise ProblemError.of(403, "storage_quota", f"You have made {MAX_PROJECTS} projects. Delete one first.")
    [id] = ownership.new_ids(projects)
    tx.execute(insert(projects).values(id=id, user_id=user.id, name=name, created_at=Now()))
    tx.execute(insert(members).values(project_id=id, user_id=user.id, role="owner"))
    audit.record(tx, user.name, "create project", id, name)
    return id


def get(db: Connection, user: User, id: str) -> Project:
    project = ownership.find(db, projects, user, id)
    rows = select(users.c.name, members.c.role).join(members).where(members.c.project_id == id).order_by(users.c.name)
    return Project(**project._mapping, members=[Member(user=name, role=role) for name, role in db.execute(rows)])


def page(db: Connection, user: User, cursor: str | None, limit: int) -> Page[ProjectEntry]:
    query = ownership.visible_to(projects, user)
    return ownership.page(db, query, cursor, limit, lambda row: ProjectEntry(**row._mapping))


def set_role(tx: Connection, user: User, id: str, name: str, role: Role | None) -> None:
    """Add a member or change one's role, or with no role remove one. Any member may leave."""
    ownership.find(tx, projects, user, id, projects.c.id, lock=True)
    ownership.find(tx, projects, user, id, need="viewer" if (name, role) == (user.name, None) else "owner")
    if (member_id := tx.scalar(select(users.c.id).filter_by(name=name))) is None:
        detail = f"There is no such user as {quoted(name)}. They must have signed in once, or have a key."
        raise ProblemError.of(404, "not_found", detail)
    tx.execute(delete(members).filter_by(project_id=id, user_id=member_id))
    if role:
        tx.execute(insert(members).values(project_id=id, user_id=member_id, role=role))
    if not tx.scalar(select(exists().where(members.c.project_id == id, members.c.role == "owner"))):
        raise StateConflict("last_owner", "A project needs an owner. Make another member one first, or delete it.")
    if role in (None, "viewer"):
        steps.finish_jobs(tx, (jobs.c.project_id == id) & (jobs.c.user_id == member_id), "cancelled")
    if role is None:
        for source, table in (results.c.dataset_id, datasets), (results.c.job_id, jobs), (results.c.batch_id, batches):
            of_project = source.in_(select(table.c.id).filter_by(project_id=id))
            tx.execute(delete(results).where(results.c.user_id == member_id, of_project))
    audit.record(tx, user.name, "share" if role else "unshare", id, f"{name} as {role}" if role else name)


def remove(tx: Connection, user: User, id: str) -> None:
    project = ownership.find(tx, projects, user, id, need="owner", lock=True)
    if tx.scalar(select(exists().where(datasets.c.project_id == id))):
        raise StateConflict("project_not_empty", "This project has datasets. Delete them, or move them out, first.")
    tx.execute(delete(projects).filter_by(id=id))
    audit.record(tx, user.name, "delete", id, project.name)
