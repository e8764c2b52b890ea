"""Following channels without gaps: after downtime, fetch what was missed and recheck the latest messages."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial

import discord
from discord.abc import GuildChannel
from discord.ext import commands

from markovcord.commands.context import Refusal
from markovcord.plugin.history import Reader, active_sources, is_deleted, sources_of, why_unreadable
from markovcord.plugin.messages import parent_channel_of
from markovcord.plugin.tasks import DISCORD_ERRORS
from markovcord.service import bookmark
from markovcord.service.core import Service
from markovcord.service.erasure import erase_deleted
from markovcord.service.health import log
from wordchain.errors import StoreError

_SERVERS_AT_ONCE = 2

Work = Callable[[], Awaitable[None]]


class Follower:
    def __init__(self, bot: commands.Bot, service: Service) -> None:
        self._bot, self._service = bot, service
        self._sessions: dict[int, tuple[discord.Guild | None, int]] = {}
        self._later: dict[int, Work] = {}  # What is left to do at leisure, by channel, oldest first.
        self._turns = asyncio.Semaphore(_SERVERS_AT_ONCE)

    def session(self, server: int) -> int:
        """A number that stays the same while no event can have been missed."""
        guild, known = self._bot.get_guild(server), self._sessions.get(server)
        if known is None or known[0] is not guild:  # discord.py makes its guilds anew when it cannot resume.
            known = self._sessions[server] = guild, 1 + secrets.randbits(62)
        return known[1]

    def interrupted(self, server: int) -> None:
        self._sessions.pop(server, None)

    async def review(self, server: int, channels: Iterable[int]) -> None:
        """After a change of settings or permissions: follow the channels from now on, or not at all."""
        writer, now = self._service.writer, discord.utils.time_snowflake(discord.utils.utcnow())
        for channel in channels:
            if self._followed(channel):
                writer.saw(server, channel, self.session(server), now)
                continue
            await writer.flush(server, channel)
            if (path := self._service.folder.store(server, channel)).exists():
                with suppress(StoreError):
                    await writer.write(path, bookmark.drop)

    async def catch_up(self, server: int) -> None:
        async with self._turns:
            for channel in self._service.folder.channels(server):
                await self._attempt(channel, partial(self._catch_up, server, channel))

    async def at_leisure(self) -> None:
        """Do one channel's share of what could wait."""
        if self._later:
            channel = next(iter(self._later))
            await self._attempt(channel, self._later.pop(channel))

    async def _attempt(self, channel: int, work: Work) -> None:
        try:
            await work()
        except (Refusal, discord.Forbidden, discord.NotFound):
            pass  # If the channel is still followed at the next start, its gap is still owed.
        except StoreError as error:
            self._service.health.report(error.path, error)
            self._later[channel] = work
        except DISCORD_ERRORS as error:
            log.warning("Could not catch up on channel %d, and will try again: %s", channel, error)
            self._later[channel] = work

    def _followed(self, channel: int) -> GuildChannel | None:
        home = parent_channel_of(self._bot.get_channel(channel))
        return home if home and not why_unreadable(self._bot, self._service, home) else None

    async def _catch_up(self, server: int, channel: int) -> None:
        service, path = self._service, self._service.folder.store(server, channel)
        guild, session = self._bot.get_guild(server), self.session(server)
        if guild is None or guild.unavailable or not path.exists():
            return
        if guild.get_channel(channel) is None:
            was_live = await service.pool.use(path, lambda store: store.metadata("session") is not None)
            if was_live and await is_deleted(self._bot, channel):
                await erase_deleted(service, server, channel)
        elif (home := self._followed(channel)) is None:
            await service.writer.write(path, bookmark.drop)
        elif owed := await service.writer.write(path, lambda store: bookmark.advance(store, session)):
            newest = await self._fill_in(home, owed)
            await service.writer.write(path, lambda store: bookmark.settle(store, session, newest))

    async def _fill_in(self, home: GuildChannel, owed: int) -> int:
        """Read the gap wherever there is a sign of one. Returns the newest id known."""
        known = [home, *active_sources(home)]
        newest = max(getattr(source, "last_message_id", None) or 0 for source in known)
        changed = [_has_changed(source, owed) for source in known]
        if any(changed):
            reader = Reader(self._bot, self._service, home)
            async for source in sources_of(home, since=discord.utils.snowflake_time(owed)):
                if _has_changed(source, owed):
                    with suppress(discord.NotFound):  # Deleted since it was listed.
                        await reader.fill_in(source, owed)
        if not all(changed):
            self._later[home.id] = partial(self._recheck, home.id, owed)
        return newest

    async def _recheck(self, channel: int, owed: int) -> None:
        """Edits, deletes and threads that have since been archived leave no sign."""
        if home := self._followed(channel):
            reader = Reader(self._bot, self._service, home)
            async for source in sources_of(home, since=discord.utils.snowflake_time(owed)):
                with suppress(discord.NotFound):
                    is_archived = isinstance(source, discord.Thread) and source.archived
                    await (reader.fill_in(source, owed) if is_archived else reader.recheck(source))


def _has_changed(source: object, since: int) -> bool:
    latest: int | None = getattr(source, "last_message_id", None)
    return latest is None or latest > since
