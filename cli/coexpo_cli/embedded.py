"""A private service, run inside one command."""

import gc
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from coexpo_worker.compute.processes import start_fork_server

UNLIMITED = 2**62


class Endpoint(NamedTuple):
    url: str
    key: str


@contextmanager
def private_service() -> Iterator[Endpoint]:
    """Serve on a free loopback port from a temporary home, which is removed on leaving."""
    start_fork_server()  # before the imports below, so that the library loads on another core meanwhile
    gc.disable()  # imports make no garbage, and collecting among them takes a tenth of the command's time
    from coexpo_api.server import listen, serving
    from coexpo_api.service import Service
    from coexpo_cli.service_setup import read_settings
    from coexpo_store import accounts, scratch, tables
    from coexpo_store.database import Database
    from coexpo_store.queue.broker import Broker
    from coexpo_worker.worker import Worker

    gc.freeze()
    gc.enable()
    with ExitStack() as stack:
        home = stack.enter_context(scratch.folder())
        quotas = dict.fromkeys(("quota_bytes", "quota_jobs", "quota_job_seconds", "max_upload_bytes"), UNLIMITED)
        own = {
            "home": home,
            "database_url": None,
            "broker_url": None,
            "retention_days": None,
            "public_url": None,
            "oidc_issuer": None,
        }
        settings = read_settings(requests_per_minute=0, **own, **quotas)
        database = stack.enter_context(closing(Database(settings, throwaway=True)))
        with database.write() as tx:
            tables.metadata.create_all(tx, checkfirst=False)  # it will never be migrated, so Alembic need not load
            key = accounts.create_key(tx, "local")
        broker = stack.enter_context(Broker(settings, database).publishing())
        stack.enter_context(Worker(settings, database, broker).running(grace_seconds=0))
        server = stack.enter_context(serving(Service(settings, database, broker)))
        listener = listen("127.0.0.1", 0)
        threading.Thread(target=server.run, args=([listener],), name="server", daemon=True).start()
        try:
            yield Endpoint(f"http://127.0.0.1:{listener.getsockname()[1]}", key)
        finally:
            server.should_exit = True
