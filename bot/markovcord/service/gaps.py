"""A gap is a time when the bot could not hear a channel. It leaves two kinds of doubt.

Messages may have been *missed*. Each store keeps a bookmark, so that catching up can fetch them.
Stored messages may have been *deleted or edited*. They are unconfirmed until Discord has shown them again.
"""

from dataclasses import dataclass

from markovcord.folder import channel_of, server_of
from wordchain.message import Message
from wordchain.storage.store import MAX_ID, Store

_STUBS_AT_ONCE = 500

# The bookmark's names in a store's metadata.
_SESSION = "session"  # The gateway session that was last heard from.
_NEWEST = "seen"  # The newest message id heard of.
_GAP_START = "owed"  # Messages after this id may be missing.
_LEARNING_SINCE = "since"  # Learning has been on ever since this id.


def advance_bookmark(store: Store, session: int, heard: int = 0) -> int | None:
    """Record that a session has heard of a message id. Returns the id after which messages may be missing."""
    newest: int | None = store.metadata(_NEWEST)
    gap_start: int | None = store.metadata(_GAP_START)
    if store.metadata(_SESSION) != session:
        gap_start = gap_start or newest
        store.set_metadata(_SESSION, session)
        store.set_metadata(_GAP_START, gap_start)
    if heard > (newest or 0):
        store.set_metadata(_NEWEST, heard)
        if newest is None:
            store.set_metadata(_LEARNING_SINCE, heard)
    return gap_start


def resume_bookmark(store: Store, session: int, now: int) -> int | None:
    """As `advance_bookmark`, at the start of a session. A store that has no bookmark gets one from now on."""
    return advance_bookmark(store, session, 0 if store.metadata(_NEWEST) else now)


def close_gap(store: Store, session: int, newest: int) -> None:
    """The gap that this session found has been read, as far as an id."""
    if store.metadata(_SESSION) == session and store.metadata(_GAP_START):
        advance_bookmark(store, session, newest)
        store.set_metadata(_GAP_START, None)


def drop_bookmark(store: Store) -> None:
    """Stop following the channel, so that nothing said from now on is fetched later."""
    for name in (_NEWEST, _GAP_START, _LEARNING_SINCE):
        store.set_metadata(name, None)


def was_ever_followed(store: Store) -> bool:
    return store.metadata(_SESSION) is not None


def sent_while_learning(store: Store, messages: list[Message]) -> list[Message]:
    since = store.metadata(_LEARNING_SINCE)
    return [message for message in messages if since and message.id > since]


@dataclass(slots=True)
class Sweep:
    """A recheck's way down a channel's ids. Every stored message from `position` up to `top` is confirmed."""

    top: int
    position: int

    def __contains__(self, id: int) -> bool:
        return self.position <= id < self.top

    def reach(self, id: int) -> None:
        self.position = min(self.position, id)


class Confirmed:
    """The messages of one channel that are known to match Discord.

    Only memory holds this, since the end of the process is itself a gap.
    """

    __slots__ = ("ids", "is_complete", "newest", "resumed", "unreachable")

    def __init__(self) -> None:
        self.newest = Sweep(MAX_ID, MAX_ID)
        self.resumed = Sweep(0, 0)  # From where the last recheck was cut short.
        self.ids: set[int] = set()  # Confirmed ahead of the sweeps.
        self.unreachable: set[int] = set()  # Threads that the sweeps had to pass over.
        self.is_complete = False  # Once true it stays so, since whatever is learned later is confirmed.

    def has(self, id: int, thread: int | None) -> bool:
        return id in self.ids or (self.is_swept(id) and thread not in self.unreachable)

    def add(self, id: int, thread: int | None) -> None:
        if not self.has(id, thread):
            self.ids.add(id)

    def is_swept(self, id: int) -> bool:
        return id in self.newest or id in self.resumed

    def prune(self) -> None:
        self.ids = {id for id in self.ids if not self.is_swept(id)}

    def heard(self, id: int) -> None:
        """A message has arrived live, so every later one will too."""
        self.newest.reach(id)


class Confirmations:
    def __init__(self) -> None:
        self._servers: dict[int, dict[int, Confirmed]] = {}

    def of(self, server: int, channel: int) -> Confirmed:
        """Take this before asking Discord: an answer that was overtaken by a gap then confirms nothing."""
        channels = self._servers.setdefault(server, {})
        return channels.get(channel) or channels.setdefault(channel, Confirmed())

    def reset(self, server: int, channel: int | None = None) -> None:
        """There has been a gap in a channel, or in the whole server."""
        if channel is None:
            self._servers.pop(server, None)
        else:
            self._servers.get(server, {}).pop(channel, None)

    def needs_confirming(self, store: Store, message: Message) -> bool:
        """An imported message never does: it stays whether or not Discord has it."""
        if message.id is None or self.of(server_of(store.path), channel_of(store.path)).has(message.id, message.thread):
            return False
        return not store.is_imported(message.id)

    def is_complete(self, store: Store) -> bool:
        """Whether none of the store's messages needs confirming."""
        confirmed = self.of(server_of(store.path), channel_of(store.path))
        for thread in list(confirmed.unreachable):
            if not confirmed.ids.issuperset(store.ids_in(thread, range(MAX_ID))):
                return False
        position = confirmed.newest.position
        while not confirmed.is_complete and (stubs := store.live_stubs_before(position, _STUBS_AT_ONCE)):
            if not all(confirmed.has(stub.id, stub.thread) for stub in stubs):
                return False
            position = stubs[-1].id
        confirmed.is_complete = True
        return True
