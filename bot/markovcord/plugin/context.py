"""A command given in Discord: typed, by slash, from a menu, by mention or with a button."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, AbstractContextManager, suppress
from pathlib import Path
from typing import cast

import discord

from markovcord.commands import registry
from markovcord.commands.context import Action, CommandContext, Cue, Permission, Refusal, Upload, Withdrawn
from markovcord.commands.state import Offer
from markovcord.commands.view import MessageLink
from markovcord.commands.wording import SMALL, code, duration
from markovcord.plugin.attachments import downloaded
from markovcord.plugin.components import Components
from markovcord.plugin.history import why_unreadable
from markovcord.plugin.messages import is_private_thread
from markovcord.plugin.output import ButtonKind, buttons
from markovcord.plugin.responder import Responder
from markovcord.plugin.tasks import DISCORD_ERRORS, uninterrupted
from markovcord.plugin.view import DiscordView
from wordchain.message import Author

CONFIRM_SECONDS = 60.0

_MAX_VOTERS = 1000
_CALLED_OFF = "That game is off: some of its text has been deleted or restricted meanwhile."


class DiscordContext(CommandContext):
    upload_limit = 10 << 20  # Direct messages get no boost.
    view: DiscordView

    def __init__(self, components: Components, origin: discord.Message | discord.Interaction, prefix: str) -> None:
        """Raises Refusal outside the servers that the bot is in."""
        self._author = cast(discord.Member, origin.author if isinstance(origin, discord.Message) else origin.user)
        self._channel = cast(discord.TextChannel | discord.Thread, origin.channel)
        super().__init__(components.state, DiscordView(components, self._channel, self._author))
        self._components, self._origin, self.prefix = components, origin, prefix
        self.responder = Responder(self, components.bot, origin, self._author)
        self.channel_or_thread, self.member = self._channel.id, self._author.id
        self.is_private_thread = is_private_thread(self._channel)
        self.is_interaction = isinstance(origin, discord.Interaction)
        self.was_slash = self.is_interaction  # For a button, that of the command that made it.
        self._cue_message: discord.Message | None = None
        if isinstance(origin, discord.Message) and origin.type is discord.MessageType.reply and origin.reference:
            if isinstance(origin.reference.resolved, discord.Message):
                self.take_cue(origin.reference.resolved)
            elif origin.reference.message_id:
                self.cue = Cue(MessageLink(self._channel.id, origin.reference.message_id), "")

    async def run(self, command: Coroutine[None, None, None]) -> None:
        """In a task that ends before the stores and the connection are closed."""
        with self.answering():
            await self._components.answers.run("answer", command)

    def answering(self) -> AbstractContextManager[None]:
        """Meanwhile, a busy server makes way for this one."""
        return self.service.pool.answering(self.service.folder.server(self.server))

    def take_cue(self, message: discord.Message) -> None:
        lines = message.content.splitlines()
        if message.author.id == self.view.guild.me.id:  # Its own notes and labels are no part of what it said.
            lines = [line for line in lines if not line.startswith((SMALL, "🎭"))]
        self._cue_message, self.cue = message, Cue(MessageLink(self._channel.id, message.id), "\n".join(lines))

    def has(self, permission: Permission, channel: int | None = None) -> bool:
        if permission is Permission.ANYONE or self._author.guild_permissions.manage_guild:
            return True
        if permission is Permission.MANAGE:
            return False
        found = self.view.guild.get_channel(channel) if channel else None
        return (found.permissions_for(self._author) if found else self._author.guild_permissions).manage_messages

    # Answering

    async def acknowledge(self, *, privately: bool) -> None:
        await self.responder.acknowledge(privately=privately)
        self.is_private = self.responder.is_private

    async def send(self, text: str, upload: Upload | None = None) -> None:
        await self.responder.answer(text, upload)

    async def send_privately(self, text: str, upload: Upload | None = None) -> None:
        await self.responder.answer_privately(text, upload)

    async def send_sentence(self, text: str, again: Action) -> int | None:
        asker = self.member

        async def on_press(presser: CommandContext, _: int) -> None:
            if presser.member == asker:
                await registry.perform(presser, again)
            else:
                await presser.send("Only the one who asked can change this. Ask for one of your own!")

        _, row = self._offer("again", ["Another one"], on_press)
        if self.responder.pressed:
            message = await self.responder.replace(text, row)
        else:
            message = await self.responder.answer(text, view=row)
        return message.id if message else None

    async def confirm(self, question: str, verb: str, action: Action) -> None:
        async def on_press(presser: CommandContext, button: int) -> None:
            responder = cast(DiscordContext, presser).responder
            if presser.member != self.member:
                await presser.send("Only the one who asked can answer.")
            elif self.state.offers.pop(token, None):  # Or it was pressed twice.
                await responder.replace("Working on it…" if button == 0 else "Cancelled. Nothing was changed.")
                if button == 0:
                    await responder.replace(await registry.attempt(action(presser)) or "Done.")

        token, row = self._offer("confirm", [verb, "Cancel"], on_press)
        message = await self.responder.answer(question, view=row)
        self._close_later(token, message, CONFIRM_SECONDS, lambda: "There was no answer, so nothing was changed.")

    async def vote(
        self, question: str, choices: list[str], seconds: float, result: Callable[[dict[Author, int]], str]
    ) -> int | None:
        picks: dict[Author, int] = {}

        async def on_press(presser: CommandContext, button: int) -> None:
            if presser.member in picks or len(picks) < _MAX_VOTERS:
                picks[presser.member] = button
                await presser.send(f"You picked {code(choices[button])}. You can change it until the time is up.")
            else:
                await presser.send("This game is full.")

        token, row = self._offer("vote", choices, on_press)
        message = await self.responder.answer(f"{question}\n{SMALL}You have {duration(seconds)}.", view=row)
        self._close_later(token, message, seconds, lambda: result(picks))
        return message.id if message else None

    def _offer(
        self, kind: ButtonKind, labels: list[str], on_press: Callable[[CommandContext, int], Awaitable[None]]
    ) -> tuple[str, discord.ui.View]:
        token = secrets.token_hex(8)
        self.state.offers[token] = Offer(self.prefix, self.was_slash, on_press)
        return token, buttons(kind, token, labels)

    def _close_later(
        self, token: str, message: discord.Message | None, seconds: float, text: Callable[[], str]
    ) -> None:
        """After a time, put the text in place of the message and its buttons, unless they have been used up."""

        async def close() -> None:
            await asyncio.sleep(seconds)
            if message and self.state.offers.pop(token, None):
                try:
                    await self.responder.edit(message, text())
                except Withdrawn:
                    self.guard = None
                    await self.responder.edit(message, _CALLED_OFF)

        self._components.tasks.hold(asyncio.create_task(registry.attempt(close())))

    async def retract(self, message: MessageLink) -> bool:
        found = self._cue_message if self._cue_message and self._cue_message.id == message.id else None
        channel = self._components.bot.get_partial_messageable(message.channel_or_thread)
        if found is None and self.view.parent_of(message.channel_or_thread):
            with suppress(*DISCORD_ERRORS):
                found = await uninterrupted(channel.fetch_message(message.id))
        if found is None or found.author.id != self.view.guild.me.id:
            return False
        try:
            with suppress(discord.NotFound):
                await uninterrupted(channel.get_partial_message(message.id).delete())
        except DISCORD_ERRORS:
            raise Refusal("Discord would not let me delete that reply. Try again.") from None
        return True

    # Files and history

    def attached(self) -> discord.Attachment | None:
        return next(iter(self._origin.attachments), None) if isinstance(self._origin, discord.Message) else None

    def download(self, file: object) -> AbstractAsyncContextManager[Path]:
        if isinstance(file, str):
            raise Refusal(f"{code(file)} is not a channel. Type # and pick one.")
        if not isinstance(file, discord.Attachment):
            raise Refusal("Attach the chat log or the model to the same message.")
        return downloaded(file)

    async def learning_changed(self, channels: list[int]) -> None:
        await self._components.follower.review(self.server, channels)

    async def train(self, channels: list[int]) -> None:
        guild = self.view.guild
        found = filter(None, map(guild.get_channel, channels))
        reasons = {each.id: why_unreadable(self._components.bot, self.service, each) for each in found}
        if all(reasons.values()):
            names = {id: self.name_discreetly([self.view.channels()[id]]) for id in list(reasons)[:5]}
            raise Refusal("\n".join(f"I can't read {name}. {reasons[id]}" for id, name in names.items()))
        await self._components.trainer.start(guild, channels, self._channel)

    async def stop_training(self) -> bool:
        return await self._components.trainer.stop(self.view.guild)
