"""Exact counts. The index says which messages to read, and their text is what is counted."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wordchain.analysis.excerpts import excerpt
from wordchain.bulk.batching import in_shifts
from wordchain.bulk.hashing import Encoder
from wordchain.bulk.prefilter import BREAK
from wordchain.chain import ANY_ORDER, START, Chain
from wordchain.text.tokens import EDGE, TEXT, Phrase, Tokeniser

_VOCABULARY = 30_000  # Words held at once while counting.


class Neighbours(NamedTuple):
    """How often each key comes just after a phrase, and just before it."""

    after: Counter[str]
    before: Counter[str]


def neighbours(chain: Chain, phrase: Phrase) -> Neighbours:
    found = Neighbours(Counter(), Counter())
    for batches in in_shifts(filter(None, chain.texts(phrase))):
        if phrase == START:
            _tally_starts(chain.tokeniser, batches, found.after)
        else:
            _tally(chain.tokeniser, phrase, batches, found)
    if phrase[0] == EDGE:
        found.before.clear()
    return found


def count(chain: Chain, phrase: Phrase) -> int:
    if phrase == START:
        return sum(map(len, chain.texts(START))) if chain.blocklist else chain.size()
    return neighbours(chain, phrase).after.total()


def is_shared(chain: Chain, phrase: Phrase) -> bool:
    """Whether two differently worded messages have the phrase. If not, showing it would give one message away."""
    lines = chain.lines(phrase, ANY_ORDER)
    first = next(lines, None)
    return first is not None and any(line.words != first.words for line in lines)


def _tally_starts(tokeniser: Tokeniser, batches: Iterator[list[str]], into: Counter[str]) -> None:
    """As `_tally`, for the one phrase that every message has. Only their first chunks matter."""
    separator, chunks = tokeniser.separator or " ", Counter[str]()
    for texts in batches:
        chunks.update([text.partition(separator)[0] for text in texts])
        if len(chunks) > _VOCABULARY:
            break
    for chunk, number in chunks.items():
        into[tokeniser.chunk_keys(chunk)[0]] += number


def _tally(tokeniser: Tokeniser, phrase: Phrase, batches: Iterator[list[str]], into: Neighbours) -> None:
    """Count batches until they run out or the vocabulary is full."""
    numbers = {key: number for number, key in enumerate(dict.fromkeys((EDGE, *phrase)))}
    is_text = tokeniser is TEXT
    encoder = Encoder(tokeniser, lambda key: 0 if is_text and key == BREAK else numbers.setdefault(key, len(numbers)))
    totals = np.zeros((2, 0), np.int64)
    for texts in batches:
        tokens = encoder.encode([excerpt(texts, phrase)] if is_text else texts)
        starts = np.flatnonzero(tokens[: max(0, len(tokens) - max(1, len(phrase) - 1))] == numbers[phrase[0]])
        for offset, key in enumerate(phrase[1:], 1):
            starts = starts[tokens[starts + offset] == numbers[key]]
        totals = np.pad(totals, ((0, 0), (0, len(numbers) - totals.shape[1])))
        for total, offset in zip(totals, (len(phrase), -1), strict=True):
            np.add.at(total, tokens.take(starts + offset, mode="clip"), 1)
        if len(numbers) > _VOCABULARY:
            break
    keys = list(numbers)
    for counter, total in zip(into, totals, strict=True):
        counter.update({keys[number]: int(total[number]) for number in np.flatnonzero(total).tolist()})
