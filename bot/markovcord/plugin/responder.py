"""Getting an answer to whoever asked: through their interaction, as a reply, or as a direct message."""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import discord

from markovcord.commands.context import CommandContext, Refusal, TooLarge, Upload
from markovcord.plugin.output import as_file, editing, sending
from markovcord.plugin.tasks import DISCORD_ERRORS, guarded
from markovcord.service.health import log

T = TypeVar("T")

_AUTOMOD_CODES = 200000, 200001
_CANNOT_REPLY_CODE = 160002
_AUTOMOD = "This server's AutoMod would not let me post that answer."
_NO_PRIVATE_ROUTE = "I could not send you a direct message. Allow them for this server, or use the slash command."


class Responder:
    def __init__(
        self,
        ctx: CommandContext,
        bot: discord.Client,
        origin: discord.Message | discord.Interaction,
        member: discord.Member,
    ) -> None:
        self._ctx, self._bot, self._member = ctx, bot, member
        self._channel = cast(discord.TextChannel | discord.Thread, origin.channel)
        self._command = origin if isinstance(origin, discord.Message) else None
        self._interaction = origin if isinstance(origin, discord.Interaction) else None
        self._is_acknowledged = self._is_thinking = False
        self.pressed = self._interaction.message if self._interaction else None  # The message whose button it was.
        self.is_private = False
        self.is_unasked = False  # Nobody is waiting to hear that the answer was refused.

    async def acknowledge(self, *, privately: bool) -> None:
        """An interaction must be acknowledged within three seconds. If that fails, it is still carried out."""
        if self._interaction is None or self._is_acknowledged:
            return
        # Whatever answers a button, other than by changing its message, is for the one who pressed it.
        self._is_acknowledged, self.is_private = True, privately or self.pressed is not None
        try:
            await self._interaction.response.defer(ephemeral=privately)
            self._is_thinking = self.pressed is None
        except DISCORD_ERRORS:
            self._interaction = None

    async def answer(self, text: str, upload: Upload | None = None, **more: Any) -> discord.Message | None:
        try:
            return await self._guarded(
                partial(self._deliver, self._censored(text), upload, privately=self.is_private, **more)
            )
        except DISCORD_ERRORS as error:
            if upload and isinstance(error, discord.Forbidden):
                raise Refusal("I need the Attach Files permission here.") from None
            await self._report(error, text)
            return None

    async def answer_privately(self, text: str, upload: Upload | None = None) -> None:
        """Raises Refusal if there is no way."""
        try:
            await self._guarded(partial(self._deliver, text, upload, privately=True))
        except DISCORD_ERRORS as error:
            if getattr(error, "status", None) == 413:
                raise TooLarge("Discord refused the file as too large.") from None
            raise Refusal(_NO_PRIVATE_ROUTE) from None
        if text and not self.is_private:
            await self.answer("I have sent you a direct message.")

    async def replace(self, text: str, view: discord.ui.View | None = None) -> discord.Message | None:
        """Change the message whose button was pressed."""
        arguments = {**editing(self._censored(text)), "view": view}
        try:
            if self._interaction:
                await self._guarded(partial(self._interaction.edit_original_response, **arguments))
            elif self.pressed:
                await self._guarded(partial(self.pressed.edit, **arguments, suppress=True))
        except DISCORD_ERRORS as error:
            await self._report(error, text)
            return None
        return self.pressed

    async def edit(self, message: discord.Message, text: str) -> None:
        """Change an earlier answer, and take its buttons away."""
        arguments = editing(self._censored(text))
        if type(message) is discord.Message:
            arguments["suppress"] = True  # Or this kind of message would turn its previews back on.
        with suppress(*DISCORD_ERRORS):  # It may have been deleted.
            await self._guarded(partial(message.edit, **arguments, view=None))

    def _censored(self, text: str) -> str:
        service = self._ctx.service
        settings = service.readable_settings(self._ctx.server)
        return service.policy.censored(text) if settings is None or settings.filter_slurs else text

    async def _guarded(self, request: Callable[[], Coroutine[Any, Any, T]]) -> T:
        return await guarded(self._bot, request, self._ctx.guard)

    async def _report(self, error: Exception, text: str) -> None:
        log.warning("Could not answer in channel %d: %s", self._channel.id, error)
        if getattr(error, "code", None) in _AUTOMOD_CODES and text != _AUTOMOD and not self.is_unasked:
            await self.answer(_AUTOMOD)

    async def _deliver(self, text: str, upload: Upload | None, *, privately: bool, **more: Any) -> discord.Message:
        """Through the interaction while it lasts. What is private never falls back on the channel."""
        if self._interaction and privately == self.is_private and not self._interaction.is_expired():
            try:
                return await self._through(self._interaction, text, upload, **more)
            except discord.HTTPException as error:
                if error.status not in (401, 404):
                    raise
                self._interaction = None
        if privately:
            return await self._member.send(**sending(text, upload), **more)
        if self._command and self._channel.permissions_for(self._channel.guild.me).read_message_history:
            try:
                reference = self._command.to_reference(fail_if_not_exists=False)
                return await self._channel.send(**sending(text, upload), **more, reference=reference)
            except discord.Forbidden as error:
                if error.code != _CANNOT_REPLY_CODE:
                    raise
        return await self._channel.send(**sending(text, upload), **more)

    async def _through(
        self, interaction: discord.Interaction, text: str, upload: Upload | None, **more: Any
    ) -> discord.Message:
        """The first answer takes the place of the "thinking" message, and later ones follow it."""
        if not self._is_thinking:
            return await interaction.followup.send(
                **sending(text, upload), **more, ephemeral=self.is_private, wait=True
            )
        files = [as_file(upload)] if upload else []
        message = await interaction.edit_original_response(**editing(text), **more, attachments=files)
        self._is_thinking = False
        return message
