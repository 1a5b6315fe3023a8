"""Transactions, the clock and notifications: all that differs between PostgreSQL and SQLite."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import URL, Connection, Double, create_engine, event, exc, func, make_url, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from coexpo_store.errors import StorageUnavailable
from coexpo_store.reserve import OPENING_BYTES, RESERVE_BYTES, Reserve
from coexpo_store.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")
DAY = 86_400
CHANNEL = "coexpo"
_INCREMENTAL = 2
_PAGES_AT_ONCE = 500
_TRANSIENT_STATES = ("25006", "25P03", "42P01")  # a read-only standby, a transaction timed out, not migrated yet


class Now(FunctionElement[float]):
    """The database's clock, which is the one that all processes share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


def lock_user(tx: Connection, user_id: int) -> None:
    """Serialise one user's creations and deletions, so that quotas and idempotency keys cannot be raced."""
    if tx.dialect.name == "postgresql":
        tx.execute(select(func.pg_advisory_xact_lock(user_id)))


def lock_usage(tx: Connection, user_id: int) -> None:
    """Serialise the last check of a user's quota. Workers take this lock alone, so no long upload holds up a slot."""
    lock_user(tx, -user_id)


def notify(tx: Connection, subject: str) -> None:
    """Once `tx` commits, wake whoever waits for the job, batch or result with this id."""
    if tx.dialect.name == "postgresql":
        tx.execute(select(func.pg_notify(CHANNEL, subject)))
    else:
        tx.get_execution_options()["notified"].add(subject)


class Database:
    """The service's only state. A `throwaway` one skips the disk flushes that guard against a power cut."""

    def __init__(self, settings: Settings, throwaway: bool = False) -> None:
        url = make_url(settings.database_url or URL.create("sqlite", database=str(settings.home / "coexpo.sqlite")))
        if url.get_backend_name() not in ("sqlite", "postgres", "postgresql") or url.database in (None, ":memory:"):
            raise ValueError("not the URL of a PostgreSQL database or a SQLite file")
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._listeners: list[Callable[[str], None]] = []
        self._writer: AbstractContextManager[Any] = nullcontext()
        self._throwaway = throwaway
        options: dict[str, Any] = {"hide_parameters": True, "pool_size": 10, "max_overflow": 10}
        if self.is_sqlite:
            self._file = file = Path(url.database or "")
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not file.exists():  # closing a handle on an open database would drop this process's locks on it
                file.touch(mode=0o600)
            self._reserve = Reserve(file)
            if self._reserve.free_bytes() < OPENING_BYTES:
                self._reserve.release(OPENING_BYTES)
            self.engine = create_engine(url, connect_args={"timeout": 60, "isolation_level": None}, **options)
            event.listen(self.engine, "connect", self._set_pragmas)
            self._writer = threading.RLock()  # hands over at once, where SQLite's own busy handler sleeps
            self._begin = "BEGIN IMMEDIATE"
        else:
            # A process that freezes inside a transaction must not keep its row locks. Nothing is set or prepared for
            # a whole session, so that a pooler may share it.
            idle = 1000 * max(settings.lease_seconds, 10)
            self._begin = f"SET LOCAL idle_in_transaction_session_timeout = {idle:.0f}"
            session = {"connect_timeout": 3, "tcp_user_timeout": 30_000, "keepalives_idle": 30}
            options["connect_args"] = session | {"client_encoding": "utf8", "prepare_threshold": None}
            url = url.set(drivername="postgresql+psycopg")
            self.engine = create_engine(url, pool_pre_ping=True, **options)

    def _set_pragmas(self, connection: Any, _: Any) -> None:
        if connection.execute("PRAGMA auto_vacuum").fetchone()[0] != _INCREMENTAL:
            connection.execute("PRAGMA auto_vacuum=INCREMENTAL")
        flushes = "OFF" if self._throwaway else "FULL"
        for pragma in (f"synchronous={flushes}", "journal_mode=WAL", "foreign_keys=ON", "secure_delete=FAST"):
            connection.execute(f"PRAGMA {pragma}")

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except exc.TimeoutError as error:
            raise StorageUnavailable("every database connection is busy") from error
        except exc.DBAPIError as error:
            transient = error.connection_invalidated or getattr(error.orig, "sqlstate", None) in _TRANSIENT_STATES
            if transient or isinstance(error, exc.OperationalError | exc.InterfaceError):
                raise StorageUnavailable(str(error.orig).partition("\n")[0]) from error
            raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection whose statements each see the latest commits."""
        with self._connect() as connection:
            yield connection if self.is_sqlite else connection.execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction, committed unless the block raises."""
        notified: set[str] = set()
        with self._writer, self._connect() as tx, tx.execution_options(notified=notified).begin():
            tx.exec_driver_sql(self._begin)
            yield tx
            if self.is_sqlite:
                self._require_room(tx)
        for subject in notified:
            for listener in self._listeners:
                listener(subject)

    def query(self, function: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        with self.read() as db:
            return function(db, *args, **kwargs)

    def transact(self, function: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        with self.write() as tx:
            return function(tx, *args, **kwargs)

    def _require_room(self, tx: Connection) -> None:
        """A log that could not be copied into the file could never be emptied, and nothing could then be deleted."""
        size = tx.exec_driver_sql("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").scalar_one()
        if size - self._file.stat().st_size > self._reserve.free_bytes():
            raise StorageUnavailable("the disk is full")

    def require_writable(self) -> None:
        """Raise StorageUnavailable unless new data could be stored now."""
        if self.is_sqlite:
            if self._reserve.free_bytes() < 4 * OPENING_BYTES:
                raise StorageUnavailable("the disk is full")
            return
        with self.write() as tx:
            tx.exec_driver_sql("DELETE FROM workers WHERE false")
            tx.exec_driver_sql("SET LOCAL work_mem = '64kB'")  # so that these rows are written to the disk
            tx.exec_driver_sql("SELECT count(*) FROM generate_series(1, 30000)")

    def keep_reserve(self) -> None:
        if self.is_sqlite and not self._throwaway:
            self._reserve.fill()

    def free(self, function: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a change that stops or deletes work, even on a full disk, and erase what it deleted."""
        if not self.is_sqlite:
            return self.transact(function, *args, **kwargs)
        with self._writer:  # no waiting worker may take the room
            try:
                if self._reserve.free_bytes() < RESERVE_BYTES:
                    self._reserve.release()
                    self.erase_deleted()
                done = self.transact(function, *args, **kwargs)
                self.erase_deleted()
                return done
            finally:
                self.keep_reserve()

    def erase_deleted(self) -> None:
        """Cut SQLite's free pages off the file, a few at a time, and empty its log. Both would keep deleted rows."""
        if not self.is_sqlite:
            return
        with self._writer, self._connect() as connection:
            driver: Any = connection.connection.driver_connection
            try:
                [free] = driver.execute("PRAGMA freelist_count").fetchone()
                driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
                for _ in range(0, free, _PAGES_AT_ONCE):
                    driver.executescript(
                        f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE}); PRAGMA wal_checkpoint(TRUNCATE)"
                    )
            except sqlite3.OperationalError as error:
                raise StorageUnavailable(str(error)) from error

    @contextmanager
    def subscribed(self, listener: Callable[[str], None]) -> Iterator[None]:
        """Call `listener`, from any thread, with each id notified. Some can be missed, so waiters also poll."""
        stop = threading.Event()
        if not self.is_sqlite:
            threading.Thread(target=self._listen, args=(stop,), name="listener", daemon=True).start()
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)
            stop.set()

    def _listen(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                with self.read() as connection:
                    session: Any = connection.connection.driver_connection
                    try:
                        session.execute(f"LISTEN {CHANNEL}")
                        while not stop.is_set():
                            for notice in session.notifies(timeout=1):
                                for listener in self._listeners:
                                    listener(notice.payload)
                    finally:
                        connection.invalidate()
            except (StorageUnavailable, self.engine.dialect.loaded_dbapi.Error):
                stop.wait(1)

    def close(self) -> None:
        self.engine.dispose()
