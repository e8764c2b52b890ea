"""The help, and the greeting."""

from typing import Annotated

from markovcord.commands.context import CommandContext, Permission
from markovcord.commands.declaration import COMMANDS, MARKOV, Command, command, hint, spell
from markovcord.commands.parameters import Text
from markovcord.commands.wording import SMALL

_FIRST = MARKOV, "poem", "guess", "who", "mimic", "optout"
"""The commands that the first page explains. It only names the others, so as to fit a phone's screen."""

_PAGES = {"more": Permission.ANYONE, "mod": Permission.MODERATE, "admin": Permission.MANAGE}


@command("help", "How to use the bot", is_personal=True)
async def show_help(
    ctx: CommandContext, topic: Annotated[str, Text("A command, or more, mod or admin", "topic")] = ""
) -> str:
    topic = topic.lower()
    if topic in COMMANDS:
        found = COMMANDS[topic]
        needs = f"It needs {found.permission.value}." if found.permission.value else ""
        return "\n".join(filter(None, [_line(ctx, found), found.details, needs]))
    if topic in _PAGES:
        return "\n".join(_line(ctx, each) for each in _others(_PAGES[topic]))

    def names(permission: Permission) -> str:
        return ", ".join(each.name for each in _others(permission))

    return "\n".join(
        [
            _line(ctx, COMMANDS[MARKOV]),
            f"{hint(ctx, 'markov @member')} The same, in their voice",
            *(_line(ctx, COMMANDS[name]) for name in _FIRST[1:]),
            "Or mention me, and I will answer. End your words with `...` to start with them.",
            f"{SMALL}More: {names(Permission.ANYONE)}",
            f"{SMALL}With Manage Messages: {names(Permission.MODERATE)}",
            f"{SMALL}With Manage Server: {names(Permission.MANAGE)}",
            f"{SMALL}{hint(ctx, 'help')} takes any of those names, or `more`, `mod` or `admin`.",
        ]
    )


def greeting(prefix: str, tools_name: str, member_role: str | None) -> str:
    """What the bot says on joining a server. `member_role` is the mention of the role that seems to gate it."""

    def typed(line: str) -> str:
        return spell(prefix, tools_name, line)

    lines = [
        f"Hello! I make up sentences from what is said here: try {typed('markov')} or {typed('help')}. To do that I "
        "store the text and author of new messages in the channels that everyone can read. Deleting a message makes "
        f"me forget it. {typed('optout')} erases all of yours and stops me learning from you, and {typed('privacy')} "
        "has the details.",
        "**For admins**",
    ]
    if member_role:
        mend = typed(f"learn on {member_role}")
        lines.append(f"- Most channels here need a role. If all members have {member_role}, say {mend}.")
    lines.append(f"- {typed('train all')} reads the history, so that I have something to say today.")
    lines.append(f"- To keep me to one channel, say {typed('speak off all')}, and then {typed('speak on')} there.")
    return "\n".join(lines)


def _others(permission: Permission) -> list[Command]:
    found = [each for name, each in sorted(COMMANDS.items()) if name not in (*_FIRST, "help")]
    return [each for each in found if each.permission is permission]


def _line(ctx: CommandContext, each: Command) -> str:
    return f"{hint(ctx, f'{each.name} {each.usage}')} {each.summary}"
