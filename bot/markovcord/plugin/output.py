"""Everything the bot says goes through here, so that nothing pings, unfurls or runs too long."""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import discord

from markovcord.commands.context import Upload

MAX_LENGTH = 2000

_MAX_LABEL = 40  # Discord allows 80 UTF-16 units.
_MASS_MENTION = re.compile(r"@(?=everyone|here)")
_BUTTON_ID = re.compile(r"markovcord:(again|confirm|vote):(\w+):(\d)")

ButtonKind = Literal["again", "confirm", "vote"]


class Pressed(NamedTuple):
    kind: str
    token: str
    number: int


def defused(text: str) -> str:
    """With no mention of everyone, whatever the sender allows."""
    return _MASS_MENTION.sub("@\u200b", text)


def editing(text: str) -> dict[str, Any]:
    """Arguments for editing a message."""
    text = defused(text)
    if len(encoded := text.encode("utf-16-le", "replace")) > 2 * MAX_LENGTH:
        text = encoded[: 2 * MAX_LENGTH - 2].decode("utf-16-le", "ignore") + "…"
    return {"content": text, "allowed_mentions": discord.AllowedMentions.none()}


def sending(text: str, upload: Upload | None = None) -> dict[str, Any]:
    """Arguments for sending one."""
    arguments = {**editing(text), "suppress_embeds": True}
    if upload:
        arguments["file"] = as_file(upload)
    return arguments


def as_file(upload: Upload) -> discord.File:
    upload.content.seek(0)
    return discord.File(upload.content, upload.name)  # type: ignore[arg-type]


def buttons(kind: ButtonKind, token: str, labels: Sequence[str]) -> discord.ui.View:
    """A row of buttons that discord.py keeps nothing about. The cog hears of each press, also after a restart."""
    view = discord.ui.View(timeout=None)
    for number, label in enumerate(labels):
        style = discord.ButtonStyle.danger if (kind, number) == ("confirm", 0) else discord.ButtonStyle.secondary
        custom_id = f"markovcord:{kind}:{token}:{number}"
        view.add_item(discord.ui.Button(style=style, label=label[:_MAX_LABEL], custom_id=custom_id))
    view.stop()
    return view


def read_button(custom_id: str | None) -> Pressed | None:
    """None if the button is not one of ours."""
    found = _BUTTON_ID.fullmatch(custom_id or "")
    return Pressed(found[1], found[2], int(found[3])) if found else None


def is_own_sentence(message: discord.Message) -> bool:
    """Whether a message of the bot's is one of its sentences. Each has a button to ask for another."""
    ids = [button.custom_id for row in message.components for button in getattr(row, "children", ())]
    return any(button and button.kind == "again" for button in map(read_button, ids))
