"""The table of commands, and the one path that every command takes: cooldown, permission, work, answer."""

from collections.abc import Awaitable, Callable
from difflib import get_close_matches
from typing import NamedTuple

from markovcord.commands import admin, analyse, generate, privacy, transfer
from markovcord.commands.context import CommandContext, Refusal
from markovcord.service.health import log_failure
from wordchain.errors import StoreError, WordchainError

Handler = Callable[[CommandContext, str], Awaitable[str | None]]
"""Returns the answer, unless it has sent its own."""


class Command(NamedTuple):
    run: Handler
    arguments: str
    summary: str
    for_admins: bool = False
    is_personal: bool = False  # Its slash form answers the member alone.


async def _help(place: CommandContext, _: str) -> str:
    def lines(for_admins: bool) -> list[str]:
        return [
            f"`{place.prefix}chain {f'{name} {tool.arguments}'.strip()}` {tool.summary}"
            for name, tool in COMMANDS.items()
            if tool.for_admins == for_admins and name != "help"
        ]

    return "\n".join(
        [
            f"`{place.prefix}markov [words]` A new sentence with your words in it",
            f"`{place.prefix}markov @member` or `#channel` The same, in their voice",
            *lines(for_admins=False),
            "With Manage Server:",
            *lines(for_admins=True),
        ]
    )


COMMANDS = {
    "help": Command(_help, "", "How to use the bot", is_personal=True),
    "poem": Command(generate.write_poem, "[words]", "A six-line stanza"),
    "next": Command(analyse.next_words, "[words]", "The likeliest words after and before"),
    "odds": Command(analyse.text_odds, "<text>", "How likely I am to say that"),
    "who": Command(analyse.who_said, "<text>", "Who, and which channel, it sounds like"),
    "graph": Command(analyse.graph, "[words]", "A picture of the chain"),
    "sources": Command(generate.sources, "", "The messages behind my last reply"),
    "status": Command(privacy.status, "", "What I have learned here, and any problems"),
    "privacy": Command(privacy.privacy, "", "What I store, and how to get out", is_personal=True),
    "optout": Command(privacy.opt_out, "", "Erase your messages and stop learning from you", is_personal=True),
    "optin": Command(privacy.opt_in, "", "Learn from you again", is_personal=True),
    "mimic": Command(privacy.mimic, "on|off", "Let others imitate you", is_personal=True),
    "learn": Command(admin.learn, "on|off [#channel|all]", "Where I learn", for_admins=True),
    "train": Command(admin.train, "[#channel|all|stop]", "Learn from the history", for_admins=True, is_personal=True),
    "chime": Command(admin.chime, "<percent>", "How often I join in unasked here", for_admins=True),
    "block": Command(admin.block, "<word>", "Never learn or say it", for_admins=True, is_personal=True),
    "unblock": Command(admin.unblock, "<word>", "Allow it again", for_admins=True, is_personal=True),
    "forget": Command(
        admin.forget, "@member|#channel|server", "Erase what I learned", for_admins=True, is_personal=True
    ),
    "export": Command(transfer.export, "", "Send you the server's model", for_admins=True, is_personal=True),
    "import": Command(transfer.import_, "[#channel|undo]", "Learn an attached file", for_admins=True, is_personal=True),
}


async def markov(place: CommandContext, words: str) -> None:
    """`!markov`, which takes nothing but seed words."""
    name = words.strip().lower()
    if name == "help":
        await chain(place, name)
    else:
        pointer = f"For the tool, say `{place.prefix}chain {name}`." if name in COMMANDS else ""
        await perform(place, lambda place, words: generate.markov(place, words, pointer), words)


async def chain(place: CommandContext, line: str) -> None:
    """`!chain` and its subcommands."""
    name, _, rest = " ".join(line.split()).partition(" ")
    name = name.lower() or "help"

    async def run(place: CommandContext, rest: str) -> str | None:
        if (tool := COMMANDS.get(name)) is None:
            guess = get_close_matches(name, COMMANDS, n=1) or ["help"]
            raise Refusal(f"I have no such command. Try `{place.prefix}chain {guess[0]}`.")
        if tool.for_admins and not place.is_admin:
            raise Refusal(f"`{place.prefix}chain {name}` needs the Manage Server permission.")
        return await tool.run(place, rest)

    # Nobody should have to wait to opt out, or to moderate.
    is_urgent = place.is_admin and name in COMMANDS and COMMANDS[name].for_admins
    is_urgent |= name == "optout" and place.state.opt_outs.spend((place.server, place.member))
    await perform(place, run, rest, cool_down=not is_urgent)


async def perform(place: CommandContext, handler: Handler, argument: str, *, cool_down: bool = True) -> None:
    who = place.server, place.member
    if cool_down and not place.state.commands.spend(who):
        if place.must_answer or place.state.warnings.spend(who):
            await place.send("That's a lot of commands. Give me a few seconds.")
    elif answer := await attempt(handler(place, argument)):
        await place.send(answer)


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
