"""Cutting messages down to the surroundings of a phrase, which is much quicker than tokenising them whole."""

import numpy as np
from numpy.typing import NDArray

from wordchain.bulk.prefilter import BREAK, WORDS_ONLY, in_a_row, places
from wordchain.text.tokens import EDGE, Phrase


def excerpt(texts: list[str], phrase: Phrase) -> str:
    """The texts in a row, without most of the chunks that are neither part of the phrase nor next to it."""
    data = in_a_row(texts)
    raw = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(raw == ord(" "))
    suspects = ends.searchsorted(_may_start(phrase[0], data))
    is_kept = np.zeros(len(ends), bool)
    is_kept[[0, -1]] = True
    for offset in range(0 if phrase[0] == EDGE else -1, len(phrase) + 1):
        is_kept.put(suspects + offset, True, mode="clip")
    return raw[is_kept.repeat(np.diff(ends, prepend=-1))].tobytes().decode()[1:-2]


def _may_start(key: str, data: bytes) -> NDArray[np.intp]:
    """A place in each chunk that may hold the token. No token begins or ends within a run of letters and digits."""
    if key == EDGE:
        return places(BREAK.encode(), data)
    beyond_ascii = np.flatnonzero(np.frombuffer(data, np.uint8) >= 0xC0)  # Those can fold into anything.
    if not key.isascii():
        return beyond_ascii
    if words := key.encode().translate(WORDS_ONLY).split():
        found = places(b" %b " % words[0], data.translate(WORDS_ONLY)) + 1
    else:
        found = places(key.encode(), data)
    return np.concatenate([found, beyond_ascii])
