"""How far a channel has been followed, so that what was missed can be fetched later.

`seen` is the newest message id heard of. When news arrives from another gateway session, there may be a gap
after it, and `owed` keeps that place until the gap has been read.
"""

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
    return owed


def settle(store: Store) -> None:
    store.set_note("owed", None)


def drop(store: Store) -> None:
    """Stop following, so that nothing said from now on is fetched later."""
    store.set_note("seen", None)
    settle(store)
