"""The stand-in as a whole: it listens on 127.0.0.1, launches the bot and waits on it."""

import asyncio
import os
import shutil
import sys
import sysconfig
from bisect import bisect_left
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from aiohttp import web

from tests.loopback import shim
from tests.loopback.gateway import Connection, serve_gateway
from tests.loopback.interactions import Interactions
from tests.loopback.limits import HeldPost, RateLimits
from tests.loopback.payloads import MAX_UPLOAD, TOKEN, Json
from tests.loopback.rest import Post, Rest


class FakeDiscord(Interactions):
    def __init__(self, *, shards: int = 1, message_content: bool = True) -> None:
        super().__init__()
        # How it behaves.
        self.shards = shards
        self.message_content = message_content  # False: close with 4014, like the portal toggle.
        self.max_upload = MAX_UPLOAD
        self.closed_dms: set[int] = set()  # Users who refuse direct messages.
        self.former_members: set[int] = set()  # Users who have left every server.
        self.automod: set[str] = set()  # Lower-case words that get a public post refused.
        self.page_sizes: Iterator[int] = iter(())  # Each history request takes the next as its greatest size.
        self.latency = 0.0  # Seconds that each REST answer takes.
        self.download_seconds = 0.0  # For each attachment, which comes in ten parts.
        self.acknowledge_seconds = 3.0  # After these, an interaction is unknown.
        self.old_message_seconds = 3600.0  # After these, a message can be edited only a few more times.
        self.limits = RateLimits()
        self.rate_limit_next = 0  # Answer this many REST calls with a 429.
        self.held_post: HeldPost | None = None
        self.failures: dict[str, int] = {}  # See `failing`.
        # Given each request's line and its response, to hold back or to replace.
        self.intercept: Callable[[str, web.Response], Awaitable[web.Response]] | None = None
        self.gateway_is_up = asyncio.Event()
        self.gateway_is_up.set()

        # What the bot did.
        self.posts: list[Post] = []
        self.requests: list[str] = []  # "METHOD /path?query" of every REST call.
        self.request_times: list[float] = []
        self.unhandled: list[str] = []  # Requests that were malformed, or whose route the stand-in lacks.
        self.deprecated: list[str] = []  # What Discord still allows, but advises against.
        self.connections: list[Connection] = []
        self.identified: list[Json] = []  # The payload that began each gateway session.
        self.resumed = 0
        self.presence: Json | None = None
        self.direct_channels: set[int] = set()
        self._processes: list[asyncio.subprocess.Process] = []
        self._scratch = ExitStack()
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
        self.gateway_is_up.set()
        for process in self._processes:
            if process.returncode is None:
                process.kill()
            await process.communicate()
        await self._runner.cleanup()
        self._scratch.close()

    async def launch(
        self, *argv: str, env: Mapping[str, str] | None = None, python: str = sys.executable, **kwargs
    ) -> asyncio.subprocess.Process:
        """Start `-m module`, a .py file or a console script, with DISCORD_TOKEN set to TOKEN."""
        script = shutil.which(argv[0], path=sysconfig.get_path("scripts")) or argv[0]
        env = {**os.environ, "DISCORD_TOKEN": TOKEN, **(env or {})}
        if sys.platform == "win32":
            env[shim.SIGNALS] = self._scratch.enter_context(TemporaryDirectory())
        command = python, shim.__file__, str(self.port), script, *argv[1:]
        process = await asyncio.create_subprocess_exec(*command, env=env, **kwargs)
        if sys.platform == "win32":
            process.send_signal = lambda number: Path(env[shim.SIGNALS], f"{number:d}").touch()
        self._processes.append(process)
        return process

    async def wait_connected(self, timeout: float = 20) -> None:
        """Wait until every shard has its guilds. discord.py fires on_ready about 2 s later."""
        await until(lambda: sum(each.session is not None for each in self.connections) >= self.shards, timeout)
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

    def peak_rate(self, request: str = "") -> int:
        """The most matching requests that came within one second."""
        times = [when for line, when in zip(self.requests, self.request_times, strict=True) if request in line]
        return max((bisect_left(times, when + 1) - at for at, when in enumerate(times)), default=0)

    @contextmanager
    def failing(self, request: str, status: int = 503) -> Iterator[None]:
        """Meanwhile, matching requests fail. discord.py retries a 500, 502 or 504 for 25 seconds, but not a 503."""
        self.failures[request] = status
        try:
            yield
        finally:
            del self.failures[request]

    async def disconnect(self, code: int = 4000, *, resumable: bool = False) -> None:
        """Drop the gateway. The events until the bot is back are replayed if it can resume, and lost if not."""
        connections = list(self.connections)
        for session in self.sessions.values():
            session.detach()
        if not resumable:
            self.sessions.clear()
        for connection in connections:
            await connection.ws.close(code=code)

    @asynccontextmanager
    async def cut_off(self, *, resumable: bool = False) -> AsyncIterator[None]:
        """Keep the bot from the gateway meanwhile, then wait until it is back. REST still works."""
        await self.drain()
        self.gateway_is_up.clear()
        try:
            await self.disconnect(resumable=resumable)
            yield
        finally:
            self.gateway_is_up.set()
        await self.wait_connected()


async def until(condition: Callable[[], object], timeout: float = 30) -> None:
    async with asyncio.timeout(timeout):
        while not condition():
            await asyncio.sleep(0.005)
