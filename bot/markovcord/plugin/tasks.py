"""Tasks that are held on to, log their failures and end with the cog, and the requests to Discord that outlive them."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import aiohttp
import discord
from discord.ext import tasks

from markovcord.commands.context import Guard, Withdrawn
from markovcord.service.health import log, log_failure
from wordchain.storage.pool import HeldTasks

T = TypeVar("T")

DISCORD_ERRORS = discord.HTTPException, discord.RateLimited, aiohttp.ClientError, OSError
"""How a request to Discord can fail."""

_SESSION = "_HTTPClient__session"

_requests = HeldTasks()  # These outlive the cog, since a host bot goes on using the same HTTP client.


class Tasks(HeldTasks):
    def start(self, doing: str, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        def finished(task: asyncio.Task[None]) -> None:
            if error := not task.cancelled() and task.exception():
                _log(doing, error)

        task = self.hold(asyncio.create_task(work, name=f"markovcord: {doing}"))
        task.add_done_callback(finished)
        return task

    def repeat(self, doing: str, seconds: float, work: Callable[[], Awaitable[None]]) -> None:
        """Now, and then every so often, whether or not it fails."""

        async def once() -> None:
            try:
                await work()
            except Exception as error:
                _log(doing, error)

        self.hold(tasks.loop(seconds=seconds)(once).start())

    async def run(self, doing: str, work: Coroutine[None, None, None]) -> None:
        """As `start`, and wait for its end. The caller's own task may be a host bot's, which is not ours to cancel."""
        await asyncio.wait([self.start(doing, work)])

    async def wind_up(self, seconds: float) -> None:
        """Give them some time to end by themselves, and then cancel them."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)
        await self.cancel()


def uninterrupted(request: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
    """Start a request to Discord that runs to its end even if the caller is cancelled.

    On a global rate limit, discord.py holds back every request until the one that hit the limit has slept it off.
    If that one is cancelled, the bot can never send again.
    """
    task = _requests.hold(request)
    task.add_done_callback(lambda _: task.cancelled() or task.exception())  # Nobody may be left to collect it.
    return asyncio.shield(task)


async def guarded(bot: discord.Client, request: Callable[[], Coroutine[Any, Any, T]], guard: Guard | None) -> T:
    """An `uninterrupted` request that calls the guard before each try, and so ends with its error.

    discord.py waits out a rate limit and tries again without a word. Only aiohttp's tracing shows each try.
    """
    if guard is None:
        return await uninterrupted(request())
    is_abandoned = False

    async def before_try() -> None:
        if is_abandoned:  # The cog has been unloaded, and so would not hear of a delete.
            raise Withdrawn
        await guard()

    async def send() -> T:
        with _tracing(bot, before_try):
            return await request()

    await guard()  # This needs no trace, and any slow part is over before the request takes its turn in discord.py.
    try:
        return await uninterrupted(send())
    finally:
        is_abandoned = True


@contextmanager
def _tracing(bot: discord.Client, guard: Guard) -> Iterator[None]:
    """Call the guard as each request of this task starts. The trace is in the session only while a task needs it."""
    # A host's session is made without us, and discord.py has no public way to it.
    session, task = getattr(bot.http, _SESSION, None), asyncio.current_task()
    if not isinstance(session, aiohttp.ClientSession):
        _warn_of_no_trace()
        yield
        return
    if session not in _guards:
        session.trace_configs.append(_TRACE)
    _guards.setdefault(session, {})[task] = guard
    try:
        yield
    finally:
        del _guards[session][task]
        if not _guards[session]:
            del _guards[session]
            session.trace_configs.remove(_TRACE)


@cache
def _warn_of_no_trace() -> None:
    log.warning("With this version of discord.py, an answer is not checked again after it waits out a rate limit.")


async def _call_guard(session: aiohttp.ClientSession, *_: object) -> None:
    if guard := _guards.get(session, {}).get(asyncio.current_task()):
        await guard()


_guards: dict[aiohttp.ClientSession, dict[object, Guard]] = {}  # By session and task.
_TRACE = aiohttp.TraceConfig()
_TRACE.on_request_start.append(_call_guard)
_TRACE.freeze()


def _log(doing: str, error: BaseException) -> None:
    if isinstance(error, discord.HTTPException):
        log.warning("Could not %s: %s", doing, error)
    else:
        log_failure(doing, error)
