"""`coexpo keys` and `coexpo admin`. They work on the database directly, so they run wherever its URL is known."""

import json
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coexpo.wording import counted
from coexpo_cli.options import AsJson

if TYPE_CHECKING:
    from coexpo_store.database import Database
    from coexpo_store.tables import DbRow

keys = typer.Typer(help="Create, list, expire and revoke API keys.", no_args_is_help=True)
admin = typer.Typer(help="Users, usage, workers, the queue, the audit record and retention.", no_args_is_help=True)

KeyId = Annotated[str, typer.Argument(metavar="ID", help="From `coexpo keys list`. The key itself will do too.")]


@contextmanager
def _database() -> Iterator["Database"]:
    from coexpo_cli.service_setup import open_database, require_current

    with open_database() as (_, database):
        require_current(database)
        yield database


def _json_value(column: str, value: Any) -> Any:
    is_time = value and (column == "at" or column.endswith("_at"))
    return f"{datetime.fromtimestamp(value, UTC):%Y-%m-%dT%H:%M:%SZ}" if is_time else value


def _cell(column: str, value: Any) -> str:
    from coexpo_store.quotas import format_bytes

    if value is None:
        return ""
    if column.endswith("_bytes"):
        return format_bytes(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else f"{value:,.0f}"


def _print_rows(rows: Sequence["DbRow"], as_json: bool, if_none: str) -> None:
    from rich.console import Console
    from rich.table import Table

    records = [{column: _json_value(column, value) for column, value in row._mapping.items()} for row in rows]
    if as_json or not records:
        typer.echo(json.dumps(records, indent=2) if as_json else if_none)
        return
    table = Table(*(column.removesuffix("_bytes").replace("_", " ") for column in records[0]), box=None, pad_edge=False)
    for record in records:
        table.add_row(*(_cell(column, value) for column, value in record.items()))
    Console(markup=False, emoji=False, highlight=False, width=1000).print(table)  # ids are never cut short


def _key_id(id_or_key: str) -> str:
    return id_or_key.split("_")[1] if id_or_key.startswith("cx_") else id_or_key


def _require_name(user: str) -> None:
    if not (user[:1].isalnum() and user.isprintable() and user == user.strip() and len(user) <= 100):
        raise typer.BadParameter("Use at most 100 printable characters, starting with a letter or a digit.")


@keys.command("create")
def create_key(
    user: Annotated[str, typer.Argument(help="Whose key it is. A new name makes a new user.")],
    days: Annotated[float | None, typer.Option(min=0, max=36_500, help="Expire it after this many days.")] = None,
) -> None:
    """Print a new key. It is stored hashed, so it cannot be shown again."""
    from coexpo_store import accounts

    _require_name(user)
    with _database() as database:
        key = database.transact(accounts.create_key, user, days)
    typer.echo(key)


@keys.command("list")
def list_keys(user: Annotated[str | None, typer.Argument()] = None, as_json: AsJson = False) -> None:
    """List everyone's keys, or one user's."""
    from coexpo_store import accounts

    with _database() as database:
        rows = database.query(accounts.list_keys, user)
    _print_rows(rows, as_json, "There are no keys. Make one with `coexpo keys create USER`.")


@keys.command("expire")
def expire_key(id: KeyId, days: Annotated[float, typer.Option(min=0, max=36_500, help="Days from now.")] = 0) -> None:
    """Set when a key stops working. The date can be moved again."""
    from coexpo_store import accounts

    with _database() as database:
        database.transact(accounts.expire_key, _key_id(id), days)
    typer.echo(f"The key expires in {days:g} days." if days else "The key has expired.")


@keys.command("revoke")
def revoke_key(id: KeyId) -> None:
    """Stop a key from working, for good. The user's data stay."""
    from coexpo_store import accounts

    with _database() as database:
        database.transact(accounts.revoke_key, _key_id(id))
    typer.echo("The key is revoked.")


@admin.command()
def usage(as_json: AsJson = False) -> None:
    """Each user's datasets, jobs, stored bytes and compute time."""
    from coexpo_store import quotas

    with _database() as database:
        _print_rows(database.query(quotas.usage_by_user), as_json, "There are no users.")


@admin.command()
def rename(user: str, new_name: str) -> None:
    """Rename a user. Give one their address, in lower case, and their first sign-on finds their work."""
    from coexpo_store import accounts

    _require_name(new_name)
    with _database() as database:
        database.transact(accounts.rename, user, new_name)
    typer.echo("The user is renamed.")


@admin.command()
def sign_out(user: str) -> None:
    """End all of a user's sessions, and revoke all their keys. Their data stay."""
    from coexpo_store import accounts

    with _database() as database:
        database.transact(accounts.sign_out_everywhere, user)
    typer.echo("Their sessions and keys have ended.")


@admin.command()
def workers(
    as_json: AsJson = False,
    check: Annotated[bool, typer.Option("--check", help="Fail unless a worker on this host is alive.")] = False,
) -> None:
    """The workers, and how many of their slots are busy."""
    from coexpo_store.queue import steps

    with _database() as database:
        rows = database.query(steps.list_workers)
    _print_rows(rows, as_json, "No worker is running.")
    if check and not any(row.alive and row.name.startswith(f"{socket.gethostname()}:") for row in rows):
        raise typer.Exit(1)


@admin.command()
def queue(as_json: AsJson = False) -> None:
    """Each user's running and waiting steps."""
    from coexpo_store.queue import steps

    with _database() as database:
        _print_rows(database.query(steps.queue_by_user), as_json, "The queue is empty.")


@admin.command("audit")
def show_audit(
    user: Annotated[str | None, typer.Option(help="Only what this user did.")] = None,
    subject: Annotated[str | None, typer.Option(help="Only about the dataset, job or batch with this id.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="How many of the latest entries.")] = 100,
    as_json: AsJson = False,
) -> None:
    """Who uploaded, downloaded and deleted what."""
    from coexpo_store import audit

    with _database() as database:
        _print_rows(database.query(audit.latest, limit, user, subject), as_json, "Nothing is recorded.")


@admin.command()
def purge(
    older_than: Annotated[float, typer.Option(min=0, metavar="DAYS", help="The age past which work is deleted.")],
    yes: Annotated[bool, typer.Option("--yes", help="Delete. Without this, only count.")] = False,
) -> None:
    """Delete everyone's old finished jobs, and the old datasets that are left with none."""
    from coexpo_store import retention

    with _database() as database:
        purged = retention.purge(database, older_than, dry_run=not yes)
    what = f"{counted(purged.jobs, 'job')} and {counted(purged.datasets, 'dataset')}"
    typer.echo(f"Deleted {what}." if yes else f"This would delete {what}. Add --yes to do it.")
