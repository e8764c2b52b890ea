"""The rule on quoting, checked against every message in the chain's stores.

A reply is not a learned message, and holds no whole message of more than six words. The longest run it shares
with any one message is at most 12 words and at most 70% of it, though 3 words are always allowed.
Case and punctuation make no difference.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate

from wordchain.bulk.batching import batched
from wordchain.chain import Chain, TokenisedMessage, triples
from wordchain.storage.index import Index
from wordchain.storage.keys import OPENING_WORDS, opening_range, step_range, straddle_range
from wordchain.text.tokens import Phrase, is_word, positions

ALWAYS_ALLOWED, LONGEST_RUN = 3, 12

_PART = re.compile(r"\w+")
_FEW = 3  # So few messages are quicker to read than to narrow down by another triple.
_COMMON = 400  # A triple in more messages than this is read last.


def allowance(words: int) -> int:
    """The longest run of words that a reply of this length may share with one message."""
    return max(ALWAYS_ALLOWED, min(LONGEST_RUN, words * 7 // 10))


class _WordCount:
    """The length of any run of the reply's words, under one way of counting. `sizes` says what each word adds."""

    def __init__(self, sizes: Sequence[int], total: int | None = None) -> None:
        self._sums = list(accumulate(sizes, initial=0))
        self._allowed = allowance(total or self._sums[-1])

    def end(self, start: int, allowed: int | None = None) -> int:
        """Where a run from `start` first counts for more than is allowed."""
        return bisect_right(self._sums, self._sums[start] + (allowed or self._allowed))


class _TripleMatches:
    """The messages that may hold three words in a row."""

    def __init__(self, index: Index, triple: Phrase) -> None:
        self._direct, self._straddling = index.postings(step_range(triple)), index.postings(straddle_range(triple))
        self.size = self._direct.size + self._straddling.size

    @cached_property
    def seqs(self) -> set[int]:
        return {*self._direct, *self._straddling}


class Novelty:
    def __init__(self, chain: Chain) -> None:
        self._chain = Chain(chain.stores)  # Other members' and hidden messages must not be quoted either.
        self._matches: dict[tuple[int, Phrase], _TripleMatches] = {}

    def is_new(self, forms: list[str], sources: Sequence[TokenisedMessage]) -> bool:
        """`sources`, the messages that it was made from, are the likeliest to be quoted and the cheapest to check."""
        keys = list(map(self._chain.tokeniser.key, forms))
        words = tuple(filter(is_word, keys))
        spaced = _WordCount(_spaced_sizes(forms, keys), total=sum(form.startswith(" ") for form in forms))
        runs = list(_forbidden_runs(words, spaced))
        if not words or any(len(run) < 3 for run in runs):
            return False
        if any(_repeats(message, words) or any(positions(run, message.words) for run in runs) for message in sources):
            return False
        return not any(
            any(self._is_shared(store, run) for run in runs) or self._holds_a_message(store, words, spaced)
            for store in range(len(self._chain.stores))
        )

    def _is_shared(self, store: int, run: Phrase) -> bool:
        matches = self._cheapest_first(store, run)
        suspects = next(matches).seqs
        while suspects and (more := next(matches, None)):
            if len(suspects := suspects & more.seqs) <= _FEW:
                break
        return any(positions(run, message.words) for message in self._messages(store, suspects))

    def _cheapest_first(self, store: int, run: Phrase) -> Iterator[_TripleMatches]:
        """For each triple of the run. Its two ends have the least in common, and a common triple is slow to read."""
        first, *others = triples(run)
        common = []
        for triple in (first, *reversed(others)):
            if (matches := self._matches.get((store, triple))) is None:
                matches = self._matches[store, triple] = _TripleMatches(self._chain.stores[store].index, triple)
            if matches.size <= _COMMON:
                yield matches
            else:
                common.append(matches)
        yield from sorted(common, key=lambda matches: matches.size)

    def _holds_a_message(self, store: int, words: Phrase, spaced: _WordCount) -> bool:
        index = self._chain.stores[store].index
        postings = (index.postings(opening_range(part)) for part in _possible_messages(words, spaced))
        seqs = (seq for found in postings if found.size for seq in found)
        return any(_repeats(message, words) for message in self._messages(store, seqs))

    def _messages(self, store: int, seqs: Iterable[int]) -> Iterator[TokenisedMessage]:
        for some in batched(seqs, 20):
            yield from self._chain.messages(store, some)


def _is_spelled(word: str) -> bool:
    """False for emoji and emoticons."""
    return word[0].isalnum() or (len(word) > 2 and word[-2:].isalnum())


def _spelled(words: Phrase) -> Phrase:
    return tuple(filter(_is_spelled, words)) or words


def _possible_messages(words: Phrase, spaced: _WordCount) -> Iterator[Phrase]:
    """The stretches that might be, or begin with, a message that must not be said whole."""
    yield from {words, _spelled(words)}
    for start in range(len(words)):
        if start and len(words) - start >= OPENING_WORDS:
            yield words[start:]
        ends = range(spaced.end(start, OPENING_WORDS - 1), min(start + OPENING_WORDS - 1, len(words)) + 1)
        yield from (words[start:end] for end in ends)  # Fewer than seven words, but seven with their lone marks.


def _repeats(message: TokenisedMessage, words: Phrase) -> bool:
    """Whether the words are the message, smileys aside, or recite it."""
    return _spelled(message.words) == _spelled(words) or recites(message, words)


def recites(message: TokenisedMessage, words: Phrase) -> bool:
    """Whether the words contain the message, smileys aside, and it has over six words by any count."""
    theirs = _spelled(message.words)
    is_long = max(len(theirs) + 1, message.message.text.count(" ") + 1) >= OPENING_WORDS
    return bool(theirs) and is_long and bool(positions(theirs, _spelled(words)))


def _forbidden_runs(words: Phrase, spaced: _WordCount) -> Iterator[Phrase]:
    """From each word, the shortest run that would be too long to share.

    People count words in several ways: "apt-get" is one or two, and a smiley or a lone dash is one or none.
    The rule holds under each of them.
    """
    parts = [1 if word.isalnum() else len(_PART.findall(word)) for word in words]
    word_counts = [_WordCount([1] * len(words)), _WordCount(list(map(_is_spelled, words))), _WordCount(parts)]
    for start in range(len(words)):
        end = max(min(count.end(start) for count in word_counts), start + ALWAYS_ALLOWED + 1)
        if (end := min(end, spaced.end(start))) > len(words):
            return
        yield words[start:end]


def _spaced_sizes(forms: list[str], keys: list[str]) -> list[int]:
    """Between spaces, lone marks count as a word too. They may be shared along with the word on either side."""
    sizes: list[int] = []
    chunks = 0  # Begun since the last word.
    for form, key in zip([*forms, " "], [*keys, "end"], strict=True):
        chunks += form.startswith(" ")
        if is_word(key):
            if sizes:
                sizes[-1] += max(0, chunks - 1)
            sizes.append(chunks)
            chunks = 0
    return sizes[:-1]
