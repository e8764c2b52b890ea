"""Speaking without a command: answering a mention or a reply, and chiming in."""

import re

import discord
from discord.abc import GuildChannel

from markovcord.commands import generate, registry
from markovcord.plugin.components import Components
from markovcord.plugin.context import DiscordContext
from markovcord.plugin.host import host_allows
from markovcord.plugin.messages import is_private_thread
from markovcord.plugin.permissions import location_of


def converse(components: Components, message: discord.Message, channel: GuildChannel, *, is_addressed: bool) -> None:
    """Start an answer to a member's message, if one is due. `channel` is a thread's parent. Returns at once."""
    if is_addressed:
        components.tasks.start("answer", _answer(components, message, channel.guild))
        return
    settings = components.service.readable_settings(channel.guild.id)
    if not (settings and settings.chime and message.content) or is_private_thread(message.channel):
        return
    if generate.may_chime(components.state, settings, location_of(channel), message.author.id):
        components.tasks.start("chime in", _chime(components, message))


async def _answer(components: Components, message: discord.Message, guild: discord.Guild) -> None:
    if ctx := await _context(components, message):
        own_role = guild.self_role.id if guild.self_role else 0
        text = re.sub(rf"<@!?{guild.me.id}>|<@&{own_role}>", " ", message.content)
        await registry.answer_mention(ctx, text)


async def _chime(components: Components, message: discord.Message) -> None:
    if ctx := await _context(components, message):
        ctx.responder.is_unasked = True
        await generate.chime(ctx, message.content)


async def _context(components: Components, message: discord.Message) -> DiscordContext | None:
    """None if the host bot's global checks would refuse this member `markov` here."""
    bot = components.bot
    if not await host_allows(bot, message):
        return None
    prefixes = await bot.get_prefix(message)
    typed = [prefixes] if isinstance(prefixes, str) else [each for each in prefixes if not each.startswith("<@")]
    return DiscordContext(components, message, typed[0] if typed else "/")
