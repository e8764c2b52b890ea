"""How far a channel has been followed, so that what was missed can be fetched later.

`seen` is the newest message id heard of. When news arrives from another gateway session, there may be a gap
after it, and `owed` keeps that place until the gap has been read. Learning has been on ever `since` an id.
"""

from wordchain.message import Message
from wordchain.storage.store import Store


def advance(store: Store, session: int, seen: int = 0) -> int | None:
    """Record news from a session. Returns the id after which messages may be missing."""
    last: int | None = store.metadata("seen")
    owed: int | None = store.metadata("owed")
    if store.metadata("session") != session:
        owed = owed or last
        store.set_metadata("session", session)
        store.set_metadata("owed", owed)
    if seen > (last or 0):
        store.set_metadata("seen", seen)
        if last is None:
            store.set_metadata("since", seen)
    return owed


def settle(store: Store, session: int, seen: int) -> None:
    """The gap that this session found has been read, as far as an id."""
    if store.metadata("session") == session and store.metadata("owed"):
        advance(store, session, seen)
        store.set_metadata("owed", None)


def drop(store: Store) -> None:
    """Stop following, so that nothing said from now on is fetched later."""
    for name in ("seen", "owed", "since"):
        store.set_metadata(name, None)


def followed(store: Store, messages: list[Message]) -> list[Message]:
    """Those that were sent since learning was last turned on."""
    since = store.metadata("since")
    return [message for message in messages if since and message.id > since]
