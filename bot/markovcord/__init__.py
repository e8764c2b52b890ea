"""A Discord bot that learns word chains. As a plugin: `await bot.load_extension("markovcord")`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from discord.ext.commands import Bot


async def setup(bot: "Bot") -> None:
    """The entry point that discord.py calls. The imports wait until now to keep the command line quick."""
    from markovcord.config import load_config
    from markovcord.plugin.cog import Markovcord

    await bot.add_cog(Markovcord(bot, load_config()))
