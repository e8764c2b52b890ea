"""The rule on quoting, checked against every message in the chain's stores.

A reply is not a learned message, and holds no whole message of more than six words. The longest run it shares
with any one message is at most 12 words and at most 70% of it, though 3 words are always allowed.
Case and punctuation make no difference.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

from wordchain.chain import Chain, Line, triples
from wordchain.storage.keys import OPENING_WORDS, opening_range, step_range, straddle_range
from wordchain.tokens import Phrase, Tokeniser, is_word, positions

ALWAYS_ALLOWED, LONGEST_RUN = 3, 12

_PART = re.compile(r"\w+")
_HAS_LETTERS = re.compile(r"\w|[^<].*\w\w").match
_FEW = 3  # Suspects that are quicker to read than to narrow down.


def allowed_run(words: int) -> int:
    return max(ALWAYS_ALLOWED, min(LONGEST_RUN, words * 7 // 10))


class Novelty:
    def __init__(self, chain: Chain) -> None:
        self._chain = Chain(chain.stores)  # Other members' and hidden messages must not be quoted either.
        self._holders: dict[tuple[int, Phrase], set[int]] = {}

    def is_new(self, forms: list[str], sources: Iterable[Line] = ()) -> bool:
        """`sources`, the lines that it was made from, are the likeliest to be quoted and the cheapest to check."""
        words, sizes = _measure(forms, self._chain.tokeniser)
        runs = list(_forbidden_runs(words, sizes))
        if not words or any(positions(run, line.words) for line in sources for run in runs):
            return False
        # A learned message with a smiley added is not new either.
        readings = {words, tuple(filter(_HAS_LETTERS, words)) or words}
        return not any(
            any(self._is_shared(store, run) for run in runs) or any(self._holds_a_message(store, it) for it in readings)
            for store in range(len(self._chain.stores))
        )

    def _is_shared(self, store: int, run: Phrase) -> bool:
        first, *middle, last = triples(run)
        suspects = self._holding(store, first)
        for n, triple in enumerate([last, *middle]):
            if len(suspects) <= (_FEW if n else 0):
                break
            suspects = suspects & self._holding(store, triple)
        return any(positions(run, line.words) for line in self._lines(store, suspects))

    def _holds_a_message(self, store: int, words: Phrase) -> bool:
        index = self._chain.stores[store].index
        for start in range(max(1, len(words) - OPENING_WORDS + 1)):
            rest = words[start:]
            if (span := index.span(opening_range(rest))).size:
                for line in self._lines(store, span.seqs().tolist()):
                    if line.words == words or (len(line.words) >= OPENING_WORDS and positions(line.words, rest)):
                        return True
        return False

    def _holding(self, store: int, triple: Phrase) -> set[int]:
        """The messages that may hold three words in a row."""
        if (store, triple) not in self._holders:
            index = self._chain.stores[store].index
            direct, straddling = index.span(step_range(triple)), index.span(straddle_range(triple))
            self._holders[store, triple] = {*direct.seqs().tolist(), *straddling.seqs().tolist()}
        return self._holders[store, triple]

    def _lines(self, store: int, seqs: Iterable[int]) -> Iterator[Line]:
        return filter(None, (self._chain.line(store, seq) for seq in seqs))


def _measure(forms: list[str], tokeniser: Tokeniser) -> tuple[Phrase, list[tuple[list[int], int]]]:
    """The words, and for each way that people count words, what each word counts for and the total.

    "apt-get" is one word or two, and a lone dash is one or none. The rule holds whichever way it is counted.
    """
    words: list[str] = []
    chunks: list[int] = []
    lone_marks = 0
    for form, following in zip(forms, [*forms[1:], " "], strict=True):
        spaced, key = form.startswith(" "), tokeniser.key(form)
        if is_word(key):
            words.append(key)
            chunks.append(lone_marks + spaced)
            lone_marks = 0
        elif spaced:
            lone_marks += 1
            if chunks and following.startswith(" "):
                chunks[-1] += 1  # It may be shared along with the word on either side.
    parts = [1 if word.isalnum() else len(_PART.findall(word)) for word in words]
    spaces = sum(form.startswith(" ") for form in forms)
    return tuple(words), [([1] * len(words), len(words)), (parts, sum(parts)), (chunks, spaces)]


def _forbidden_runs(words: Phrase, sizes: list[tuple[list[int], int]]) -> Iterator[Phrase]:
    """From each word, the shortest run that would be too long to share."""
    measures = [(list(accumulate(weights, initial=0)), allowed_run(total)) for weights, total in sizes]
    for start in range(len(words)):
        end = min(bisect_right(sums, sums[start] + limit) for sums, limit in measures)
        end = max(end, start + ALWAYS_ALLOWED + 1)
        if end > len(words):
            return
        yield words[start:end]
