"""The slash forms. Each spells its options as the prefix form would, and takes the same path."""

from collections.abc import Awaitable, Callable
from inspect import signature
from typing import Any, Literal

import discord
from discord import Interaction, app_commands

from markovcord.commands.registry import COMMANDS

Channel = discord.TextChannel | discord.ForumChannel | discord.VoiceChannel | discord.StageChannel
Run = Callable[[Interaction, str, discord.Attachment | None], Awaitable[None]]
Order = Literal[1, 2]

_OPTIONS = {
    "words": "Words to build it around",
    "word": "A word, an emoji or a phrase",
    "text": "The text to judge",
    "order": "How many words of context to use",
    "matrix": "Draw a table of probabilities instead",
    "state": "On or off",
    "member": "Which member",
    "channel": "Which channel",
    "all": "Every channel",
    "server": "The whole server",
    "stop": "Stop reading the history",
    "percent": "The chance for each message, from 0 to 100",
    "file": "A chat log, a text or a model",
    "undo": "Take back the latest import",
}


def spelled(*options: object) -> str:
    return " ".join(str(getattr(option, "mention", option)) for option in options if option not in (None, ""))


def _tool(name: str) -> Callable[[Any], "app_commands.Command[Any, ..., None]"]:
    def decorate(callback: Any) -> "app_commands.Command[Any, ..., None]":
        description = COMMANDS[name].summary + " (Manage Server)" * COMMANDS[name].for_admins
        options = {option: _OPTIONS[option] for option in signature(callback).parameters if option in _OPTIONS}
        return app_commands.command(name=name, description=description)(app_commands.describe(**options)(callback))

    return decorate


class ChainGroup(app_commands.Group):
    def __init__(self, run: Run) -> None:
        super().__init__(name="chain", description="Tools, privacy and settings for /markov", guild_only=True)
        self._run = run
        for name, tool in COMMANDS.items():
            if not tool.arguments:
                self.add_command(_tool(name)(self._plain(name)))

    def _plain(self, name: str) -> Callable[[Interaction], Awaitable[None]]:
        async def callback(interaction: Interaction) -> None:
            await self._do(interaction, name)

        return callback

    async def _do(self, interaction: Interaction, *options: object, file: discord.Attachment | None = None) -> None:
        await self._run(interaction, spelled(*options), file)

    @_tool("poem")
    async def poem(self, interaction: Interaction, words: str = "") -> None:
        await self._do(interaction, "poem", words)

    @_tool("next")
    async def next(self, interaction: Interaction, words: str = "", order: Order = 2) -> None:
        await self._do(interaction, "next --order", order, words)

    @_tool("odds")
    async def odds(self, interaction: Interaction, text: str, order: Order = 2) -> None:
        await self._do(interaction, "odds --order", order, text)

    @_tool("who")
    async def who(self, interaction: Interaction, text: str, order: Order = 2) -> None:
        await self._do(interaction, "who --order", order, text)

    @_tool("graph")
    async def graph(self, interaction: Interaction, words: str = "", order: Order = 1, matrix: bool = False) -> None:
        await self._do(interaction, "graph --order", order, "--matrix" * matrix, words)

    @_tool("mimic")
    async def mimic(self, interaction: Interaction, state: Literal["on", "off"]) -> None:
        await self._do(interaction, "mimic", state)

    @_tool("learn")
    async def learn(
        self, interaction: Interaction, state: Literal["on", "off"], channel: Channel | None = None, all: bool = False
    ) -> None:
        await self._do(interaction, "learn", state, "all" if all else channel)

    @_tool("train")
    async def train(
        self, interaction: Interaction, channel: Channel | None = None, all: bool = False, stop: bool = False
    ) -> None:
        await self._do(interaction, "train", "stop" if stop else "all" if all else channel)

    @_tool("chime")
    async def chime(self, interaction: Interaction, percent: app_commands.Range[float, 0, 100]) -> None:
        await self._do(interaction, "chime", percent)

    @_tool("block")
    async def block(self, interaction: Interaction, word: str = "") -> None:
        await self._do(interaction, "block", word)

    @_tool("unblock")
    async def unblock(self, interaction: Interaction, word: str) -> None:
        await self._do(interaction, "unblock", word)

    @_tool("forget")
    async def forget(
        self,
        interaction: Interaction,
        member: discord.User | None = None,
        channel: Channel | None = None,
        server: bool = False,
    ) -> None:
        await self._do(interaction, "forget", member, channel, "server" * server)

    @_tool("import")
    async def import_(
        self,
        interaction: Interaction,
        file: discord.Attachment | None = None,
        channel: Channel | None = None,
        undo: bool = False,
    ) -> None:
        await self._do(interaction, "import", "undo" if undo else channel, file=file)
