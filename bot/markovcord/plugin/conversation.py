"""Speaking without a command: answering a mention or a reply, and chiming in."""

import re

import discord
from discord.abc import GuildChannel

from markovcord.commands import generate, registry
from markovcord.plugin.components import Components
from markovcord.plugin.context import DiscordContext


def converse(components: Components, message: discord.Message, channel: GuildChannel, *, is_addressed: bool) -> None:
    """Start an answer to a member's message, if one is due. `channel` is a thread's parent. Returns at once."""
    settings = components.service.readable_settings(channel.guild.id)
    if is_addressed:
        context = DiscordContext(components, message, channel, components.prefix)
        text = re.sub(rf"<@!?{channel.guild.me.id}>", " ", message.content)
        components.tasks.start("answer", registry.perform(context, generate.converse, text))
    elif settings and generate.may_chime(components.state, settings, channel.id, message.author.id):
        context = DiscordContext(components, message, channel, components.prefix)
        components.tasks.start("chime in", generate.chime(context, message.content))
