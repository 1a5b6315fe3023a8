"""Opens the settings and the database for the service's own commands, with errors in plain words."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NoReturn

import typer
from pydantic import ValidationError
from sqlalchemy.exc import ArgumentError

from coexpo_store.database import Database
from coexpo_store.errors import ProblemError, StorageUnavailable
from coexpo_store.settings import Settings


def fail(message: str) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(1)


def read_settings(**fixed: Any) -> Settings:
    try:
        return Settings(**fixed)
    except ValidationError as error:
        faults = [(f"COEXPO_{each['loc'][0]}: ".upper() if each["loc"] else "", each["msg"]) for each in error.errors()]
        fail("\n".join(f"{name}{text.removeprefix('Value error, ')}." for name, text in faults))


@contextmanager
def open_database() -> Iterator[tuple[Settings, Database]]:
    """The settings in the environment, and their database."""
    settings = read_settings()
    try:
        database = Database(settings)
    except (ArgumentError, ValueError):
        fail("COEXPO_DATABASE_URL should look like postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE.")
    except OSError as error:
        fail(f"Cannot use {error.filename}: {error.strerror}. Set COEXPO_HOME to a folder that you can write to.")
    try:
        with closing(database):
            yield settings, database
    except StorageUnavailable as error:
        fail(f"The database cannot be used: {error.cause}")
    except ProblemError as error:
        fail(error.problem.detail)


def require_current(database: Database) -> None:
    """A SQLite file is brought up to date here. When a shared database changes is the administrator's choice."""
    from coexpo_migrations.runner import is_current, migrate

    if database.query(is_current):
        return
    if not database.is_sqlite:
        fail("The database is not up to date. Run `coexpo migrate`.")
    migrate(database)
