"""The slash forms and the Apps menu, built from the commands' declarations."""

from collections.abc import Awaitable, Callable
from inspect import Parameter as Argument
from inspect import Signature
from typing import Any, Literal, NamedTuple

import discord
from discord import Interaction, app_commands

from markovcord.commands import parameters, registry
from markovcord.commands.context import CommandContext, Refusal
from markovcord.commands.declaration import MARKOV, Command, Given
from markovcord.commands.parameters import Parameter
from markovcord.plugin.context import DiscordContext
from markovcord.settings import ALL

Connect = Callable[[Interaction], Awaitable[DiscordContext | None]]
"""Gives the interaction's context, or answers it and gives None."""
AppCommand = app_commands.Command[Any, ..., None] | app_commands.Group | app_commands.ContextMenu

_Channel = discord.TextChannel | discord.ForumChannel | discord.VoiceChannel | discord.StageChannel
_TYPES: dict[type[Parameter], Any] = {
    parameters.Flag: bool,
    parameters.Percent: app_commands.Range[float, 0, 100],
    parameters.Member: discord.User,
    parameters.Role: discord.Role,
    parameters.File: discord.Attachment,
    parameters.OneChannel: _Channel,
}
"""Any other parameter is a choice or a string."""

_IN_SERVERS: dict[str, Any] = {"allowed_contexts": app_commands.AppCommandContext(guild=True)}


class _Option(NamedTuple):
    parameter: str
    type: Any
    description: str
    is_required: bool = False


def app_commands_for(tools_name: str, connect: Connect) -> list[AppCommand]:
    """`/markov`, the group that holds the other commands, and the menu's entries."""
    tools = app_commands.Group(name=tools_name, description="Games, tools and settings for /markov", **_IN_SERVERS)
    groups = {"": tools}
    found: list[AppCommand] = [tools]
    for command in registry.COMMANDS.values():
        group, _, name = (command.slash or command.name).rpartition(" ")
        if group not in groups:
            groups[group] = app_commands.Group(name=group, description=f"The server's {group}", parent=tools)
        if command.name == MARKOV:
            found.append(_slash_form(name, command, connect))
        else:
            groups[group].add_command(_slash_form(name, command, connect))
        if command.menu:
            found.append(_menu_entry(command, connect))
    return found


def _slash_form(name: str, command: Command, connect: Connect) -> app_commands.Command[Any, ..., None]:
    options = {name: option for each in command.parameters for name, option in _options(command, each).items()}

    async def callback(interaction: Interaction, **values: Any) -> None:
        def given(ctx: CommandContext) -> Given:
            found: Given = {}
            for name, value in values.items():
                if value is not None and value is not False:
                    parameter = options[name].parameter
                    found.setdefault(parameter, []).append(_converted(ctx, command.parameters[parameter], value))
            return found

        if ctx := await connect(interaction):
            await ctx.run(registry.invoke(ctx, command, given))

    # discord.py reads a command's options from its callback's signature.
    arguments = [Argument("interaction", Argument.POSITIONAL_OR_KEYWORD, annotation=Interaction)]
    for option_name, option in options.items():
        default = Argument.empty if option.is_required else None
        arguments.append(Argument(option_name, Argument.KEYWORD_ONLY, default=default, annotation=option.type))
    callback.__signature__ = Signature(arguments)  # type: ignore[attr-defined]
    app_commands.describe(**{name: option.description for name, option in options.items()})(callback)
    description = f"{command.summary} ({command.permission.value})" if command.permission.value else command.summary
    return app_commands.Command(name=name, description=description, callback=callback, **_IN_SERVERS)


def _menu_entry(command: Command, connect: Connect) -> app_commands.ContextMenu:
    async def callback(interaction: Interaction, message: discord.Message) -> None:
        if ctx := await connect(interaction):
            ctx.take_cue(message)
            await ctx.run(registry.invoke(ctx, command, ""))

    return app_commands.ContextMenu(name=command.menu, callback=callback, **_IN_SERVERS)


def _options(command: Command, name: str) -> dict[str, _Option]:
    parameter = command.parameters[name]
    if isinstance(parameter, parameters.Channels):
        channel = _Channel | discord.CategoryChannel
        return {
            "channel": _Option(name, channel, parameter.description),
            "all": _Option(name, bool, "Every channel"),
            "channel2": _Option(name, channel, "A second channel"),
            "channel3": _Option(name, channel, "A third channel"),
        }
    kind = Literal[parameter.choices] if isinstance(parameter, parameters.Choice) else _TYPES.get(type(parameter), str)
    return {name: _Option(name, kind, parameter.description, name in command.required)}


def _converted(ctx: CommandContext, parameter: Parameter, value: Any) -> Any:
    """An option's value, as the command's parameter has it. Only a string still needs reading."""
    if isinstance(value, str):
        if (read := parameter.read(ctx.view, value.strip())) is None:
            raise Refusal(parameter.advice)
        return read
    if isinstance(parameter, parameters.Channels) and value is True:
        return ALL
    return value.id if isinstance(parameter, parameters.Member | parameters.Role | parameters.OneChannel) else value
