"""What the index holds about a message, and the key ranges that find it again.

An entry is a 63-bit key and the row number (`seq`) of a message. There are three kinds of key:

- **Step**, one for each token and one for the start: the hashes of the token, the next and the one after that.
  Sorted, these put all occurrences of a word, a pair or a triple side by side.
- **Opening**, one for each message: its first seven words and its length. Finds a whole message inside a reply.
- **Straddle**: three words in a row that have punctuation between them. Finds a quotation whatever its commas.

Hashes collide, so an entry only says where to look. The message's text decides.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wordchain.bulk.hashing import hashes_of
from wordchain.text.tokens import EDGE, Phrase, Tokeniser, hash_of

KeyRange = tuple[int, int]  # Both ends included.
Seqs = NDArray[np.uint32]

OPENING_WORDS = 7
_OPENING, _STRADDLE = 1 << 32, 2 << 32
_OPENING_OFFSETS = np.arange(OPENING_WORDS)[:, None]
_LONGEST = 15  # An opening has four bits for the length.
_FEW_DESCENTS = 8
_FREE_BITS = {1: 0xFFFFFFFF, 2: 0xFFF, 3: 0}


class Entries(NamedTuple):
    keys: NDArray[np.uint64]
    seqs: Seqs

    @classmethod
    def join(cls, batches: Iterable[Self]) -> Self:
        keys, seqs = zip(*batches, strict=True)
        return cls(np.concatenate(keys), np.concatenate(seqs))

    def take(self, which: slice | NDArray[Any]) -> "Entries":
        return Entries(self.keys[which], self.seqs[which])

    def sorted(self) -> "Entries":
        descents = np.count_nonzero(self.keys[1:] < self.keys[:-1])
        if not descents:
            return self
        if descents < _FEW_DESCENTS:  # NumPy's stable sort merges the stretches that are already in order.
            return self.take(np.argsort(self.keys, kind="stable"))
        # It sorts 16-bit numbers by radix, and four passes of that are quicker than comparing whole keys.
        return self.take(np.lexsort(self.keys.astype("<u8", copy=False).view("<u2").reshape(-1, 4).T))

    def without(self, seqs: Seqs) -> "Entries":
        """Leave out the entries of these messages, given in order."""
        return self.take(~among(self.seqs, seqs)) if len(seqs) else self


Indexed = tuple[Entries, NDArray[np.intp]]
"""The entries for some messages, and the number of tokens in each message."""

NO_SEQS: Seqs = np.empty(0, np.uint32)
NO_ENTRIES = Entries(np.empty(0, np.uint64), NO_SEQS)


def among(seqs: Seqs, wanted: Seqs) -> NDArray[np.bool_]:
    """Which of the seqs are in `wanted`, a sorted array."""
    if not len(wanted):
        return np.zeros(len(seqs), bool)
    found: NDArray[np.bool_] = wanted.take(wanted.searchsorted(seqs), mode="clip") == seqs
    return found


def distinct(seqs: Seqs) -> Seqs:
    """Each seq once, in order."""
    ordered = np.sort(seqs)
    return ordered.compress(np.diff(ordered, prepend=np.uint32(0)) != 0)


# The next two take numbers when searching, and arrays of numbers when indexing.
def _step(first: Any, second: Any = 0, third: Any = 0) -> Any:
    return first << 32 | second >> 11 << 12 | third >> 19


def _digest(hashes: Iterable[Any]) -> Any:
    digest = 0
    for part in hashes:
        digest = (digest * 0x01000193 + part) & 0xFFFFFFFF
    return digest


def step_range(phrase: Phrase) -> KeyRange:
    """Where one, two or three tokens occur in a row."""
    low = _step(*map(hash_of, phrase))
    return low, low | _FREE_BITS[len(phrase)]


def straddle_range(words: Phrase) -> KeyRange:
    """Where three words occur in a row with punctuation between them."""
    key = _STRADDLE | _digest(map(hash_of, words))
    return key, key


def opening_range(words: Phrase) -> KeyRange:
    """The messages that are these words or, given seven or more, are at least the first seven of them."""
    opening = (words + (EDGE,) * OPENING_WORDS)[:OPENING_WORDS]
    key = _OPENING | _digest(map(hash_of, opening)) >> 4 << 4
    return key | min(len(words), OPENING_WORDS), key | min(len(words), _LONGEST)


def entries_of(texts: Sequence[str], seqs: Sequence[int], tokeniser: Tokeniser) -> Indexed:
    """All the entries for these messages, unsorted."""
    hashes = hashes_of(texts, tokeniser).astype(np.uint64)
    is_edge = hashes == 0
    steps = np.diff(np.flatnonzero(is_edge))
    each_seq = np.array(seqs, np.uint32)
    owners = np.repeat(each_seq, steps)
    second = hashes[1:]
    third = np.concatenate([hashes[2:], hashes[:1]]) * ~is_edge[1:]  # A step ends with its message.
    offsets = np.flatnonzero(is_edge | (hashes & 1 == 1))
    words = hashes[offsets]
    kinds = [
        Entries(_step(hashes[:-1], second, third), owners),
        Entries(_openings(words), each_seq),
        _straddles(words, offsets, owners),
    ]
    return Entries.join(kinds), steps - 1


def sorted_entries_of(texts: Sequence[str], seqs: Sequence[int], tokeniser: Tokeniser) -> Indexed:
    entries, sizes = entries_of(texts, seqs, tokeniser)
    return entries.sorted(), sizes


def _openings(words: NDArray[np.uint64]) -> Any:
    edges = np.flatnonzero(words == 0)
    starts, ends = edges[:-1] + 1, edges[1:]
    digest = _digest(words[np.minimum(starts + _OPENING_OFFSETS, ends)])
    return _OPENING | digest >> 4 << 4 | np.minimum(ends - starts, _LONGEST).astype(np.uint64)


def _straddles(words: NDArray[np.uint64], offsets: NDArray[np.intp], owners: Seqs) -> Entries:
    real = words != 0
    at = np.flatnonzero(real[:-2] & real[1:-1] & real[2:] & (offsets[2:] - offsets[:-2] > 2))
    return Entries(_STRADDLE | _digest(words[at + n] for n in range(3)), owners[offsets[at]])
