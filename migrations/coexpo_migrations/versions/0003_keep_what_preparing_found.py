"""Keep what preparing and the pilot found"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("warnings", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("chains", sa.Column("conflict", sa.JSON(none_as_null=True), nullable=True))
