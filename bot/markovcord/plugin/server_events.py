"""Servers coming and going, and changes to their channels and roles."""

import discord
from discord.abc import GuildChannel

from markovcord.plugin import membership
from markovcord.plugin.components import Components
from markovcord.service.erasure import erase_deleted


class ServerEvents:
    def __init__(self, parts: Components) -> None:
        self._components, self._service, self._follower, self._tasks = parts, parts.service, parts.follower, parts.tasks

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        await erase_deleted(self._service, event.guild_id, event.parent_id, event.thread_id)

    async def on_guild_channel_delete(self, channel: GuildChannel) -> None:
        await erase_deleted(self._service, channel.guild.id, channel.id)

    async def on_guild_channel_update(self, _: GuildChannel, channel: GuildChannel) -> None:
        await self._follower.review(channel.guild.id, [channel.id])

    async def on_guild_role_update(self, _: discord.Role, role: discord.Role) -> None:
        if role in role.guild.me.roles:
            await self._review(role.guild.id)

    async def on_guild_role_delete(self, role: discord.Role) -> None:
        await self._review(role.guild.id)

    async def on_member_update(self, _: discord.Member, member: discord.Member) -> None:
        if member == member.guild.me:
            await self._review(member.guild.id)

    async def on_guild_join(self, guild: discord.Guild) -> None:
        self._tasks.start("join a server", self._arrive(guild, was_invited=True))

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self._tasks.start("catch up on a server", self._arrive(guild, was_invited=False))

    async def on_guild_unavailable(self, guild: discord.Guild) -> None:
        self._follower.interrupted(guild.id)

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        self._follower.interrupted(guild.id)
        self._tasks.start("leave a server", membership.leave(self._service, guild.id))

    async def on_ready(self) -> None:
        self._tasks.start("list the servers", self._find_removals())

    async def replay(self) -> None:
        """Make up for the events that came before the cog was loaded."""
        for guild in self._components.bot.guilds:
            if not guild.unavailable:
                await self.on_guild_available(guild)
        if self._components.bot.is_ready():
            await self.on_ready()

    async def _arrive(self, guild: discord.Guild, *, was_invited: bool) -> None:
        await membership.arrive(self._service, guild, self._components.prefix, was_invited=was_invited)
        self._components.trainer.resume(guild)
        await self._follower.catch_up(guild.id)

    async def _find_removals(self) -> None:
        await membership.find_removals(
            self._service, self._components.bot, await self._components.housekeeping.servers()
        )

    async def _review(self, server: int) -> None:
        await self._follower.review(server, self._service.channels(server))
