"""A server as one member sees it from one channel: its channels, roles and members, and whose text may be used."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from markovcord.service.core import Service
from markovcord.service.query import Scope
from markovcord.settings import Access, Location, Settings
from wordchain.generate.replies import Source
from wordchain.message import Author, Message
from wordchain.text.blocklist import Blocklist


class Channel(NamedTuple):
    """A channel or a category. A thread goes by its parent."""

    id: int
    name: str
    category: int | None = None
    is_category: bool = False
    is_public: bool = True  # @everyone, or a role that counts as everyone, can read it.
    is_readable: bool = True  # By the member, history included.
    is_visible: bool = True  # To the bot.

    @property
    def location(self) -> Location:
        return Location(self.id, self.category)


class MessageLink(NamedTuple):
    channel_or_thread: int
    id: int


class ServerView(ABC):
    server: int
    here: Channel
    has_gaps = False  # Messages can be deleted while the bot is away, so what is stored needs confirming.
    command_prefixes: tuple[str, ...] = ()  # The host bot's, as far as they are known.

    def __init__(self, service: Service) -> None:
        self.service = service

    @property
    def settings(self) -> Settings:
        return self.service.settings.get(self.server)

    @property
    def blocklist(self) -> Blocklist:
        """What must not be said here."""
        return self.service.policy.blocklist(self.settings, with_slurs=self.settings.filter_slurs)

    def scope(self) -> Scope:
        """The text that an answer here may draw on."""
        settings = self.settings
        return Scope(
            self.server,
            self.here.id if self.may_hear(self.here.id) else None,
            self.audible,
            mix=self.here.location.look_up(settings.mix, "auto"),
            hides_slurs=settings.filter_slurs,
        )

    def audible(self) -> list[int]:
        """The channels with a store whose text may be used here."""
        return list(filter(self.may_hear, self.service.folder.channels(self.server)))

    def readable(self) -> list[Channel]:
        """The channels that the member can read, without the categories."""
        return [channel for channel in self.channels().values() if channel.is_readable and not channel.is_category]

    def learns_in(self, channel: Channel) -> bool:
        return self.settings.is_learning(channel.location, channel.is_public)

    # Who can read what

    @abstractmethod
    def channels(self) -> dict[int, Channel]:
        """Every channel and category, by id."""

    @abstractmethod
    def may_hear(self, channel: int) -> bool:
        """Whether the channel's text may be used here."""

    def roles_in_the_way(self, channel: int) -> list[int] | None:
        """The roles that see this channel and cannot read that one. None if sharing it would not help."""
        return None

    def hides_history(self, channel: int) -> bool:
        """Whether someone could view the channel and not read its history."""
        return False

    def access_to(self, channel: int) -> Access:
        return Access({}, {}, {})

    def is_shared(self, channel: Channel) -> bool:
        return channel.location.look_up(self.settings.shared, None) is not None

    def opened_by(self, role: int) -> list[Channel]:
        """The channels that the role can read and @everyone cannot. Raises InputError for an unsuitable role."""
        return []

    def member_role(self) -> int | None:
        """The role that seems to let ordinary members in, if the server is gated behind one."""
        return None

    async def confirm_sources(self, sources: Sequence[Source]) -> bool:
        """Whether the messages still stand as they were learned, so that a reply made from them may be said."""
        return True

    def may_still_hear(self, channels: Iterable[int]) -> bool:
        """As `may_hear`, by the permissions of this moment."""
        return True

    def recheck_progress(self, channel: int) -> tuple[int, int] | None:
        """If a recheck is due or under way: how many messages it has checked, and of how many (0 until it begins)."""
        return None

    def obstacles(self) -> list[str]:
        """What the platform is doing to stop the bot from learning or speaking here, each with its fix."""
        return []

    # Reading and writing names

    @abstractmethod
    def find_member(self, word: str) -> Author | None: ...

    @abstractmethod
    def find_channel(self, word: str) -> int | None: ...

    def find_role(self, word: str) -> int | None:
        return None

    def find_message(self, word: str) -> MessageLink | None:
        return None

    def parent_of(self, channel_or_thread: int) -> int | None:
        return channel_or_thread

    @abstractmethod
    def member_label(self, member: Author) -> str: ...

    @abstractmethod
    def channel_label(self, channel: int) -> str: ...

    def role_label(self, role: int) -> str:
        return f"@{role}"

    async def member_name(self, member: Author) -> str | None:
        """As plain text. None if they have left the server."""
        return str(member)

    @abstractmethod
    def cite(self, channel: int, message: Message) -> str | None:
        """How to point at a learned message, if there is a way."""
