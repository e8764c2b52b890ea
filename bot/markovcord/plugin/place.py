"""A command given in Discord, by prefix, by slash or by mention."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, cast

import aiohttp
import discord
from discord.abc import GuildChannel, Messageable
from discord.ext import commands

from markovcord.commands.place import Place, Refusal, TooLarge, Upload
from markovcord.commands.state import ChatState
from markovcord.commands.wording import code
from markovcord.plugin import audience
from markovcord.plugin.following import Follower
from markovcord.plugin.messages import home_of, is_private_thread
from markovcord.plugin.output import Confirmation, sending
from markovcord.plugin.training import Trainer
from markovcord.service.health import log
from markovcord.service.importing import UNKNOWN_PLACE
from wordchain.message import Author, Message

_MEMBER, _CHANNEL = re.compile(r"<@!?(\d{1,19})>"), re.compile(r"<#(\d{1,19})>")
_MAX_ATTACHMENT = 500 << 20


class Parts(NamedTuple):
    """What the cog shares with every command."""

    bot: commands.Bot
    state: ChatState
    follower: Follower
    trainer: Trainer


class DiscordPlace(Place):
    upload_limit = 10 << 20  # Direct messages get no boost.

    def __init__(
        self,
        parts: Parts,
        origin: discord.Message | discord.Interaction,
        home: GuildChannel,
        prefix: str,
        attached: discord.Attachment | None = None,
    ) -> None:
        super().__init__(parts.state)
        self._parts, self._guild, self._home, self._attached = parts, home.guild, home, attached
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
        """A slash command must be acknowledged within three seconds."""
        if self._interaction:
            self._is_ephemeral = ephemeral
            await self._interaction.response.defer(ephemeral=ephemeral)

    def may_hear(self, channel: int) -> bool:
        source = self._guild.get_channel(channel)
        return source is not None and audience.may_hear(source, self._home)

    def readable(self) -> dict[int, str]:
        return {
            channel.id: channel.name
            for channel in self._guild.channels
            if home_of(channel) and audience.can_read(channel, self._author)
        }

    def sees(self, channel: int) -> bool:
        found = self._guild.get_channel(channel)
        return found is not None and found.permissions_for(self._guild.me).view_channel

    def is_open(self, channel: int) -> bool:
        found = self._guild.get_channel(channel)
        return found is not None and audience.is_open(found)

    def obstacles(self) -> list[str]:
        mine = self._home.permissions_for(self._guild.me)
        in_thread = isinstance(self._room, discord.Thread)
        needs = [
            (mine.view_channel, "View Channel", "learn"),
            (mine.send_messages_in_threads or not in_thread, "Send Messages in Threads", "answer"),
            (mine.send_messages or in_thread, "Send Messages", "answer"),
            (mine.read_message_history, "Read Message History", "train or catch up"),
            (mine.attach_files, "Attach Files", "send pictures"),
        ]
        found = [f"To {what} here, I need the {name} permission." for has, name, what in needs if not has]
        if not self._parts.bot.intents.message_content:
            found.append("I can't read messages. Whoever runs the bot should turn on the Message Content intent.")
        return found

    def find_member(self, word: str) -> Author | None:
        return int(found[1]) if (found := _MEMBER.fullmatch(word)) and int(found[1]) < 1 << 63 else None

    def find_channel(self, word: str) -> int | None:
        if not (found := _CHANNEL.fullmatch(word)):
            return None
        home = home_of(self._guild.get_channel_or_thread(int(found[1])))
        return home.id if home else int(found[1]) or None

    def member_label(self, member: Author) -> str:
        return f"<@{member}>" if isinstance(member, int) else code(member)

    def channel_label(self, channel: int) -> str:
        return f"<#{channel}>"

    def cite(self, channel: int, message: Message) -> str | None:
        if message.id is None or message.thread == UNKNOWN_PLACE:
            return None
        return f"https://discord.com/channels/{self.server}/{message.thread or channel}/{message.id}"

    async def send(self, text: str, upload: Upload | None = None, **more: Any) -> int | None:
        try:
            if self._interaction and not self._interaction.is_expired():
                options = {**sending(text, upload), **more}
                return (await self._interaction.followup.send(**options, ephemeral=self._is_ephemeral, wait=True)).id
            target: Messageable = self._author if self._is_ephemeral else self._room
            return (await target.send(**sending(text, upload), **more)).id
        except (discord.HTTPException, aiohttp.ClientError, OSError) as error:
            log.warning("Could not answer in channel %d: %s", self.room, error)
            if upload and isinstance(error, discord.Forbidden):
                raise Refusal("I need the Attach Files permission here.") from None
            return None

    async def send_privately(self, text: str, upload: Upload | None = None) -> None:
        routes: list[Callable[..., Awaitable[object]]] = [self._author.send]
        if (interaction := self._interaction) and self._is_ephemeral and not interaction.is_expired():
            routes.insert(0, lambda **options: interaction.followup.send(**options, ephemeral=True))
        for route in routes:
            try:
                if upload:
                    upload.content.seek(0)
                await route(**sending(text, upload))
            except discord.HTTPException as error:
                if error.status == 413:
                    raise TooLarge("Discord refused the file as too large.") from None
            else:
                if text and not self._interaction:
                    await self.send("I have sent you a direct message.")
                return
        raise Refusal("I can't send you a direct message. Allow them for this server, or use the slash command.")

    async def confirm(self, question: str, action: Callable[[], Awaitable[str]]) -> None:
        await self.send(question, view=Confirmation(self._author.id, action))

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
            except (aiohttp.ClientError, TimeoutError):
                raise Refusal("I could not download the attachment. Try again.") from None
            yield path

    async def learning_changed(self, channels: list[int]) -> None:
        await self._parts.follower.review(self._guild, channels)

    async def train(self, channels: list[int]) -> None:
        await self._parts.trainer.start(self._guild, channels, self._room)
        if self._interaction:
            await self.send("I have started reading the history.")

    async def stop_training(self) -> bool:
        return await self._parts.trainer.stop(self._guild)


async def _download(url: str, path: Path) -> None:
    async with aiohttp.ClientSession(raise_for_status=True) as session, session.get(url) as response:
        with path.open("wb") as file:
            async for chunk in response.content.iter_chunked(1 << 20):
                await asyncio.to_thread(file.write, chunk)
