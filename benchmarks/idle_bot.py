"""A discord.py bot that does nothing, as a bare `Client` or as a `Bot` with no commands: the ceiling for learning."""

import os
import sys

import discord
from discord.ext import commands

options = {"intents": discord.Intents(guilds=True, guild_messages=True, message_content=True), "max_messages": None}
bot = commands.Bot("!", **options) if sys.argv[1] == "Bot" else discord.Client(**options)
bot.run(os.environ["DISCORD_TOKEN"], log_level=50)
