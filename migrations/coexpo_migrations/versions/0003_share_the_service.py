"""Add projects, sign-on and limits on results. Earlier work is in no project, so it stays private."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

USER_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def user_id(table: str, primary_key: bool = False) -> sa.Column[int]:
    key = sa.ForeignKey("users.id", name=f"fk_{table}_user_id", ondelete="CASCADE")
    return sa.Column("user_id", USER_ID, key, nullable=False, primary_key=primary_key)


def upgrade() -> None:
    op.add_column("results", sa.Column("request_bytes", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("results", sa.Column("wanted_until", sa.Double(), nullable=True))
    op.create_table(
        "projects",
        sa.Column("id", sa.Text(), primary_key=True),
        user_id("projects"),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
    )
    project = sa.ForeignKey("projects.id", name="fk_members_project_id", ondelete="CASCADE")
    op.create_table(
        "members",
        sa.Column("project_id", sa.Text(), project, primary_key=True),
        user_id("members", primary_key=True),
        sa.Column("role", sa.Text(), nullable=False),
    )
    op.create_index("ix_members_user_id", "members", ["user_id"])
    for table in "datasets", "jobs", "batches":  # SQLite takes a foreign key only with its column
        op.execute(f"ALTER TABLE {table} ADD project_id TEXT CONSTRAINT fk_{table}_project_id REFERENCES projects (id)")
        op.create_index(f"ix_{table}_project_id", table, ["project_id"])
    op.add_column("users", sa.Column("subject", sa.Text(), nullable=True))
    op.create_index("ix_users_subject", "users", ["subject"], unique=True)
    op.add_column("keys", sa.Column("label", sa.Text(), nullable=True))
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text(), primary_key=True),
        user_id("sessions"),
        sa.Column("expires_at", sa.Double(), nullable=False),
    )
    op.create_index("ix_sessions_user_id", "sessions", ["user_id"])
