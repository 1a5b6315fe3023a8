"""Starts compute processes. This module is light, so that a command can start them before its own imports."""

import multiprocessing
import sys
import tempfile
from multiprocessing import forkserver, util
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

_FORKS = sys.platform == "linux"  # elsewhere, system libraries do not survive a fork
_LONGEST_SOCKET_FOLDER = 60


def _make_socket_folder() -> None:
    """A socket's path has at most 107 bytes, so under a long TMPDIR the socket, which holds no data, goes elsewhere."""
    if len((usual := tempfile.gettempdir()).encode()) > _LONGEST_SOCKET_FOLDER:
        tempfile.tempdir = "/tmp"
        try:
            util.get_temp_dir()
        finally:
            tempfile.tempdir = usual


def start_fork_server() -> None:
    """Import the library once, in the background, so that every compute process is a quick fork."""
    if _FORKS:
        _make_socket_folder()
        forkserver.set_forkserver_preload(["coexpo_worker.compute.preload"])
        forkserver.ensure_running()


def start(cache_bytes: int) -> tuple[BaseProcess, Connection]:
    start_fork_server()
    context = multiprocessing.get_context("forkserver") if _FORKS else multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with theirs:
        process = context.Process(target=_serve, args=(theirs, cache_bytes), name="coexpo-compute", daemon=True)
        process.start()
    return process, ours


def _serve(connection: Connection, cache_bytes: int) -> None:
    from coexpo_worker.compute import preload  # it changes signal handlers, so only a compute process imports it

    preload.child.serve(connection, cache_bytes)
