"""Reading Discord's messages and channels in the model's terms."""

from enum import Enum, auto

import discord
from discord.abc import GuildChannel
from discord.ext import commands

from markovcord.plugin import permissions
from markovcord.plugin.output import is_own_sentence
from markovcord.policy import time_of
from markovcord.service.core import Service
from wordchain.message import Message

_WRITTEN_BY_MEMBERS = discord.MessageType.default, discord.MessageType.reply


class MessageKind(Enum):
    CHAT = auto()
    COMMAND = auto()  # For this bot or another.
    OPT_OUT = auto()  # These two commands are still obeyed when they are found in the history.
    OPT_IN = auto()
    ADDRESSED = auto()  # Mentions the bot, or replies to one of its sentences.
    AUTOMATIC = auto()  # From a bot, a webhook or Discord.


async def classify(bot: commands.Bot, service: Service, message: discord.Message) -> MessageKind:
    """The same verdict live, after an edit and in history."""
    if message.author.bot or message.webhook_id or message.type not in _WRITTEN_BY_MEMBERS:
        return MessageKind.AUTOMATIC
    text, prefixes = message.content, await bot.get_prefix(message)
    for prefix in [prefixes] if isinstance(prefixes, str) else prefixes:
        if text.startswith(prefix) and (words := text.removeprefix(prefix).split(maxsplit=2)):
            match [word.lower() for word in words[:2]]:
                case [service.config.tools_name, "optout"]:
                    return MessageKind.OPT_OUT
                case [service.config.tools_name, "optin"]:
                    return MessageKind.OPT_IN
            if words[0] in bot.all_commands or (words[0].isalpha() and prefix and not prefix.startswith("<@")):
                return MessageKind.COMMAND
    if service.policy.is_command(text):
        return MessageKind.COMMAND
    if _mentions_bot(message) or _answers_bot(message):
        return MessageKind.ADDRESSED
    return MessageKind.CHAT


def _mentions_bot(message: discord.Message) -> bool:
    """Discord's picker offers the bot's managed role under the bot's own name."""
    if "<@" not in message.content or (guild := message.guild) is None:
        return False
    role = guild.self_role
    return guild.me.id in message.raw_mentions or (role is not None and role.id in message.raw_role_mentions)


def _answers_bot(message: discord.Message) -> bool:
    answered = message.reference and message.reference.resolved
    if not isinstance(answered, discord.Message) or message.guild is None:
        return False
    return answered.author.id == message.guild.me.id and is_own_sentence(answered)


def as_learned(message: discord.Message, thread: int | None, *, with_text: bool = True) -> Message:
    edited = int(message.edited_at.timestamp() * 1000) if message.edited_at else 0
    text = message.content if with_text else ""
    return Message(text, message.author.id, message.id, time_of(message.id), thread, edited)


def parent_channel_of(channel: object) -> GuildChannel | None:
    """The channel whose store a channel or a thread uses."""
    if isinstance(channel, discord.Thread):
        return channel.parent
    return channel if isinstance(channel, GuildChannel) and not isinstance(channel, discord.CategoryChannel) else None


def thread_of(channel: object) -> int | None:
    return channel.id if isinstance(channel, discord.Thread) else None


def is_private_thread(channel: object) -> bool:
    return isinstance(channel, discord.Thread) and channel.is_private()


def learns_in(service: Service, channel: GuildChannel) -> bool:
    """False, too, while the settings cannot be read."""
    settings = service.readable_settings(channel.guild.id)
    return settings is not None and permissions.learns_in(settings, channel)
