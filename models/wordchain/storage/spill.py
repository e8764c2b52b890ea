"""Scratch space on disk, for work that must not grow in memory."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from wordchain.bulk.batching import batched
from wordchain.storage.sql import listed

T = TypeVar("T")


def scratch_database(page_size: int = 4096) -> sqlite3.Connection:
    """A private database whose file has no name, so that even a crash leaves no text behind."""
    db = sqlite3.connect("", check_same_thread=False)
    db.execute(f"PRAGMA page_size = {page_size}")
    db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16000")
    return db


class SpillFile(Generic[T]):
    """Numbered piles of values. A pile gives its values back in the order they were added."""

    def __init__(self) -> None:
        self._db = scratch_database(page_size=32768)
        self._db.execute("PRAGMA cache_size = -2000")
        self._db.executescript("CREATE TABLE items (pile INTEGER, item BLOB); CREATE INDEX piles ON items (pile)")

    def add(self, pile: int, item: T) -> None:
        self._db.execute("INSERT INTO items VALUES (?, ?)", (pile, pickle.dumps(item, pickle.HIGHEST_PROTOCOL)))

    def read(self, pile: int) -> Iterator[T]:
        for (item,) in self._db.execute("SELECT item FROM items WHERE pile = ? ORDER BY rowid", (pile,)):
            yield pickle.loads(item)

    def close(self) -> None:
        self._db.close()


class WordFile:
    """Words by number."""

    def __init__(self) -> None:
        self._db = scratch_database()
        self._db.execute("CREATE TABLE words (number INTEGER PRIMARY KEY, word TEXT)")

    def add(self, words: Iterable[tuple[int, str]]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO words VALUES (?, ?)", words)

    def words(self, numbers: list[int]) -> list[str]:
        query = "SELECT word FROM json_each(?) JOIN words ON number = value ORDER BY key"
        return [word for some in batched(numbers, 5_000) for (word,) in self._db.execute(query, (listed(some),))]

    def length(self, numbers: list[int]) -> int:
        """The characters in these words."""
        query = "SELECT total(length(word)) FROM json_each(?) JOIN words ON number = value"
        return int(self._db.execute(query, (listed(numbers),)).fetchone()[0])

    def close(self) -> None:
        self._db.close()
