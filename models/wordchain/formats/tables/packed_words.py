"""Many words in one string of bytes, so that NumPy can number and copy them without a Python object for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

# UTF-8 has neither byte, so neither can be part of a word.
EDGE = b"\xff"
"""The word before a message's first and after its last."""
TERMINATOR = b"\xfe"

Positions = NDArray[np.signedinteger[Any]]

_COPIED_AT_ONCE = 1 << 18  # Bytes. Each needs an eight-byte position.
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)  # By how many bytes they keep.


@dataclass
class Words:
    """Distinct words in the order of their 64-bit hashes, which are the same in every run. EDGE's is 0."""

    data: bytes  # Each word, and then TERMINATOR.
    hashes: NDArray[np.uint64]

    def __len__(self) -> int:
        return len(self.hashes)

    @cached_property
    def spans(self) -> tuple[Positions, Positions]:
        """Where each word starts, and its size with its TERMINATOR."""
        return _spans(self.data)

    def only(self, used: Positions) -> tuple["Words", Positions]:
        """The first word and those at these positions, and the new positions of the latter."""
        is_kept = np.zeros(len(self), bool)
        is_kept[0] = is_kept[used] = True
        kept, renumbering = np.flatnonzero(is_kept), np.empty(len(self), np.int32)
        renumbering[kept] = np.arange(len(kept))
        starts, sizes = self.spans
        data = b"".join(_excerpts(self.data, starts[kept], sizes[kept]))
        return Words(data, self.hashes[kept]), renumbering.take(used)

    def spelled(self, positions: Positions, extras: list[bytes]) -> Iterator[bytes]:
        """These words with nothing between them, in a few pieces. Positions past the last word are in `extras`."""
        starts, sizes = map(np.concatenate, zip(self.spans, _spans(TERMINATOR.join([*extras, b""])), strict=True))
        starts[len(self) :] += len(self.data)
        return _excerpts(self.data + TERMINATOR.join(extras), starts.take(positions), sizes.take(positions) - 1)

    @classmethod
    def of(cls, data: bytes) -> tuple[Self, Positions]:
        """The distinct words of a text, and the text as positions among them. Several TERMINATORs count as one."""
        starts, sizes = _spans(data)
        if not (is_word := sizes > 1).all():
            starts, sizes = starts[is_word], sizes[is_word]
        return cls._distinct(data, starts, sizes, _hashes(data, starts, sizes))

    @classmethod
    def union(cls, several: Sequence[Self]) -> tuple[Self, list[Positions]]:
        """All their words and, for each of the several, the new positions of its own."""
        data = b"".join(words.data for words in several)
        union, positions = cls._distinct(data, *_spans(data), np.concatenate([words.hashes for words in several]))
        return union, np.split(positions, list(accumulate(map(len, several[:-1]))))

    @classmethod
    def _distinct(
        cls, data: bytes, starts: Positions, sizes: Positions, hashes: NDArray[np.uint64]
    ) -> tuple[Self, Positions]:
        chosen, positions = _ranks(hashes)
        return cls(b"".join(_excerpts(data, starts[chosen], sizes[chosen])), hashes[chosen]), positions


def _spans(data: bytes) -> tuple[Positions, Positions]:
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(TERMINATOR)) + 1
    sizes = np.diff(ends, prepend=0)
    return ends - sizes, sizes


def _excerpts(data: bytes, starts: Positions, sizes: Positions) -> Iterator[bytes]:
    """These stretches of the data, one after another, in a few pieces."""
    ends = sizes.cumsum()
    shifts = starts - ends + sizes  # From a byte's place in the result to its place in the data.
    cuts = ends.searchsorted(range(0, ends[-1], _COPIED_AT_ONCE), "right").tolist()
    for low, high in pairwise(sorted({*cuts, len(ends)})):
        places = shifts[low:high].repeat(sizes[low:high])
        places += np.arange(ends[high - 1] - len(places), ends[high - 1])
        yield np.frombuffer(data, np.uint8).take(places).tobytes()


def _ranks(hashes: NDArray[np.uint64]) -> tuple[Positions, Positions]:
    """Where to find each distinct hash, lowest first, and the rank of every hash among those.

    `np.unique` would sort all the hashes, which takes twice as long. Here each writes its position to a slot of a
    table and reads back the one that won. Those that lost to another hash go again, with other slots.
    """
    bits = len(hashes).bit_length() + 1
    table, everywhere = np.empty(1 << bits, np.int32), np.arange(len(hashes), dtype=np.int32)
    winners, left, keys = np.empty_like(everywhere), everywhere, hashes
    while len(left):
        slots = (keys >> 64 - bits).view(np.int64)
        table[slots] = left
        winners[left] = won = table.take(slots)
        lost = np.flatnonzero(hashes.take(won) != hashes.take(left))
        left, keys = left.take(lost), _scrambled(keys.take(lost))
    chosen = np.flatnonzero(winners == everywhere)
    chosen = chosen[hashes[chosen].argsort()]
    table[chosen] = everywhere[: len(chosen)]
    return chosen, table.take(winners)


def _hashes(data: bytes, starts: Positions, sizes: Positions) -> NDArray[np.uint64]:
    """A word is cut into eight-byte numbers: a *head* and, if it is long, *tails*. They are scrambled and added up."""
    windows = np.ndarray(len(data), "<u8", data + bytes(7), strides=(1,))  # The number that starts at each byte.
    heads = windows[starts] & _MASKS.take(sizes, mode="clip")
    hashes = _scrambled(heads)
    if len(long := np.flatnonzero(sizes > 8)):
        tail_counts = (sizes[long] - 1) // 8
        owners, firsts = long.repeat(tail_counts), tail_counts.cumsum() - tail_counts
        offsets = 8 * (np.arange(len(owners)) - firsts.repeat(tail_counts) + 1)  # Of each tail, in its word.
        tails = windows[starts[owners] + offsets] & _MASKS.take(sizes[owners] - offsets, mode="clip")
        hashes[long] += np.add.reduceat(_scrambled(tails ^ _scrambled(offsets.astype(np.uint64))), firsts)
    hashes |= 1  # So that no word can be taken for EDGE.
    hashes[heads == int.from_bytes(EDGE + TERMINATOR, "little")] = 0
    return hashes


def _scrambled(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The finaliser of SplitMix64."""
    result: NDArray[np.uint64] = numbers ^ numbers >> np.uint64(30)
    result *= np.uint64(0xBF58476D1CE4E5B9)
    result ^= result >> np.uint64(27)
    result *= np.uint64(0x94D049BB133111EB)
    result ^= result >> np.uint64(31)
    return result
