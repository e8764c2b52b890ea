"""How often a phrase occurs, and what stands beside it. The index says which messages to read; their text decides."""

from collections import Counter
from collections.abc import Callable, Iterator
from math import sqrt
from typing import NamedTuple

from wordchain.analysis.sampling import Sampler
from wordchain.bulk.neighbours import count_neighbours
from wordchain.chain import START, Chain
from wordchain.text.tokens import EDGE, Phrase, is_word, positions


class Neighbours(NamedTuple):
    """How often a phrase occurs, and how often each key that may be shown comes just after it and just before it."""

    total: int
    after: Counter[str]
    before: Counter[str]


class Counts:
    """The counts for one question.

    If `bounded`, those of a common phrase are estimated from a sample. If `discreet`, whatever only one message says,
    however often it was repeated, counts as unseen, so that nobody can step through that message.
    """

    def __init__(self, chain: Chain, *, bounded: bool = False, discreet: bool = False) -> None:
        self._chain, self._discreet = chain, discreet
        self._counts_in_bulk = not (bounded or discreet or chain.is_hidden)
        self._known: dict[tuple[Phrase, int], Neighbours] = {}
        self.sampler = Sampler(chain, bounded)

    def count(self, phrase: Phrase, sample_size: int) -> int:
        if phrase == START and self._counts_in_bulk and not self._chain.blocklist:
            return self._chain.size()
        return self.neighbours(phrase, sample_size, candidates=0).total

    def neighbours(self, phrase: Phrase, sample_size: int, candidates: int) -> Neighbours:
        """An estimate gives only as many of the commonest keys on each side as `candidates` says."""
        if (phrase, candidates) not in self._known:
            self._known[phrase, candidates] = (
                neighbours(self._chain, phrase) if self._counts_in_bulk else self._read(phrase, sample_size, candidates)
            )
        return self._known[phrase, candidates]

    def _read(self, phrase: Phrase, sample_size: int, candidates: int) -> Neighbours:
        hits, rate = self.sampler.sample(phrase, sample_size)
        total, after, before = 0.0, _Tally(), _Tally()
        wordings: set[int] = set()
        for _, message, entries in hits:
            self.sampler.check_time()
            keys = (EDGE, *self._chain.tokeniser.keys(message.text), EDGE)
            if not (starts := [0] if phrase == START else positions(phrase, keys)):
                continue
            # An entry does not say which occurrence it is for, so in a sample they all share its weight.
            weight = 1 if rate == 1 else entries / len(starts)
            total += weight * len(starts)
            wording = hash(tuple(filter(is_word, keys))) if self._discreet else 0
            wordings.add(wording)
            if phrase == START or phrase[-1] != EDGE:
                after.add([keys[at + len(phrase)] for at in starts], weight, wording)
            if phrase[0] != EDGE:
                before.add([keys[at - 1] for at in starts], weight, wording)

        if self._discreet and len(wordings) < 2:
            return Neighbours(0, Counter(), Counter())
        seen_after, seen_before = (side.counts(only_shared=self._discreet) for side in (after, before))
        if rate == 1 or not total:
            return Neighbours(round(total), seen_after, seen_before)
        shown_share = total / rate / self._chain.frequency(phrase)

        def scaled_up(seen: Counter[str], step: Callable[[str], Phrase]) -> Counter[str]:
            """The index counts a step precisely, hidden messages and all, so the sample has to make it plausible."""
            estimates = Counter[str]()
            for key, in_sample in seen.most_common(candidates):
                self.sampler.check_time()
                most_plausible = min(in_sample + 2 * sqrt(in_sample), total) / rate
                estimates[key] = max(1, round(min(self._chain.frequency(step(key)) * shown_share, most_plausible)))
            return estimates

        return Neighbours(
            round(total / rate),
            scaled_up(seen_after, lambda key: (*phrase, key)),
            scaled_up(seen_before, lambda key: (key, *phrase)),
        )


class _Tally:
    """Weighted counts of keys, and which of them came from differently worded messages."""

    def __init__(self) -> None:
        self._weights: dict[str, float] = {}
        self._first_wording: dict[str, int] = {}
        self._shared: set[str] = set()

    def add(self, keys: list[str], weight: float, wording: int) -> None:
        for key in keys:
            self._weights[key] = self._weights.get(key, 0) + weight
            if self._first_wording.setdefault(key, wording) != wording:
                self._shared.add(key)

    def counts(self, only_shared: bool) -> Counter[str]:
        kept = (key for key in self._weights if key in self._shared or not only_shared)
        return Counter({key: max(1, round(self._weights[key])) for key in kept})


def commonest_first(counts: Counter[str]) -> list[str]:
    """Ties are in alphabetical order, so that the order in which messages were read does not matter."""
    return sorted(sorted(counts), key=counts.__getitem__, reverse=True)


def neighbours(chain: Chain, phrase: Phrase) -> Neighbours:
    """Exact counts, by the fast path. It reads only texts, so it heeds the blocklist but not `Chain.is_hidden`."""
    after, before = count_neighbours(chain.tokeniser, phrase, _texts(chain, phrase))
    return Neighbours(after.total(), after, before)


def _texts(chain: Chain, phrase: Phrase) -> Iterator[list[str]]:
    """Batches that hold every message with the phrase, once, and perhaps a few others."""
    for store, postings in zip(chain.stores, chain.postings(phrase), strict=True):
        batches = store.all_texts() if phrase == START and chain.member is None else store.texts(postings)
        yield from map(chain.blocklist.allowed, batches)
