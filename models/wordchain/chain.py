"""The chain: where a phrase occurs in some stores, and a fair draw among those places.

Drawing a random occurrence of a pair and reading the token beside it is a step of an exact second-order chain,
in either direction, with every continuation weighted by its count.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from random import Random

import numpy as np

from wordchain.message import Author, Message
from wordchain.storage.keys import NO_SEQS, Seqs, among, distinct, step_range
from wordchain.storage.postings import Postings
from wordchain.storage.store import Store
from wordchain.text.blocklist import NOTHING_BLOCKED, Blocklist
from wordchain.text.tokens import EDGE, TEXT, Phrase, Tokeniser, is_word, positions

START: Phrase = (EDGE,)
ANY_ORDER = Random()
"""For searches whose result does not depend on the order."""

_QUICK_DRAWS = 10  # Tries at random before going through every entry.
_MOST_SEARCHED = 5000  # Entries that one view goes through in vain, before it takes their phrases for unknown.
_MOST_CHARACTERS = 1_000_000
_IMITATED = 1_500_000  # A member is imitated from what they said among this many of the latest messages.
_LINES_KEPT = 5000


class TokenisedMessage:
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


Step = tuple[TokenisedMessage, int]
"""A token, as its place in a line."""


class Chain:
    """A view of some stores, for the length of one read transaction on each.

    A message that holds a blocked word is not there, and nor is one that `is_hidden` picks out. Given a member, only
    their messages are. With `weights`, each store has that share of the draws, whatever its size.
    """

    def __init__(
        self,
        stores: Sequence[Store],
        blocklist: Blocklist = NOTHING_BLOCKED,
        member: Author | None = None,
        *,
        is_hidden: Callable[[Store, Message], bool] | None = None,
        weights: Mapping[Path, float] | None = None,
    ) -> None:
        self.tokeniser: Tokeniser = stores[0].tokeniser if stores else TEXT
        self.stores = [store for store in stores if store.tokeniser is self.tokeniser]
        self.blocklist, self.member = blocklist, member
        self.is_hidden = is_hidden
        self._message_weights = [weights[store.path] / max(1, len(store)) for store in self.stores] if weights else None
        self._own = None if member is None else [_messages_by(store, member) for store in self.stores]
        self._spans: dict[Phrase, tuple[int, list[Postings]]] = {}
        self._lines: dict[tuple[int, int], TokenisedMessage | None] = {}
        self._absent: set[Phrase] = set()
        self._search_budget = _MOST_SEARCHED
        self.characters_read = 0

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
            line = self._line_in(spans, self._random_slot(spans, total, rng))
            if line and (places := line.find(phrase)):
                return line, places[int(rng.random() * len(places))]
        if (step := self._search(phrase, rng)) is None:
            self._absent.add(phrase)
        return step

    def sample(self, phrase: Phrase, size: int, rng: Random) -> list[Step]:
        """Where the phrase starts, in up to `size` random messages. It is quicker than drawing them one by one."""
        total, spans = self._lookup(phrase)
        slots = range(total) if total <= size else [self._random_slot(spans, total, rng) for _ in range(size)]
        steps = []
        for line in dict.fromkeys([self._line_in(spans, slot) for slot in slots]):
            if line and (places := line.find(phrase)):
                steps.append((line, places[int(rng.random() * len(places))]))
        return steps

    def _search(self, phrase: Phrase, rng: Random) -> Step | None:
        """Go through the phrase's entries in random order. Most are hidden, or belong to another phrase."""
        spans = self._narrowest(phrase)
        for slot in _shuffled(sum(span.size for span in spans), rng):
            line = self._line_in(spans, slot)
            if line and (places := line.find(phrase)):
                return line, rng.choice(places)
            self._search_budget -= 1 + (len(line.keys) // 20 if line else 0)
            if self._search_budget < 0 or self.characters_read > _MOST_CHARACTERS:
                break
        return None

    def lines(self, phrase: Phrase, rng: Random) -> Iterator[TokenisedMessage]:
        """The line of every occurrence of the phrase, in random order."""
        spans = self._narrowest(phrase)
        for slot in _shuffled(sum(span.size for span in spans), rng):
            if (line := self._line_in(spans, slot)) and line.find(phrase):
                yield line

    def texts(self, phrase: Phrase) -> Iterator[list[str]]:
        """Batches that hold every message with the phrase, once, and perhaps a few others."""
        for store, span in zip(self.stores, self._narrowest(phrase), strict=True):
            batches = store.all_texts() if phrase == START and self.member is None else store.texts(span)
            yield from map(self.blocklist.allowed, batches)

    def occurrences(self, phrase: Phrase) -> Iterator[tuple[int, Seqs]]:
        """A store's number and the messages of some occurrences, on the index's word alone. Good for estimates."""
        for number, span in enumerate(self._narrowest(phrase)):
            for seqs in span.blocks():
                yield number, seqs[~among(seqs, self._hidden[number])]

    @cached_property
    def _hidden(self) -> list[Seqs]:
        blocked = [self._narrowest(keys) for entry in self.blocklist.entries if (keys := self.tokeniser.keys(entry))]
        return [
            distinct(np.concatenate([NO_SEQS, *(spans[number].distinct() for spans in blocked)]))
            for number in range(len(self.stores))
        ]

    def _random_slot(self, spans: list[Postings], total: int, rng: Random) -> int:
        if self._message_weights is None:
            return int(rng.random() * total)
        chances = [span.size * weight for span, weight in zip(spans, self._message_weights, strict=True)]
        (number,) = rng.choices(range(len(spans)), chances)
        return sum(span.size for span in spans[:number]) + rng.randrange(spans[number].size)

    def _line_in(self, spans: list[Postings], slot: int) -> TokenisedMessage | None:
        """The slots of the stores' spans are numbered in a row."""
        number = 0
        while slot >= spans[number].size:
            slot, number = slot - spans[number].size, number + 1
        seq = spans[number].slot(slot)
        return None if seq is None else self.line(number, seq)

    def line(self, store_number: int, seq: int) -> TokenisedMessage | None:
        key = store_number, seq
        if key not in self._lines:
            if len(self._lines) > _LINES_KEPT:
                self._lines.clear()
            store = self.stores[store_number]
            message = store.message(seq)
            self.characters_read += len(message.text) if message else 0
            is_shown = message is not None and self.shows(store, message)
            self._lines[key] = TokenisedMessage(store, seq, message) if message and is_shown else None
        return self._lines[key]

    def shows(self, store: Store, message: Message) -> bool:
        """Whether the message is part of this view."""
        if self.is_hidden and self.is_hidden(store, message):
            return False
        return not self.blocklist.blocks(message.text)

    def postings(self, phrase: Phrase) -> list[Postings]:
        """For each store, the index's entries for the phrase. They include hidden messages and hash collisions."""
        return self._lookup(phrase)[1]

    def _lookup(self, phrase: Phrase) -> tuple[int, list[Postings]]:
        """The phrase's span in each store, and their total size. A long phrase goes by its rarest triple."""
        if (known := self._spans.get(phrase)) is None:
            if len(phrase) > 3:
                return min(map(self._lookup, triples(phrase)), key=lambda found: found[0])
            keys = step_range(phrase)
            spans = [store.index.postings(keys) for store in self.stores]
            if self._own is not None:
                spans = [span.within(own) for span, own in zip(spans, self._own, strict=True)]
            known = self._spans[phrase] = sum([span.size for span in spans]), spans
        return known

    def _narrowest(self, phrase: Phrase) -> list[Postings]:
        """As `_lookup`, but a long phrase is narrowed down by its next rarest triples too."""
        spans = self._lookup(phrase)[1]
        for triple in sorted(triples(phrase), key=self.frequency)[1:3]:
            spans = [span.within(other.distinct()) for span, other in zip(spans, self._lookup(triple)[1], strict=True)]
        return spans


def triples(phrase: Phrase) -> list[Phrase]:
    return [phrase[at : at + 3] for at in range(len(phrase) - 2)]


def _messages_by(store: Store, member: Author) -> Seqs:
    return store.remembered(member, lambda: store.seqs_by(member, among_last=_IMITATED))


def _shuffled(size: int, rng: Random) -> Iterator[int]:
    """The numbers below `size` in random order, at the cost of only those that are taken."""
    moved: dict[int, int] = {}
    for last in reversed(range(size)):
        at = rng.randint(0, last)
        yield moved.get(at, at)
        moved[at] = moved.pop(last, last)
