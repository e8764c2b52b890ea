"""Background tasks that are held on to, log their failures and end with the cog."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

import aiohttp
import discord
from discord.ext import tasks

from markovcord.service.health import log, log_failure
from wordchain.storage.tasks import HeldTasks

T = TypeVar("T")

DISCORD_ERRORS = discord.HTTPException, discord.RateLimited, aiohttp.ClientError, OSError
"""How a request to Discord can fail."""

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


def uninterrupted(request: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
    """Start a request to Discord that runs to its end even if the caller is cancelled.

    On a global rate limit, discord.py holds back every request until the one that hit the limit has slept it off.
    If that one is cancelled, the bot can never send again.
    """
    task = _requests.hold(request)
    task.add_done_callback(lambda _: task.cancelled() or task.exception())  # Nobody may be left to collect it.
    return asyncio.shield(task)


def _log(doing: str, error: BaseException) -> None:
    if isinstance(error, discord.HTTPException):
        log.warning("Could not %s: %s", doing, error)
    else:
        log_failure(doing, error)
