"""Reading history from Discord, for training, catching up and rechecking."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from datetime import datetime
from functools import partial
from typing import NamedTuple, TypeVar

import discord
from discord.abc import GuildChannel
from discord.ext import commands

from markovcord.commands.context import Refusal
from markovcord.plugin.messages import (
    MessageKind,
    as_learned,
    classify,
    is_private_thread,
    learns_in,
    parent_channel_of,
)
from markovcord.plugin.permissions import lacking
from markovcord.plugin.tasks import uninterrupted
from markovcord.service import erasure, history, members
from markovcord.service.core import Service
from markovcord.service.history import DONE, Page

T = TypeVar("T")

PAGE = 100
REQUESTS_PER_WINDOW, REQUEST_WINDOW = 25, 1.0
"""Discord allows a bot 50 requests a second in all. The rest are left for answers, and for a host bot."""

NO_INTENT = "I can't read messages. Whoever runs the bot should turn on the Message Content intent."

_ERASED = "It was erased meanwhile."
_UNKNOWN_CHANNEL, _UNKNOWN_MESSAGE = 10003, 10008
_ASKED_AFTER_EMPTY_PAGE = 20

ChannelOrThread = discord.TextChannel | discord.VoiceChannel | discord.StageChannel | discord.Thread


class HistoryClient:
    """Every request for history goes through here, so that together they keep to one rate and none is cancelled."""

    def __init__(self, bot: commands.Bot) -> None:
        self.bot = bot
        self._slots = asyncio.Semaphore(REQUESTS_PER_WINDOW)

    async def page(
        self, server: int, channel_or_thread: int, before: int | None, after: int | None
    ) -> list[discord.Message]:
        """A page may be short without being the last."""
        channel = self.bot.get_channel(channel_or_thread)
        if not isinstance(channel, ChannelOrThread):  # An archived thread is not cached.
            source: discord.abc.Messageable = self.bot.get_partial_messageable(channel_or_thread, guild_id=server)
        else:
            source = channel
        end, start = (discord.Object(id) if id else None for id in (before, after))
        return await self._request(lambda: _listed(source.history(limit=PAGE, before=end, after=start)))

    async def message(self, server: int, channel_or_thread: int, id: int) -> discord.Message | None:
        """None if Discord says that there is no such message."""
        try:
            return await self._request(
                lambda: self.bot.get_partial_messageable(channel_or_thread, guild_id=server).fetch_message(id)
            )
        except discord.NotFound as error:
            if error.code != _UNKNOWN_MESSAGE:
                raise
            return None

    async def is_deleted(self, channel_or_thread: int) -> bool:
        """Only Discord's own word counts."""
        try:
            await self._request(lambda: self.bot.fetch_channel(channel_or_thread))
        except (discord.NotFound, discord.Forbidden) as error:
            return is_unknown_channel(error)
        return False

    async def with_threads(
        self, channel: GuildChannel, since: datetime | None = None
    ) -> AsyncIterator[ChannelOrThread]:
        """The channel and its public threads, archived ones too unless that happened before `since`."""
        active = [each for each in with_active_threads(channel) if not is_private_thread(each)]
        for channel_or_thread in active:
            yield channel_or_thread
        if isinstance(channel, discord.TextChannel | discord.ForumChannel):
            async for thread in self._archived(channel.archived_threads, since):
                if thread not in active and not thread.is_private():
                    yield thread

    async def private_threads(self, channel: GuildChannel, since: datetime) -> AsyncIterator[ChannelOrThread]:
        """Those that the bot can read, archived ones too unless that happened before `since`."""
        for active in filter(is_private_thread, with_active_threads(channel)):
            yield active
        if isinstance(channel, discord.TextChannel) and not channel.is_news():
            joined = not channel.permissions_for(channel.guild.me).manage_threads
            listing = partial(channel.archived_threads, private=True, joined=joined)
            async for thread in self._archived(listing, since, is_by_id=joined):
                yield thread

    async def _archived(
        self, listing: Callable[..., AsyncIterator[discord.Thread]], since: datetime | None, *, is_by_id: bool = False
    ) -> AsyncIterator[discord.Thread]:
        """Discord lists the latest to be archived first, but the threads that the bot has joined by their ids."""
        before: discord.Thread | datetime | None = None
        while True:
            threads = await self._request(partial(_listed, listing(limit=PAGE, before=before)))
            for thread in threads:
                if since is None or thread.archive_timestamp >= since:
                    yield thread
                elif not is_by_id:
                    return
            if len(threads) < PAGE:  # Here discord.py stops short only when Discord says that there are no more.
                return
            before = threads[-1] if is_by_id else threads[-1].archive_timestamp

    async def _request(self, send: Callable[[], Awaitable[T]]) -> T:
        """A request keeps its slot until a window after its answer, so no window can see more than there are slots."""

        async def in_slot() -> T:
            try:
                return await send()
            finally:
                asyncio.get_running_loop().call_later(REQUEST_WINDOW, self._slots.release)

        await self._slots.acquire()
        return await uninterrupted(in_slot())


async def _listed(items: AsyncIterator[T]) -> list[T]:
    return [item async for item in items]


def is_unknown_channel(error: discord.HTTPException) -> bool:
    return error.code == _UNKNOWN_CHANNEL


def with_active_threads(channel: GuildChannel) -> list[ChannelOrThread]:
    threads = [it for it in channel.guild.threads if it.parent_id == channel.id]
    return [channel, *threads] if isinstance(channel, ChannelOrThread) else list(threads)


def why_unreadable(bot: commands.Bot, service: Service, channel: GuildChannel) -> str | None:
    """Why the channel's history may not be learned, if there is a reason."""
    if not bot.intents.message_content:  # Every message would seem to be empty.
        return NO_INTENT
    return _missing_permissions(channel) or (None if learns_in(service, channel) else "Learning is off there.")


def _missing_permissions(channel: GuildChannel) -> str | None:
    missing = lacking(channel, channel.guild.me)
    return f"I need {' and '.join(missing)} there." if missing else None


class TrainedPage(NamedTuple):
    cursor: int  # Where the next page ends, or DONE.
    read: int
    learned: int


class Reader:
    """Brings one channel's store into line with its history. Raises Refusal once it no longer may.

    A `thread` of None stands for the channel itself.
    """

    def __init__(self, client: HistoryClient, service: Service, channel: GuildChannel) -> None:
        self._client, self._bot, self._service, self._channel = client, client.bot, service, channel
        self._server = channel.guild.id
        self.path = service.folder.store(self._server, channel.id)
        self.confirmed = service.confirmations.of(self._server, channel.id)

    async def fill_in(self, thread: int | None, after: int, last: int, *, is_private: bool) -> None:
        """Read what was said between two ids. Opting out or in counts anywhere; chat is learned where it would be."""
        while after < last:
            page = await self._fetch(thread, after=after)
            if not page.ids:
                if await self._client.message(self._server, thread or self._channel.id, last):
                    raise ConnectionError("Discord left out part of the history")
                return
            for command in page.opt_ins:
                await members.honour_missed_opt_in(self._service, self._server, command)
            for command in page.opt_outs:
                await members.honour_missed_opt_out(self._service, self._server, command)
            if not is_private and self.path.exists() and self._may_learn():
                await self._reconcile(page, range(after + 1, max(page.ids)))
                await history.fill_in(self._service, self.path, page)
            after = max(page.ids)

    async def recheck(self, thread: int | None, before: int) -> int:
        """Apply the edits and deletes that the page before an id shows, and learn nothing. Returns its oldest id."""
        page = await self._fetch(thread, before=before)
        oldest = min(page.ids, default=0)
        await self._reconcile(page, range(oldest, before))
        return oldest

    async def train(self, thread: int | None, before: int | None, newest_stored: int) -> TrainedPage:
        """Learn the page before an id, or the latest, which proves nothing about messages after `newest_stored`."""
        self._check_training()
        self.confirmed = self._service.confirmations.of(self._server, self._channel.id)
        page = await self._fetch(thread, before=before)
        self._check_training()
        end = before or newest_stored + 1
        missing, found = await self._reconcile(page, range(min(page.ids, default=0), end))
        if page.ids:
            cursor = min(page.ids)
        elif found:
            raise Refusal("Discord left out part of the history. Train again to carry on from there.")
        else:
            cursor = min(missing, default=DONE)
        self._check_training()
        return TrainedPage(cursor, len(page.ids), await history.train_on(self._service, self.path, page, cursor))

    async def confirm(self, thread: int | None, id: int) -> bool:
        """Ask Discord about one stored message, and apply the answer. Returns whether it still exists."""
        message = await self._client.message(self._server, thread or self._channel.id, id)
        if message is None:
            self._service.writer.delete(self._server, self._channel.id, [id])
        else:
            page = await self._as_page(thread, [message])
            await history.apply_edits(self._service, self.path, page, learns_text=self._may_learn())
        self.confirmed.add(id, thread)
        return message is not None

    async def erase_deleted(self, thread: int | None) -> None:
        await erasure.erase_deleted(self._service, self._server, self._channel.id, thread)

    async def _reconcile(self, page: Page, ids: range) -> tuple[list[int], bool]:
        """Apply what a page shows about a range of ids.

        Returns the stored messages that it left out, and whether Discord has any of them after all. Without Read
        Message History every page is empty, so an empty one is never believed.
        """
        service = self._service
        await history.flush(service, self.path)
        await history.apply_edits(service, self.path, page, learns_text=self._may_learn())
        for id in page.ids:
            self.confirmed.add(id, page.thread)
        limit = -1 if page.ids else _ASKED_AFTER_EMPTY_PAGE
        missing = await history.missing_from(service, self.path, page, ids, limit)
        ends, between = {*missing[:1], *missing[-1:]}, missing[1:-1]
        found = await self._any_exists(page.thread, ends)
        if found or not page.ids:
            found |= await self._any_exists(page.thread, between)
        elif between:  # A purge, say. Asking about each would use up the requests that replies need.
            service.writer.erase_missing(self._server, self._channel.id, between)
        return missing, found

    async def _any_exists(self, thread: int | None, ids: Iterable[int]) -> bool:
        exists = [await self.confirm(thread, id) for id in ids]
        return any(exists)

    async def _fetch(self, thread: int | None, *, before: int | None = None, after: int | None = None) -> Page:
        if reason := _missing_permissions(self._current_channel()):
            raise Refusal(reason)
        return await self._as_page(
            thread, await self._client.page(self._server, thread or self._channel.id, before, after)
        )

    async def _as_page(self, thread: int | None, messages: list[discord.Message]) -> Page:
        page = Page(thread, [message.id for message in messages], [], [], [], [])
        for message in messages:
            kind = await classify(self._bot, self._service, message)
            if kind is MessageKind.CHAT:
                page.chat.append(as_learned(message, thread))
            elif kind is not MessageKind.AUTOMATIC:
                page.commands.append(as_learned(message, thread, with_text=False))
            if kind is MessageKind.OPT_OUT:
                page.opt_outs.append(page.commands[-1])
            elif kind is MessageKind.OPT_IN:
                page.opt_ins.append(page.commands[-1])
        return page

    def _may_learn(self) -> bool:
        return not why_unreadable(self._bot, self._service, self._current_channel())

    def _check_training(self) -> None:
        if not self.path.exists() or self._channel.id not in self._service.settings.get(self._server).training:
            raise Refusal(_ERASED)
        if reason := why_unreadable(self._bot, self._service, self._current_channel()):
            raise Refusal(reason)

    def _current_channel(self) -> GuildChannel:
        """A new session brings new channel objects, and has none for a moment."""
        self._channel = parent_channel_of(self._bot.get_channel(self._channel.id)) or self._channel
        return self._channel
