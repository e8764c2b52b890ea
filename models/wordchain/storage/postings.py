"""What a look-up in the index finds."""

import sqlite3
from collections.abc import Iterator
from itertools import chain

import numpy as np

from wordchain.storage.keys import Seqs, among, distinct
from wordchain.storage.pages import PAGE_SIZE, PAGES_AT_ONCE


class Postings:
    """The entries in a key range: exact slices at its ends, and whole pages between them that are read on demand."""

    __slots__ = ("_db", "middles", "size", "slices")

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self.size = db, 0
        self.slices: list[memoryview] = []
        self.middles: list[range] = []

    def slot(self, number: int) -> int | None:
        """The seq in one of the `size` slots, or None where forgetting has left a gap."""
        for seqs in self.slices:
            if number < len(seqs):
                return seqs[number]
            number -= len(seqs)
        page, place = divmod(number, PAGE_SIZE)
        for middle in self.middles:
            if page < len(middle):
                query = "SELECT substr(seqs, ?, 4) FROM pages WHERE id = ?"
                row = self._db.execute(query, (4 * place + 1, middle[page])).fetchone()
                return memoryview(row[0]).cast("I")[0] if row and row[0] else None
            page -= len(middle)
        raise IndexError(number)

    def blocks(self) -> Iterator[Seqs]:
        """All the seqs, a few pages at a time."""
        yield np.frombuffer(b"".join(self.slices), np.uint32)
        for middle in self.middles:
            for start in middle[::PAGES_AT_ONCE]:
                ids = start, min(start + PAGES_AT_ONCE, middle.stop)
                rows = self._db.execute("SELECT seqs FROM pages WHERE id >= ? AND id < ?", ids)
                yield np.frombuffer(b"".join([blob for (blob,) in rows]), np.uint32)

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable((block.data for block in self.blocks()) if self.middles else self.slices)

    def distinct(self) -> Seqs:
        """Each seq once, in order."""
        return distinct(np.concatenate(list(self.blocks())))

    def within(self, wanted: Seqs) -> "Postings":
        """The entries of these messages, given in order."""
        span = Postings(self._db)
        if len(wanted):
            span.slices = [np.concatenate([block[among(block, wanted)] for block in self.blocks()]).data]
            span.size = len(span.slices[0])
        return span
