"""A discord.py bot that does nothing: the ceiling for live learning."""

import os

import discord

intents = discord.Intents(guilds=True, guild_messages=True, message_content=True)
discord.Client(intents=intents, max_messages=None).run(os.environ["DISCORD_TOKEN"], log_handler=None)
