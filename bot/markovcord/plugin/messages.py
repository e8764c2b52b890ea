"""Reading Discord's messages and channels in the model's terms."""

from enum import Enum, auto

import discord
from discord.abc import GuildChannel
from discord.ext import commands

from markovcord.plugin.permissions import is_open
from markovcord.service.core import Service
from wordchain.message import Message

_SPOKEN = discord.MessageType.default, discord.MessageType.reply


class Kind(Enum):
    CHAT = auto()
    COMMAND = auto()  # For this bot or another.
    ADDRESSED = auto()  # Mentions the bot, or replies to it.
    AUTOMATIC = auto()  # From a bot, a webhook or Discord.


async def kind_of(bot: commands.Bot, service: Service, message: discord.Message) -> Kind:
    """The same verdict live, after an edit and in history."""
    return kind_under(await bot.get_prefix(message), bot, service, message)


def kind_under(prefixes: str | list[str], bot: commands.Bot, service: Service, message: discord.Message) -> Kind:
    if message.author.bot or message.webhook_id or message.type not in _SPOKEN:
        return Kind.AUTOMATIC
    text = message.content
    if service.policy.is_command(text):
        return Kind.COMMAND
    for prefix in [prefixes] if isinstance(prefixes, str) else prefixes:
        if text.startswith(prefix):
            word = "".join(text.removeprefix(prefix).split()[:1])
            if word in bot.all_commands or (word.isalpha() and prefix and not prefix.startswith("<@")):
                return Kind.COMMAND
    me = bot.user.id if bot.user else None
    answered = message.reference and message.reference.resolved
    if ("<@" in text and me in message.raw_mentions) or (
        isinstance(answered, discord.Message) and answered.author.id == me
    ):
        return Kind.ADDRESSED
    return Kind.CHAT


def as_learned(message: discord.Message, thread: int | None, *, with_text: bool = True) -> Message:
    sent = ((message.id >> 22) + discord.utils.DISCORD_EPOCH) / 1000
    edited = int(message.edited_at.timestamp() * 1000) if message.edited_at else 0
    return Message(message.content if with_text else "", message.author.id, message.id, sent, thread, edited)


def parent_channel_of(channel: object) -> GuildChannel | None:
    """The channel whose store a channel or a thread uses."""
    if isinstance(channel, discord.Thread):
        return channel.parent
    return channel if isinstance(channel, GuildChannel) and not isinstance(channel, discord.CategoryChannel) else None


def thread_of(channel: object) -> int | None:
    return channel.id if isinstance(channel, discord.Thread) else None


def is_private_thread(channel: object) -> bool:
    return isinstance(channel, discord.Thread) and channel.is_private()


def learns_in(service: Service, home: GuildChannel) -> bool:
    """False, too, while the settings cannot be read."""
    settings = service.readable_settings(home.guild.id)
    return settings is not None and settings.learns_in(home.id, is_open(home))
