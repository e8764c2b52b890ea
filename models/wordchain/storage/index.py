"""The index: a few sorted segments of entries, as in a log-structured merge tree. The schema calls them `runs`.

New entries make a new segment, which absorbs those that are not much larger than it. So a write costs little,
and a look-up is one seek in each of a handful of segments, however many messages there are.
"""

import heapq
import sqlite3
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, product
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from wordchain.bulk.batching import batched, pipelined
from wordchain.storage import pages
from wordchain.storage.keys import NO_ENTRIES, NO_SEQS, Entries, KeyRange, Seqs, distinct
from wordchain.storage.pages import PAGE_SIZE, PAGES_AT_ONCE
from wordchain.storage.postings import Postings, Segment
from wordchain.storage.sql import IN_LIST, insert, listed

LIVE_MERGE = 16_000_000
"""The most entries that an everyday write may rewrite, so that it stays under a second."""

_GROWTH = 16  # A segment is left alone while it is this many times the size of all the newer ones.
_LARGE_WRITE = 1000  # Entries. Such a write is likely one of many, so it leaves more merging to a later, smaller one.

_QueuedPage = tuple[int, int | Entries]  # A key that none of its own is below, then its id or, if new, its entries.


class _Group(NamedTuple):
    """Some pages that are being merged."""

    pages: list[Entries]
    bound: int | None  # No later group has a key below this. None for the last.


class _Merger:
    """Turns groups of pages into sorted pieces. Only the last piece ends in the middle of a page."""

    def __init__(self) -> None:
        self._waiting = NO_ENTRIES

    def merge(self, group: _Group) -> Entries:
        entries = Entries.join([self._waiting, *group.pages]).sorted()
        if group.bound is None:
            return entries
        ready = int(entries.keys.searchsorted(np.uint64(group.bound), "right")) // PAGE_SIZE * PAGE_SIZE
        self._waiting = entries.take(slice(ready, None))
        return entries.take(slice(ready))


class Index:
    """Valid for one transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._segments = [Segment(db, *row) for row in db.execute("SELECT id, size FROM runs ORDER BY id").fetchall()]

    def postings(self, keys: KeyRange) -> Postings:
        low, high = keys
        slices, page_ranges = [], []
        for segment in self._segments:
            end_pages, between = segment.locate(low, high)
            for page in end_pages:
                if seqs := page.find(low, high):
                    slices.append(seqs)
            if between:
                page_ranges.append(between)
        return Postings(self._db, slices, page_ranges)

    def add(self, new: Sequence[Entries], merge_limit: int = LIVE_MERGE) -> None:
        """Make a segment of some sorted batches. It absorbs others, up to `merge_limit` entries in all."""
        total = sum(len(batch.keys) for batch in new)
        growth = _GROWTH if total < _LARGE_WRITE else 1
        first_absorbed = len(self._segments)
        for at in reversed(range(len(self._segments))):
            size = self._segments[at].size
            if total + size > merge_limit:
                break
            if size <= max(growth * total, 2 * PAGE_SIZE):
                first_absorbed = at
            total += size
        if new or first_absorbed < len(self._segments):
            self._merge(first_absorbed, new)

    def remove(self, entries: Entries) -> None:
        """Take out all the entries of a few messages, touching only the pages that hold them."""
        gone = distinct(entries.seqs)
        keys = np.unique(entries.keys).tolist()
        touched: set[int] = set()
        for segment, key in product(self._segments, keys):
            end_pages, between = segment.locate(key, key)
            touched.update(between, [page.id for page in end_pages])
        for page in touched:
            self._remove_from_page(page, gone)
        self._segments = [Segment(self._db, it.id, it.size) for it in self._segments]  # Without their cached pages.

    def rewrite(self, without: Seqs = NO_SEQS) -> None:
        """Merge all the segments into one, leaving out these messages. The quicker way to remove very many."""
        self._merge(0, [], without)

    def clear(self) -> None:
        self._db.execute("DELETE FROM pages")
        self._db.execute("DELETE FROM runs")
        self._segments = []

    def __iter__(self) -> Iterator[Entries]:
        for batch in batched(self._db.execute("SELECT heads, tails, seqs FROM pages"), PAGES_AT_ONCE):
            yield pages.unpack(batch)

    def _remove_from_page(self, page: int, gone: Seqs) -> None:
        before = pages.read(self._db, [page])
        after = before.without(gone)
        if not len(after.keys):
            self._db.execute("DELETE FROM pages WHERE id = ?", (page,))
        elif len(after.keys) < len(before.keys):
            query = "UPDATE pages SET last = ?, heads = ?, tails = ?, seqs = ? WHERE id = ?"
            self._db.execute(query, (*next(pages.pack(after)), page))

    def _merge(self, start: int, new: Sequence[Entries], without: Seqs = NO_SEQS) -> None:
        """Replace the segments from `start` on with one that also holds the new entries."""
        old = [segment.id for segment in self._segments[start:]]
        query = "SELECT 1 + max((SELECT coalesce(max(id), 0) FROM pages), (SELECT coalesce(max(id), 0) FROM runs))"
        (merged_id,) = self._db.execute(query).fetchone()  # Also the id of its first page.
        written = 0
        for piece in pipelined(_Merger().merge, self._groups(old, new, without)):
            packed = enumerate(pages.pack(piece), merged_id + written // PAGE_SIZE)
            insert(self._db, "pages", ((page, merged_id, *columns) for page, columns in packed))
            written += len(piece.keys)
        self._db.execute(f"DELETE FROM runs WHERE id {IN_LIST}", (listed(old),))
        del self._segments[start:]
        if written:
            self._segments.append(Segment(self._db, merged_id, written))
            self._db.execute("INSERT INTO runs VALUES (?, ?)", (merged_id, written))

    def _groups(self, old: list[int], new: Sequence[Entries], without: Seqs) -> Iterator[_Group]:
        """The pages of old segments, which it deletes, and of new batches, in the order of their lower bounds.

        To keep memory flat it takes a few at a time.
        """
        queue = heapq.merge(self._stored_pages(old), *map(_new_pages, new), key=itemgetter(0))
        at_once = PAGES_AT_ONCE + 3 * (len(old) + len(new))  # Each source leaves part of a page to be sorted again.
        for group, following in pairwise(chain(batched(queue, at_once), [[]])):
            stored = self._take_out([page for _, page in group if isinstance(page, int)]).without(without)
            fresh = [page for _, page in group if isinstance(page, Entries)]
            yield _Group([stored, *fresh], following[0][0] if following else None)

    def _stored_pages(self, segments: list[int]) -> Iterator[_QueuedPage]:
        query = f"""SELECT lag(last, 1, 0) OVER (PARTITION BY run ORDER BY id) AS bound, id
                    FROM pages WHERE run {IN_LIST} ORDER BY bound, id"""
        return (page.item() for page in np.fromiter(self._db.execute(query, (listed(segments),)), "u8, i8"))

    def _take_out(self, page_ids: list[int]) -> Entries:
        if not page_ids:
            return NO_ENTRIES
        entries = pages.read(self._db, page_ids)
        self._db.execute(f"DELETE FROM pages WHERE id {IN_LIST}", (listed(page_ids),))
        return entries


def _new_pages(entries: Entries) -> Iterator[_QueuedPage]:
    for at in range(0, len(entries.keys), PAGE_SIZE):
        yield int(entries.keys[at]), entries.take(slice(at, at + PAGE_SIZE))
