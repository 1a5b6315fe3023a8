"""Stops work on a request whose sender has hung up."""

import asyncio

import anyio
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class HangUpMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        inbox: asyncio.Queue[Message | Exception] = asyncio.Queue(1)
        work, answering = anyio.CancelScope(), False

        async def listen() -> None:
            try:
                while (message := await receive())["type"] != "http.disconnect":
                    await inbox.put(message)
                if not answering:  # a response that is under way stops itself
                    work.cancel()
                await inbox.put(message)
            except Exception as error:
                await inbox.put(error)

        async def relay() -> Message:
            if isinstance(message := await inbox.get(), Exception):
                raise message
            return message

        async def answer(message: Message) -> None:
            nonlocal answering
            answering = True
            await send(message)

        listener = asyncio.create_task(listen())
        try:
            with work:
                await self._app(scope, relay, answer)
        finally:
            listener.cancel()
        if not answering:
            await send({"type": "http.response.start", "status": 499, "headers": []})  # for the log, as nginx has it
