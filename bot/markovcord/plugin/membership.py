"""The bot's presence in servers: joining, leaving, and the gateway sessions in between."""

import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta

import discord

from markovcord.commands.help import greeting
from markovcord.plugin.output import sending
from markovcord.plugin.permissions import member_role
from markovcord.plugin.tasks import DISCORD_ERRORS, uninterrupted
from markovcord.service.core import Service
from markovcord.settings import Settings
from wordchain.errors import StoreError

_NEWLY = timedelta(days=7)  # An invitation accepted while the bot was offline still gets the greeting.


class Membership:
    """discord.py makes its Guild objects anew whenever it cannot resume, so a new object means a gap."""

    def __init__(self, bot: discord.Client, service: Service) -> None:
        self._bot, self._service = bot, service
        self._sessions: dict[int, tuple[discord.Guild | None, int]] = {}
        self._at_last_connect: dict[int, discord.Guild] = {}
        self._left: dict[int, discord.Guild] = {}  # A sharded discord.py keeps servers that it left while disconnected.

    def guild(self, server: int) -> discord.Guild | None:
        """The server, if the bot is in it."""
        guild = self._bot.get_guild(server)
        return None if guild is self._left.get(server) else guild

    def session(self, server: int) -> int:
        """A number that stays the same while no event can have been missed."""
        guild, known = self._bot.get_guild(server), self._sessions.get(server)
        if known is None or known[0] is not guild:
            self._service.confirmations.reset(server)
            known = self._sessions[server] = guild, 1 + secrets.randbits(62)
        return known[1]

    def interrupted(self, server: int) -> None:
        self._sessions.pop(server, None)
        self._service.confirmations.reset(server)

    def shard_connected(self, shard: int) -> list[int]:
        """A shard has begun a new session. Returns the servers that Discord no longer lists for it."""
        left = []
        for guild in self._bot.guilds:
            if guild.shard_id == shard:
                if guild is self._at_last_connect.get(guild.id):
                    self._left[guild.id] = guild
                    left.append(guild.id)
                self._at_last_connect[guild.id] = guild
        return left

    async def arrive(self, guild: discord.Guild, prefix: str, *, was_invited: bool) -> None:
        """Record that the bot is in the server, which calls off any erasure of it, and greet a new one."""
        self._at_last_connect[guild.id] = guild
        self._left.pop(guild.id, None)
        before = self._service.settings.get(guild.id)
        if before.joined_as == guild.me.id and before.removed_at is None:
            return

        def change(settings: Settings) -> None:
            settings.joined_as, settings.removed_at = guild.me.id, None

        with suppress(StoreError):  # It holds in memory, and is saved later.
            await self._service.update(guild.id, change)
        joined_at = guild.me.joined_at
        if was_invited or (joined_at and discord.utils.utcnow() - joined_at < _NEWLY):
            role = member_role(before, guild)
            await _post(guild, greeting(prefix, self._service.config.tools_name, role.mention if role else None))

    async def leave(self, server: int) -> None:
        """Start the seven days. Nothing said while the bot is away is learned if it comes back."""
        service, now = self._service, time.time()

        def change(settings: Settings) -> None:
            settings.removed_at, settings.training = settings.removed_at or now, []

        self.interrupted(server)
        for channel in service.channels(server):
            service.writer.drop_bookmark(server, channel)
        await service.update(server, change)
        await service.writer.flush(server)

    async def find_removals(self, servers: Iterable[int]) -> None:
        """Notice servers that removed the bot while it was offline. Discord still lists one that is merely down."""
        me = self._bot.user
        for server in servers:
            with suppress(StoreError):
                settings = self._service.settings.get(server)
                was_here = me is not None and settings.joined_as == me.id and settings.removed_at is None
                if was_here and self.guild(server) is None:
                    await self.leave(server)


async def _post(guild: discord.Guild, text: str) -> None:
    """In the first channel that it can post in, preferring one that everyone sees."""
    channels = filter(None, [guild.system_channel, *guild.text_channels])
    if usable := [channel for channel in channels if channel.permissions_for(guild.me).send_messages]:
        channel = max(usable, key=lambda channel: channel.permissions_for(guild.default_role).view_channel)
        with suppress(*DISCORD_ERRORS):
            await uninterrupted(channel.send(**sending(text)))
