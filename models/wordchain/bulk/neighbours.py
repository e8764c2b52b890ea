"""Counting the tokens beside a phrase in very many texts, without tokenising the texts whole."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from wordchain.bulk.batching import in_shifts
from wordchain.bulk.hashing import Encoder
from wordchain.bulk.prefilter import BREAK, WORDS_ONLY, find_all, in_a_row
from wordchain.text.tokens import EDGE, TEXT, Phrase, Tokeniser

_VOCABULARY = 30_000  # Words that are held at once.


def count_neighbours(
    tokeniser: Tokeniser, phrase: Phrase, batches: Iterable[list[str]]
) -> tuple[Counter[str], Counter[str]]:
    """How often each key comes just after the phrase, and just before it."""
    after, before = Counter[str](), Counter[str]()
    for some in in_shifts(filter(None, batches)):
        if phrase == (EDGE,):
            _count_first_tokens(tokeniser, some, after)
        else:
            _count(tokeniser, phrase, some, after, before)
    if phrase[0] == EDGE:
        before.clear()
    return after, before


def _count_first_tokens(tokeniser: Tokeniser, batches: Iterator[list[str]], into: Counter[str]) -> None:
    separator, chunks = tokeniser.separator or " ", Counter[str]()
    for texts in batches:
        chunks.update([text.partition(separator)[0] for text in texts])
        if len(chunks) > _VOCABULARY:
            break
    for chunk, number in chunks.items():
        into[tokeniser.chunk_keys(chunk)[0]] += number


def _count(
    tokeniser: Tokeniser, phrase: Phrase, batches: Iterator[list[str]], after: Counter[str], before: Counter[str]
) -> None:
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
    for counter, total in zip((after, before), totals, strict=True):
        counter.update({keys[number]: int(total[number]) for number in np.flatnonzero(total).tolist()})


def excerpt(texts: list[str], phrase: Phrase) -> str:
    """The texts in a row, without most of the chunks that are neither part of the phrase nor next to it."""
    data = in_a_row(texts)
    raw = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(raw == ord(" "))
    suspects = ends.searchsorted(_possible_starts(phrase[0], data))
    is_kept = np.zeros(len(ends), bool)
    is_kept[[0, -1]] = True
    for offset in range(0 if phrase[0] == EDGE else -1, len(phrase) + 1):
        is_kept.put(suspects + offset, True, mode="clip")
    return raw[is_kept.repeat(np.diff(ends, prepend=-1))].tobytes().decode()[1:-2]


def _possible_starts(key: str, data: bytes) -> NDArray[np.intp]:
    """An offset in each chunk that may hold the token. No token begins or ends within a run of letters and digits."""
    if key == EDGE:
        return find_all(BREAK.encode(), data)
    beyond_ascii = np.flatnonzero(np.frombuffer(data, np.uint8) >= 0xC0)  # Those can fold into anything.
    if not key.isascii():
        return beyond_ascii
    if words := key.encode().translate(WORDS_ONLY).split():
        found = find_all(b" %b " % words[0], data.translate(WORDS_ONLY)) + 1
    else:
        found = find_all(key.encode(), data)
    return np.concatenate([found, beyond_ascii])
