"""`!chain train`: read whole histories, newest first, in the background, and carry on after a restart."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

import discord

from markovcord.commands.context import Refusal
from markovcord.commands.wording import counted, duration
from markovcord.plugin.catch_up import Follower
from markovcord.plugin.history import HistoryClient, Reader, why_unreadable
from markovcord.plugin.messages import thread_of
from markovcord.plugin.output import editing, sending
from markovcord.plugin.permissions import is_public
from markovcord.plugin.tasks import DISCORD_ERRORS, Tasks, uninterrupted
from markovcord.service import history
from markovcord.service.core import Service
from markovcord.service.health import log
from markovcord.service.history import DONE
from markovcord.settings import Settings
from wordchain.errors import StoreError, WordchainError
from wordchain.storage.store import Store

REPORT_SECONDS = 4

_CHANNELS_AT_ONCE, _CHANNELS_PER_SERVER = 16, 8  # Fewer than HistoryClient has slots, so that replies can get one.
_REPORT_TIMEOUT = 4  # Seconds.
_MOST_PROBLEMS = 12


@dataclass
class _Progress:
    """Of one server's training."""

    shares: dict[int, float]  # How much of each channel's lifetime has been read.
    turns: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_CHANNELS_PER_SERVER))
    began: float = field(default_factory=time.monotonic)
    read: int = 0
    learned: int = 0
    problems: list[str] = field(default_factory=list)

    def report_interval(self) -> float:
        """It grows, since Discord allows few edits of a message that is over an hour old."""
        return max(REPORT_SECONDS, (time.monotonic() - self.began) / 30)

    def log(self, server: int, outcome: str) -> None:
        figures = self.read, self.learned, len(self.problems)
        log.info("Training in server %d: %s. Read %d, learned %d, failed in %d.", server, outcome, *figures)

    def text(self, heading: str, is_running: bool = False) -> str:
        seconds, share = max(time.monotonic() - self.began, 0.001), sum(self.shares.values()) / len(self.shares)
        figures = [
            f"{counted(self.read, 'message')} read",
            f"{self.learned:,} new",
            f"{self.read / seconds:,.0f} a second",
        ]
        if is_running and share > 0:
            figures.append(f"about {duration(seconds * (1 - share) / share)} left")
        lines = [f"{heading}: {', '.join(figures)}.", *(f"⚠️ {problem}" for problem in self.problems[:_MOST_PROBLEMS])]
        if more := self.problems[_MOST_PROBLEMS:]:
            lines.append(f"⚠️ And {counted(len(more), 'more channel')}.")
        return "\n".join(lines)


class _ProgressMessage:
    """Discord can hold an edit back for minutes, so only one is sent at a time, and the latest text wins."""

    def __init__(self, bot: discord.Client, where: list[int]) -> None:
        self._message = bot.get_partial_messageable(where[0]).get_partial_message(where[1]) if where else None
        self._shown: str | None = None
        self._unsent: str | None = None
        self._sending: asyncio.Future[None] | None = None

    async def show(self, text: str) -> None:
        self._unsent = text
        if self._sending is None or self._sending.done():
            self._sending = uninterrupted(self._send())
        await asyncio.wait([self._sending], timeout=_REPORT_TIMEOUT)

    async def finish(self, text: str) -> None:
        """If the message is too old to edit, or has been deleted, the last report is a new one."""
        await self.show(text)
        if self._message and self._shown != text:
            with suppress(*DISCORD_ERRORS):
                await uninterrupted(self._message.channel.send(**sending(text)))

    async def _send(self) -> None:
        while self._message and self._unsent:
            text, self._unsent = self._unsent, None
            with suppress(*DISCORD_ERRORS):
                await self._message.edit(**editing(text))
                self._shown = text


class Trainer:
    def __init__(self, client: HistoryClient, service: Service, follower: Follower, tasks: Tasks) -> None:
        self._client, self._bot, self._service = client, client.bot, service
        self._follower, self._tasks = follower, tasks
        self._jobs: dict[int, asyncio.Task[None]] = {}
        self._starting: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._turns = asyncio.Semaphore(_CHANNELS_AT_ONCE)

    async def start(self, guild: discord.Guild, channels: list[int], report_to: discord.abc.Messageable) -> None:
        async with self._starting[guild.id]:
            if self._is_running(guild):
                raise Refusal("I am already reading history in this server. Wait for that, or stop it first.")
            where = []
            with suppress(*DISCORD_ERRORS):
                text = f"Reading the history of {counted(len(channels), 'channel')}…"
                message = await uninterrupted(report_to.send(**sending(text)))
                where = [message.channel.id, message.id]
            await self._service.update(guild.id, lambda settings: _plan(settings, channels, where))
            self.resume(guild)

    def resume(self, guild: discord.Guild) -> None:
        settings = self._service.settings.get(guild.id)
        if settings.training and not self._is_running(guild):
            self._jobs[guild.id] = self._tasks.start("read the history", self._run(guild, settings))

    async def stop(self, guild: discord.Guild) -> bool:
        was_running = self._is_running(guild)
        if job := self._jobs.pop(guild.id, None):
            job.cancel()
            await asyncio.wait([job])
        await self._service.update(guild.id, lambda settings: _plan(settings, [], []))
        return was_running

    def _is_running(self, guild: discord.Guild) -> bool:
        return guild.id in self._jobs and not self._jobs[guild.id].done()

    async def _run(self, guild: discord.Guild, settings: Settings) -> None:
        progress = _Progress(dict.fromkeys(settings.training, 0.0))
        message = _ProgressMessage(self._bot, settings.progress_message)
        log.info("Training in server %d: started on %s.", guild.id, counted(len(settings.training), "channel"))
        try:
            async with asyncio.TaskGroup() as group:
                work = [group.create_task(self._train(guild, channel, progress)) for channel in settings.training]
                while (await asyncio.wait(work, timeout=progress.report_interval()))[1]:
                    await message.show(progress.text("Reading the history", is_running=True))
        except BaseException:
            progress.log(guild.id, "Paused")
            await message.show(progress.text("Paused"))
            raise
        heading = "Finished, but not everywhere" if progress.problems else "Finished"
        progress.log(guild.id, heading)
        await message.finish(progress.text(heading))

    async def _train(self, guild: discord.Guild, channel: int, progress: _Progress) -> None:
        problem = None
        try:
            await self._read_channel(guild, channel, progress)
        except StoreError as error:
            problem = f"Its store is in trouble ({error.cause})."
        except WordchainError as error:
            problem = str(error)
        except discord.Forbidden:
            problem = "I need View Channel and Read Message History there."
        except DISCORD_ERRORS:
            problem = "Discord stopped answering. Train again to carry on from there."
        if problem:
            progress.problems.append(f"{self._public_label(guild, channel)}: {problem}")
        progress.shares[channel] = 1
        with suppress(StoreError):  # It holds in memory, and is saved later.
            await self._service.update(guild.id, lambda settings: settings.mark("training", channel, False))

    def _public_label(self, guild: discord.Guild, id: int) -> str:
        """Everyone in its channel sees the progress message."""
        settings, channel = self._service.readable_settings(guild.id), guild.get_channel(id)
        if settings and channel and (is_public(settings, channel) or id in settings.progress_message):
            return f"<#{id}>"
        return "A restricted channel" if channel else "A channel"

    async def _read_channel(self, guild: discord.Guild, id: int, progress: _Progress) -> None:
        if (channel := guild.get_channel(id)) is None:
            raise Refusal("It has been deleted.")
        if reason := why_unreadable(self._bot, self._service, channel):
            raise Refusal(reason)
        reader = Reader(self._client, self._service, channel)
        await history.begin_training(self._service, reader.path)
        await self._follower.review(guild.id, [id])
        listed = set()
        async for channel_or_thread in self._client.with_threads(channel):
            with suppress(discord.NotFound):  # Deleted since it was listed.
                await self._read_pages(reader, id, thread_of(channel_or_thread), progress)
                listed.add(channel_or_thread.id)
        for thread in await self._service.pool.use(reader.path, Store.threads) - listed:
            if await self._client.is_deleted(thread):
                await reader.erase_deleted(thread)
        await history.end_training(self._service, reader.path)

    async def _read_pages(self, reader: Reader, channel: int, thread: int | None, progress: _Progress) -> None:
        cursor, newest_stored = await history.training_cursor(self._service, reader.path, thread)
        first = cursor
        while cursor != DONE:
            async with progress.turns, self._turns:
                cursor, read, learned = await reader.train(thread, cursor, newest_stored)
            progress.read, progress.learned = progress.read + read, progress.learned + learned
            first = first or cursor
            if thread is None and first > cursor > channel:  # Ids rise with time.
                progress.shares[channel] = (first - cursor) / (first - channel)


def _plan(settings: Settings, channels: list[int], progress_message: list[int]) -> None:
    settings.training, settings.progress_message = list(channels), progress_message
