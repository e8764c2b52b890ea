"""Background tasks that are held on to, log their failures and end with the cog."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine

import aiohttp
import discord
from discord.ext import tasks

from markovcord.service.health import log, log_failure
from wordchain.storage.tasks import HeldTasks

DISCORD_ERRORS = discord.HTTPException, aiohttp.ClientError, OSError
"""How a request to Discord can fail."""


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


def _log(doing: str, error: BaseException) -> None:
    if isinstance(error, discord.HTTPException):
        log.warning("Could not %s: %s", doing, error)
    else:
        log_failure(doing, error)
