"""Speaking without a command: answering a mention or a reply, and chiming in.

discord.py does not see these, or a press of "Another one", as commands, so the host bot's checks are run here.
"""

import re
from copy import copy
from typing import cast

import discord
from discord import app_commands
from discord.abc import GuildChannel
from discord.ext import commands

from markovcord.commands import generate, registry
from markovcord.commands.declaration import MARKOV
from markovcord.plugin.components import Components
from markovcord.plugin.context import DiscordContext
from markovcord.plugin.messages import is_private_thread
from markovcord.plugin.permissions import location_of


def converse(components: Components, message: discord.Message, channel: GuildChannel, *, is_addressed: bool) -> None:
    """Start an answer to a member's message, if one is due. `channel` is a thread's parent. Returns at once."""
    if is_addressed:
        components.answers.start("answer", _answer(components, message, channel.guild))
        return
    settings = components.service.readable_settings(channel.guild.id)
    if not (settings and settings.chime and message.content) or is_private_thread(message.channel):
        return
    if generate.may_chime(components.state, settings, location_of(channel), message.author.id):
        components.answers.start("chime in", _chime(components, message))


async def _answer(components: Components, message: discord.Message, guild: discord.Guild) -> None:
    if ctx := await _context(components, message):
        own_role = guild.self_role.id if guild.self_role else 0
        text = re.sub(rf"<@!?{guild.me.id}>|<@&{own_role}>", " ", message.content)
        with ctx.answering():
            await registry.answer_mention(ctx, text)


async def _chime(components: Components, message: discord.Message) -> None:
    if ctx := await _context(components, message):
        ctx.responder.is_unasked = True
        await generate.chime(ctx, message.content)


async def _context(components: Components, message: discord.Message) -> DiscordContext | None:
    """None if the host bot's global checks would refuse this member `markov` here."""
    bot = components.bot
    if not await _host_allows(bot, message):
        return None
    prefixes = await bot.get_prefix(message)
    typed = [prefixes] if isinstance(prefixes, str) else [each for each in prefixes if not each.startswith("<@")]
    return DiscordContext(components, message, typed[0] if typed else "/")


# The host bot's checks


async def _host_allows(bot: commands.Bot, message: discord.Message) -> bool:
    """Whether the global checks would let the message's author use `markov` there."""
    as_command = await bot.get_context(message)
    as_command.command = bot.get_command(MARKOV)
    try:
        return await bot.can_run(as_command, call_once=True) and await bot.can_run(as_command)
    except commands.CommandError:
        return False


async def host_allows_another(bot: commands.Bot, press: discord.Interaction, *, was_slash: bool) -> bool:
    """Whether a press of "Another one" passes the checks that the first request had to."""
    if was_slash or press.message is None:
        try:
            return await bot.tree.interaction_check(cast(discord.Interaction[commands.Bot], press))
        except app_commands.AppCommandError:
            return False
    as_request = copy(press.message)
    as_request.author = press.user
    return await _host_allows(bot, as_request)
