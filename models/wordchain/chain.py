"""The chain: where a phrase occurs in some stores, and a fair draw among those places.

Drawing a random occurrence of a pair and reading the token beside it is a step of an exact second-order chain,
in either direction, with every continuation weighted by its count.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from random import Random

import numpy as np

from wordchain.blocklist import NOTHING_BLOCKED, Blocklist
from wordchain.message import Author, Message
from wordchain.storage.index import Span
from wordchain.storage.keys import NO_SEQS, Seqs, among, distinct, step_range
from wordchain.storage.store import Store
from wordchain.tokens import EDGE, TEXT, Phrase, Tokeniser, is_word, positions

START: Phrase = (EDGE,)
ANY_ORDER = Random()
"""For searches whose result does not depend on the order."""

_QUICK_DRAWS = 10  # Tries at random before going through every entry.
_LINES_KEPT = 5000


class Line:
    """A stored message, cut into tokens. Its keys have EDGE at both ends."""

    def __init__(self, store: Store, seq: int, message: Message) -> None:
        self.store, self.seq, self.message = store, seq, message
        self.keys: Phrase = (EDGE, *store.tokeniser.keys(message.text), EDGE)

    @cached_property
    def forms(self) -> list[str]:
        return ["", *self.store.tokeniser.forms(self.message.text), ""]

    @cached_property
    def words(self) -> Phrase:
        return tuple(filter(is_word, self.keys))

    def find(self, phrase: Phrase) -> list[int]:
        return [0] if phrase == START else positions(phrase, self.keys)


Step = tuple[Line, int]
"""A token, as its place in a line."""


class Chain:
    """A view of some stores, for the length of one read transaction on each.

    A message that holds a blocked word is not there. Given a member, only their messages are.
    """

    def __init__(
        self, stores: Sequence[Store], blocklist: Blocklist = NOTHING_BLOCKED, member: Author | None = None
    ) -> None:
        self.tokeniser: Tokeniser = stores[0].tokeniser if stores else TEXT
        self.stores = [store for store in stores if store.tokeniser is self.tokeniser]
        self.blocklist, self.member = blocklist, member
        self._own = None if member is None else [_messages_by(store, member) for store in self.stores]
        self._spans: dict[Phrase, tuple[int, list[Span]]] = {}
        self._lines: dict[tuple[int, int], Line | None] = {}
        self._absent: set[Phrase] = set()

    def size(self) -> int:
        """The number of messages."""
        return self.frequency(START) if self.member is not None else sum(map(len, self.stores))

    def frequency(self, phrase: Phrase) -> int:
        """How often the phrase occurs at most, from the index alone. It is close for up to three tokens."""
        return self._lookup(phrase)[0]

    def knows(self, phrase: Phrase) -> bool:
        return self.draw(phrase, ANY_ORDER) is not None

    def draw(self, phrase: Phrase, rng: Random) -> Step | None:
        """Where the phrase starts, in one of its occurrences. Each is equally likely."""
        total, spans = self._lookup(phrase)
        if not total or phrase in self._absent:
            return None
        for _ in range(_QUICK_DRAWS):
            slot, number = int(rng.random() * total), 0
            while slot >= spans[number].size:
                slot, number = slot - spans[number].size, number + 1
            seq = spans[number].slot(slot)
            if seq is not None and (line := self.line(number, seq)) and (places := line.find(phrase)):
                return line, places[int(rng.random() * len(places))]
        for line in self.lines(phrase, rng):
            return line, rng.choice(line.find(phrase))
        self._absent.add(phrase)
        return None

    def lines(self, phrase: Phrase, rng: Random) -> Iterator[Line]:
        """The line of every occurrence of the phrase, in random order."""
        found = self._seqs_by_store(phrase)
        numbers = np.repeat(np.arange(len(found), dtype=np.uint16), [len(seqs) for seqs in found])
        seqs = np.concatenate([NO_SEQS, *found])
        for at in np.random.default_rng(rng.getrandbits(32)).permutation(len(seqs)):
            if (line := self.line(int(numbers[at]), int(seqs[at]))) and line.find(phrase):
                yield line

    def texts(self, phrase: Phrase) -> Iterator[list[str]]:
        """Batches that hold every message with the phrase, once, and perhaps a few others."""
        for number, store in enumerate(self.stores):
            if phrase == START and self.member is None:
                batches = store.all_texts()
            else:
                batches = store.texts(distinct(self._seqs(number, phrase)))
            yield from map(self.blocklist.allowed, batches)

    def occurrences(self, phrase: Phrase) -> list[Seqs]:
        """For each store, the message of each occurrence, on the index's word alone. Good for estimates."""
        found = self._seqs_by_store(phrase)
        return [seqs[~among(seqs, hidden)] for seqs, hidden in zip(found, self._hidden, strict=True)]

    @cached_property
    def _hidden(self) -> list[Seqs]:
        blocked = [keys for entry in self.blocklist.entries if (keys := self.tokeniser.keys(entry))]
        return [
            distinct(np.concatenate([NO_SEQS, *(self._seqs(number, keys) for keys in blocked)]))
            for number in range(len(self.stores))
        ]

    def line(self, store_number: int, seq: int) -> Line | None:
        key = store_number, seq
        if key not in self._lines:
            if len(self._lines) > _LINES_KEPT:
                self._lines.clear()
            store = self.stores[store_number]
            message = store.message(seq)
            shown = message is not None and not self.blocklist.blocks(message.text)
            self._lines[key] = Line(store, seq, message) if message and shown else None
        return self._lines[key]

    def _lookup(self, phrase: Phrase) -> tuple[int, list[Span]]:
        """The phrase's span in each store, and their total size. A long phrase goes by its rarest triple."""
        if (known := self._spans.get(phrase)) is None:
            if len(phrase) > 3:
                return min(map(self._lookup, triples(phrase)), key=lambda found: found[0])
            keys = step_range(phrase)
            spans = [store.index.span(keys) for store in self.stores]
            if self._own is not None:
                spans = [_narrowed(span, own) for span, own in zip(spans, self._own, strict=True)]
            known = self._spans[phrase] = sum([span.size for span in spans]), spans
        return known

    def _seqs_by_store(self, phrase: Phrase) -> list[Seqs]:
        return [self._seqs(number, phrase) for number in range(len(self.stores))]

    def _seqs(self, store_number: int, phrase: Phrase) -> Seqs:
        if len(phrase) <= 3:
            return self._lookup(phrase)[1][store_number].seqs()
        parts = sorted(triples(phrase), key=self.frequency)[:3]
        return reduce(np.intersect1d, (self._seqs(store_number, part) for part in parts))


def triples(phrase: Phrase) -> list[Phrase]:
    return [phrase[at : at + 3] for at in range(len(phrase) - 2)]


def _messages_by(store: Store, member: Author) -> Seqs:
    return store.remembered(member, lambda: store.select("author = ?", member))


def _narrowed(span: Span, own: Seqs) -> Span:
    seqs = span.seqs() if len(own) else NO_SEQS
    return span.only(seqs[among(seqs, own)])
