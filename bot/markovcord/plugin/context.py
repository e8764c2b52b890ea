"""A command given in Discord, by prefix, by slash or by mention."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import aiohttp
import discord
from discord.abc import GuildChannel, Messageable

from markovcord.commands.context import CommandContext, Refusal, TooLarge, Upload
from markovcord.commands.wording import code
from markovcord.plugin import permissions
from markovcord.plugin.components import Components
from markovcord.plugin.history import NO_INTENT
from markovcord.plugin.messages import is_private_thread, parent_channel_of
from markovcord.plugin.output import Confirmation, sending
from markovcord.plugin.tasks import DISCORD_ERRORS
from markovcord.service.health import log
from markovcord.service.importing import UNKNOWN_PLACE
from wordchain.message import Author, Message

_MEMBER, _CHANNEL = re.compile(r"<@!?(\d{1,19})>"), re.compile(r"<#(\d{1,19})>")
_MAX_ATTACHMENT = 500 << 20
_NO_PRIVATE_ROUTE = "I could not send you a direct message. Allow them for this server, or use the slash command."


class DiscordContext(CommandContext):
    upload_limit = 10 << 20  # Direct messages get no boost.

    def __init__(
        self,
        parts: Components,
        origin: discord.Message | discord.Interaction,
        home: GuildChannel,
        prefix: str,
        attached: discord.Attachment | None = None,
    ) -> None:
        super().__init__(parts.state)
        self._components, self._guild, self._home, self._attached = parts, home.guild, home, attached
        self._room = cast(discord.TextChannel | discord.Thread, origin.channel)
        self._interaction = origin if isinstance(origin, discord.Interaction) else None
        self._is_ephemeral = False
        if isinstance(origin, discord.Interaction):
            self._author = cast(discord.Member, origin.user)
            self.is_admin, self.must_answer = origin.permissions.manage_guild, True
        else:
            self._author = cast(discord.Member, origin.author)
            self.is_admin = isinstance(self._author, discord.Member) and self._author.guild_permissions.manage_guild
            self.replying_to = origin.reference.message_id if origin.reference else None
        self.server, self.channel, self.room, self.member = home.guild.id, home.id, self._room.id, self._author.id
        self.prefix, self.is_private_thread = prefix, is_private_thread(self._room)

    async def defer(self, *, ephemeral: bool) -> None:
        """A slash command must be acknowledged within three seconds. If that fails, it is still carried out."""
        if self._interaction:
            self._is_ephemeral = ephemeral
            try:
                await self._interaction.response.defer(ephemeral=ephemeral)
            except DISCORD_ERRORS:
                self._interaction = None

    @cached_property
    def _audience(self) -> permissions.Audience:
        return permissions.Audience(self._home, self.settings)

    def may_hear(self, channel: int) -> bool:
        source = self._guild.get_channel(channel)
        return source is not None and self._audience.may_hear(source)

    def readable(self) -> dict[int, str]:
        return {
            channel.id: channel.name
            for channel in self._guild.channels
            if parent_channel_of(channel) and not permissions.lacking(channel, self._author)
        }

    def sees(self, channel: int) -> bool:
        found = self._guild.get_channel(channel)
        return found is not None and found.permissions_for(self._guild.me).view_channel

    def is_open(self, channel: int) -> bool:
        found = self._guild.get_channel(channel)
        return found is not None and permissions.is_open(found)

    def obstacles(self) -> list[str]:
        mine = self._home.permissions_for(self._guild.me)
        in_thread = isinstance(self._room, discord.Thread)
        needs = [
            (mine.view_channel, "View Channel", "learn"),
            (mine.send_messages_in_threads or not in_thread, "Send Messages in Threads", "answer"),
            (mine.send_messages or in_thread, "Send Messages", "answer"),
            (mine.read_message_history, "Read Message History", "train or catch up"),
            (mine.attach_files or not mine.send_messages, "Attach Files", "send pictures"),
        ]
        found = [f"To {what} here, I need the {name} permission." for has, name, what in needs if not has]
        if not self._components.bot.intents.message_content:
            found.append(NO_INTENT)
        return found

    def find_member(self, word: str) -> Author | None:
        return int(found[1]) if (found := _MEMBER.fullmatch(word)) and int(found[1]) < 1 << 63 else None

    def find_channel(self, word: str) -> int | None:
        if not (found := _CHANNEL.fullmatch(word)):
            return None
        home = parent_channel_of(self._guild.get_channel_or_thread(int(found[1])))
        return home.id if home else int(found[1]) or None

    def member_label(self, member: Author) -> str:
        return f"<@{member}>" if isinstance(member, int) else code(member)

    def channel_label(self, channel: int) -> str:
        return f"<#{channel}>"

    def cite(self, channel: int, message: Message) -> str | None:
        if message.id is None or message.thread == UNKNOWN_PLACE:
            return None
        return f"https://discord.com/channels/{self.server}/{message.thread or channel}/{message.id}"

    async def send(self, text: str, upload: Upload | None = None) -> int | None:
        message = await self._answer(text, upload)
        return message.id if message else None

    async def send_privately(self, text: str, upload: Upload | None = None) -> None:
        try:
            await self._deliver(text, upload, privately=True)
        except DISCORD_ERRORS as error:
            if getattr(error, "status", None) == 413:
                raise TooLarge("Discord refused the file as too large.") from None
            raise Refusal(_NO_PRIVATE_ROUTE) from None
        if text and not self._is_ephemeral:
            await self.send("I have sent you a direct message.")

    async def confirm(self, question: str, action: Callable[[], Awaitable[str]]) -> None:
        view = Confirmation(self._author.id, action)
        view.message = await self._answer(question, view=view)

    async def _answer(self, text: str, upload: Upload | None = None, **more: Any) -> discord.Message | None:
        try:
            return await self._deliver(text, upload, privately=self._is_ephemeral, **more)
        except DISCORD_ERRORS as error:
            log.warning("Could not answer in channel %d: %s", self.room, error)
            if upload and isinstance(error, discord.Forbidden):
                raise Refusal("I need the Attach Files permission here.") from None
            return None

    async def _deliver(self, text: str, upload: Upload | None, *, privately: bool, **more: Any) -> discord.Message:
        """Through the interaction while it lasts. What is private never falls back on the channel."""
        if self._interaction and privately == self._is_ephemeral and not self._interaction.is_expired():
            try:
                followup = self._interaction.followup
                return await followup.send(**sending(text, upload), **more, ephemeral=privately, wait=True)
            except discord.HTTPException as error:
                if error.status not in (401, 404):
                    raise
                self._interaction = None
        target: Messageable = self._author if privately else self._room
        return await target.send(**sending(text, upload), **more)

    @asynccontextmanager
    async def attachment(self, word: str) -> AsyncIterator[Path]:
        if word:
            raise Refusal(f"{code(word)} is not a channel. Type # and pick one.")
        if self._attached is None:
            raise Refusal("Attach the chat log or the model to the same message.")
        if self._attached.size > _MAX_ATTACHMENT:
            raise Refusal(f"An attachment may be {_MAX_ATTACHMENT >> 20} MB. Use `markovcord learn` for larger files.")
        with TemporaryDirectory() as folder:
            path = Path(folder, re.sub(r"[^\w.\[\] -]", "_", self._attached.filename).lstrip(".")[-60:] or "file")
            try:
                await _download(self._attached.url, path)
            except DISCORD_ERRORS:
                raise Refusal("I could not download the attachment. Try again.") from None
            yield path

    async def learning_changed(self, channels: list[int]) -> None:
        await self._components.follower.review(self.server, channels)

    async def train(self, channels: list[int]) -> None:
        await self._components.trainer.start(self._guild, channels, self._room)
        if self._interaction:
            await self.send("I have started reading the history.")

    async def stop_training(self) -> bool:
        return await self._components.trainer.stop(self._guild)


async def _download(url: str, path: Path) -> None:
    async with aiohttp.ClientSession(raise_for_status=True) as session, session.get(url) as response:
        with path.open("wb") as file:
            async for chunk in response.content.iter_chunked(1 << 20):
                await asyncio.to_thread(file.write, chunk)
