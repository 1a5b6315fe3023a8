"""`coexpo serve`, `coexpo worker` and `coexpo migrate`."""

import os
import signal
import socket
import sys
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from coexpo_store.database import Database
    from coexpo_store.settings import Settings

LINK_DAYS = 1


def _prepare_process(settings: "Settings", database: "Database") -> None:
    """Prepare to run until told to stop. An absent database is waited for; an outdated one is an error."""
    from coexpo_cli.service_setup import require_current
    from coexpo_store import logs
    from coexpo_store.errors import StorageUnavailable

    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: sys.exit(0))
    watched = settings.embedded and sys.stderr.isatty()  # a line for each request would scroll the link away
    logs.configure(settings.log_level or ("warning" if watched else "info"))
    try:
        require_current(database)
        database.keep_reserve()
    except StorageUnavailable as error:
        if settings.embedded:
            raise
        logs.log.warning("starting without the database", extra={"cause": error.cause})


def _print_sign_in(database: "Database", listener: socket.socket) -> None:
    """Keys are stored hashed, so a link that signs in needs a new one. Only the first is printed off a terminal."""
    from coexpo_store import accounts
    from coexpo_store.settings import LOCAL_USER

    host, port = listener.getsockname()[:2]
    url = f"http://{'localhost' if host in ('0.0.0.0', '::', '::1') else f'[{host}]' if ':' in host else host}:{port}"
    with database.write() as tx:
        first = not accounts.list_keys(tx)
        wanted = first or sys.stdout.isatty()
        key = accounts.create_key(tx, LOCAL_USER, None if first else LINK_DAYS) if wanted else None
    typer.echo(f"coexpo is serving on {url} (API documentation: {url}/docs)")
    if first:
        typer.echo(f"Your API key, shown this once: {key}")
    typer.echo(f"Sign in: {url}/#key={key}" if key else f"For another key, run: coexpo keys create {LOCAL_USER}")


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
) -> None:
    """Serve the API and the web page. With no COEXPO_BROKER_URL, run the workers too."""
    from coexpo_worker.compute import processes

    if not os.environ.get("COEXPO_BROKER_URL"):
        processes.start_fork_server()
    from coexpo_api.server import listen, serving
    from coexpo_api.service import Service
    from coexpo_cli.service_setup import fail, open_database
    from coexpo_store.logs import log
    from coexpo_store.queue.broker import Broker
    from coexpo_worker.worker import Worker

    with open_database() as (settings, database), ExitStack() as stack:
        try:
            listener = stack.enter_context(listen(host, port))
        except OSError as error:
            fail(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --port or --host.")
        _prepare_process(settings, database)
        broker = stack.enter_context(Broker(settings, database).publishing())
        if settings.embedded:
            stack.enter_context(Worker(settings, database, broker).running())
            _print_sign_in(database, listener)
        log.info("serving", extra={"host": host, "port": listener.getsockname()[1]})
        stack.enter_context(serving(Service(settings, database, broker))).run([listener])


def worker() -> None:
    """Run a worker of a shared service, with one compute process for each core."""
    from coexpo_cli.service_setup import fail, open_database
    from coexpo_store.queue.broker import Broker
    from coexpo_worker.worker import Worker

    with open_database() as (settings, database):
        if settings.embedded:
            fail("Set COEXPO_BROKER_URL, such as redis://HOST. Without a broker, `coexpo serve` runs its own workers.")
        _prepare_process(settings, database)
        with Broker(settings, database).publishing() as broker, Worker(settings, database, broker).running():
            while True:
                time.sleep(3600)


def migrate() -> None:
    """Bring the database up to date."""
    from coexpo_cli.service_setup import open_database
    from coexpo_migrations import runner

    with open_database() as (_, database):
        typer.echo("The database is now up to date." if runner.migrate(database) else "The database was up to date.")
