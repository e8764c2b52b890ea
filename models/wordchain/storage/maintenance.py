"""Keeping a store's file sound, small and free of forgotten text."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from wordchain.bulk.batching import in_batches, in_shifts
from wordchain.storage import schema
from wordchain.storage.keys import Entries, entries_of
from wordchain.storage.pages import DamagedIndex
from wordchain.storage.store import Rows, Store
from wordchain.storage.write_lock import write_lock

_COMPACT_AFTER = 500  # Forgotten messages, and at least a quarter as many as remain.


def scrub(store: Store) -> bool:
    """Empty the write-ahead log, which still holds forgotten text. False if a reader is in the way."""
    with schema.reporting(store.path), write_lock(store.path):
        store.db.execute("PRAGMA busy_timeout = 200")  # Writers wait while this does.
        try:
            busy, _, _ = store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            store.db.execute(f"PRAGMA busy_timeout = {schema.BUSY_SECONDS * 1000}")
    return not busy


def compact(store: Store) -> bool:
    """Give back the space of forgotten messages, once there is enough of it. If it did, the log needs scrubbing."""
    with schema.reporting(store.path):
        if (store.metadata("forgotten") or 0) < max(_COMPACT_AFTER, len(store) // 4):
            return False
        with store.writing():
            store.index.rewrite()
            store.db.execute("DELETE FROM messages WHERE text IS NULL AND id IS NULL")
        with write_lock(store.path):
            store.db.execute("VACUUM")
            store.set_metadata("forgotten", 0)
    return True


def back_up(store: Store, target: Path) -> None:
    """Copy one moment of the store, even while others write to it."""
    with schema.reporting(target):
        target.touch(0o600, exist_ok=False)
        with closing(sqlite3.connect(target)) as copy:
            store.db.backup(copy)


def problems(store: Store) -> list[str]:
    """What is wrong with the file, or between its messages and their index."""
    with store.reading():
        damage = [line for (line,) in store.db.execute("PRAGMA integrity_check(3)") if line != "ok"]
        if damage:
            return damage
        found = []
        try:
            indexed = _checksum(store.index)
        except DamagedIndex:
            indexed = None
        if indexed != _checksum(entries_of(texts, seqs, store.tokeniser)[0] for seqs, texts, _ in _rows(store)):
            found.append("the index does not match the messages")
        if store.db.execute("SELECT 1 FROM pages WHERE run NOT IN (SELECT id FROM runs)").fetchone():
            found.append("part of the index is out of reach")
        (count,) = store.db.execute("SELECT count(*) FROM messages WHERE text != ''").fetchone()
        if not count == len(store) == sum(messages for _, messages, _ in store.authors()):
            found.append("the totals do not match the messages")
        return found


def rebuild(store: Store) -> None:
    """Make the index and the totals anew from the messages."""
    with store.writing():
        store.index.clear()
        store.db.execute("DELETE FROM authors")
        store.set_metadata("messages", 0)
        for parts in in_shifts(Rows(seqs, texts, authors) for seqs, texts, authors in _rows(store)):
            store.index_rows(parts, merge_limit=0)
        merge_runs(store)


def merge_runs(store: Store) -> None:
    """Catch up on the merging that bulk learning put off."""
    store.index.add([], merge_limit=1 << 62)


def _rows(store: Store) -> Iterator[Iterator[tuple]]:  # type: ignore[type-arg]
    query = "SELECT seq, text, author FROM messages WHERE text != ''"
    for rows in in_batches(store.db.execute(query), lambda row: len(row[1])):
        yield zip(*rows, strict=True)


def _checksum(parts: Iterable[Entries]) -> tuple[int, int]:
    """The number of entries, and a sum over them that does not depend on their order."""
    count = total = 0
    for keys, seqs in parts:
        count += len(keys)
        total += int(((keys ^ keys >> 29) * (seqs.astype("u8") * 2 + 1)).sum())
    return count, total % (1 << 64)
