"""Searching many texts at once, so that only the few that matter get a closer look."""

import re
from collections.abc import Iterable, Sequence
from copy import copy
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

BREAK = "\0"
"""A chunk that stands between two messages. Cleaned text never has it."""

WORDS_ONLY = re.sub(rb"[^a-z0-9]", b" ", bytes(range(256)).lower())
"""A table that leaves letters, in lower case, and digits, and turns the rest into spaces."""

FIRST_BYTES = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
"""Masks that keep so many bytes of a little-endian number."""

WORTH_A_PREFILTER = 30
"""With fewer texts than this, the plain rules are quicker."""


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
        self._starts = _starts(texts)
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


class RoughSearch:
    """Looks for many needles at once, and may find too much.

    Texts and needles are both read through a table for ASCII, leaving out what it makes NUL and all repeats.
    """

    def __init__(self, needles: Iterable[str], table: bytes) -> None:
        self._table = np.frombuffer(table, np.uint8)
        self._can_start = np.zeros((256, 256), bool)  # By a needle's second byte and its first.
        self._by_length: dict[int, list[int]] = {}
        for needle in (self._reduced(text)[0][:8] for text in needles):
            self._can_start[needle[1] if len(needle) > 1 else slice(None), needle[0]] = True
            self._by_length.setdefault(len(needle), []).append(int.from_bytes(needle, "little"))

    def suspects(self, texts: Sequence[str]) -> set[int]:
        """The indices of the texts that may hold a needle."""
        data, offsets = self._reduced(" ".join(texts))
        padded = data + bytes(8)
        starts = np.flatnonzero(self._can_start.take(windows(padded, "<u2")[: len(data)]))
        eights, is_match = windows(padded, "<u8")[starts], np.zeros(len(starts), bool)
        for length, needles in self._by_length.items():
            is_match |= np.isin(eights & FIRST_BYTES[length], np.array(needles, np.uint64))
        return set(_starts(texts).searchsorted(offsets[starts[is_match]], "right").tolist())

    def _reduced(self, text: str) -> tuple[bytes, NDArray[np.intp]]:
        """A byte for each character that is kept, and where those are in the text."""
        characters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        codes = np.where(characters < 128, self._table.take(characters, mode="clip"), characters.astype(np.uint8) | 128)
        offsets = np.flatnonzero(codes)
        offsets = offsets[np.diff(codes[offsets], prepend=np.uint8(0)) != 0]
        return codes[offsets].tobytes(), offsets


def _starts(texts: Sequence[str]) -> NDArray[np.intp]:
    """Where each text but the first starts, when they are joined by one character."""
    return np.cumsum(np.fromiter(map(len, texts), np.intp, len(texts)) + 1)[:-1]


def windows(data: Any, number_type: str) -> NDArray[Any]:
    """The number that starts at each byte, without copying."""
    return np.ndarray(len(data) - np.dtype(number_type).itemsize + 1, number_type, data, strides=(1,))
