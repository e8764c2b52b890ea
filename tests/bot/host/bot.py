"""Somebody else's bot, with its own prefix, help, error handlers, logging and slash command."""

import logging
import os
import threading

import discord
from discord.ext import commands

from models import GREETING

intents = discord.Intents.default()
intents.message_content = True
bot = commands.Bot("$", intents=intents, guild_ready_timeout=0.05)


@bot.event
async def setup_hook():
    await bot.load_extension("markovcord")


@bot.event
async def on_command_error(ctx, error):
    await say(ctx, f"host error: {type(error).__name__}")


@bot.tree.command()
@discord.app_commands.allowed_contexts(guilds=True)
async def wave(interaction: discord.Interaction):
    """The host's own."""


@bot.command()
async def ping(ctx):
    await say(ctx, GREETING)


@bot.command()
async def extension(ctx, verb):
    await getattr(bot, f"{verb}_extension")("markovcord")
    await say(ctx, "done")


@bot.command()
async def sync(ctx):
    await say(ctx, " ".join(sorted(command.name for command in await bot.tree.sync())))


@bot.command()
async def traces(ctx):
    """What a plugin could have left behind."""
    loggers = logging.getLogger(), logging.getLogger("markovcord")
    found = {
        "cogs": len(bot.cogs),
        "listeners": sum(map(len, bot.extra_events.values())),
        "connections": sum(thread.name.startswith("store") for thread in threading.enumerate()),
        "logging": sum(len(logger.handlers) for logger in loggers) + (logging.getLogger().level != logging.WARNING),
        "handlers": type(bot.help_command) is not commands.DefaultHelpCommand or "on_error" in vars(bot.tree),
    }
    await say(ctx, " ".join(name for name, count in found.items() if count) or "none")


async def say(ctx, text):
    await ctx.send(text, suppress_embeds=True, allowed_mentions=discord.AllowedMentions.none())


bot.run(os.environ["DISCORD_TOKEN"], log_handler=None)
