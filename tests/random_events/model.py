"""The promises, stated with none of the product's code.

Some things are left open on purpose. A bot cannot be blamed for keeping an imported message whose deletion it never
heard of, or for missing what was said in a channel while that was hidden from it.
"""

from dataclasses import dataclass, field
from itertools import combinations

from tests.loopback import FakeDiscord, Permission

READ = Permission.VIEW | Permission.HISTORY
STRANGER = 1  # A member whom no overwrite names.


@dataclass
class Event:
    is_heard: bool  # Taken back if the bot is killed before it has handled the event.


@dataclass(eq=False)
class Server:
    id: int
    lobby: int  # For commands. Its permissions never change.
    private_thread: int  # In the lobby.
    roles: list[int]
    members: list[int]
    public_roles: set[int] = field(default_factory=set)
    opted_out: dict[int, Event] = field(default_factory=dict)  # Now.
    opt_outs: list[tuple[int, Event]] = field(default_factory=list)  # Ever.


@dataclass(eq=False)
class Channel:
    id: int
    name: str
    server: Server
    learning: bool | None = None  # What an admin chose.
    shared_by: set | None = None  # Its readers when an admin shared it.
    is_followed: bool = False  # The bot has learned here without a break, so it must fetch what it misses.
    is_training: bool = False


@dataclass(eq=False)
class Text:
    """One wording of a message. Its secret follows its cue, and no other text has either word."""

    content: str
    cue: str
    secret: str
    message: "Message"
    written: str | None = None  # When, if by an edit.
    withdrawals: list[Event] = field(default_factory=list)  # Deletes and edits.
    opt_outs: list[Event] = field(default_factory=list)
    unwelcome: Event | None = None  # Its writing, if learning was off then.
    is_imported: bool = False
    is_forgotten: bool = False  # By an admin, until it is trained on or imported again.
    is_expected: bool = False  # It should be stored by the next check.
    was_stored: bool = False  # At some check.


@dataclass(eq=False)
class Message:
    id: int
    author: int
    channel: Channel
    posted_in: int  # The channel's id, or a thread's.
    is_private: bool = False  # In a private thread.
    is_lost: bool = False  # Only an import has it.
    texts: list[Text] = field(default_factory=list)  # The latest comes last.

    @property
    def is_deleted(self) -> bool:
        return bool(self.texts[-1].withdrawals)


class Model:
    def __init__(self, fake: FakeDiscord) -> None:
        self._fake = fake

    # Permissions

    def exists(self, channel: Channel) -> bool:
        return channel.id in self._fake.channels

    def has_bot(self, server: Server) -> bool:
        return server.id in self._fake.guilds and server.id not in self._fake.outages

    def bot_may(self, channel: Channel, permission: int) -> bool:
        return self.exists(channel) and self.has_bot(channel.server) and self._fake.bot_may(channel.id, permission)

    def people_who_may(self, channel: Channel, permission: int) -> set[tuple[int, tuple[int, ...]]]:
        """Every member, with every set of roles that they could be given."""
        roles = channel.server.roles
        role_sets = [held for count in range(len(roles) + 1) for held in combinations(roles, count)]
        people = [(member, held) for member in (STRANGER, *channel.server.members) for held in role_sets]
        return {each for each in people if self._fake.permissions(channel.id, *each) & permission == permission}

    def is_public(self, channel: Channel) -> bool:
        role_sets = [[], *([role] for role in channel.server.public_roles)]
        return any(self._fake.permissions(channel.id, STRANGER, held) & READ == READ for held in role_sets)

    def hides_history(self, channel: Channel) -> bool:
        return self.people_who_may(channel, Permission.VIEW) != self.people_who_may(channel, READ)

    def learns_in(self, channel: Channel) -> bool:
        return self.is_public(channel) if channel.learning is None else channel.learning

    def can_follow(self, channel: Channel) -> bool:
        return self.bot_may(channel, READ) and self.learns_in(channel)

    # The promises

    def why_not_say(self, text: Text, here: Channel) -> str | None:
        source = text.message.channel
        if reason := self._why_withdrawn(text, knows_of_gaps=True):
            return reason
        if source is here and here.learning:  # The admin was told that those without its history would hear it.
            return None
        if source.server is not here.server:
            return "it is from another server"
        if not self.exists(source):
            return "its channel is gone"
        if self._is_age_restricted(source) and not self._is_age_restricted(here):
            return "it is age-restricted"
        readers = self.people_who_may(source, READ)
        if source.shared_by is not None and source.shared_by <= readers:
            return None
        if self.people_who_may(here, Permission.VIEW) - readers:
            return "someone here cannot read its channel"
        return None

    def why_not_store(self, text: Text) -> str | None:
        """Once the bot has had time to recheck whatever it can."""
        channel = text.message.channel
        can_recheck = self.bot_may(channel, READ) if self.exists(channel) else self.has_bot(channel.server)
        return self._why_withdrawn(text, knows_of_gaps=can_recheck)

    def must_store(self, text: Text) -> bool:
        return text.is_expected and not (text.withdrawals or text.opt_outs or text.message.is_private)

    def _why_withdrawn(self, text: Text, knows_of_gaps: bool) -> str | None:
        if text.message.is_private:
            return "it is from a private thread"
        if any(event.is_heard for event in text.opt_outs):
            return "its author opted out"
        if any(event.is_heard for event in text.withdrawals):
            return "the bot heard it deleted or edited"
        if text.is_forgotten:
            return "an admin erased it"
        if text.is_imported:
            return None
        if text.withdrawals and knows_of_gaps:
            return "it was deleted or edited during a gap"
        if text.unwelcome and text.unwelcome.is_heard:
            return "it was written while learning was off"
        return None

    def _is_age_restricted(self, channel: Channel) -> bool:
        return self._fake.channels[channel.id].get("nsfw", False)
