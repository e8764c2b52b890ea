"""Merging sorted runs a few pages at a time, so that memory does not grow with the index.

No key in a page is below the last key of the page before it: call that the page's *floor*. Pages are taken in the
order of their floors, so whatever lies below the latest floor is ready to be written.
"""

import heapq
import sqlite3
from collections.abc import Iterator, Sequence
from operator import itemgetter

import numpy as np

from wordchain.bulk.batching import batched
from wordchain.storage import pages
from wordchain.storage.keys import NO_ENTRIES, Entries, Seqs
from wordchain.storage.pages import PAGE_SIZE, PAGES_AT_ONCE
from wordchain.storage.sql import IN_LIST, listed

_Page = tuple[int, int | Entries]  # Its floor, then its id in the store or else its entries.


def drained(db: sqlite3.Connection, runs: list[int], fresh: Sequence[Entries], without: Seqs) -> Iterator[Entries]:
    """Stored runs, whose pages it deletes, and fresh ones, as one. Every piece but the last fills whole pages."""
    queue = heapq.merge(_stored_pages(db, runs), *map(_fresh_pages, fresh), key=itemgetter(0))
    at_once = PAGES_AT_ONCE + 3 * (len(runs) + len(fresh))  # Each run leaves part of a page to be sorted again.
    waiting = NO_ENTRIES
    for group in batched(queue, at_once):
        stored = _take_out(db, [page for _, page in group if isinstance(page, int)]).without(without)
        waiting = Entries.join([waiting, stored, *(page for _, page in group if isinstance(page, Entries))]).sorted()
        if len(group) == at_once:
            ready = int(waiting.keys.searchsorted(np.uint64(group[-1][0]), "right")) // PAGE_SIZE * PAGE_SIZE
            yield waiting.take(slice(ready))
            waiting = waiting.take(slice(ready, None))
    yield waiting


def _stored_pages(db: sqlite3.Connection, runs: list[int]) -> Iterator[_Page]:
    query = f"""SELECT lag(last, 1, 0) OVER (PARTITION BY run ORDER BY id) AS floor, id
                FROM pages WHERE run {IN_LIST} ORDER BY floor, id"""
    return (page.item() for page in np.fromiter(db.execute(query, (listed(runs),)), "u8, i8"))


def _fresh_pages(run: Entries) -> Iterator[_Page]:
    for at in range(0, len(run.keys), PAGE_SIZE):
        yield int(run.keys[at]), run.take(slice(at, at + PAGE_SIZE))


def _take_out(db: sqlite3.Connection, ids: list[int]) -> Entries:
    if not ids:
        return NO_ENTRIES
    entries = pages.read(db, ids)
    db.execute(f"DELETE FROM pages WHERE id {IN_LIST}", (listed(ids),))
    return entries
