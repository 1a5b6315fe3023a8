"""The runtime of users' commands: the connection to a service, signals, error messages and exit codes."""

import gc
import os
import re
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from typer.core import TyperOption

from coexpo.errors import ConvergenceWarning, InputError, refusal
from coexpo_cli.options import ListsCommand
from coexpo_cli.phrasing import Phrasing

if TYPE_CHECKING:
    from coexpo.schemas.service import Dataset
    from coexpo.table.description import ReadOptions
    from coexpo_client import Client, RemoteBatch, RemoteFit

    JobOrBatch = RemoteFit | RemoteBatch

CLEANUP_SECONDS = 3
NEEDS_A_SERVER = (
    "This needs a running service: set COEXPO_SERVER and COEXPO_API_KEY, which `coexpo serve` prints. Without them, "
    "nothing is kept between commands, and `coexpo fit` gives every result through --show, --save and --out."
)

phrasing: ContextVar[Phrasing] = ContextVar("phrasing")


class ExitCode(IntEnum):
    FAILED = 1
    BAD_INPUT = 2
    NOT_CONVERGED = 3


def print_note(text: str) -> None:
    """Print on standard error. Names from a file cannot send control codes to the terminal."""
    typer.echo(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text), err=True)


def print_error(error: Exception) -> ExitCode:
    """Print an error that is to be expected, and give its exit code. Any other is raised."""
    if isinstance(error, InputError):
        for line in phrasing.get().faults(error.faults):
            print_note(f"Error: {line}")
        return ExitCode.BAD_INPUT
    if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
        print_note(f"Error: {f'{error.filename}: ' * bool(error.filename)}{error.strerror or error}.")
        return ExitCode.FAILED
    from coexpo_client import ClientError, ServiceError, Unreachable

    if not isinstance(error, ClientError):
        raise error
    status = error.status if isinstance(error, ServiceError) else None
    hint = " Check COEXPO_SERVER." * (isinstance(error, Unreachable) and is_remote())
    text = " ".join(map(phrasing.get().text, error.problem.errors)) if isinstance(error, ServiceError) else ""
    print_note(f"Error: {'COEXPO_API_KEY: ' * (status == 401)}{text or error}{hint}")
    return ExitCode.BAD_INPUT if status in (404, 413) else ExitCode.FAILED


class UserCommand(ListsCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        for flag in self.params:
            if isinstance(flag, TyperOption) and flag.help and "{families}" in flag.help:
                from coexpo.families import FAMILIES  # loads NumPy, which most commands' help does without

                flag.help = flag.help.format(families=", ".join(FAMILIES))
        super().format_help(ctx, formatter)

    def invoke(self, ctx: Any) -> None:
        flags = {each.opts[0]: ctx.params.get(each.name) for each in self.params}
        file = flags.get("--jobs") or flags.get("--spec")
        typed = frozenset(flag for flag, value in flags.items() if value not in (None, (), []))
        phrasing.set(Phrasing(typed, frozenset(flags), file and Path(file)))
        try:
            # A command says so in its own words, after the results.
            with _exiting_on_signals(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                super().invoke(ctx)
        except typer.Exit:
            raise
        except Exception as error:
            raise typer.Exit(print_error(error)) from None
        finally:
            gc.enable()


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """Leave by an exception, so that jobs are cancelled and files removed. A second press does not cut that short."""
    last = -float("inf")

    def leave(number: int, _: object) -> None:
        nonlocal last
        if time.monotonic() - last > CLEANUP_SECONDS:
            last = time.monotonic()
            sys.exit(128 + number)

    with ExitStack() as stack:
        for name in "SIGINT", "SIGTERM", "SIGHUP":
            number = getattr(signal, name, None)
            if number and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):  # as under nohup
                stack.callback(signal.signal, number, signal.signal(number, leave))
        yield


def is_remote() -> bool:
    return bool(os.environ.get("COEXPO_SERVER"))


def is_dataset_id(data: str) -> bool:
    return is_remote() and bool(re.fullmatch(r"ds_[0-9a-f]+", data)) and not Path(data).exists()


def preload() -> None:
    """Call this first in a command: the library then loads on another core while this process does its own imports."""
    gc.disable()  # imports make many objects and no garbage
    if not is_remote():
        from coexpo_worker.compute.processes import start_fork_server

        start_fork_server()


@contextmanager
def connect(*, needs_server: bool = False, quiet: bool = False) -> Iterator["Client"]:
    """A client of `COEXPO_SERVER`, or else of a private service that lasts as long as the command."""
    if needs_server and not is_remote():
        raise refusal("needs_a_server", NEEDS_A_SERVER)
    with ExitStack() as stack:
        url = key = None
        if not is_remote():
            from coexpo_cli.embedded import private_service

            url, key = stack.enter_context(private_service())
        from coexpo_client import Client

        gc.freeze()
        gc.enable()
        yield stack.enter_context(Client(url, key, progress=not quiet))


@contextmanager
def open_dataset(client: "Client", data: str, options: "ReadOptions") -> Iterator["Dataset"]:
    """The command's DATA on the service. An upload stays there only if it has jobs."""
    source: Any = sys.stdin.buffer if data == "-" else data
    if is_dataset_id(data):
        if options.model_dump():
            raise refusal("unused_key", "That dataset has been read already. Give its file to read it another way.")
        source = client.dataset(data)
    with client.as_dataset(source, options) as stored:
        yield stored
