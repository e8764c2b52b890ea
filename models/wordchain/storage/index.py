"""The index: a few sorted runs of entries, each a row of consecutive pages.

New entries make a new run, which absorbs the runs that are not much larger than it. So a write costs little,
and a look-up is one seek in each of a handful of runs, however many messages there are.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np

from wordchain.bulk.batching import batched
from wordchain.storage import pages
from wordchain.storage.keys import NO_SEQS, Entries, KeyRange, Seqs, distinct
from wordchain.storage.merging import drained
from wordchain.storage.pages import PAGE_SIZE, PAGES_AT_ONCE
from wordchain.storage.postings import Postings
from wordchain.storage.segments import Segment
from wordchain.storage.sql import IN_LIST, insert, listed

LIVE_MERGE = 16_000_000
"""The most entries that an everyday write may rewrite, so that it stays under a second."""

_GROWTH = 16  # A run is left alone while it is this many times the size of all the newer ones.
_RUSH = 1000  # A write of this many entries is likely one of many. It leaves more merging to a quieter one.
_HELD = 4_000_000  # Entries held in memory before they are written: 48 MB.


class Index:
    """Valid for one transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._runs = [Segment(db, *row) for row in db.execute("SELECT id, size FROM runs ORDER BY id")]

    def postings(self, keys: KeyRange) -> Postings:
        span, (low, high) = Postings(self._db), keys
        for run in self._runs:
            ends, middle = run.locate(low, high)
            for page in ends:
                if seqs := page.find(low, high):
                    span.slices.append(seqs)
                    span.size += len(seqs)
            if middle:
                span.middles.append(middle)
                span.size += PAGE_SIZE * len(middle)
        return span

    def add(self, parts: Iterable[Entries], merge_limit: int = LIVE_MERGE) -> None:
        """Make a run of as many parts as it can hold. It absorbs others if that rewrites no more than `merge_limit`."""
        fresh, total, absorbed = [], 0, len(self._runs)
        for part in parts:
            fresh.append(part.sorted())
            if (total := total + len(part.keys)) >= _HELD:
                break
        growth = _GROWTH if total < _RUSH else 1
        for at in reversed(range(len(self._runs))):
            size = self._runs[at].size
            if total + size > merge_limit:
                break
            if size <= max(growth * total, 2 * PAGE_SIZE):
                absorbed = at
            total += size
        if fresh or absorbed < len(self._runs):
            self._merge(absorbed, fresh)

    def remove(self, entries: Entries) -> None:
        """Take out all the entries of a few messages, touching only the pages that hold them."""
        gone = distinct(entries.seqs)
        keys = np.unique(entries.keys).tolist()
        touched: set[int] = set()
        for run, key in product(self._runs, keys):
            ends, middle = run.locate(key, key)
            touched.update(middle, [page.id for page in ends])
        for page in touched:
            self._remove_from_page(page, gone)
        self._runs = [Segment(self._db, run.id, run.size) for run in self._runs]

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
        self._runs[start:] = [Segment(self._db, run, written)] if written else []
        insert(self._db, "runs", [(run, written)] if written else [])
