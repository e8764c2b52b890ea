"""Everything that the bot hears from Discord, through discord.py's public listeners."""

import inspect
from collections.abc import Collection

import discord
from discord.abc import GuildChannel

from markovcord.plugin.components import Components
from markovcord.plugin.conversation import converse
from markovcord.plugin.messages import (
    MessageKind,
    as_learned,
    classify,
    is_private_thread,
    learns_in,
    parent_channel_of,
    thread_of,
)
from markovcord.plugin.permissions import is_visible
from markovcord.service.erasure import erase_deleted
from markovcord.service.journal import ANY_CHANNEL
from markovcord.service.members import honour_missed_opt_out


class Listeners:
    """Each method whose name starts with `on_` listens to the event of that name."""

    def __init__(self, components: Components) -> None:
        self._components, self._bot, self._service = components, components.bot, components.service
        self._writer, self._tasks = components.service.writer, components.tasks
        self._membership, self._follower = components.membership, components.follower
        self._listeners = [method for name, method in inspect.getmembers(self) if name.startswith("on_")]

    async def start(self) -> None:
        """Start the components and listen, making up for the events that came before the cog was loaded."""
        await self._components.start()
        for listener in self._listeners:
            self._bot.add_listener(listener)
        for guild in self._bot.guilds:
            if not guild.unavailable:
                await self.on_guild_available(guild)
        if self._bot.is_ready():
            await self.on_ready()

    async def stop(self) -> None:
        for listener in self._listeners:
            self._bot.remove_listener(listener)
        await self._components.stop()

    # Messages

    async def on_message(self, message: discord.Message) -> None:
        if (channel := parent_channel_of(message.channel)) is None:
            return
        server = channel.guild.id
        session = self._follower.heard(server, channel.id, message.id)
        kind = await classify(self._bot, self._service, message)
        if kind is MessageKind.OPT_OUT and self._bot.get_channel(channel.id) is None:
            # The channel or the server has gone since it was typed, so it will not be run as a command.
            await honour_missed_opt_out(self._service, server, as_learned(message, None, with_text=False))
        if learns_in(self._service, channel):
            if kind is MessageKind.CHAT and not is_private_thread(message.channel):
                self._writer.learn(server, channel.id, as_learned(message, thread_of(message.channel)))
            self._writer.advance_bookmark(server, channel.id, session, message.id)
        if kind is MessageKind.CHAT or kind is MessageKind.ADDRESSED:
            converse(self._components, message, channel, is_addressed=kind is MessageKind.ADDRESSED)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        message, channel_or_thread = event.message, self._bot.get_channel(event.channel_id)
        if event.guild_id is None or message.edited_at is None:  # A pin or a link preview.
            return
        if (kind := await classify(self._bot, self._service, message)) is MessageKind.AUTOMATIC:
            return
        channel = parent_channel_of(channel_or_thread)
        with_text = kind is MessageKind.CHAT and channel is not None and learns_in(self._service, channel)
        edited = as_learned(message, thread_of(channel_or_thread), with_text=with_text)
        self._writer.edit(event.guild_id, channel.id if channel else ANY_CHANNEL, edited)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._delete(event.guild_id, event.channel_id, [event.message_id])

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        self._delete(event.guild_id, event.channel_id, event.message_ids)

    def _delete(self, server: int | None, channel_or_thread: int, ids: Collection[int]) -> None:
        if server is not None:
            channel = parent_channel_of(self._bot.get_channel(channel_or_thread))  # An archived thread is not cached.
            self._writer.delete(server, channel.id if channel else ANY_CHANNEL, ids)

    # Channels and permissions

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        await erase_deleted(self._service, event.guild_id, event.parent_id, event.thread_id)

    async def on_guild_channel_delete(self, channel: GuildChannel) -> None:
        await erase_deleted(self._service, channel.guild.id, channel.id)

    # discord.py updates its objects in place, so by the time a listener runs, a channel that was hidden may be
    # visible again. Only the `before` of the second event shows that there was a gap.

    async def on_guild_channel_update(self, before: GuildChannel, channel: GuildChannel) -> None:
        if not is_visible(before):
            self._service.confirmations.reset(channel.guild.id, channel.id)
        await self._follower.review(channel.guild.id, [channel.id])

    async def on_guild_role_update(self, before: discord.Role, role: discord.Role) -> None:
        gained = role.permissions & ~before.permissions
        if role in role.guild.me.roles and (gained.view_channel or gained.administrator):
            self._service.confirmations.reset(role.guild.id)
        if before.permissions != role.permissions:
            await self._review(role.guild.id)

    async def on_guild_role_delete(self, role: discord.Role) -> None:
        await self._review(role.guild.id)

    async def on_member_update(self, before: discord.Member, member: discord.Member) -> None:
        if member == member.guild.me:
            for channel in member.guild.channels:
                if not channel.permissions_for(before).view_channel:
                    self._service.confirmations.reset(member.guild.id, channel.id)
            await self._review(member.guild.id)

    async def _review(self, server: int) -> None:
        await self._follower.review(server, self._service.channels(server))

    # Servers and sessions

    async def on_guild_join(self, guild: discord.Guild) -> None:
        self._tasks.start("join a server", self._arrive(guild, was_invited=True))

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self._tasks.start("catch up on a server", self._arrive(guild, was_invited=False))

    async def on_guild_unavailable(self, guild: discord.Guild) -> None:
        self._membership.interrupted(guild.id)

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        self._tasks.start("leave a server", self._membership.leave(guild.id))

    async def on_shard_connect(self, shard: int) -> None:
        for server in self._membership.shard_connected(shard):
            self._tasks.start("leave a server", self._membership.leave(server))

    async def on_ready(self) -> None:
        self._tasks.start("list the servers", self._find_removals())

    async def _arrive(self, guild: discord.Guild, *, was_invited: bool) -> None:
        if self._service.readable_settings(guild.id):
            await self._membership.arrive(guild, self._components.prefix_in(guild.id), was_invited=was_invited)
            self._components.trainer.resume(guild)
        await self._follower.catch_up(guild)

    async def _find_removals(self) -> None:
        await self._membership.find_removals(await self._components.housekeeping.servers())
