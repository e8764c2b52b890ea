"""The cog: Discord's events and commands, handed on to the service."""

import re
from collections.abc import Collection
from contextlib import suppress

import discord
from discord import app_commands
from discord.abc import GuildChannel
from discord.ext import commands, tasks

from markovcord.commands import dispatch, speaking
from markovcord.commands.state import ChatState
from markovcord.config import Config
from markovcord.plugin import membership
from markovcord.plugin.following import Follower
from markovcord.plugin.messages import Kind, as_learned, home_of, is_private_thread, kind_of, learns_in, thread_of
from markovcord.plugin.output import sending
from markovcord.plugin.place import DiscordPlace, Parts
from markovcord.plugin.slash import ChainGroup, Channel, spelled
from markovcord.plugin.tasks import Tasks
from markovcord.plugin.training import Trainer
from markovcord.service.core import Service
from markovcord.service.erasure import Erasure, erase
from markovcord.service.health import log, log_failure
from markovcord.service.housekeeping import Housekeeping
from wordchain.errors import StoreError

CHORE_SECONDS = 5
_ONLY_IN_SERVERS = "I only work in the channels of servers that I have joined."


class Markovcord(commands.Cog):
    """Makes up sentences from what is said here."""

    def __init__(self, bot: commands.Bot, config: Config) -> None:
        self.bot, self.service = bot, Service(config)
        self._tasks = Tasks()
        self._follower = Follower(bot, self.service)
        self._trainer = Trainer(bot, self.service, self._follower, self._tasks)
        self._parts = Parts(bot, ChatState(self.service), self._follower, self._trainer)
        self._housekeeping = Housekeeping(self.service, self._is_ours)
        self._group = ChainGroup(self._chain_by_slash)

    async def cog_load(self) -> None:
        self.service.folder.prepare()
        self.bot.tree.add_command(self._group)
        if not self.bot.intents.message_content:
            log.warning("markovcord cannot learn without the message content intent. Set intents.message_content.")
        await self._housekeeping.after_start()
        for loop in (self._scrub, self._chores):
            loop.start()
        if self.bot.is_ready():
            for guild in self.bot.guilds:
                if not guild.unavailable:
                    await self.on_guild_available(guild)
            await self.on_ready()

    async def cog_unload(self) -> None:
        self.bot.tree.remove_command(self._group.name)
        for loop in (self._scrub, self._chores):
            loop.cancel()
        await self._tasks.close()
        await self.service.close()

    @tasks.loop(seconds=CHORE_SECONDS)
    async def _scrub(self) -> None:
        await self._housekeeping.scrub_logs()

    @tasks.loop(seconds=CHORE_SECONDS)
    async def _chores(self) -> None:
        turn = self._chores.current_loop
        try:
            if turn % (3600 // CHORE_SECONDS) == 0:
                await self._housekeeping.expire()
            await self._housekeeping.finish_erasures()
            await self._housekeeping.remove_left(
                is_back=lambda server: not self.bot.is_ready() or bool(self.bot.get_guild(server))
            )
            if turn >= 3:
                await self._follower.recheck_one()
        except Exception as error:
            log_failure("finish the housekeeping", error)

    def _is_ours(self, server: int) -> bool:
        shards = getattr(self.bot, "shard_ids", None) or [self.bot.shard_id]
        return shards == [None] or (server >> 22) % (self.bot.shard_count or 1) in shards

    # Commands

    @commands.command(name="markov")
    async def markov_by_prefix(self, ctx: commands.Context[commands.Bot], *, words: str = "") -> None:
        """A new sentence with your words in it."""
        if place := await self._place(ctx.message, ctx.clean_prefix):
            await dispatch.markov(place, words)

    @commands.command(name="chain")
    async def chain_by_prefix(self, ctx: commands.Context[commands.Bot], *, command: str = "") -> None:
        """Tools, privacy and settings for the Markov chain."""
        if place := await self._place(ctx.message, ctx.clean_prefix, next(iter(ctx.message.attachments), None)):
            await dispatch.chain(place, command)

    @app_commands.command(name="markov", description="A new sentence with your words in it")
    @app_commands.describe(words="Words to build it around", member="Whose voice to use", channel="Or which channel's")
    @app_commands.guild_only()
    async def markov_by_slash(
        self,
        interaction: discord.Interaction,
        words: str = "",
        member: discord.User | None = None,
        channel: Channel | None = None,
    ) -> None:
        if place := await self._place(interaction, "/"):
            await place.defer(ephemeral=False)
            await dispatch.markov(place, spelled(member, channel, words))

    async def _chain_by_slash(
        self, interaction: discord.Interaction, line: str, file: discord.Attachment | None
    ) -> None:
        if place := await self._place(interaction, "/", file):
            await place.defer(ephemeral=dispatch.TOOLS[line.split()[0]].is_personal)
            await dispatch.chain(place, line)

    async def _place(
        self, origin: discord.Message | discord.Interaction, prefix: str, file: discord.Attachment | None = None
    ) -> DiscordPlace | None:
        if home := home_of(
            origin.guild and origin.channel and (origin.guild.get_channel(origin.channel.id) or origin.channel)
        ):
            return DiscordPlace(self._parts, origin, home, prefix, file)
        with suppress(discord.HTTPException):
            send = origin.channel.send if isinstance(origin, discord.Message) else origin.response.send_message
            await send(**sending(_ONLY_IN_SERVERS))
        return None

    # Messages

    @commands.Cog.listener()
    async def on_message(self, message: discord.Message) -> None:
        if (home := home_of(message.channel)) is None:
            return
        service, server = self.service, home.guild.id
        kind = await kind_of(self.bot, service, message)
        if learns_in(service, home):
            is_learned = kind is Kind.CHAT and not is_private_thread(message.channel)
            if is_learned:
                service.writer.learn(server, home.id, as_learned(message, thread_of(message.channel)))
            service.writer.saw(server, home.id, self._follower.session(home.guild), message.id)
            if is_learned and speaking.may_chime(
                self._parts.state, service.settings.get(server), home.id, message.author.id
            ):
                await dispatch.attempt(speaking.chime(self._unprompted(message, home), message.content))
        if kind is Kind.ADDRESSED:
            text = re.sub(rf"<@!?{home.guild.me.id}>", " ", message.content)
            await dispatch.perform(self._unprompted(message, home), speaking.converse, text)

    def _unprompted(self, message: discord.Message, home: GuildChannel) -> DiscordPlace:
        return DiscordPlace(self._parts, message, home, self._prefix())

    def _prefix(self) -> str:
        return prefix if isinstance(prefix := self.bot.command_prefix, str) else "/"

    @commands.Cog.listener()
    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        message, server = event.message, event.guild_id
        if server is None or message.edited_at is None:  # A pin or a link preview.
            return
        if (kind := await kind_of(self.bot, self.service, message)) is Kind.AUTOMATIC:
            return
        for channel in self._stores_for(server, event.channel_id):
            home = self.bot.get_channel(channel)
            with_text = kind is Kind.CHAT and isinstance(home, GuildChannel) and learns_in(self.service, home)
            thread = None if channel == event.channel_id else event.channel_id
            self.service.writer.edit(server, channel, as_learned(message, thread, with_text=with_text))
        for channel in self._copies(server, event.channel_id):
            self.service.writer.delete_copies(server, channel, [message.id])

    @commands.Cog.listener()
    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._delete(event.guild_id, event.channel_id, [event.message_id])

    @commands.Cog.listener()
    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        self._delete(event.guild_id, event.channel_id, event.message_ids)

    def _delete(self, server: int | None, room: int, ids: Collection[int]) -> None:
        if server is not None:
            for channel in self._stores_for(server, room) + self._copies(server, room):
                self.service.writer.delete(server, channel, ids)

    def _stores_for(self, server: int, room: int) -> list[int]:
        """An archived thread is not cached, so its messages could be in any store."""
        home = home_of(self.bot.get_channel(room))
        return [home.id] if home else self.service.folder.channels(server)

    def _copies(self, server: int, room: int) -> list[int]:
        home = home_of(self.bot.get_channel(room))
        try:
            return self.service.settings.get(server).copies.get(str(home.id if home else room), [])
        except StoreError:
            return []

    # Channels and servers

    @commands.Cog.listener()
    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        for channel in [event.parent_id, *self._copies(event.guild_id, event.parent_id)]:
            await erase(self.service, event.guild_id, Erasure("thread", str(event.thread_id), str(channel)))

    @commands.Cog.listener()
    async def on_guild_channel_delete(self, channel: GuildChannel) -> None:
        await erase(self.service, channel.guild.id, Erasure("channel", channel=str(channel.id)))
        for copy in self._copies(channel.guild.id, channel.id):
            await erase(self.service, channel.guild.id, Erasure("thread", str(channel.id), str(copy)))

    @commands.Cog.listener()
    async def on_guild_channel_update(self, _: GuildChannel, channel: GuildChannel) -> None:
        await self._follower.review(channel.guild, [channel.id])

    @commands.Cog.listener("on_guild_role_update")
    @commands.Cog.listener("on_member_update")
    async def on_roles_changed(self, _: object, changed: discord.Role | discord.Member) -> None:
        guild = changed.guild
        if changed == guild.me or changed in guild.me.roles:
            await self._follower.review(guild, self.service.folder.channels(guild.id))

    @commands.Cog.listener()
    async def on_guild_join(self, guild: discord.Guild) -> None:
        self._tasks.start("join a server", self._arrive(guild, was_invited=True))

    @commands.Cog.listener()
    async def on_guild_available(self, guild: discord.Guild) -> None:
        self._tasks.start("catch up on a server", self._arrive(guild, was_invited=False))

    async def _arrive(self, guild: discord.Guild, *, was_invited: bool) -> None:
        await membership.arrive(self.service, guild, self._prefix(), was_invited=was_invited)
        self._trainer.resume(guild)
        await self._follower.catch_up(guild)

    @commands.Cog.listener()
    async def on_guild_unavailable(self, guild: discord.Guild) -> None:
        self._follower.interrupted(guild)

    @commands.Cog.listener()
    async def on_guild_remove(self, guild: discord.Guild) -> None:
        self._follower.interrupted(guild)
        self._tasks.start("leave a server", membership.leave(self.service, guild.id))

    @commands.Cog.listener()
    async def on_ready(self) -> None:
        self._tasks.start(
            "list the servers", membership.find_removals(self.service, self.bot, self._housekeeping.servers())
        )
