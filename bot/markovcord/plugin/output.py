"""Everything the bot says goes through here, so that nothing pings, unfurls or runs too long."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import discord

from markovcord.commands.context import Upload
from markovcord.commands.registry import attempt
from markovcord.plugin.tasks import DISCORD_ERRORS

MAX_LENGTH = 2000
CONFIRM_SECONDS = 60.0

_MASS_MENTION = re.compile(r"@(?=everyone|here)")


def is_own_sentence(message: discord.Message) -> bool:
    """Whether a message of the bot's is one of its sentences. Each has a button to ask for another."""
    buttons = [button for row in message.components for button in getattr(row, "children", ())]
    return any((button.custom_id or "").startswith("markovcord:again:") for button in buttons)


def editing(text: str) -> dict[str, Any]:
    """Arguments for editing a message."""
    text = _MASS_MENTION.sub("@\u200b", text)
    if len(encoded := text.encode("utf-16-le", "replace")) > 2 * MAX_LENGTH:
        text = encoded[: 2 * MAX_LENGTH - 2].decode("utf-16-le", "ignore") + "…"
    return {"content": text, "allowed_mentions": discord.AllowedMentions.none()}


def sending(text: str, upload: Upload | None = None) -> dict[str, Any]:
    """Arguments for sending one."""
    arguments = {**editing(text), "suppress_embeds": True}
    if upload:
        upload.content.seek(0)
        arguments["file"] = discord.File(upload.content, upload.name)  # type: ignore[arg-type]
    return arguments


class Confirmation(discord.ui.View):
    """Two buttons that only one member can press, once."""

    def __init__(self, member: int, action: Callable[[], Awaitable[str]]) -> None:
        super().__init__(timeout=CONFIRM_SECONDS)
        self._member, self._action = member, action
        self.message: discord.Message | None = None

    async def on_timeout(self) -> None:
        if self.message:
            edit = editing("There was no answer, so nothing was erased.")
            if not isinstance(self.message, discord.WebhookMessage):
                edit["suppress"] = True  # Or this kind of message would turn its previews back on.
            with suppress(*DISCORD_ERRORS):
                await self.message.edit(**edit, view=None)

    async def interaction_check(self, interaction: discord.Interaction, /) -> bool:
        is_theirs = interaction.user.id == self._member and interaction.permissions.manage_guild
        if not is_theirs:
            await interaction.response.send_message(**sending("Only the admin who asked can answer."), ephemeral=True)
        return is_theirs

    @discord.ui.button(label="Erase", style=discord.ButtonStyle.danger)
    async def erase(self, interaction: discord.Interaction, _: "discord.ui.Button[Confirmation]") -> None:
        self.stop()
        await interaction.response.edit_message(**editing("Erasing…"), view=None)
        result = await attempt(self._action())
        with suppress(*DISCORD_ERRORS):  # The channel may be gone by now.
            await interaction.edit_original_response(**editing(result or ""))

    @discord.ui.button(label="Cancel")
    async def cancel(self, interaction: discord.Interaction, _: "discord.ui.Button[Confirmation]") -> None:
        self.stop()
        await interaction.response.edit_message(**editing("Cancelled. Nothing was erased."), view=None)
