"""The record of what was imported into a store, which makes an import repeatable and undoable."""

import time
from typing import NamedTuple

from wordchain.storage.store import Store


class Import(NamedTuple):
    at: float
    label: str  # The same in every store that one file went to.
    name: str
    is_done: int


def imports(store: Store) -> list[Import]:
    return [Import(*row) for row in store.db.execute("SELECT at, label, name, done FROM imports ORDER BY at")]


def begin(store: Store, digest: str, label: str, name: str) -> int | None:
    """The batch number to learn under, or None if this content is already there. Clears an unfinished try."""
    row = store.db.execute("SELECT batch, done FROM imports WHERE digest = ?", (digest,)).fetchone()
    if row is not None:
        if row[1]:
            return None
        _drop(store, row[0])
    query = "INSERT INTO imports (digest, label, name, at, done) VALUES (?, ?, ?, ?, 0)"
    return store.db.execute(query, (digest, label, name, time.time())).lastrowid


def finish(store: Store, batch: int) -> None:
    store.db.execute("UPDATE imports SET done = 1 WHERE batch = ?", (batch,))


def undo(store: Store, label: str) -> int:
    """Forget what an import brought. Returns the number of messages."""
    batches = store.db.execute("SELECT batch FROM imports WHERE label = ?", (label,)).fetchall()
    return sum(_drop(store, batch) for (batch,) in batches)


def _drop(store: Store, batch: int) -> int:
    store.db.execute("DELETE FROM imports WHERE batch = ?", (batch,))
    return store.forget(store.select("batch = ?", batch))
