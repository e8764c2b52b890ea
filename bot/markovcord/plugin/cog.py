"""The cog: the plugin's public face. It takes the commands, and starts and stops everything else."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import discord
from discord import app_commands
from discord.abc import GuildChannel
from discord.ext import commands

from markovcord.commands import generate, registry
from markovcord.commands.context import Refusal
from markovcord.commands.state import Offer
from markovcord.config import Config, make_config
from markovcord.plugin.components import Components
from markovcord.plugin.context import DiscordContext
from markovcord.plugin.conversation import host_allows_another
from markovcord.plugin.listeners import Listeners
from markovcord.plugin.output import defused, read_button, sending
from markovcord.plugin.permissions import Shares
from markovcord.plugin.slash import AppCommand, app_commands_for
from markovcord.plugin.tasks import DISCORD_ERRORS
from markovcord.plugin.view import DiscordView
from markovcord.service.health import log
from wordchain.errors import StoreError
from wordchain.generate.replies import Reply


class Markovcord(commands.Cog):
    """Makes up sentences from what is said here."""

    def __init__(
        self, bot: commands.Bot, config: Config | None = None, *, is_standalone: bool = False, **settings: object
    ) -> None:
        """`settings` are keys of `config.yaml`, for a host that has no ready Config."""
        if config and settings:
            raise TypeError("Give either a Config or its keys.")
        config = config or make_config(**settings)
        self._components = Components(bot, config)
        self._listeners = Listeners(self._components)
        self._components.state.is_standalone = is_standalone
        self.bot, self.service = bot, self._components.service
        self.tools_by_prefix.name = config.tools_name
        self._app_commands = app_commands_for(config.tools_name, self._context)
        self._registered: list[AppCommand] = []

    async def say(self, channel: GuildChannel | discord.Thread, words: str = "") -> Reply:
        """A sentence around the words that may be said in the channel. It is not posted, and is false if empty."""
        if getattr(channel, "guild", None) is None:
            return Reply(None)
        view = DiscordView(self._components, channel, channel.guild.me)
        reply = await generate.compose(self._components.state, view, view.scope(), words)
        if reply is None:
            return Reply(None)
        return replace(reply, text=reply.text and defused(reply.text))

    async def cog_load(self) -> None:
        if not self.bot.intents.message_content:
            log.warning("markovcord cannot learn without the message content intent. Set intents.message_content.")
        try:
            for command in self._app_commands:
                self._register(command)
            await self._listeners.start()
        except BaseException:  # discord.py does not unload a cog that failed to load.
            await self.cog_unload()
            raise
        if self._components.state.is_standalone:

            @self.bot.command(name="help")
            async def show_help(invoked: commands.Context[commands.Bot], /, *, topic: str = "") -> None:
                await self.tools_by_prefix(invoked, command=f"help {topic}")

    async def cog_unload(self) -> None:
        for command in self._registered:
            is_menu = isinstance(command, app_commands.ContextMenu)
            kind = discord.AppCommandType.message if is_menu else discord.AppCommandType.chat_input
            self.bot.tree.remove_command(command.name, type=kind)
        await self._listeners.stop()

    def _register(self, command: AppCommand) -> None:
        try:
            self.bot.tree.add_command(command)
            self._registered.append(command)
        except app_commands.CommandLimitReached:
            log.warning("The bot has no room for the application command %r.", command.name)

    @commands.command(name="markov")
    async def markov_by_prefix(self, invoked: commands.Context[commands.Bot], *, words: str = "") -> None:
        """A new sentence with your words in it."""
        if ctx := await self._context(invoked.message, invoked.clean_prefix):
            await ctx.run(registry.typed_markov(ctx, words))

    @commands.command(name="chain")
    async def tools_by_prefix(self, invoked: commands.Context[commands.Bot], *, command: str = "") -> None:
        """Games, tools, privacy and settings for the Markov chain."""
        if ctx := await self._context(invoked.message, invoked.clean_prefix):
            await ctx.run(registry.typed_tool(ctx, command))

    @commands.Cog.listener()
    async def on_interaction(self, interaction: discord.Interaction) -> None:
        if interaction.type is not discord.InteractionType.component or interaction.data is None:
            return
        if (button := read_button(str(interaction.data.get("custom_id")))) is None:
            return
        if (offer := self._components.state.offers.get(button.token)) is None:
            await _tell(interaction, "That button has expired. Give the command again.")
        elif button.kind == "again" and not await host_allows_another(self.bot, interaction, was_slash=offer.was_slash):
            if not interaction.response.is_done():  # The host's check may have given its own reason.
                await _tell(interaction, "You can't use that command here.")
        elif ctx := await self._context(interaction, offer.prefix):
            ctx.was_slash = offer.was_slash
            await ctx.run(_press(ctx, offer, button.number))

    @commands.Cog.listener()
    async def on_guild_channel_update(self, before: GuildChannel, channel: GuildChannel) -> None:
        # discord.py updates channels in place, so a brief restriction may show only in the next event's `before`.
        await self._end_lapsed_shares(channel.guild, [before, channel])

    @commands.Cog.listener()
    async def on_guild_role_update(self, before: discord.Role, role: discord.Role) -> None:
        if before.permissions != role.permissions:
            await self._end_lapsed_shares(role.guild, role.guild.channels)

    @commands.Cog.listener()
    async def on_guild_role_delete(self, role: discord.Role) -> None:
        await self._end_lapsed_shares(role.guild, role.guild.channels)

    @commands.Cog.listener()
    async def on_guild_available(self, guild: discord.Guild) -> None:
        await self._end_lapsed_shares(guild, guild.channels)

    async def _end_lapsed_shares(self, guild: discord.Guild, channels: Sequence[GuildChannel]) -> None:
        """The audience rule already ignores them. This keeps one from coming back if the restriction is lifted."""
        settings = self.service.readable_settings(guild.id)
        if settings is None or not settings.shared:
            return
        if lapsed := [str(channel.id) for channel in filter(Shares(guild, settings).has_lapsed, channels)]:
            log.info("Server %d: sharing lapsed in %s, which is restricted further.", guild.id, " ".join(lapsed))
            with suppress(StoreError):  # It holds in memory, and is saved later.
                await self.service.update(guild.id, lambda settings: settings.shared.update(dict.fromkeys(lapsed)))

    async def _context(self, origin: discord.Message | discord.Interaction, prefix: str = "/") -> DiscordContext | None:
        try:
            return DiscordContext(self._components, origin, prefix)
        except Refusal as refusal:
            await _tell(origin, str(refusal))
            return None


async def _press(ctx: DiscordContext, offer: Offer, button: int) -> None:
    await ctx.acknowledge(privately=True)
    await offer.on_press(ctx, button)


async def _tell(origin: discord.Message | discord.Interaction, text: str) -> None:
    with suppress(*DISCORD_ERRORS):
        if isinstance(origin, discord.Message):
            await origin.channel.send(**sending(text))
        else:
            await origin.response.send_message(**sending(text), ephemeral=True)
