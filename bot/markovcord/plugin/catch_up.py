"""Following channels across gaps: fetching the messages that were missed, and starting the recheck of the rest."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import discord
from discord.abc import GuildChannel

from markovcord.commands.context import Refusal
from markovcord.plugin import recheck
from markovcord.plugin.history import HistoryClient, Reader, why_unreadable, with_active_threads
from markovcord.plugin.membership import Membership
from markovcord.plugin.messages import parent_channel_of, thread_of
from markovcord.plugin.permissions import is_visible, lacking
from markovcord.plugin.recheck import Rechecker
from markovcord.plugin.tasks import DISCORD_ERRORS
from markovcord.service import gaps
from markovcord.service.core import Service
from markovcord.service.erasure import erase_deleted
from markovcord.service.health import log
from wordchain.errors import StoreError

_SERVERS_AT_ONCE = 4
_REFUSED = Refusal, discord.Forbidden, discord.NotFound  # Trying again would not help.

Work = Callable[[], Awaitable[None]]


@dataclass(slots=True)
class _ServerGap:
    """Opt-outs can be typed in channels that have no store, and so no bookmark. This stands in for all of those."""

    session: int
    start: int  # The journal's `heard_until`.
    newest: int  # The newest message id heard of since.
    unread: set[int]  # Channels.


class Follower:
    def __init__(self, client: HistoryClient, service: Service, membership: Membership, rechecker: Rechecker) -> None:
        self._client, self._bot, self._service = client, client.bot, service
        self._membership, self._rechecker = membership, rechecker
        self._gaps: dict[int, _ServerGap] = {}
        self._later: dict[int, Work] = {}  # What can wait or must be tried again, by channel.
        self._turns = asyncio.Semaphore(_SERVERS_AT_ONCE)

    def heard(self, server: int, channel: int, message_id: int) -> int:
        """Record a message that has arrived live. Returns the session."""
        session = self._membership.session(server)
        self._service.confirmations.of(server, channel).heard(message_id)
        if (gap := self._gaps.get(server)) and gap.session == session:
            gap.newest = max(gap.newest, message_id)
        return session

    async def review(self, server: int, channels: Iterable[int]) -> None:
        """After a change of settings or permissions: follow the channels from now on, or not at all."""
        service = self._service
        for id in channels:
            channel = self._channel(server, id)
            if channel and is_visible(channel):
                self._rechecker.schedule(server, id)
            else:
                service.confirmations.reset(server, id)
            if channel and self._follows(channel):
                service.writer.advance_bookmark(server, id, self._membership.session(server), _now())
            else:
                service.writer.drop_bookmark(server, id)
        await service.writer.flush(server)

    async def catch_up(self, guild: discord.Guild) -> None:
        server, stored = guild.id, self._service.channels(guild.id)
        channels = list(dict.fromkeys([*stored, *(it.id for it in guild.channels if parent_channel_of(it))]))
        newest = max([server, *map(_last_message_id, [*guild.channels, *guild.threads])])
        start = self._service.journal.heard_until(server)
        gap = self._gaps[server] = _ServerGap(self._membership.session(server), start, newest, set(channels))
        for channel in stored:
            self._rechecker.schedule(server, channel)
        async with self._turns:
            for channel in channels:
                await self._attempt(channel, partial(self._catch_up, server, channel, gap))
        await self.save()

    async def at_leisure(self) -> None:
        """Do what could wait, and try again what failed."""
        while self._service.writer.overflowed:
            server, channel = self._service.writer.overflowed.pop()
            if gap := self._gaps.get(server):
                self._later[channel] = partial(self._catch_up, server, channel, gap)
        for channel in list(self._later):
            if work := self._later.pop(channel, None):
                await self._attempt(channel, work)
            await asyncio.sleep(recheck.PAGE_SECONDS)

    async def save(self) -> None:
        """Record how far each server has been heard without a gap."""
        for server, gap in self._gaps.items():
            if gap.newest > gap.start and not gap.unread:
                self._service.journal.set_heard_until(server, gap.newest)
                gap.start = gap.newest

    async def _attempt(self, channel: int, work: Work) -> None:
        try:
            await work()
        except _REFUSED:
            pass
        except StoreError:  # The write that failed has reported it.
            self._later[channel] = work
        except DISCORD_ERRORS as error:
            log.warning("Could not catch up on channel %d, and will try again: %s", channel, error)
            self._later[channel] = work

    async def _catch_up(self, server: int, id: int, gap: _ServerGap) -> None:
        guild = self._membership.guild(server)
        if guild is None or guild.unavailable or self._gaps[server] is not gap:
            return
        self._service.settings.get(server)  # If they cannot be read, this waits until they can.
        if channel := self._channel(server, id):
            with suppress(*_REFUSED):  # The channel's bookmark keeps its gap for next time.
                await self._read_gap(channel, gap)
        else:
            await self._erase_if_deleted(server, id)
        gap.unread.discard(id)

    async def _read_gap(self, channel: GuildChannel, gap: _ServerGap) -> None:
        writer, path = self._service.writer, self._service.folder.store(channel.guild.id, channel.id)
        bookmarked = None
        if not self._follows(channel):
            writer.drop_bookmark(channel.guild.id, channel.id)
        elif path.exists():
            bookmarked = await writer.write(path, lambda store: gaps.resume_bookmark(store, gap.session, _now()))
        after = bookmarked or gap.start
        if not after or lacking(channel, channel.guild.me):
            return
        newest = max(map(_last_message_id, [channel, *with_active_threads(channel)]))
        if newest > after:
            await self._fill_in(channel, after)
        elif isinstance(channel, discord.TextChannel | discord.ForumChannel):
            # A thread that has since been archived leaves no sign.
            self._later[channel.id] = partial(self._fill_in, channel, after)
        if bookmarked and path.exists() and (channel.guild.id, channel.id) not in writer.overflowed:
            await writer.write(path, lambda store: gaps.close_gap(store, gap.session, newest))

    async def _erase_if_deleted(self, server: int, channel: int) -> None:
        """A store that was only ever imported into stays, since its channel may be long gone."""
        path = self._service.folder.store(server, channel)
        was_followed = path.exists() and await self._service.pool.use(path, gaps.was_ever_followed)
        if was_followed and await self._client.is_deleted(channel):
            await erase_deleted(self._service, server, channel)

    async def _fill_in(self, channel: GuildChannel, after: int) -> None:
        reader, since = Reader(self._client, self._service, channel), discord.utils.snowflake_time(after)
        async for each in self._client.with_threads(channel, since):
            with suppress(discord.NotFound):  # Deleted since it was listed.
                await reader.fill_in(thread_of(each), after, _last_message_id(each), is_private=False)
        async for thread in self._client.private_threads(channel, since):
            with suppress(discord.NotFound, discord.Forbidden):  # The bot may have been taken out of it.
                await reader.fill_in(thread.id, after, _last_message_id(thread), is_private=True)

    def _channel(self, server: int, channel: int) -> GuildChannel | None:
        guild = self._membership.guild(server)
        return parent_channel_of(guild.get_channel(channel)) if guild else None

    def _follows(self, channel: GuildChannel) -> bool:
        return not why_unreadable(self._bot, self._service, channel)


def _now() -> int:
    """As a message id."""
    return discord.utils.time_snowflake(discord.utils.utcnow())


def _last_message_id(channel_or_thread: object) -> int:
    return getattr(channel_or_thread, "last_message_id", None) or 0
