"""Starts an ASGI application up and shuts it down, as a server does."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from stripelint.testing.errors import CheckFailed

Message = dict[str, Any]


@asynccontextmanager
async def running(app: Any, state: dict[str, Any]) -> AsyncIterator[None]:
    requests: asyncio.Queue[Message] = asyncio.Queue()
    replies: asyncio.Queue[Message] = asyncio.Queue()

    async def serve() -> None:
        scope = {"type": "lifespan", "asgi": {"version": "3.0"}, "state": state}
        # This is how an application says that it has no lifespan. A failure sends a message.
        with suppress(Exception):
            await app(scope, requests.get, replies.put)
        replies.put_nowait({"type": "over"})

    task = asyncio.create_task(serve())
    requests.put_nowait({"type": "lifespan.startup"})
    reply = await replies.get()
    if reply["type"] == "lifespan.startup.failed":
        raise CheckFailed(f"The application's start-up fails:\n{reply.get('message', '')}")
    try:
        yield
    finally:
        requests.put_nowait({"type": "lifespan.shutdown"})
        await task
        state.clear()
