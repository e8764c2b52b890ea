"""How far a channel has been followed, so that what was missed can be fetched later.

`seen` is the newest message id heard of. When news arrives from another gateway session, there may be a gap
after it, and `owed` keeps that place until the gap has been read. Learning has been on ever `since` an id.
"""

from wordchain.message import Message
from wordchain.storage.store import Store


def advance(store: Store, session: int, seen: int = 0) -> int | None:
    """Record news from a session. Returns the id after which messages may be missing."""
    last: int | None = store.note("seen")
    owed: int | None = store.note("owed")
    if store.note("session") != session:
        owed = owed or last
        store.set_note("session", session)
        store.set_note("owed", owed)
    if seen > (last or 0):
        store.set_note("seen", seen)
        if last is None:
            store.set_note("since", seen)
    return owed


def settle(store: Store, session: int, seen: int) -> None:
    """The gap that this session found has been read, as far as an id."""
    if store.note("session") == session and store.note("owed"):
        advance(store, session, seen)
        store.set_note("owed", None)


def drop(store: Store) -> None:
    """Stop following, so that nothing said from now on is fetched later."""
    for name in ("seen", "owed", "since"):
        store.set_note(name, None)


def followed(store: Store, messages: list[Message]) -> list[Message]:
    """Those that were sent since learning was last turned on."""
    since = store.note("since")
    return [message for message in messages if since and message.id > since]
