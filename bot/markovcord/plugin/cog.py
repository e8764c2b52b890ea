"""The cog: it takes the commands, and starts and stops everything else."""

import inspect
from contextlib import suppress

import discord
from discord import app_commands
from discord.ext import commands

from markovcord.commands import registry
from markovcord.config import Config
from markovcord.plugin.components import Components
from markovcord.plugin.context import DiscordContext
from markovcord.plugin.listeners import MessageEvents
from markovcord.plugin.messages import parent_channel_of
from markovcord.plugin.output import sending
from markovcord.plugin.server_events import ServerEvents
from markovcord.plugin.slash import ChainGroup, Channel, spelled
from markovcord.plugin.tasks import DISCORD_ERRORS
from markovcord.service.health import log

CHORE_SECONDS = 5.0
EXPIRY_SECONDS = 3600

_ONLY_IN_SERVERS = "I only work in the channels of servers that I have joined."


class Markovcord(commands.Cog):
    """Makes up sentences from what is said here."""

    def __init__(self, bot: commands.Bot, config: Config) -> None:
        self._components = Components(bot, config)
        self.bot, self.service = bot, self._components.service
        self._group = ChainGroup(self._chain_by_slash)
        self.message_events, self._server_events = MessageEvents(self._components), ServerEvents(self._components)
        self._listeners = [
            method
            for events in (self.message_events, self._server_events)
            for name, method in inspect.getmembers(events)
            if name.startswith("on_")
        ]

    async def cog_load(self) -> None:
        self.service.folder.prepare()
        if not self.bot.intents.message_content:
            log.warning("markovcord cannot learn without the message content intent. Set intents.message_content.")
        await self._components.housekeeping.after_start()
        if self.bot.tree.get_command("markov"):  # discord.py would notice only after this, and undo none of it.
            raise app_commands.CommandAlreadyRegistered("markov", None)
        self.bot.tree.add_command(self._group)
        for listener in self._listeners:
            self.bot.add_listener(listener)
        self._start_chores()
        await self._server_events.replay()

    async def cog_unload(self) -> None:
        self.bot.tree.remove_command(self._group.name)
        for listener in self._listeners:
            self.bot.remove_listener(listener)
        async with self.service:
            await self._components.tasks.cancel()
            await self._components.housekeeping.before_stop()

    def _start_chores(self) -> None:
        def is_back(server: int) -> bool:
            return not self.bot.is_ready() or self.bot.get_guild(server) is not None

        repeat, housekeeping = self._components.tasks.repeat, self._components.housekeeping
        repeat("scrub the logs", CHORE_SECONDS, housekeeping.scrub_logs)
        repeat("finish the erasures", CHORE_SECONDS, lambda: housekeeping.finish_erasures(is_back))
        repeat("apply the retention period", EXPIRY_SECONDS, housekeeping.expire)
        repeat("recheck a channel", CHORE_SECONDS, self._components.follower.at_leisure)

    @commands.command(name="markov")
    async def markov_by_prefix(self, ctx: commands.Context[commands.Bot], *, words: str = "") -> None:
        """A new sentence with your words in it."""
        if place := await self._place(ctx.message, ctx.clean_prefix):
            await registry.markov(place, words)

    @commands.command(name="chain")
    async def chain_by_prefix(self, ctx: commands.Context[commands.Bot], *, command: str = "") -> None:
        """Tools, privacy and settings for the Markov chain."""
        if place := await self._place(ctx.message, ctx.clean_prefix, next(iter(ctx.message.attachments), None)):
            await registry.chain(place, command)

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
            await registry.markov(place, spelled(member, channel, words))

    async def _chain_by_slash(
        self, interaction: discord.Interaction, line: str, file: discord.Attachment | None
    ) -> None:
        if place := await self._place(interaction, "/", file):
            await place.defer(ephemeral=registry.COMMANDS[line.split()[0]].is_personal)
            await registry.chain(place, line)

    async def _place(
        self, origin: discord.Message | discord.Interaction, prefix: str, file: discord.Attachment | None = None
    ) -> DiscordContext | None:
        home = parent_channel_of(origin.channel)
        if home and self.bot.get_channel(home.id):  # A slash command can come from a server that the bot is not in.
            return DiscordContext(self._components, origin, home, prefix, file)
        with suppress(*DISCORD_ERRORS):
            send = origin.channel.send if isinstance(origin, discord.Message) else origin.response.send_message
            await send(**sending(_ONLY_IN_SERVERS))
        return None
