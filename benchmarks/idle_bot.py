"""A discord.py bot with no commands, which does nothing: the ceiling for live learning."""

import os

import discord
from discord.ext import commands

intents = discord.Intents(guilds=True, guild_messages=True, message_content=True)
commands.Bot("!", intents=intents, max_messages=None).run(os.environ["DISCORD_TOKEN"], log_level=50)
