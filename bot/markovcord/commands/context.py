"""Who gave a command, where, and how to answer: all that a command knows of Discord or of the terminal."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from enum import Enum
from pathlib import Path
from typing import BinaryIO, NamedTuple

from markovcord.commands.state import ChatState
from markovcord.commands.view import Channel, MessageLink, ServerView
from markovcord.commands.wording import counted, listed
from markovcord.service.health import log
from markovcord.settings import Change, Settings
from wordchain.errors import InputError
from wordchain.message import Author


class Refusal(InputError):
    """A command cannot be carried out, for the reason given."""


class TooLarge(Refusal):
    """A file could not be sent because of its size."""


class Withdrawn(Refusal):
    """While an answer waited to be sent, some of its text was taken back or its audience changed."""

    def __init__(self) -> None:
        super().__init__("What I was about to say has been deleted or restricted meanwhile. Ask again.")


class Permission(Enum):
    ANYONE = ""
    MODERATE = "Manage Messages"  # Manage Server will do too.
    MANAGE = "Manage Server"


class Upload(NamedTuple):
    name: str
    content: BinaryIO


class Cue(NamedTuple):
    """The message that a command is about: the one that it replies to, or whose Apps menu was used."""

    link: MessageLink
    text: str


Action = Callable[["CommandContext"], Awaitable[str | None]]
"""Returns the answer, unless it has sent its own."""

Guard = Callable[[], Awaitable[None]]
"""Raises InputError if an answer may no longer be sent."""


class CommandContext(ABC):
    channel_or_thread: int
    member: Author
    prefix: str  # "/" for a slash command.
    cue: Cue | None = None
    guard: Guard | None = None  # Called before each try at sending, since Discord can hold an answer back for long.
    is_private_thread = False
    is_interaction = False  # It must be answered, and can be answered privately.
    is_private = False  # Only the member will see the answer.
    has_others = True  # There are other people here, whose messages the commands must not give away.
    upload_limit = 1 << 40

    def __init__(self, state: ChatState, view: ServerView) -> None:
        self.state, self.service, self.view = state, state.service, view
        self.server, self.here = view.server, view.here

    @property
    def settings(self) -> Settings:
        return self.view.settings

    @abstractmethod
    def has(self, permission: Permission, channel: int | None = None) -> bool:
        """Whether the member has the permission in that channel, or else throughout the server."""

    def record(self, event: str) -> None:
        """Log who did what, and where. The event must hold nobody's text."""
        log.info("Server %d, channel %d, member %s: %s", self.server, self.channel_or_thread, self.member, event)

    async def change(self, event: str, change: Change) -> None:
        """Change the server's settings, and log it."""
        self.record(event)
        await self.service.update(self.server, change)

    def may_name(self, channel: Channel) -> bool:
        """Whether an answer may mention the channel unasked, without giving away that it exists."""
        return channel.id == self.here.id or (channel.is_readable and (channel.is_public or self.is_private))

    def is_secret(self, source: int) -> bool:
        """Whether an audible channel is one that only sharing lets in, and that an answer must not point to."""
        channel = self.view.channels().get(source) if self.settings.shared else None
        return channel is not None and self.view.is_shared(channel) and not self.may_name(channel)

    def source_label(self, source: int) -> str:
        return "a shared channel" if self.is_secret(source) else self.view.channel_label(source)

    def name_channels(self, channels: Sequence[Channel]) -> str:
        return listed([self.view.channel_label(channel.id) for channel in channels])

    def name_discreetly(self, channels: Sequence[Channel], asked_for: Sequence[Channel] = ()) -> str:
        """Those that bystanders may not know of are only counted, unless the command itself named them."""
        named = [self.view.channel_label(each.id) for each in channels if self.may_name(each) or each in asked_for]
        others = [counted(len(channels) - len(named), "restricted channel")] if len(named) < len(channels) else []
        return listed([*others, *named])

    # Answering

    async def acknowledge(self, *, privately: bool) -> None:
        """Say that the command has been heard, where the platform needs that."""
        return

    @abstractmethod
    async def send(self, text: str, upload: Upload | None = None) -> None: ...

    @abstractmethod
    async def send_privately(self, text: str, upload: Upload | None = None) -> None:
        """Answer so that nobody else sees it, or raise Refusal."""

    @abstractmethod
    async def send_sentence(self, text: str, again: Action) -> int | None:
        """Answer with made-up text, and let the member ask for another in its place. Returns the message's id."""

    @abstractmethod
    async def confirm(self, question: str, verb: str, action: Action) -> None:
        """Ask the member. If they agree, run the action with their permissions as they are then."""

    @abstractmethod
    async def vote(
        self, question: str, choices: list[str], seconds: float, result: Callable[[dict[Author, int]], str]
    ) -> int | None:
        """Let everyone pick a choice, and then show the result of their picks. Returns the message's id."""

    async def retract(self, message: MessageLink) -> bool:
        """Delete the message if it is the bot's own, and return whether it was."""
        return False

    # Files and history

    @abstractmethod
    def download(self, file: object) -> AbstractAsyncContextManager[Path]:
        """The value of a File parameter, as a file under its own name."""

    def attached(self) -> object | None:
        """The file that came with a typed command."""
        return None

    async def learning_changed(self, channels: list[int]) -> None:
        return

    @abstractmethod
    async def train(self, channels: list[int]) -> None: ...

    async def stop_training(self) -> bool:
        """Returns whether there was any."""
        return False
