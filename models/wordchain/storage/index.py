"""The index: a few sorted runs of entries, each a row of consecutive pages.

New entries make a new run, which absorbs the runs that are not much larger than it. So a write costs little,
and a look-up is one seek in each of a handful of runs, however many messages there are.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wordchain.batching import batched
from wordchain.storage import pages
from wordchain.storage.keys import NO_SEQS, Entries, KeyRange, Seqs, distinct
from wordchain.storage.merging import drained
from wordchain.storage.pages import PAGE_SIZE, PAGES_AT_ONCE, Blobs
from wordchain.storage.sql import IN_LIST, insert, listed

LIVE_MERGE = 16_000_000
"""The most entries that an everyday write may rewrite, so that it stays under a second."""

_GROWTH = 4  # A run is left alone while it is this many times the size of all the newer ones.
_HELD = 4_000_000  # Entries held in memory before they are written: 48 MB.
_FIRST_PAGE = "SELECT id, last, heads, tails, seqs FROM pages WHERE run = ? AND last >= ? ORDER BY last, id LIMIT 1"


class Run(NamedTuple):
    id: int
    size: int


class Span:
    """The entries in a key range: exact slices at its ends, and whole pages between them that are read on demand."""

    __slots__ = ("_db", "middles", "size", "slices")

    def __init__(self, db: sqlite3.Connection, slices: list[memoryview], middles: list[range]) -> None:
        self._db, self.slices, self.middles = db, slices, middles
        self.size = sum(map(len, slices)) + PAGE_SIZE * sum(map(len, middles))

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

    def seqs(self) -> Seqs:
        blobs = list(self.slices)
        for middle in self.middles:
            query = "SELECT seqs FROM pages WHERE id >= ? AND id < ?"
            blobs += [blob for (blob,) in self._db.execute(query, (middle.start, middle.stop))]
        return np.frombuffer(b"".join(blobs), np.uint32)

    def only(self, seqs: Seqs) -> "Span":
        return Span(self._db, [seqs.data], [])


class Index:
    """Valid for one transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._runs = [Run(*row) for row in db.execute("SELECT id, size FROM runs ORDER BY id")]

    def span(self, keys: KeyRange) -> Span:
        slices, middles = [], []
        for run in self._runs:
            ends, middle = self._locate(run, keys)
            slices += [found for _, blobs in ends if (found := pages.find(blobs, *keys))]
            if middle:
                middles.append(middle)
        return Span(self._db, slices, middles)

    def add(self, parts: Iterable[Entries], merge_limit: int = LIVE_MERGE) -> None:
        """Make a run of as many parts as it can hold. It absorbs others if that rewrites no more than `merge_limit`."""
        fresh, total, absorbed = [], 0, len(self._runs)
        for part in parts:
            fresh.append(part.sorted())
            if (total := total + len(part.keys)) >= _HELD:
                break
        for at in reversed(range(len(self._runs))):
            size = self._runs[at].size
            if total + size > merge_limit:
                break
            if size <= max(_GROWTH * total, 2 * PAGE_SIZE):
                absorbed = at
            total += size
        if fresh or absorbed < len(self._runs):
            self._merge(absorbed, fresh)

    def remove(self, entries: Entries) -> None:
        """Take out all the entries of a few messages, touching only the pages that hold them."""
        gone = distinct(entries.seqs)
        keys = np.unique(entries.keys).tolist()
        for run in self._runs:
            touched: set[int] = set()
            for key in keys:
                ends, middle = self._locate(run, (key, key))
                touched.update(middle, [page for page, _ in ends])
            for page in touched:
                self._remove_from_page(page, gone)

    def rewrite(self, without: Seqs = NO_SEQS) -> None:
        """Merge all the runs into one, leaving out these messages. The quicker way to remove very many."""
        self._merge(0, [], without)

    def clear(self) -> None:
        self._db.execute("DELETE FROM pages")
        self._db.execute("DELETE FROM runs")
        self._runs = []

    def __iter__(self) -> Iterator[Entries]:
        for batch in batched(self._db.execute("SELECT heads, tails, seqs FROM pages"), PAGES_AT_ONCE):
            yield pages.unpack(batch)

    def _locate(self, run: Run, keys: KeyRange) -> tuple[list[tuple[int, Blobs]], range]:
        """The pages at the two ends of a key range, and the ids of those wholly inside it."""
        first = self._db.execute(_FIRST_PAGE, (run.id, keys[0])).fetchone()
        if first is None:
            return [], range(0)
        if first[1] > keys[1]:
            return [(first[0], first[2:])], range(0)
        last = self._db.execute(_FIRST_PAGE, (run.id, keys[1] + 1)).fetchone()
        if last is not None:
            return [(first[0], first[2:]), (last[0], last[2:])], range(first[0] + 1, last[0])
        query = "SELECT id, heads, tails, seqs FROM pages WHERE run = ? ORDER BY last DESC, id DESC LIMIT 1"
        last = self._db.execute(query, (run.id,)).fetchone()
        ends = {first[0]: first[2:], last[0]: last[1:]}
        return list(ends.items()), range(first[0] + 1, last[0])

    def _remove_from_page(self, page: int, gone: Seqs) -> None:
        before = pages.read(self._db, [page])
        after = before.without(gone)
        if not len(after.keys):
            self._db.execute("DELETE FROM pages WHERE id = ?", (page,))
        elif len(after.keys) < len(before.keys):
            query = "UPDATE pages SET last = ?, heads = ?, tails = ?, seqs = ? WHERE id = ?"
            self._db.execute(query, (*next(pages.pack(after)), page))

    def _merge(self, start: int, fresh: Sequence[Entries], without: Seqs = NO_SEQS) -> None:
        """Replace the runs from `start` on with one that also holds the fresh entries."""
        old = [run.id for run in self._runs[start:]]
        query = "SELECT 1 + max((SELECT coalesce(max(id), 0) FROM pages), (SELECT coalesce(max(id), 0) FROM runs))"
        (run,) = self._db.execute(query).fetchone()
        written = 0
        for piece in drained(self._db, old, fresh, without):
            packed = enumerate(pages.pack(piece), run + written // PAGE_SIZE)
            insert(self._db, "pages", ((page, run, *columns) for page, columns in packed))
            written += len(piece.keys)
        self._db.execute(f"DELETE FROM runs WHERE id {IN_LIST}", (listed(old),))
        self._runs[start:] = [Run(run, written)] if written else []
        insert(self._db, "runs", self._runs[start:])
