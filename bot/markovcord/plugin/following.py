"""Following channels without gaps: after downtime, fetch what was missed and recheck the latest messages."""

import asyncio
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import discord
from discord.abc import GuildChannel
from discord.ext import commands

from markovcord.plugin.audience import can_read
from markovcord.plugin.messages import learns_in
from markovcord.plugin.reading import Reader, Source, active_sources, is_deleted, sources_of
from markovcord.service import bookmark
from markovcord.service.core import Service
from markovcord.service.erasure import Erasure, erase
from markovcord.service.health import log
from markovcord.service.history import DONE
from wordchain.errors import StoreError

_SERVERS_AT_ONCE = 2


class Follower:
    def __init__(self, bot: commands.Bot, service: Service) -> None:
        self._bot, self._service = bot, service
        self._sessions: dict[int, tuple[discord.Guild, int]] = {}
        self._quiet: dict[int, None] = {}  # Channels with nothing new, oldest first, waiting to be rechecked.
        self._turns = asyncio.Semaphore(_SERVERS_AT_ONCE)

    def session(self, guild: discord.Guild) -> int:
        """A number that stays the same while no event can have been missed."""
        known = self._sessions.get(guild.id)
        if known is None or known[0] is not guild:  # discord.py makes its guilds anew when it cannot resume.
            known = self._sessions[guild.id] = guild, 1 + secrets.randbits(62)
        return known[1]

    def interrupted(self, guild: discord.Guild) -> None:
        self._sessions.pop(guild.id, None)

    async def review(self, guild: discord.Guild, channels: Iterable[int]) -> None:
        """After a change of settings or permissions: follow the channels from now on, or not at all."""
        now = discord.utils.time_snowflake(discord.utils.utcnow())
        for channel in channels:
            path = self._service.folder.store(guild.id, channel)
            home = guild.get_channel(channel)
            if home and self._follows(home):
                self._service.writer.saw(guild.id, channel, self.session(guild), now)
            elif path.exists():
                await self._service.writer.flush(guild.id, channel)
                with suppress(StoreError):
                    await self._service.writer.write(path, bookmark.drop)

    async def catch_up(self, guild: discord.Guild) -> None:
        async with self._turns:
            for channel in self._service.folder.channels(guild.id):
                try:
                    await self._catch_up(guild, channel, self._service.folder.store(guild.id, channel))
                except StoreError as error:
                    self._service.health.report(error.path, error)
                except discord.HTTPException as error:
                    log.warning("Could not catch up on channel %d: %s", channel, error)

    async def recheck_one(self) -> None:
        """Edits and deletes during downtime leave no sign, so quiet channels are looked at too, at leisure."""
        if self._quiet:
            del self._quiet[channel := next(iter(self._quiet))]
            home = self._bot.get_channel(channel)
            if isinstance(home, GuildChannel) and isinstance(home, Source) and self._follows(home):
                reader = Reader(self._bot, self._service, home)
                if reader.path.exists():
                    await reader.backwards(home, None, train=False)

    def _follows(self, home: GuildChannel) -> bool:
        return learns_in(self._service, home) and can_read(home, home.guild.me)

    async def _catch_up(self, guild: discord.Guild, channel: int, path: Path) -> None:
        writer, session = self._service.writer, self.session(guild)
        if not path.exists():
            return
        if (home := guild.get_channel(channel)) is None:
            was_live = await self._service.pool.use(path, lambda store: store.note("session"))
            if was_live and await is_deleted(self._bot, channel):
                await erase(self._service, guild.id, Erasure("channel", channel=str(channel)))
            return
        if not self._follows(home):
            await writer.write(path, bookmark.drop)
            return
        if (owed := await writer.write(path, lambda store: bookmark.advance(store, session))) is None:
            return
        began = discord.utils.time_snowflake(discord.utils.utcnow())
        latest = [getattr(source, "last_message_id", None) for source in (home, *active_sources(home))]
        if all(id is not None and id <= owed for id in latest):
            self._quiet[channel] = None
        elif not await self._fill(home, owed):
            return
        writer.saw(guild.id, channel, session, began)
        if self.session(guild) == session:
            await writer.write(path, bookmark.settle)

    async def _fill(self, home: GuildChannel, owed: int) -> bool:
        """Returns whether the gap was read to its end."""
        reader = Reader(self._bot, self._service, home)
        async for source in sources_of(home, since=discord.utils.snowflake_time(owed)):
            if (source.last_message_id or owed + 1) > owed:
                await reader.backwards(source, owed + 1, train=False)
                after = owed
                while after != DONE:
                    if not (self._follows(home) and reader.path.exists()):
                        return False
                    after = await reader.forwards(source, after)
        return True
