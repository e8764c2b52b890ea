"""How sorted entries are packed into a row of the `pages` table.

A key's upper half (its *head*) repeats, so a page lists each head once with the offset at which it starts.
All three columns are arrays of 32-bit numbers, searched where they lie, without unpacking.
"""

import sqlite3
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from wordchain.storage.keys import NO_ENTRIES, Entries
from wordchain.storage.sql import IN_LIST, listed

PAGE_SIZE = 1000
"""Entries in a full page."""
PAGES_AT_ONCE = 64

Blobs = tuple[bytes, bytes, bytes]  # Heads then their starts; the keys' lower halves; seqs.


class DamagedIndex(sqlite3.DatabaseError):
    def __init__(self) -> None:
        super().__init__("the index is damaged")


class Page:
    """A row of the `pages` table."""

    __slots__ = ("_directory", "_seqs", "_tails", "first", "id", "last")

    def __init__(self, id: int, last: int, directory: bytes, tails: bytes, seqs: bytes) -> None:
        self.id, self.last = id, last
        try:
            self._directory = memoryview(directory).cast("I")
            self._tails, self._seqs = memoryview(tails).cast("I"), memoryview(seqs).cast("I")
            self.first = self._directory[0] << 32 | self._tails[0]
        except (TypeError, IndexError):
            raise DamagedIndex from None

    def find(self, low: int, high: int) -> memoryview:
        """The seqs of the entries from one key to another that has the same head."""
        directory, tails = self._directory, self._tails
        heads = len(directory) // 2
        at = bisect_left(directory, low >> 32, 0, heads)
        if at == heads or directory[at] != low >> 32:
            return self._seqs[:0]
        end = min(directory[heads + at + 1], len(tails)) if at + 1 < heads else len(tails)
        start = bisect_left(tails, low & 0xFFFFFFFF, directory[heads + at], end)
        return self._seqs[start : bisect_right(tails, high & 0xFFFFFFFF, start, end)]


def pack(entries: Entries) -> Iterator[tuple[int, bytes, bytes, bytes]]:
    """Each page's last key and its blobs."""
    size = len(entries.keys)
    heads, tails = (entries.keys >> 32).astype(np.uint32), entries.keys.astype(np.uint32)
    is_new = np.ones(size, bool)
    is_new[1:] = heads[1:] != heads[:-1]
    is_new[::PAGE_SIZE] = True
    changes = np.flatnonzero(is_new)
    heads, starts = heads[changes], (changes % PAGE_SIZE).astype(np.uint32)
    bounds = [*range(0, size, PAGE_SIZE), size]
    for (low, high), (first, last) in zip(pairwise(bounds), pairwise(changes.searchsorted(bounds)), strict=True):
        directory = heads[first:last].tobytes() + starts[first:last].tobytes()
        yield int(entries.keys[high - 1]), directory, tails[low:high].tobytes(), entries.seqs[low:high].tobytes()


def read(db: sqlite3.Connection, ids: list[int]) -> Entries:
    return unpack(db.execute(f"SELECT heads, tails, seqs FROM pages WHERE id {IN_LIST}", (listed(ids),)).fetchall())


def unpack(pages: Sequence[Blobs]) -> Entries:
    if not pages:
        return NO_ENTRIES
    directories, tails, seqs = zip(*pages, strict=True)
    try:
        heads = _numbers([blob[: len(blob) // 2] for blob in directories])
        starts = _numbers([blob[len(blob) // 2 :] for blob in directories])
        ends = np.concatenate([starts[1:], starts[:1]])
        ends[ends == 0] = [len(blob) // 4 for blob in seqs]
        sizes = np.minimum(ends - starts, PAGE_SIZE)
        return Entries(np.repeat(heads.astype(np.uint64) << 32, sizes) | _numbers(tails), _numbers(seqs))
    except (ValueError, TypeError):
        raise DamagedIndex from None


def _numbers(blobs: Sequence[bytes]) -> np.typing.NDArray[np.uint32]:
    return np.frombuffer(b"".join(blobs), np.uint32)
