"""Tokens as 31-bit numbers: one at a time for searching, and many messages at once for learning.

EDGE is 0, the next few numbers are kept for other uses, and the lowest bit marks a word.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordchain.bulk.prefilter import BREAK, in_a_row
from wordchain.text.tokens import EDGE, EVENTS, TEXT, Encoder, Memo, Tokeniser, is_word, packed

_PRIME, _SCATTER = 1_073_741_789, 663_608_941
_TRAILING_MARKS = ",:.?!;)"
_LONGEST_PLAIN = 16  # Bytes: two 64-bit numbers.


def _scattered(residue: Any) -> Any:
    """Takes a key's bytes as a number modulo the prime, or an array of those."""
    return residue * _SCATTER % _PRIME << 1 | 4


def _hash(key: str) -> int:
    if key == EDGE:
        return 0
    hashed: int = _scattered(int.from_bytes(key.encode(), "little") % _PRIME)
    return hashed | is_word(key)


def _chunk_hashes(chunk: bytes) -> bytes:
    return packed(map(hash_of, TEXT.chunk_keys(chunk.decode())))


hash_of = Memo(_hash, 30_000).__getitem__
_odd_chunks = Memo(_chunk_hashes, 40_000)
_events = Encoder(EVENTS, _hash)

_ODD = b"\x80"  # Stands for any byte that a plain word cannot hold.
_FOLDED = re.sub(rb"[^a-z0-9'./-]", _ODD, bytes(range(256)).lower())
_FIRST_BYTES = np.array([(1 << 8 * min(size, 8)) - 1 for size in range(_LONGEST_PLAIN + 1)], np.uint64)
_IS_MARK = np.array([chr(byte) in _TRAILING_MARKS + BREAK for byte in range(256)])
_MARK_HASHES = np.array([_hash(chr(byte)) if chr(byte) in _TRAILING_MARKS else 0 for byte in range(256)], np.uint32)


def hashes_of(texts: Sequence[str], tokeniser: Tokeniser) -> NDArray[np.uint32]:
    """The cleaned texts in a row, with one 0 before, between and after them."""
    if tokeniser is EVENTS:
        return _events.encode(texts)
    return _hash_chunks(in_a_row(texts))


def _folded(data: bytes) -> NDArray[np.int8]:
    """In lower case, and padded. A hyphen or the like is odd, too, unless it joins two letters or digits."""
    folded = np.frombuffer(bytearray(data.translate(_FOLDED) + _ODD * 16), np.int8)
    joints = np.flatnonzero(folded.view(np.uint8) < ord("0"))
    folded[joints[np.minimum(folded[joints - 1], folded[joints + 1]) < ord("0")]] = -128
    return folded


def _hash_chunks(data: bytes) -> NDArray[np.uint32]:
    """Nine chunks in ten are plain: a word such as "cat" or "can't", a mark, or the one and then the other.

    Those are hashed where they lie. The odd ones go through the tokeniser. BREAK is a mark that stands for EDGE.
    """
    raw = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(raw == ord(" "))
    starts = np.concatenate([[0], ends[:-1] + 1])
    last = raw[ends - 1]
    has_mark = _IS_MARK[last]
    sizes = ends - starts - has_mark
    eights = np.ndarray(len(data) + 8, "<u8", _folded(data), strides=(1,))
    low = eights[starts] & _FIRST_BYTES.take(sizes, mode="clip")
    long = np.flatnonzero(sizes > 8)
    high = eights[starts[long] + 8] & _FIRST_BYTES.take(sizes[long] - 8, mode="clip")

    is_odd = low & 0x8080808080808080 != 0
    is_odd[long] |= (high & 0x8080808080808080 != 0) | (sizes[long] > _LONGEST_PLAIN)
    odd = np.flatnonzero(is_odd)
    looked_up = [_odd_chunks[data[at:end]] for at, end in zip(starts[odd].tolist(), ends[odd].tolist(), strict=True)]

    low %= _PRIME
    low[long] = (low[long] + high % _PRIME * ((1 << 64) % _PRIME)) % _PRIME
    counts = (sizes > 0).astype(np.intp) + has_mark
    counts[odd] = np.fromiter(map(len, looked_up), np.intp, len(odd)) // 4
    hashes: NDArray[np.uint32] = np.repeat((_scattered(low) | 1).astype(np.uint32), counts)
    marked = np.flatnonzero(has_mark)
    hashes[counts.cumsum()[marked] - 1] = _MARK_HASHES[last[marked]]
    hashes[np.repeat(is_odd, counts)] = np.frombuffer(b"".join(looked_up), np.uint32)
    return hashes
