"""The stand-in as a whole: it listens on 127.0.0.1, launches the bot and waits on it."""

import asyncio
import os
import shutil
import sys
import sysconfig
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Self

from aiohttp import web

from tests.loopback import shim
from tests.loopback.gateway import serve_gateway
from tests.loopback.interactions import InteractiveWorld
from tests.loopback.payloads import MAX_UPLOAD, TOKEN, Json
from tests.loopback.rest import Post, Rest


class FakeDiscord(InteractiveWorld):
    def __init__(self, *, shards: int = 1, message_content: bool = True) -> None:
        super().__init__()
        self.shards = shards
        self.message_content = message_content  # False: close with 4014, like the portal toggle.
        self.max_upload = MAX_UPLOAD
        self.closed_dms: set[int] = set()  # Users who refuse direct messages.
        self.rate_limit_next = 0  # Answer this many REST calls with a 429.
        # Given each request's line and its response, to hold back or to replace.
        self.intercept: Callable[[str, web.Response], Awaitable[web.Response]] | None = None
        self.posts: list[Post] = []
        self.requests: list[str] = []  # "METHOD /path?query" of every REST call.
        self.unhandled: list[str] = []  # Those that were malformed, or whose route the stand-in lacks.
        self.identified: list[Json] = []  # The payload that began each gateway session.
        self.direct_channels: set[int] = set()
        self._processes: list[asyncio.subprocess.Process] = []
        self._unread: asyncio.Queue[Post] = asyncio.Queue()

    async def __aenter__(self) -> Self:
        app, rest = web.Application(client_max_size=10 * MAX_UPLOAD), Rest(self)
        app.router.add_get("/gateway", partial(serve_gateway, self))
        app.router.add_get("/cdn/{id}/{name}", rest.serve_file)
        app.router.add_route("*", "/api/v10/{path:.*}", rest.serve)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.port = self._runner.addresses[0][1]
        self.gateway_url = f"ws://127.0.0.1:{self.port}/gateway"
        return self

    async def __aexit__(self, *exc: object) -> None:
        for process in self._processes:
            if process.returncode is None:
                process.kill()
            await process.communicate()
        await self._runner.cleanup()

    async def launch(
        self, *argv: str, env: Mapping[str, str] | None = None, python: str = sys.executable, **kwargs
    ) -> asyncio.subprocess.Process:
        """Start `-m module`, a .py file or a console script, with DISCORD_TOKEN set to TOKEN."""
        script = shutil.which(argv[0], path=sysconfig.get_path("scripts")) or argv[0]
        process = await asyncio.create_subprocess_exec(
            *(python, shim.__file__, str(self.port), script, *argv[1:]),
            env={**os.environ, "DISCORD_TOKEN": TOKEN, **(env or {})},
            **kwargs,
        )
        self._processes.append(process)
        return process

    async def wait_connected(self, timeout: float = 20) -> None:
        """Wait until every shard has its guilds. discord.py fires on_ready about 2 s later."""
        await until(lambda: sum(each.shard is not None for each in self.connections) >= self.shards, timeout)
        await self.drain(timeout)

    async def drain(self, timeout: float = 60) -> None:
        """Wait until the bot has parsed every queued event. Its handlers may still be running."""
        targets = {connection: connection.ping() for connection in self.connections}
        await until(lambda: all(c.parsed >= sent or c not in self.connections for c, sent in targets.items()), timeout)

    def record(self, post: Post) -> None:
        self.posts.append(post)
        self._unread.put_nowait(post)

    async def next_post(self, timeout: float = 10) -> Post:
        return await asyncio.wait_for(self._unread.get(), timeout)

    async def disconnect(self, code: int = 4000) -> None:
        """Drop the gateway."""
        for connection in list(self.connections):
            connection.shard = None
            await connection.ws.close(code=code)


async def until(condition: Callable[[], object], timeout: float = 30) -> None:
    async with asyncio.timeout(timeout):
        while not condition():
            await asyncio.sleep(0.005)
