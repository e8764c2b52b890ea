"""`@command` declares a chat command. Its typed form, its slash form and its help all follow from the declaration."""

import inspect
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from markovcord.commands.context import CommandContext, Permission, Refusal
from markovcord.commands.parameters import Channels, Duration, Flag, OneChannel, Parameter, Text
from markovcord.commands.view import Channel, ServerView
from markovcord.commands.wording import code, listed

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[str | None]])
Given = dict[str, list[Any]]
"""The values that the member gave, by parameter."""

MARKOV = "markov"
"""The one command that stands alone. The others are subcommands of the tools' name, by default `chain`."""

_CHANNEL_IN_LIST = re.compile(r"(<#\d+>)(?:\s*,|\s+and\b)?")


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    handler: Callable[..., Awaitable[str | None]]
    parameters: dict[str, Parameter]
    required: frozenset[str]
    permission: Permission = Permission.ANYONE
    example: str = ""  # Arguments to show after a mistake.
    details: str = ""  # For its own page of the help.
    is_personal: bool = False  # Its slash form answers the member alone.
    is_essential: bool = False  # It works where the bot is silent, as all but the members' commands do anyway.
    slash: str = ""  # Its slash form's path, if that is not its name. Discord allows 25 subcommands in a group.
    menu: str = ""  # Its name in a message's Apps menu, if it is there.
    # For the settings page: each value that its setting has, and the channels that have it.
    current: Callable[[CommandContext], dict[str, list[Channel]]] | None = None

    @property
    def usage(self) -> str:
        """Its arguments, without the options that begin with dashes."""
        shown = [name for name, each in self.parameters.items() if each.usage and not _is_option(each)]
        return " ".join(map(self._usage_of, shown))

    def parse(self, ctx: CommandContext, line: str) -> Given:
        """Read typed arguments. They may come in any order, before the free text if there is any."""
        if not self.parameters:
            return {}
        given: Given = {}
        text_name = next((name for name, each in self.parameters.items() if isinstance(each, Text)), None)
        if text_name is None:
            line = _CHANNEL_IN_LIST.sub(r" \1 ", line)
        for name, parameter in self.parameters.items():
            if isinstance(parameter, Flag) and _is_option(parameter):  # These may follow the free text too.
                line, count = re.subn(rf"(?<!\S){parameter.usage}(?!\S)", "", line)
                given |= {name: [True]} if count else {}
        words, used = line.split(), 0
        while used < len(words) and (count := self._take(ctx.view, words[used : used + 8], given)):
            used += count
        if used < len(words):
            if text_name is None:
                raise Refusal(self._advice(ctx, given, words[used]))
            given[text_name] = [line.split(None, used)[used].strip()]
        return given

    async def run(self, ctx: CommandContext, given: Given) -> str | None:
        values = {name: parameter.resolve(ctx, given.get(name, [])) for name, parameter in self.parameters.items()}
        if any(values[name] is None for name in self.required):
            raise Refusal(self._advice(ctx, given))
        return await self.handler(ctx, **{name: value for name, value in values.items() if value is not None})

    def _take(self, view: ServerView, words: list[str], given: Given) -> int:
        """Give the first words to the first parameter that can read them. Returns how many it used."""
        for name, parameter in self.parameters.items():
            is_open = name not in given or parameter.is_repeated
            if is_open and not isinstance(parameter, Text) and (taken := parameter.take(view, words)):
                given.setdefault(name, []).append(taken[0])
                return taken[1]
        return 0

    def _advice(self, ctx: CommandContext, given: Given, unread: str = "") -> str:
        unfilled = {name: each for name, each in self.parameters.items() if name not in given or each.is_repeated}
        missing = [each for name, each in unfilled.items() if name in self.required and not each.is_repeated]
        times = [each for each in unfilled.values() if isinstance(each, Duration) and not each.keyword]
        if missing:
            problem = missing[0].advice or f"Choose {listed(missing[0].usage.split('|'), conjunction='or')}."
        elif times and not unread.startswith(("#", "<")):
            problem = f"I don't understand {code(unread)}. {times[0].advice}"
        elif any(isinstance(each, Channels) for each in unfilled.values()) and not unread[0].isdigit():
            problem = f"{code(unread)} is not a channel. Type # and pick one."
        else:
            problem = f"I don't understand {code(unread)}. {self.details}"
        return f"{problem.strip()} For example: {hint(ctx, f'{self.name} {self.example}')}"

    def _usage_of(self, name: str) -> str:
        parameter = self.parameters[name]
        usage = f"{parameter.keyword} {parameter.usage}".strip()
        if name in self.required and "|" in usage:
            return usage
        return f"<{usage}>" if name in self.required and not isinstance(parameter, OneChannel) else f"[{usage}]"


COMMANDS: dict[str, Command] = {}
"""By name. Importing `registry` fills it."""


def command(name: str, summary: str, **options: Any) -> Callable[[Handler], Handler]:
    """Declare a command. Each parameter after the context is `Annotated` with its kind; `options` are Command's."""

    def declare(handler: Handler) -> Handler:
        _, *declared = inspect.signature(handler).parameters.values()
        hints = get_type_hints(handler, include_extras=True)
        parameters = {each.name: hints[each.name].__metadata__[0] for each in declared}
        required = frozenset(each.name for each in declared if each.default is each.empty)
        COMMANDS[name] = Command(name, summary, handler, parameters, required, **options)
        return handler

    return declare


def spell(prefix: str, tools_name: str, line: str) -> str:
    """A command and its arguments, as they are typed with that prefix."""
    name, _, arguments = line.partition(" ")
    path = (prefix == "/" and COMMANDS[name].slash) or name
    typed = f"{prefix}{path if name == MARKOV else f'{tools_name} {path}'} {arguments}".strip()
    return f"**{typed}**" if re.search(r"<[#@]", typed) else f"`{typed}`"  # Code would not show a mention.


def hint(ctx: CommandContext, line: str) -> str:
    """A command as this member would type it, ready to put in an answer."""
    return spell(ctx.prefix, ctx.service.config.tools_name, line)


def require(ctx: CommandContext, permission: Permission, line: str, channel: int | None = None) -> None:
    """Refuse the command unless the member has the permission in that channel, or else throughout the server."""
    if not ctx.has(permission, channel):
        is_elsewhere = ctx.has(permission, ctx.here.id)
        where = f" in {ctx.view.channel_label(channel) if channel else 'the whole server'}" if is_elsewhere else ""
        raise Refusal(f"{hint(ctx, line)} needs the {permission.value} permission{where}.")


def _is_option(parameter: Parameter) -> bool:
    return (parameter.keyword or parameter.usage).startswith("--")
