"""Looking up a range of keys in the index."""

import sqlite3
from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter

import numpy as np
import orjson
from numpy.typing import NDArray

from wordchain.storage.keys import Seqs, distinct
from wordchain.storage.pages import PAGE_SIZE, PAGES_AT_ONCE, Page
from wordchain.storage.sql import listed

NO_SEQ = 0
"""What `Postings.take` gives for a slot that forgetting has emptied."""

_PAGES = "SELECT id, last, heads, tails, seqs FROM pages WHERE run = ?"
_FIRST_PAGE_REACHING = f"{_PAGES} AND last >= ? ORDER BY last, id LIMIT 1"
_LAST_PAGE = f"{_PAGES} ORDER BY last DESC, id DESC LIMIT 1"
_SEQS_IN_SLOTS = f"""SELECT json_group_array(json_array(key, hex(substr(seqs, value % {PAGE_SIZE} * 4 + 1, 4))))
                     FROM json_each(?) CROSS JOIN pages ON pages.id = value / {PAGE_SIZE}"""
_CACHED_PAGES = 12  # For each segment, of about 9 KB each.
_LAST_KEY = attrgetter("last")
_NO_PAGES = range(0)


class Postings:
    """The entries in a key range, as `size` numbered slots that each hold a message's seq.

    The entries at the ends of the range are in memory. The whole pages between them are read on demand, and are
    taken to be full, so where messages were forgotten a few slots are empty.
    """

    __slots__ = ("_db", "_page_ranges", "_slices", "size")

    def __init__(self, db: sqlite3.Connection, slices: list[memoryview], page_ranges: list[range]) -> None:
        self._db, self._slices, self._page_ranges = db, slices, page_ranges
        self.size = sum(map(len, slices)) + PAGE_SIZE * sum(map(len, page_ranges))

    def slot(self, number: int) -> int | None:
        """The seq in a slot, or None if it is empty."""
        for seqs in self._slices:
            if number < len(seqs):
                return seqs[number]
            number -= len(seqs)
        page, offset = divmod(number, PAGE_SIZE)
        for pages in self._page_ranges:
            if page < len(pages):
                query = "SELECT substr(seqs, ?, 4) FROM pages WHERE id = ?"
                row = self._db.execute(query, (4 * offset + 1, pages[page])).fetchone()
                return memoryview(row[0]).cast("I")[0] if row and row[0] else None
            page -= len(pages)
        raise IndexError(number)

    def take(self, slots: NDArray[np.intp]) -> Seqs:
        """The seq in each of many slots, or NO_SEQ, read with one statement."""
        in_memory = np.frombuffer(b"".join(self._slices), np.uint32)
        seqs = np.full(len(slots), NO_SEQ, np.uint32)
        is_in_memory = slots < len(in_memory)
        seqs[is_in_memory] = in_memory[slots[is_in_memory]]
        if len(on_disk := np.flatnonzero(~is_in_memory)):
            page_ids = np.concatenate([np.arange(pages.start, pages.stop) for pages in self._page_ranges])
            pages, offsets = np.divmod(slots[on_disk] - len(in_memory), PAGE_SIZE)
            addresses = page_ids[pages] * PAGE_SIZE + offsets
            (found,) = self._db.execute(_SEQS_IN_SLOTS, (listed(addresses.tolist()),)).fetchone()
            filled = {at: digits for at, digits in orjson.loads(found) if digits}
            seqs[on_disk[list(filled)]] = np.frombuffer(bytes.fromhex("".join(filled.values())), np.uint32)
        return seqs

    def blocks(self) -> Iterator[Seqs]:
        """All the seqs, a few pages at a time."""
        yield np.frombuffer(b"".join(self._slices), np.uint32)
        for pages in self._page_ranges:
            for start in pages[::PAGES_AT_ONCE]:
                ids = start, min(start + PAGES_AT_ONCE, pages.stop)
                rows = self._db.execute("SELECT seqs FROM pages WHERE id >= ? AND id < ?", ids)
                yield np.frombuffer(b"".join([blob for (blob,) in rows]), np.uint32)

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable((block.data for block in self.blocks()) if self._page_ranges else self._slices)

    def distinct(self) -> Seqs:
        """Each seq once, in order."""
        return distinct(np.concatenate(list(self.blocks())))

    def within(self, wanted: Seqs) -> "Postings":
        """Only the entries of these messages, which are given in order. It reads every entry."""
        if not (len(wanted) and self.size):
            return Postings(self._db, [], [])
        is_wanted = np.zeros(int(wanted[-1]) + 2, bool)  # The last stands for every later message.
        is_wanted[wanted] = True
        kept = np.concatenate([block[is_wanted.take(block, mode="clip")] for block in self.blocks()])
        return Postings(self._db, [kept.data], [])


class Segment:
    """Sorted entries in pages with consecutive ids. It caches a few, so it must not outlive a change to them."""

    def __init__(self, db: sqlite3.Connection, id: int, size: int) -> None:
        self._db, self.id, self.size = db, id, size
        self._cached: list[Page] = []

    def locate(self, low: int, high: int) -> tuple[tuple[Page, ...], range]:
        """The pages at the two ends of a key range, and the ids of those wholly inside it."""
        if (first := self._first_page_reaching(low)) is None:
            return (), _NO_PAGES
        if first.last > high:
            return (first,), _NO_PAGES
        last = self._first_page_reaching(high + 1) or Page(*self._db.execute(_LAST_PAGE, (self.id,)).fetchone())
        return (first,) if first.id == last.id else (first, last), range(first.id + 1, last.id)

    def _first_page_reaching(self, key: int) -> Page | None:
        at = bisect_left(self._cached, key, key=_LAST_KEY)
        if at < len(self._cached) and self._cached[at].first < key:
            return self._cached[at]
        if (row := self._db.execute(_FIRST_PAGE_REACHING, (self.id, key)).fetchone()) is None:
            return None
        if len(self._cached) == _CACHED_PAGES:
            self._cached.clear()
        self._cached.insert(at, page := Page(*row))
        return page
