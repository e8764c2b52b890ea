"""Fetching history from Discord, for training and for catching up."""

from collections.abc import AsyncIterator
from datetime import datetime

import discord
from discord.abc import GuildChannel
from discord.ext import commands

from markovcord.plugin.messages import Kind, as_learned, kind_of, thread_of
from markovcord.service import history
from markovcord.service.core import Service
from markovcord.service.erasure import Erasure, erase
from markovcord.service.history import DONE, Page

PAGE = 100
_MOST_DOUBTS = 200  # Messages asked about one by one, at each end of a history.

Source = discord.TextChannel | discord.VoiceChannel | discord.StageChannel | discord.Thread


async def sources_of(home: GuildChannel, since: datetime | None = None) -> AsyncIterator[Source]:
    """The channel and its public threads, archived ones too unless that happened before `since`."""
    seen = set()
    for source in active_sources(home):
        seen.add(source.id)
        yield source
    if isinstance(home, discord.TextChannel | discord.ForumChannel):
        async for thread in home.archived_threads(limit=None):
            if since and thread.archive_timestamp < since:
                return
            if thread.id not in seen and not thread.is_private():
                yield thread


def active_sources(home: GuildChannel) -> list[Source]:
    threads = [thread for thread in home.guild.threads if thread.parent_id == home.id and not thread.is_private()]
    return [home, *threads] if isinstance(home, Source) else list(threads)


class Reader:
    """Reads one channel's history into its store."""

    def __init__(self, bot: commands.Bot, service: Service, home: GuildChannel) -> None:
        self._bot, self._service, self._home = bot, service, home
        self.path = service.folder.store(home.guild.id, home.id)

    async def forwards(self, source: Source, after: int) -> int:
        """Learn the page after an id. Returns where to go on from, or DONE."""
        page = await self._fetch(source, after=discord.Object(after))
        await history.take(self._service, self.path, page, learn=True)
        return max(page.ids) if len(page.ids) == PAGE else DONE

    async def backwards(self, source: Source, before: int | None, *, train: bool) -> tuple[int, int, int]:
        """Bring the store into line with the page before an id. Only training learns from it and keeps its place.

        Returns where to go on from (or DONE), and how many messages were read and how many learned.
        """
        thread = thread_of(source)
        page = await self._fetch(source, before=discord.Object(before) if before else None)
        cursor = min(page.ids) if len(page.ids) == PAGE else DONE
        # A page proves nothing beyond its own newest message, and an empty one proves nothing at all.
        whole = range(cursor, max(page.ids)) if page.ids else range(0)
        doubts = await history.stored_ids(self._service, self.path, thread, max(page.ids, default=0) + 1, before)
        for id in doubts[-_MOST_DOUBTS:]:
            if await self._is_gone(source, id):
                self._service.writer.delete(self._home.guild.id, self._home.id, [id])
            elif not page.ids:
                break
        learned = await history.take(
            self._service, self.path, page, learn=train, whole=whole, cursor=cursor if train else None
        )
        return cursor, len(page.ids), learned

    async def drop_deleted_threads(self, listed: set[int]) -> None:
        for thread in await history.stored_threads(self._service, self.path) - listed:
            if await is_deleted(self._bot, thread):
                await erase(self._service, self._home.guild.id, Erasure("thread", str(thread), str(self._home.id)))

    async def _fetch(
        self, source: Source, before: discord.Object | None = None, after: discord.Object | None = None
    ) -> Page:
        page = Page(thread_of(source), [], [], [])
        async for message in source.history(limit=PAGE, before=before, after=after):
            page.ids.append(message.id)
            kind = await kind_of(self._bot, self._service, message)
            if kind is Kind.CHAT:
                page.chat.append(as_learned(message, page.thread))
            elif kind is not Kind.AUTOMATIC:
                page.commands.append(as_learned(message, page.thread, with_text=False))
        return page

    async def _is_gone(self, source: Source, id: int) -> bool:
        try:
            await source.fetch_message(id)
        except discord.NotFound as error:
            return error.code == 10008  # Unknown Message.
        return False


async def is_deleted(bot: commands.Bot, channel: int) -> bool:
    """Only Discord's own word counts."""
    try:
        await bot.fetch_channel(channel)
    except discord.HTTPException as error:
        return error.code == 10003  # Unknown Channel.
    return False
