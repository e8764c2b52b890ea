"""Every command, and the one path that each takes: silence, cooldown, permission, work, answer."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from difflib import get_close_matches

# Importing a feature declares its commands.
from markovcord.commands import (  # noqa: F401
    admin,
    analyse,
    games,
    generate,
    help,
    learning,
    moderation,
    privacy,
    status,
    transfer,
)
from markovcord.commands.context import Action, CommandContext, Permission, Withdrawn
from markovcord.commands.declaration import COMMANDS, MARKOV, Command, Given, hint, require
from markovcord.service.health import log_failure
from wordchain.errors import StoreError, WordchainError

__all__ = ["COMMANDS", "answer_mention", "attempt", "invoke", "perform", "typed_markov", "typed_tool"]

_RETRIES = 2


async def typed_markov(ctx: CommandContext, words: str) -> None:
    """`!markov`, which takes nothing but a voice and seed words."""
    if _is_help(words):
        await invoke(ctx, COMMANDS["help"], "")
    else:
        await invoke(ctx, COMMANDS[MARKOV], words)


async def typed_tool(ctx: CommandContext, line: str) -> None:
    """`!chain` and its subcommands."""
    first, *rest = line.split(None, 1) or ["help"]
    if (name := first.lower()) in COMMANDS:
        await invoke(ctx, COMMANDS[name], "".join(rest))
        return

    async def suggest(ctx: CommandContext) -> str:
        guess = get_close_matches(name, COMMANDS, n=1) or ["help"]
        return f"I have no such command. Try {hint(ctx, guess[0])}."

    await perform(ctx, suggest)


async def answer_mention(ctx: CommandContext, text: str) -> None:
    """A message that mentions the bot or replies to it."""
    if _is_help(text):
        await invoke(ctx, COMMANDS["help"], "")
    else:
        await perform(ctx, lambda ctx: generate.converse(ctx, text))


async def invoke(ctx: CommandContext, command: Command, arguments: str | Callable[[CommandContext], Given]) -> None:
    """Run a command with typed arguments, or with a function that gives the options of its slash form."""

    async def run(ctx: CommandContext) -> str | None:
        require(ctx, command.permission, command.name, ctx.here.id)
        return await command.run(ctx, command.parse(ctx, arguments) if isinstance(arguments, str) else arguments(ctx))

    is_privileged = command.permission is not Permission.ANYONE and ctx.has(command.permission, ctx.here.id)
    # Nobody should have to wait to moderate, or to opt out.
    is_urgent = is_privileged or (command.name == "optout" and ctx.state.opt_outs.spend((ctx.server, ctx.member)))
    is_essential = is_privileged or command.is_essential or (command.is_personal and ctx.is_interaction)
    await perform(ctx, run, is_personal=command.is_personal, is_essential=is_essential, is_urgent=is_urgent)


async def perform(
    ctx: CommandContext,
    action: Action,
    *,
    is_personal: bool = False,
    is_essential: bool = False,
    is_urgent: bool = False,
) -> None:
    """Run the action and send its answer. An essential one works where the bot is silent; an urgent one at any pace.

    If the answer is withdrawn before it is sent, the action is run again.
    """

    async def run() -> str | None:
        who = ctx.server, ctx.member
        if not is_essential and (reason := status.why_silent(ctx)):
            await ctx.acknowledge(privately=True)
            return reason if ctx.is_interaction or not ctx.has_others else None
        if not is_urgent and not ctx.state.commands.spend(who):
            await ctx.acknowledge(privately=True)
            is_told = ctx.is_interaction or ctx.state.warnings.spend(who)
            return "That's a lot of commands. Give me a few seconds." if is_told else None
        await ctx.acknowledge(privately=is_personal)
        for _ in range(_RETRIES):
            with suppress(Withdrawn):
                await act()
                return None
        await act()
        return None

    async def act() -> None:
        try:
            if answer := await action(ctx):
                await ctx.send(answer)
        finally:
            ctx.guard = None

    if answer := await attempt(run()):
        await ctx.acknowledge(privately=True)  # If the settings could not be read, that has not happened yet.
        await ctx.send(answer)


async def attempt(work: Awaitable[str | None]) -> str | None:
    """The work's answer, or else what went wrong."""
    try:
        return await work
    except StoreError as error:
        return f"I can't use my files just now: {error.cause}. Whoever runs the bot should run `markovcord check`."
    except WordchainError as error:
        return str(error)
    except Exception as error:
        log_failure("carry out a command", error)
        return "Something went wrong on my side. Whoever runs the bot will find it in the log."


def _is_help(text: str) -> bool:
    return text.strip(" ,:?!").lower() == "help"
