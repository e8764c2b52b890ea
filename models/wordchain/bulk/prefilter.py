"""Searching many texts at once, so that only the few that matter get a closer look."""

import re
from collections.abc import Iterable, Sequence
from copy import copy
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

BREAK = "\0"
"""A chunk that stands between two messages. Cleaned text never has it."""

WORDS_ONLY = re.sub(rb"[^a-z0-9]", b" ", bytes(range(256)).lower())
"""A table that leaves letters, in lower case, and digits, and turns the rest into spaces."""


def in_a_row(texts: Sequence[str]) -> bytes:
    """Cleaned texts with a BREAK before, between and after them. Every chunk ends in a space."""
    return f" {BREAK} ".join(["", *texts, ""]).encode()[1:]


def find_all(needle: bytes, data: bytes) -> NDArray[np.intp]:
    """Every offset at which the needle starts."""
    raw = np.frombuffer(data, np.uint8)
    starts = max(0, len(data) - len(needle) + 1)
    found = raw[:starts] == needle[0]
    for offset, byte in enumerate(needle[1:], 1):
        if not found.any():
            return np.empty(0, np.intp)
        found &= raw[offset : offset + starts] == byte
    return np.flatnonzero(found)


class Prefilter:
    """Finds the indices of the texts that hold something.

    It reads each text in lower case, with a ^ on either side, and with a ? for every character beyond ASCII.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self._data = "^".join(["", *texts, ""]).encode("ascii", "replace").lower()
        self._starts = np.cumsum(np.fromiter(map(len, texts), np.intp, len(texts)) + 1)[:-1]
        self.beyond_ascii: list[int] = np.flatnonzero(~np.fromiter(map(str.isascii, texts), bool)).tolist()
        """The indices of the texts that have such a character."""

    def translated(self, table: bytes) -> Self:
        """A prefilter that reads the same texts through the table."""
        other = copy(self)
        other._data = self._data.translate(table)
        return other

    def holding(self, needles: Iterable[str]) -> set[int]:
        found = (self._starts.searchsorted(find_all(needle.encode(), self._data), "right") for needle in needles)
        return set(chain.from_iterable(indices.tolist() for indices in found))
