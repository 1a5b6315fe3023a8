"""Bringing a database up to date. To write a migration: `python -m coexpo_migrations.runner "What changes"`."""

import sys
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from coexpo_store.database import Database, lock_user
from coexpo_store.errors import StateConflict
from coexpo_store.settings import Settings

_FOLDER = Path(__file__).parent
_NO_USER = 0


def _config(tx: Connection) -> Config:
    config = Config(attributes={"connection": tx})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    return config


def is_current(db: Connection) -> bool:
    """Whether no migration is due. A database from a later release is refused."""
    scripts, found = ScriptDirectory(_FOLDER), MigrationContext.configure(db).get_current_revision()
    if found not in (None, *(script.revision for script in scripts.walk_revisions())):
        raise StateConflict("newer_release", "The database was made by a later release than this one. Upgrade coexpo.")
    return found == scripts.get_current_head()


def migrate(database: Database) -> bool:
    """Apply what is due, all or none, and return whether there was any. Concurrent calls are serialised."""
    with database.write() as tx:
        lock_user(tx, _NO_USER)
        if is_current(tx):
            return False
        command.upgrade(_config(tx), "head")
        return True


if __name__ == "__main__":
    scratch = Database(Settings())
    migrate(scratch)
    with scratch.write() as connection:
        number = len(list(ScriptDirectory(_FOLDER).walk_revisions())) + 1
        command.revision(_config(connection), sys.argv[1], autogenerate=True, rev_id=f"{number:04}")
