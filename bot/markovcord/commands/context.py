"""Where a command was given and by whom: all that a command knows of Discord or of the terminal."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from markovcord.commands.state import ChatState
from markovcord.service.query import Scope
from markovcord.settings import Settings
from wordchain.errors import InputError
from wordchain.message import Author, Message


class Refusal(InputError):
    """A command cannot be carried out, for the reason given."""


class TooLarge(Refusal):
    """A file could not be sent because of its size."""


class Upload(NamedTuple):
    name: str
    content: BinaryIO


class CommandContext(ABC):
    server: int
    channel: int  # Whose store this is. For a thread, its parent.
    room: int  # The channel or thread itself.
    member: Author
    is_admin: bool
    prefix: str
    replying_to: int | None = None
    is_private_thread = False
    must_answer = False  # Silence would look like a fault.
    has_others = True  # Whether there are other people here, whose messages the tools must not give away.
    upload_limit = 1 << 40

    def __init__(self, state: ChatState) -> None:
        self.state, self.service = state, state.service

    @property
    def settings(self) -> Settings:
        return self.service.settings.get(self.server)

    def audible(self) -> list[int]:
        """The channels with a store whose text may be heard here."""
        return list(filter(self.may_hear, self.service.folder.channels(self.server)))

    def scope(self) -> Scope:
        return Scope(self.server, self.channel, self.audible)

    def learns_in(self, channel: int) -> bool:
        return self.settings.learns_in(channel, self.is_open(channel))

    # Channels and members

    @abstractmethod
    def may_hear(self, channel: int) -> bool:
        """Whether the channel's text may be used here."""

    @abstractmethod
    def readable(self) -> dict[int, str]:
        """The ids and names of the channels that the member can read."""

    @abstractmethod
    def sees(self, channel: int) -> bool:
        """Whether the bot can view the channel."""

    @abstractmethod
    def is_open(self, channel: int) -> bool:
        """Whether everyone in the server can view the channel."""

    @abstractmethod
    def obstacles(self) -> list[str]:
        """What the platform is doing to stop the bot from learning or speaking here, each with its fix."""

    @abstractmethod
    def find_member(self, word: str) -> Author | None: ...

    @abstractmethod
    def find_channel(self, word: str) -> int | None: ...

    @abstractmethod
    def member_label(self, member: Author) -> str: ...

    @abstractmethod
    def channel_label(self, channel: int) -> str: ...

    @abstractmethod
    def cite(self, channel: int, message: Message) -> str | None:
        """How to point at a learned message, if there is a way."""

    # Answering

    @abstractmethod
    async def send(self, text: str, upload: Upload | None = None) -> int | None:
        """Answer. Returns the answer's message id."""

    @abstractmethod
    async def send_privately(self, text: str, upload: Upload | None = None) -> None:
        """Answer so that nobody else sees it, or raise Refusal."""

    @abstractmethod
    async def confirm(self, question: str, action: Callable[[], Awaitable[str]]) -> None:
        """Ask the member, and if they agree run the action and show its result."""

    # History

    @abstractmethod
    def attachment(self, word: str) -> AbstractAsyncContextManager[Path]:
        """The file that came with the command."""

    @abstractmethod
    async def learning_changed(self, channels: list[int]) -> None: ...

    @abstractmethod
    async def train(self, channels: list[int]) -> None: ...

    @abstractmethod
    async def stop_training(self) -> bool:
        """Returns whether there was any."""
