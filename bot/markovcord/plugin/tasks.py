"""Background tasks that are held on to, log their failures and end with the cog."""

import asyncio
from collections.abc import Coroutine

import discord

from markovcord.service.health import log, log_failure


class Tasks:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, doing: str, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        def finished(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if error := not task.cancelled() and task.exception():
                if isinstance(error, discord.HTTPException):
                    log.warning("Could not %s: %s", doing, error)
                else:
                    log_failure(doing, error)

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(finished)
        return task

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
