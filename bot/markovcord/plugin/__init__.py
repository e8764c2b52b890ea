"""The Discord side: a cog that any discord.py bot can load, and a bot of its own."""
