"""A Discord bot that learns word chains.

As a plugin: `await bot.add_cog(markovcord.Markovcord(bot))`, or `await bot.load_extension("markovcord")`.
Its imports wait until they are needed, to keep the command line quick.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from discord.ext.commands import Bot

    from markovcord.plugin.cog import Markovcord

__all__ = ["Markovcord", "setup"]


async def setup(bot: "Bot") -> None:
    """The entry point that discord.py calls."""
    from markovcord.config import load_plugin_config
    from markovcord.plugin.cog import Markovcord

    await bot.add_cog(Markovcord(bot, load_plugin_config()))


def __getattr__(name: str) -> "type[Markovcord]":
    if name != "Markovcord":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from markovcord.plugin.cog import Markovcord

    return Markovcord
