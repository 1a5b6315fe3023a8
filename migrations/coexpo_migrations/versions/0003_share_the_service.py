"""Count the requests for results, and note until when each is wanted."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("results", sa.Column("request_bytes", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("results", sa.Column("wanted_until", sa.Double(), nullable=True))
