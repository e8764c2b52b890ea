"""Reading the messages that hold a phrase: all of them or, to bound the work, a sample."""

import time
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate
from random import Random
from typing import NamedTuple

import numpy as np

from wordchain.bulk.batching import HANDFUL, batched
from wordchain.chain import Chain
from wordchain.errors import InputError
from wordchain.message import Message
from wordchain.text.tokens import Phrase

CPU_SECONDS = 0.6
"""The most that a bounded question may read for. Sample sizes keep ordinary text and questions far below it."""

_SPARE_ENTRIES = 1000  # Spent on reading all of a phrase's entries, so that a small channel gets exact answers.
_CHARACTERS_PER_ENTRY = 200  # A sample of long messages ends early, at this many characters for each entry asked for,
_LEAST_MESSAGES = 4  # though not before it has this many.
_FORGOTTEN = Message("")


class OutOfTime(InputError):
    def __init__(self) -> None:
        super().__init__("That would take too long to work out. Try something shorter.")


class Hit(NamedTuple):
    """A message, and how many of the sample's index entries point to it."""

    store_number: int
    message: Message
    entries: int


class Sample(NamedTuple):
    hits: Iterable[Hit]  # Only of messages that the chain shows.
    rate: float  # The share of the phrase's entries that were looked at.


class Sampler:
    """For one question. The same question gets the same samples while the stores stay the same."""

    def __init__(self, chain: Chain, bounded: bool) -> None:
        self._chain, self._rng = chain, Random(0)
        self._bounded = bounded
        self._cpu_deadline, self._wall_deadline = time.thread_time() + CPU_SECONDS, time.monotonic() + CPU_SECONDS
        self._spare_entries = _SPARE_ENTRIES
        self.has_estimated = False

    def check_time(self) -> None:
        # The wall clock is far cheaper to read, and is never behind.
        if self._bounded and time.monotonic() > self._wall_deadline and time.thread_time() > self._cpu_deadline:
            raise OutOfTime

    def sample(self, phrase: Phrase, size: int) -> Sample:
        """Look at up to `size` of the phrase's entries or, if the question is not bounded, at all of them."""
        if not self._bounded:
            return Sample(self._all_hits(phrase), 1)
        self.check_time()
        if not (total := self._chain.frequency(phrase)):
            return Sample([], 1)
        if size < total <= size + self._spare_entries:
            self._spare_entries -= total - size
            size = total
        drawn = _cut_short(self._draw(phrase, total, min(size, total)), size * _CHARACTERS_PER_ENTRY)
        looked_at = sum(hit.entries for hit in drawn)
        self.has_estimated |= looked_at < total
        return Sample(list(filter(self._shows, drawn)), looked_at / total)

    def _shows(self, hit: Hit) -> bool:
        self.check_time()
        return hit.message is not _FORGOTTEN and self._chain.shows(self._chain.stores[hit.store_number], hit.message)

    def _draw(self, phrase: Phrase, total: int, size: int) -> list[Hit]:
        """The messages of evenly spaced entries, shuffled.

        Entries are sorted by the tokens that follow, so even spacing gives each follower very nearly its true share.
        """
        slots = (np.arange(size) * total + self._rng.randrange(total)) // size
        drawn = []
        for number, postings in enumerate(self._chain.postings(phrase)):
            own, slots = np.split(slots, [slots.searchsorted(postings.size)])
            slots -= postings.size
            if len(own):
                entries = Counter(postings.take(own).tolist())
                messages = self._chain.stores[number].messages(entries)
                drawn += [Hit(number, messages.get(seq, _FORGOTTEN), count) for seq, count in entries.items()]
        self._rng.shuffle(drawn)
        return drawn

    def _all_hits(self, phrase: Phrase) -> Iterator[Hit]:
        for number, (store, postings) in enumerate(zip(self._chain.stores, self._chain.postings(phrase), strict=True)):
            seqs, counts = np.unique(np.concatenate(list(postings.blocks())), return_counts=True)
            for entries in map(dict, batched(zip(seqs.data, counts.data, strict=True), HANDFUL)):
                found = store.messages(entries)
                yield from filter(self._shows, (Hit(number, it, entries[seq]) for seq, it in found.items()))


def _cut_short(hits: list[Hit], characters: int) -> list[Hit]:
    fitting = bisect(list(accumulate(len(hit.message.text) for hit in hits)), characters)
    return hits[: max(fitting, _LEAST_MESSAGES)]
