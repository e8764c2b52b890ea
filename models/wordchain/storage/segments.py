"""Finding a range of keys in one sorted run."""

import sqlite3
from bisect import bisect_left
from operator import attrgetter

from wordchain.storage.pages import Page

_PAGES = "SELECT id, last, heads, tails, seqs FROM pages WHERE run = ?"
_FIRST_REACHING = f"{_PAGES} AND last >= ? ORDER BY last, id LIMIT 1"
_FINAL = f"{_PAGES} ORDER BY last DESC, id DESC LIMIT 1"
_KEPT = 12  # Pages, of about 9 KB.
_LAST = attrgetter("last")
_NOWHERE = range(0)


class Segment:
    """A row of consecutive pages. It keeps the latest that it has read, so it must not outlive a change to them."""

    def __init__(self, db: sqlite3.Connection, id: int, size: int) -> None:
        self._db, self.id, self.size = db, id, size
        self._pages: list[Page] = []

    def locate(self, low: int, high: int) -> tuple[tuple[Page, ...], range]:
        """The pages at the two ends of a key range, and the ids of those wholly inside it."""
        if (first := self._reaching(low)) is None:
            return (), _NOWHERE
        if first.last > high:
            return (first,), _NOWHERE
        last = self._reaching(high + 1) or Page(*self._db.execute(_FINAL, (self.id,)).fetchone())
        return (first,) if first.id == last.id else (first, last), range(first.id + 1, last.id)

    def _reaching(self, key: int) -> Page | None:
        """The first page that goes as far as the key."""
        at = bisect_left(self._pages, key, key=_LAST)
        if at < len(self._pages) and self._pages[at].first < key:
            return self._pages[at]
        if (row := self._db.execute(_FIRST_REACHING, (self.id, key)).fetchone()) is None:
            return None
        if len(self._pages) == _KEPT:
            self._pages.clear()
        self._pages.insert(at, page := Page(*row))
        return page
