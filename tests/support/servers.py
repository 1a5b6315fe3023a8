"""Real servers for tests and benchmarks: PostgreSQL, Redis and coexpo's own processes, all private and on loopback."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest

from coexpo_store import accounts
from coexpo_store.database import Database
from coexpo_store.settings import Settings

COEXPO = str(Path(sys.executable).with_name("coexpo"))
PATIENCE = 180  # seconds; the first fit after an install compiles the kernels


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=PATIENCE):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.03)
    return value


def program(name):
    """The path of a program, or else a skip. Debian keeps PostgreSQL's off the PATH."""
    folders = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    return shutil.which(name, path=os.pathsep.join([*folders, os.environ["PATH"], "/usr/sbin"])) or pytest.skip(
        f"needs {name}"
    )


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Process:
    """A command that can be stopped, killed and started again. Its output goes to the file `log`."""

    stop_signal = signal.SIGTERM

    def __init__(self, command, log, **options):
        self.command, self.log, self.options = [str(word) for word in command], Path(log), options
        self.popen = None

    def ready(self):
        return True

    def start(self):
        with self.log.open("ab") as output:
            self.popen = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **self.options
            )
        eventually(lambda: self.popen.poll() is not None or self.ready())
        assert self.popen.poll() is None, self.log.read_text()
        return self

    def descendants(self):
        return psutil.Process(self.popen.pid).children(recursive=True)

    def compute_processes(self):
        """Of a worker or an embedded server, on Linux: they are forks of a helper."""
        return [child for helper in psutil.Process(self.popen.pid).children() for child in helper.children()]

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def stop(self):
        """Ask it to stop, and return its exit code."""
        self.popen.send_signal(signal.SIGCONT)
        self.popen.send_signal(self.stop_signal)
        try:
            return self.popen.wait(60)
        finally:
            self.kill()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Postgres(Process):
    stop_signal = signal.SIGQUIT

    def __init__(self):
        server, initdb = program("postgres"), program("initdb")
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="postgres-")), free_port()
        options = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(self.folder, "nobody")
            options["user"] = "nobody"
        data = self.folder / "data"
        setup = [initdb, "-D", data, "-U", "coexpo", "--auth=trust", "--no-sync", "-E", "UTF8", "--locale=C"]
        subprocess.run(setup, check=True, capture_output=True, **options)
        command = [server, "-D", data, "-p", self.port, "-h", "127.0.0.1", "-k", ""]
        super().__init__(command, self.folder / "log", **options)

    def url(self, database="postgres"):
        return f"postgresql://coexpo@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def ready(self):
        with suppress(psycopg.OperationalError):
            self.execute("SELECT 1")
            return True

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def crash(self):
        """An immediate shutdown: no checkpoint is written, and the next start recovers from the log."""
        self.stop()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Redis(Process):
    def __init__(self, folder):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        command = [program("redis-server"), "--port", self.port, "--bind", "127.0.0.1", "--save", ""]
        super().__init__(command, folder / "redis.log", cwd=folder)

    def ready(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class Site:
    """One installation: its settings, given as keywords, and the commands that run under them."""

    def __init__(self, folder, command=COEXPO, **settings):
        self.command = command
        self.folder, settings = Path(folder), {"home": Path(folder, "home"), "slots": 2} | settings
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("COEXPO_")}
        self.environment |= {f"COEXPO_{name.upper()}": str(value) for name, value in settings.items()}
        self.settings = Settings(**{"database_url": None, "broker_url": None} | settings)

    def run(self, *arguments, check=True):
        command = [self.command, *map(str, arguments)]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done

    @contextmanager
    def transaction(self):
        with closing(Database(self.settings)) as database, database.write() as tx:
            yield tx

    def new_key(self, user=None):
        with self.transaction() as tx:
            return accounts.create_key(tx, user or f"user-{secrets.token_hex(4)}")

    def server(self):
        return Server(self)

    def worker(self):
        log = self.folder / f"worker-{secrets.token_hex(2)}.log"
        return Process([self.command, "worker"], log, env=self.environment)


class Server(Process):
    """`coexpo serve`, which keeps its `url` across restarts."""

    def __init__(self, site):
        self.site, self.port = site, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._clients = ExitStack()
        command = [site.command, "serve", "--port", self.port]
        super().__init__(command, site.folder / f"serve-{self.port}.log", env=site.environment)

    def ready(self):
        with suppress(httpx.TransportError):
            return self.client().get("/health").is_success

    def new_key(self, user=None):
        """A key for `user`, by default a new one who owns nothing yet."""
        return self.site.new_key(user)

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False, verify=False)
        return self._clients.enter_context(client)

    def __exit__(self, *_):
        self._clients.close()
        self.stop()


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """An embedded service that all tests share. Each should work under a `server.new_key()` of its own."""
    with Site(tmp_path_factory.mktemp("service"), requests_per_minute=0).server() as running:
        yield running
