"""The record of what was imported into a store, which makes an import repeatable and undoable."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from wordchain.message import Author
from wordchain.storage.store import Store


class Import(NamedTuple):
    at: float
    label: str  # The same in every store that one file went to.
    name: str
    is_done: int


def imports(store: Store) -> list[Import]:
    return [Import(*row) for row in store.db.execute("SELECT at, label, name, done FROM imports ORDER BY at")]


def has_begun(store: Store, digest: str) -> bool:
    return store.db.execute("SELECT 1 FROM imports WHERE digest = ?", (digest,)).fetchone() is not None


def has_label(store: Store, label: str) -> bool:
    return store.db.execute("SELECT 1 FROM imports WHERE label = ?", (label,)).fetchone() is not None


def batches_named(store: Store, name: str) -> list[int]:
    """The finished imports of files with this name. Release 0.1 kept a name's last part, or 60 letters of it."""
    names = name, name.rpartition("/")[2], name[-60:]
    return [batch for (batch,) in store.db.execute("SELECT batch FROM imports WHERE done AND name IN (?, ?, ?)", names)]


def messages_of(store: Store, batch: int) -> Iterator[tuple[Author | None, str]]:
    """The author and the text of each message that is left of an import."""
    return store.db.execute("SELECT author, text FROM messages WHERE batch = ? AND text != ''", (batch,))


def begin(store: Store, digest: str, label: str, name: str) -> int | None:
    """The batch number to learn under, or None if this content is already there. Clears an unfinished try."""
    row = store.db.execute("SELECT batch, done FROM imports WHERE digest = ?", (digest,)).fetchone()
    if row is not None:
        batch, is_done = row
        if is_done:
            return None
        drop(store, batch)
    query = "INSERT INTO imports (digest, label, name, at, done) VALUES (?, ?, ?, ?, 0)"
    return store.db.execute(query, (digest, label, name, time.time())).lastrowid


def is_under_way(store: Store, batch: int) -> bool:
    """False once the import has been undone, or its store erased."""
    return store.db.execute("SELECT 1 FROM imports WHERE batch = ? AND NOT done", (batch,)).fetchone() is not None


def finish(store: Store, batch: int) -> None:
    store.db.execute("UPDATE imports SET done = 1 WHERE batch = ?", (batch,))


def undo(store: Store, label: str) -> int:
    """Forget what an import brought. Returns the number of messages."""
    batches = store.db.execute("SELECT batch FROM imports WHERE label = ?", (label,)).fetchall()
    return sum(drop(store, batch) for (batch,) in batches)


def drop(store: Store, batch: int) -> int:
    count = store.forget(store.seqs_in_batch(batch))  # First, since the store's identity may rest on this import.
    store.db.execute("DELETE FROM imports WHERE batch = ?", (batch,))
    return count
