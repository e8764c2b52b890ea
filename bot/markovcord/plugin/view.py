"""A Discord server as one member sees it from one channel."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import discord
from discord.abc import GuildChannel

from markovcord.commands.context import Refusal
from markovcord.commands.view import Channel, MessageLink, ServerView
from markovcord.commands.wording import code
from markovcord.folder import channel_of
from markovcord.plugin import permissions
from markovcord.plugin.access import readable_by
from markovcord.plugin.components import Components
from markovcord.plugin.history import NO_INTENT
from markovcord.plugin.messages import parent_channel_of
from markovcord.plugin.tasks import DISCORD_ERRORS, uninterrupted
from markovcord.service.erasure import revision
from markovcord.service.journal import ANY_CHANNEL
from markovcord.settings import Access
from wordchain.generate.replies import Source
from wordchain.message import Author, Message

_ID = r"([1-9][0-9]{0,18})"
_MEMBER, _CHANNEL, _ROLE = re.compile(rf"<@!?{_ID}>"), re.compile(rf"<#{_ID}>"), re.compile(rf"<@&{_ID}>")
_MESSAGE = re.compile(rf"<?https://(?:\w+\.)?discord(?:app)?\.com/channels/{_ID}/{_ID}/{_ID}/?>?")
_CONFIRM_ROUNDS = 3  # A purge must not keep a reply waiting.


class DiscordView(ServerView):
    """It is made for one command, and takes permissions as they are when it first needs them."""

    has_gaps = True

    def __init__(self, components: Components, channel_or_thread: object, member: discord.Member) -> None:
        super().__init__(components.service)
        parent = parent_channel_of(channel_or_thread)
        # An interaction can come from a server that the bot is not in, and brings a partial channel of its own.
        cached = components.bot.get_channel(parent.id) if parent else None
        if not isinstance(cached, GuildChannel):
            raise Refusal("I only work in the channels of servers that I have joined.")
        self._components, self._channel, self._member = components, cached, member
        self._confirmed: object = None
        self._is_thread = isinstance(channel_or_thread, discord.Thread)
        self.guild, self.server, self.here = cached.guild, cached.guild.id, self._describe(cached)
        prefixes = components.bot.command_prefix
        if isinstance(prefixes, str | list | tuple):
            self.command_prefixes = (prefixes,) if isinstance(prefixes, str) else tuple(prefixes)

    def channels(self) -> dict[int, Channel]:
        return self._channels

    @cached_property
    def _channels(self) -> dict[int, Channel]:
        in_order = sorted(self.guild.channels, key=lambda channel: (channel.position, channel.id))
        return {channel.id: self._describe(channel) for channel in in_order}

    def _describe(self, channel: GuildChannel) -> Channel:
        settings = self.service.readable_settings(channel.guild.id)
        return Channel(
            channel.id,
            channel.name,
            channel.category_id,
            is_category=isinstance(channel, discord.CategoryChannel),
            is_public=settings is not None and permissions.is_public(settings, channel),
            is_readable=not permissions.lacking(channel, self._member),
            is_visible=permissions.is_visible(channel),
        )

    @cached_property
    def _audience(self) -> permissions.Audience:
        return permissions.Audience(self._channel, self.settings)

    @cached_property
    def _shares(self) -> permissions.Shares:
        return permissions.Shares(self.guild, self.settings)

    def may_hear(self, channel: int) -> bool:
        source = self.guild.get_channel(channel)
        return source is not None and self._audience.may_hear(source)

    def roles_in_the_way(self, channel: int) -> list[int] | None:
        source = self.guild.get_channel(channel)
        return self._audience.roles_shut_out(source) if source and self._audience.could_share(source) else None

    def hides_history(self, channel: int) -> bool:
        found = self.guild.get_channel(channel)
        return found is not None and self._audience.hides_history(found)

    def access_to(self, channel: int) -> Access:
        if (found := self.guild.get_channel(channel)) is None:
            raise Refusal("That channel has been deleted.")
        return self._shares.access_to(found)

    def is_shared(self, channel: Channel) -> bool:
        found = self.guild.get_channel(channel.id)
        return found is not None and self._shares.holds(found)

    def opened_by(self, role: int) -> list[Channel]:
        if (found := self.guild.get_role(role)) is None:
            raise Refusal("This server has no such role.")
        if found.is_default():
            raise Refusal("What @everyone can read is public already.")
        if found.permissions.administrator:
            raise Refusal("That role can read every channel. Name the one that ordinary members have.")
        opened = readable_by([found], permissions.gated_channels(self.guild))[found]
        return [channel for channel in self._channels.values() if channel.id in opened]

    def member_role(self) -> int | None:
        role = permissions.member_role(self.settings, self.guild)
        return role.id if role else None

    async def confirm_sources(self, sources: Sequence[Source]) -> bool:
        """Once they are confirmed, asking again costs nothing until a gap, or until something is taken back."""
        for _ in range(_CONFIRM_ROUNDS):
            asked = sources, revision(self.service, self.server), self._components.membership.session(self.server)
            if asked == self._confirmed:
                break
            if not await self._components.rechecker.confirm(sources):
                return False
            self._confirmed = asked
        return self.may_still_hear({channel_of(source.store) for source in sources})

    def may_still_hear(self, channels: Iterable[int]) -> bool:
        # A new gateway session brings new objects.
        if not isinstance(channel := self._components.bot.get_channel(self.here.id), GuildChannel):
            return False
        self.guild, self._channel = channel.guild, channel
        self._audience = permissions.Audience(channel, self.settings)
        return all(map(self.may_hear, channels))

    def recheck_progress(self, channel: int) -> tuple[int, int] | None:
        return self._components.rechecker.progress(channel)

    def obstacles(self) -> list[str]:
        if not self.here.is_visible:
            return ["To learn or make sentences here, I need the View Channel permission."]
        mine = self._channel.permissions_for(self.guild.me)
        needs = [
            (mine.send_messages_in_threads or not self._is_thread, "Send Messages in Threads", "answer"),
            (mine.send_messages or self._is_thread, "Send Messages", "answer"),
            (mine.read_message_history, "Read Message History", "train, catch up or use older messages"),
            (mine.attach_files or not mine.send_messages, "Attach Files", "send pictures"),
        ]
        found = [f"To {what} here, I need the {name} permission." for has, name, what in needs if not has]
        if not self._components.bot.intents.message_content:
            found.append(NO_INTENT)
        return found

    def find_member(self, word: str) -> Author | None:
        return _id_in(_MEMBER, word)

    def find_channel(self, word: str) -> int | None:
        id = _id_in(_CHANNEL, word)
        return None if id is None else self.parent_of(id) or id

    def find_role(self, word: str) -> int | None:
        return _id_in(_ROLE, word)

    def find_message(self, word: str) -> MessageLink | None:
        if (found := _MESSAGE.fullmatch(word)) is None:
            return None
        server, channel, message = map(int, found.groups())
        return MessageLink(channel, message) if server == self.server and message < 1 << 63 else None

    def parent_of(self, channel_or_thread: int) -> int | None:
        parent = parent_channel_of(self.guild.get_channel_or_thread(channel_or_thread))
        return parent.id if parent else None

    def member_label(self, member: Author) -> str:
        return f"<@{member}>" if isinstance(member, int) else code(member)

    def channel_label(self, channel: int) -> str:
        return f"<#{channel}>"

    def role_label(self, role: int) -> str:
        return "@everyone" if role == self.server else f"<@&{role}>"

    async def member_name(self, member: Author) -> str | None:
        if isinstance(member, str):
            return member
        try:
            return (self.guild.get_member(member) or await uninterrupted(self.guild.fetch_member(member))).display_name
        except discord.NotFound:
            return None
        except DISCORD_ERRORS:
            raise Refusal("Discord would not tell me the players' names. Try again.") from None

    def cite(self, channel: int, message: Message) -> str | None:
        if message.id is None or message.thread == ANY_CHANNEL:
            return None
        return f"https://discord.com/channels/{self.server}/{message.thread or channel}/{message.id}"


def _id_in(mention: re.Pattern[str], word: str) -> int | None:
    return int(found[1]) if (found := mention.fullmatch(word)) and int(found[1]) < 1 << 63 else None
