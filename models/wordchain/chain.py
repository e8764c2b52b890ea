"""The chain: where a phrase occurs in some stores, and a fair draw among those places.

Drawing a random occurrence of a pair and reading the token beside it is a step of an exact second-order chain,
in either direction, with every continuation weighted by its count.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from random import Random

from wordchain.message import Author, Message
from wordchain.storage.keys import Seqs, step_range
from wordchain.storage.postings import Postings
from wordchain.storage.store import Store
from wordchain.text.blocklist import NOTHING_BLOCKED, Blocklist
from wordchain.text.tokens import EDGE, TEXT, Phrase, Tokeniser, is_word, positions

START: Phrase = (EDGE,)

_QUICK_DRAWS = 10  # Tries at random before going through every entry.
_MOST_WORK = 1_500_000  # After this much, a phrase whose entries have all been hidden so far counts as unknown.
_WORK_PER_MESSAGE = 40
_CACHED_MESSAGES = 5000
_IMITATED = 1_500_000  # A member is imitated from what they said among this many of the latest messages.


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
"""A token, as its position in a message."""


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
        self.blocklist, self.member, self.is_hidden = blocklist, member, is_hidden
        self.work = 0
        """Roughly the characters read so far. Searches are bounded by this, since time would not be repeatable."""
        self._entry_weights = [weights[it.path] / max(1, len(it)) if weights else 1 for it in self.stores]
        self._members_seqs = None if member is None else [_seqs_by(store, member) for store in self.stores]
        self._postings: dict[Phrase, tuple[int, list[Postings]]] = {}
        self._messages: dict[tuple[int, int], TokenisedMessage | None] = {}
        self._searched: dict[Phrase, Step | None] = {}

    @cached_property
    def _own_rng(self) -> Random:
        """For draws that are only to see whether there is anything to draw. It keeps their work repeatable."""
        return Random(0)

    def size(self) -> int:
        """The number of messages."""
        return self.frequency(START) if self.member is not None else sum(map(len, self.stores))

    def frequency(self, phrase: Phrase) -> int:
        """How often the phrase occurs at most, from the index alone. It is close for up to three tokens."""
        return self._look_up(phrase)[0]

    def postings(self, phrase: Phrase) -> list[Postings]:
        """For each store, the index's entries for the phrase. They include hidden messages and hash collisions."""
        return self._look_up(phrase)[1]

    def shows(self, store: Store, message: Message) -> bool:
        """Whether the message is part of this view."""
        if self.is_hidden and self.is_hidden(store, message):
            return False
        return not self.blocklist.blocks(message.text)

    def knows(self, phrase: Phrase) -> bool:
        return self.draw(phrase, self._own_rng) is not None

    def draw(self, phrase: Phrase, rng: Random) -> Step | None:
        """Where the phrase starts, in one of its occurrences. Each is equally likely."""
        if not self.frequency(phrase) or self._searched.get(phrase, True) is None:
            return None
        for _ in range(_QUICK_DRAWS):
            if steps := self._occurrences(phrase, self._random_slots(phrase, 1, rng), rng):
                return steps[0]
        if message := next(self.messages_with(phrase, rng), None):
            self._searched[phrase] = message, rng.choice(message.find(phrase))
        return self._searched.setdefault(phrase, None)

    def sample(self, phrase: Phrase, size: int, rng: Random) -> list[Step]:
        """Where the phrase starts, in up to `size` random messages. It is quicker than drawing them one by one."""
        for draws in size, 8 * size:  # The second is for when most are hidden.
            if self.frequency(phrase) <= draws:
                every_slot = [(number, range(it.size)) for number, it in enumerate(self.postings(phrase)) if it.size]
                return self._occurrences(phrase, every_slot, rng)[:size]
            steps = self._occurrences(phrase, self._random_slots(phrase, draws, rng), rng)
            if 4 * len(steps) > size or self.work > _MOST_WORK:
                break
        return steps[:size]

    def messages_with(self, phrase: Phrase, rng: Random) -> Iterator[TokenisedMessage]:
        """The message of each occurrence of the phrase, in random order, until too much work has been done."""
        postings = self._narrowest(phrase)
        for slot in _shuffled(sum(it.size for it in postings), rng):
            number = 0
            while slot >= postings[number].size:
                slot, number = slot - postings[number].size, number + 1
            for message in self.messages(number, [postings[number].slot(slot) or 0]):
                self.work += len(message.keys) // 4
                if message.find(phrase):
                    yield message
            self.work += 2
            if self.work > _MOST_WORK:
                return

    def messages(self, store_number: int, seqs: Iterable[int]) -> list[TokenisedMessage]:
        """Those of a store's messages that are part of this view."""
        if len(self._messages) > _CACHED_MESSAGES:
            self._messages.clear()
        store, cache, wanted = self.stores[store_number], self._messages, dict.fromkeys(seqs)
        if unread := [seq for seq in wanted if (store_number, seq) not in cache]:
            found = store.messages(unread)
            for seq in unread:
                message = found.get(seq)
                is_shown = message is not None and self.shows(store, message)
                cache[store_number, seq] = TokenisedMessage(store, seq, message) if message and is_shown else None
                self.work += _WORK_PER_MESSAGE + (len(message.text) if message else 0)
        return [shown for seq in wanted if (shown := cache[store_number, seq])]

    def _random_slots(self, phrase: Phrase, count: int, rng: Random) -> Iterable[tuple[int, Sequence[int]]]:
        """Stores' numbers, each with some slots of its postings."""
        postings = self.postings(phrase)
        numbers = [0] * count
        if len(postings) > 1:
            chances = accumulate(it.size * weight for it, weight in zip(postings, self._entry_weights, strict=True))
            numbers = rng.choices(range(len(postings)), cum_weights=list(chances), k=count)
        slots = defaultdict(list)
        for number in numbers:
            slots[number].append(int(rng.random() * postings[number].size))
        return slots.items()

    def _occurrences(self, phrase: Phrase, slots: Iterable[tuple[int, Sequence[int]]], rng: Random) -> list[Step]:
        """One in each message that these slots point to, if its text bears the index out."""
        steps, postings = [], self.postings(phrase)
        for number, some in slots:
            for message in self.messages(number, filter(None, map(postings[number].slot, some))):
                if found := message.find(phrase):
                    steps.append((message, found[int(rng.random() * len(found))]))
        return steps

    def _look_up(self, phrase: Phrase) -> tuple[int, list[Postings]]:
        """The phrase's postings in each store, and their total size. A long phrase goes by its rarest triple."""
        if (known := self._postings.get(phrase)) is None:
            if len(phrase) > 3:
                return min(map(self._look_up, triples(phrase)), key=lambda found: found[0])
            keys = step_range(phrase)
            postings = [store.index.postings(keys) for store in self.stores]
            self.work += _WORK_PER_MESSAGE * len(postings)
            if self._members_seqs is not None:
                self.work += sum(it.size for it in postings) // 20
                postings = [it.within(seqs) for it, seqs in zip(postings, self._members_seqs, strict=True)]
            known = self._postings[phrase] = sum([it.size for it in postings]), postings
        return known

    def _narrowest(self, phrase: Phrase) -> list[Postings]:
        """As `postings`, but a long phrase is narrowed down by its next rarest triples too."""
        postings = self.postings(phrase)
        for triple in sorted(triples(phrase), key=self.frequency)[1:3]:
            postings = [it.within(other.distinct()) for it, other in zip(postings, self.postings(triple), strict=True)]
        return postings


def triples(phrase: Phrase) -> list[Phrase]:
    return [phrase[at : at + 3] for at in range(len(phrase) - 2)]


def _seqs_by(store: Store, member: Author) -> Seqs:
    return store.remembered(member, lambda: store.seqs_by(member, among_last=_IMITATED))


def _shuffled(size: int, rng: Random) -> Iterator[int]:
    """The numbers below `size` in random order, at the cost of only those that are taken."""
    moved: dict[int, int] = {}
    for last in reversed(range(size)):
        at = rng.randint(0, last)
        yield moved.get(at, at)
        moved[at] = moved.pop(last, last)
