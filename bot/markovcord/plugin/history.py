"""Fetching history from Discord, for training and for catching up."""

from collections.abc import AsyncIterator
from datetime import datetime

import discord
from discord.abc import GuildChannel
from discord.ext import commands

from markovcord.commands.context import Refusal
from markovcord.plugin.messages import Kind, as_learned, kind_of, learns_in, parent_channel_of, thread_of
from markovcord.plugin.permissions import lacking
from markovcord.service import history
from markovcord.service.core import Service
from markovcord.service.erasure import erase_deleted
from markovcord.service.history import DONE, Page

PAGE = 100
NO_INTENT = "I can't read messages. Whoever runs the bot should turn on the Message Content intent."

_MOST_DOUBTS = 200  # Messages asked about one by one, after an empty page.
_ERASED = "It was erased meanwhile."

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


def why_unreadable(bot: commands.Bot, service: Service, home: GuildChannel) -> str | None:
    """Why the channel's history may not be read, if there is a reason."""
    if not bot.intents.message_content:  # Every message would seem to have been emptied.
        return NO_INTENT
    if missing := lacking(home, home.guild.me):
        return f"I need {' and '.join(missing)} there."
    return None if learns_in(service, home) else "Learning is off there."


class Reader:
    """Reads one channel's history into its store. Raises Refusal once it no longer may."""

    def __init__(self, bot: commands.Bot, service: Service, home: GuildChannel) -> None:
        self._bot, self._service, self._home = bot, service, home
        self.path = service.folder.store(home.guild.id, home.id)

    async def fill_in(self, source: Source, after: int) -> None:
        """Learn what was missed after an id, and recheck the messages before it."""
        await self.recheck(source, after + 1)
        while after != DONE:
            page = await self._fetch(source, after=after)
            await history.fill_in(self._service, self.path, page)
            after = max(page.ids) if len(page.ids) == PAGE else DONE

    async def recheck(self, source: Source, before: int | None = None) -> None:
        """Bring the store into line with the latest page, or the one before an id."""
        page, _ = await self._page_before(source, before)
        await history.reconcile(self._service, self.path, page)

    async def train(self, source: Source, before: int | None) -> tuple[int, int, int]:
        """Learn a page. Returns where to go on from (or DONE), and how many messages were read and how many new."""
        page, cursor = await self._page_before(source, before)
        if self._home.id not in self._service.settings.get(self._home.guild.id).training:
            raise Refusal(_ERASED)
        return cursor, len(page.ids), await history.train_on(self._service, self.path, page, cursor)

    async def drop_deleted_threads(self, listed: set[int]) -> None:
        for thread in await history.stored_threads(self._service, self.path) - listed:
            if await is_deleted(self._bot, thread):
                await erase_deleted(self._service, self._home.guild.id, self._home.id, thread)

    async def _page_before(self, source: Source, before: int | None) -> tuple[Page, int]:
        """The page, with what it proves, and where the next one ends. It proves nothing of what is stored later."""
        self._check()
        stored = await history.newest_ids(self._service, self.path, thread_of(source), before, _MOST_DOUBTS)
        page = await self._fetch(source, before=before)
        cursor = min(page.ids) if len(page.ids) == PAGE else DONE
        if page.ids:
            return page._replace(whole=range(cursor, max(stored, default=0) + 1)), cursor
        for id in stored:  # An empty page proves nothing, so ask about each message.
            if not await self._is_gone(source, id):
                raise Refusal("Discord left out part of the history. Train again to carry on from there.")
            self._service.writer.delete(self._home.guild.id, self._home.id, [id])
        return page, cursor

    async def _fetch(self, source: Source, before: int | None = None, after: int | None = None) -> Page:
        page = Page(thread_of(source), [], [], [])
        end, start = (discord.Object(id) if id else None for id in (before, after))
        async for message in source.history(limit=PAGE, before=end, after=start):
            page.ids.append(message.id)
            kind = await kind_of(self._bot, self._service, message)
            if kind is Kind.CHAT:
                page.chat.append(as_learned(message, page.thread))
            elif kind is not Kind.AUTOMATIC:
                page.commands.append(as_learned(message, page.thread, with_text=False))
        self._check()
        return page

    def _check(self) -> None:
        # A new session brings new channel objects, and has none for a moment.
        self._home = parent_channel_of(self._bot.get_channel(self._home.id)) or self._home
        if reason := why_unreadable(self._bot, self._service, self._home) if self.path.exists() else _ERASED:
            raise Refusal(reason)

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
