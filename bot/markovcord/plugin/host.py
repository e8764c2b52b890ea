"""The host bot's checks, for the ways of asking for a sentence that discord.py does not see as commands."""

from copy import copy
from typing import cast

import discord
from discord import app_commands
from discord.ext import commands

from markovcord.commands.declaration import MARKOV


async def host_allows(bot: commands.Bot, message: discord.Message) -> bool:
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
    return await host_allows(bot, as_request)
