"""Messages being sent, edited and deleted."""

import re
from collections.abc import Collection

import discord
from discord.abc import GuildChannel

from markovcord.commands import generate, registry
from markovcord.plugin.components import Components
from markovcord.plugin.context import DiscordContext
from markovcord.plugin.messages import (
    Kind,
    as_learned,
    is_private_thread,
    kind_of,
    kind_under,
    learns_in,
    parent_channel_of,
    thread_of,
)
from markovcord.plugin.permissions import is_open
from markovcord.service.erasure import copies_of


class MessageEvents:
    def __init__(self, parts: Components) -> None:
        self._components, self._bot, self._service, self._writer = parts, parts.bot, parts.service, parts.service.writer

    async def on_message(self, message: discord.Message) -> None:
        self.hear(message, await self._bot.get_prefix(message))

    def hear(self, message: discord.Message, prefixes: str | list[str]) -> None:
        room = message.channel
        if (home := parent_channel_of(room)) is None:
            return
        server, kind = home.guild.id, kind_under(prefixes, self._bot, self._service, message)
        settings = self._service.readable_settings(server)
        if settings and settings.learns_in(home.id, is_open(home)):
            if is_learned := kind is Kind.CHAT and not is_private_thread(room):
                self._writer.learn(server, home.id, as_learned(message, thread_of(room)))
            self._writer.saw(server, home.id, self._components.follower.session(server), message.id)
            if is_learned and generate.may_chime(self._components.state, settings, home.id, message.author.id):
                self._components.tasks.start("chime in", generate.chime(self._place(message, home), message.content))
        if kind is Kind.ADDRESSED:
            text = re.sub(rf"<@!?{home.guild.me.id}>", " ", message.content)
            self._components.tasks.start(
                "answer", registry.perform(self._place(message, home), generate.converse, text)
            )

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        message, server, room = event.message, event.guild_id, event.channel_id
        if server is None or message.edited_at is None:  # A pin or a link preview.
            return
        if (kind := await kind_of(self._bot, self._service, message)) is Kind.AUTOMATIC:
            return
        home = parent_channel_of(self._bot.get_channel(room))
        with_text = kind is Kind.CHAT and home is not None and learns_in(self._service, home)
        edited = as_learned(message, None if home and home.id == room else room, with_text=with_text)
        for channel in self._holders(server, room):
            if home is None or channel == home.id:
                self._writer.edit(server, channel, edited)
            else:
                self._writer.delete_copies(server, channel, [message.id])

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._delete(event.guild_id, event.channel_id, [event.message_id])

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        self._delete(event.guild_id, event.channel_id, event.message_ids)

    def _delete(self, server: int | None, room: int, ids: Collection[int]) -> None:
        if server is not None:
            for channel in self._holders(server, room):
                self._writer.delete(server, channel, ids)

    def _holders(self, server: int, room: int) -> Collection[int]:
        """The channels whose stores may hold the room's messages. An archived thread is not cached, so: any."""
        if home := parent_channel_of(self._bot.get_channel(room)):
            return [home.id, *copies_of(self._service, server, home.id)]
        return self._service.channels(server)

    def _place(self, message: discord.Message, home: GuildChannel) -> DiscordContext:
        return DiscordContext(self._components, message, home, self._components.prefix)
