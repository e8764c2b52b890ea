"""Tells whether a store already holds text that has no message ids to compare."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from wordchain.bulk.columns import Columns
from wordchain.storage import import_log
from wordchain.storage.store import Store

Texts = Callable[[], Iterator[list[str]]]

_SAMPLE = 400
_SHARED = 0.3  # Of long messages. Unrelated chat shares a few in a hundred.


class EarlierVersion:
    """The messages that came from an earlier import of a file, which has since grown or is now read differently."""

    def __init__(self, hashes: NDArray[np.int64]) -> None:
        self._hashes, self._unmatched = np.unique(hashes, return_counts=True)

    @classmethod
    def find(cls, store: Store, name: str, parts: Callable[[], Iterator[Columns]]) -> "EarlierVersion | None":
        """An import of the same name counts if nearly all that is left of it is in these parts."""
        found = []
        for batch in import_log.batches_named(store, name):
            if not len(hashes := np.fromiter(map(hash, import_log.messages_of(store, batch)), np.int64)):
                continue
            version = cls(hashes)
            matched = sum(version.match(part).count(True) for part in parts())
            missing = len(hashes) - matched
            if missing < matched and missing <= max(1, len(hashes) // 10):
                found.append(hashes)
        return cls(np.concatenate(found)) if found else None

    def match(self, messages: Columns) -> list[bool]:
        """Which of the messages it has. Each of its own matches only once, so a new "lol" is still learned."""
        hashes = np.fromiter(map(hash, zip(messages.author, messages.text, strict=True)), np.int64)
        positions = self._hashes.searchsorted(hashes).clip(max=len(self._hashes) - 1)
        is_known = [False] * len(messages)
        for at in np.flatnonzero(self._hashes[positions] == hashes).tolist():
            if self._unmatched[positions[at]]:
                self._unmatched[positions[at]] -= 1
                is_known[at] = True
        return is_known


def share_much(first: Texts, second: Texts, separator: str | None) -> bool:
    """Whether a good part of either is in the other.

    An export gives back walks and not the messages that it was made from, so they are compared by their word triples.
    """
    return any(_share_within(one, other, separator) > _SHARED for one, other in ((first, second), (second, first)))


def _share_within(some: Texts, others: Texts, separator: str | None) -> float:
    """Of a sample of the longer texts, the share that have every one of their triples in the others."""
    sample = set[str]()
    for batch in some():
        sample = set(heapq.nsmallest(_SAMPLE, sample.union(batch), lambda text: crc32(text.encode())))
    longer = sorted(sample, key=lambda text: (len(text), text))[len(sample) // 2 :]
    wanted = [set(_triples([text], separator)) for text in longer]
    unseen = set(chain.from_iterable(wanted))
    for batch in others():
        unseen.difference_update(_triples(batch, separator))
    return sum(map(unseen.isdisjoint, wanted)) / max(1, len(wanted))


def _triples(texts: Iterable[str], separator: str | None) -> Iterator[tuple[str, ...]]:
    words = ["", ""]
    for text in texts:
        words += text.split(separator)
        words += "", ""
    return zip(words, words[1:], words[2:], strict=False)
