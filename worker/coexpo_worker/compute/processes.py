"""Starts compute processes. This module is light, so that a command can start them before its own imports."""

import multiprocessing
import sys
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

_FORKS = sys.platform == "linux"  # elsewhere, system libraries do not survive a fork


def start_fork_server() -> None:
    """Have the fork server import the library once, in the background. Every compute process is then a quick fork of it."""
    if _FORKS:
        from multiprocessing import forkserver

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
    from coexpo_worker.compute import preload

    preload.child.serve(connection, cache_bytes)
