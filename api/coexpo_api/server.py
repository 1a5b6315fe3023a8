"""Runs the application on uvicorn, with the sweeper and the listener for notifications."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from coexpo_api.app import create_app
from coexpo_api.service import Service
from coexpo_api.sweeper import sweeping

GRACE_SECONDS = 8


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        config = uvicorn.Config(
            create_app(service),
            lifespan="off",
            ws="none",
            root_path=service.settings.root_path,
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,  # longer than proxies and clients keep an idle connection
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        super().__init__(config)
        self._service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.long_polls.close()
        await super().shutdown(sockets)


def listen(host: str, port: int) -> socket.socket:
    """A listening socket. Connections queue on it until the server runs, so clients need not poll for a start."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=2048)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving(service: Service) -> Iterator[Server]:
    """A server that is ready to `run` on a socket."""
    with service.database.subscribed(service.long_polls.wake), sweeping(service):
        yield Server(service)
