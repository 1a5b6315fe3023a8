"""The store's tests run on SQLite and on PostgreSQL, with made-up outcomes in place of a sampler."""

from contextlib import closing

import numpy as np
import pytest
from sqlalchemy import event, func, select

from coexpo.table.description import Description, Reading
from coexpo_migrations.runner import migrate
from coexpo_store import accounts, batches, codec, datasets, jobs, tables
from coexpo_store.database import Database
from coexpo_store.jobs import NewJob
from coexpo_store.queue import commits, steps, task_loader
from coexpo_store.queue.outcomes import Prepared, Sampled, Summarised
from coexpo_store.queue.task_types import PrepareTask, SampleTask
from coexpo_store.settings import Settings

DESCRIPTION = Description(rows=3, columns=[], reading=Reading(format="csv"), data_hash="0")


class Store:
    def __init__(self, settings, database, folder):
        self.settings, self.database, self.folder = settings, database, folder

    def configure(self, **changes):
        self.settings = self.settings.model_copy(update=changes)

    def read(self, query, *args, **kwargs):
        with self.database.read() as db:
            return query(db, *args, **kwargs)

    def write(self, change, *args, **kwargs):
        with self.database.write() as tx:
            return change(tx, *args, **kwargs)

    def user(self, name="ada"):
        return self.read(accounts.authenticate, self.write(accounts.create_key, name))

    def dataset(self, user, content=b"table", key=None):
        (self.folder / "table").write_bytes(content)
        return self.write(datasets.create, self.settings, user, "study.csv", self.folder / "table", DESCRIPTION, key)

    def job(self, user, dataset=None, key=None):
        return self.write(jobs.create, self.settings, user, NewJob(dataset or self.dataset(user), "P2", {}), key)

    def batch(self, user, size, dataset=None):
        dataset = dataset or self.dataset(user)
        new = [NewJob(dataset, f"job {number}", {}) for number in range(size)]
        return self.write(batches.create, self.settings, user, "batch", new)

    def claim(self, seconds=60, loaded=None):
        return self.write(steps.claim, "worker", seconds, loaded)

    def commit(self, lease, outcome, seconds=0.0):
        return self.write(commits.commit, self.settings, lease, outcome, seconds)

    def outcome(self, lease, chains=2, target=10, at_once=10):
        """What a worker would send: draw d of chain c is (c, d), and the checkpoint is the number of draws."""
        order = self.read(task_loader.load_task, lease, 1.0)
        if isinstance(order, PrepareTask):
            return Prepared(order.job.spec, chains, target)
        if not isinstance(order, SampleTask):
            return Summarised("{}", True)
        first = int(order.checkpoint or 0)
        last = min(first + at_once, order.target_draws)
        draws = np.array([(order.chain, draw) for draw in range(first, last)], dtype=float)
        return Sampled({"draws": last, "checkpoint": str(last).encode()}, codec.encode(draws, first))

    def step(self, seconds=0.0, **options):
        if lease := self.claim():
            assert self.commit(lease, self.outcome(lease, **options), seconds)
        return lease

    def drain(self, **options):
        return list(iter(lambda: self.step(**options), None))

    def occupied(self):
        """The names of the tables that hold any of a user's work."""
        names = set(tables.metadata.tables) - {"users", "keys", "sessions", "audit", "workers"}
        with self.database.read() as db:
            return {name for name in names if db.scalar(select(func.count()).select_from(tables.metadata.tables[name]))}


def refuse_returning(_connection, _cursor, statement, *_):
    assert "RETURNING" not in statement


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def migrated(request, tmp_path_factory):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    settings = Settings(home=tmp_path_factory.mktemp("home"), database_url=url)
    with closing(Database(settings, throwaway=True)) as database:
        migrate(database)
        if database.is_sqlite:  # as on SQLite 3.34
            dialect = database.engine.dialect
            dialect.insert_returning = dialect.update_returning = dialect.delete_returning = False
            event.listen(database.engine, "before_cursor_execute", refuse_returning)
        yield settings, database


@pytest.fixture
def store(migrated, tmp_path):
    settings, database = migrated
    with database.write() as tx:
        for table in reversed(tables.metadata.sorted_tables):
            tx.execute(table.delete())
    return Store(settings, database, tmp_path)


@pytest.fixture
def ada(store):
    return store.user("ada")


@pytest.fixture
def bo(store):
    return store.user("bo")
