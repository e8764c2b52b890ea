"""Many texts as one array of numbers, a number for each token, with one 0 before, between and after the texts."""

import re
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordchain.bulk.prefilter import BREAK, in_a_row
from wordchain.text.tokens import EVENTS, HASH_PRIME, TEXT, Memo, Tokeniser, fold, hash_of, scattered

_WORTH_ARRAYS = 30  # Texts.
_TRAILING_MARKS = ",:.?!;)"
_LONGEST_PLAIN = 40  # Bytes.
_ODD = b"\xff"  # Stands for any byte that a plain word cannot hold. UTF-8 never has it.
_FOLDED_ASCII = re.sub(rb"[^a-z0-9'./-]", _ODD, bytes(range(256)).lower())
_FIRST_BYTES = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)  # Masks, by how many they keep.
_IS_MARK = np.array([chr(byte) in _TRAILING_MARKS + BREAK for byte in range(256)])
_MARK_HASHES = np.array([hash_of(chr(byte)) if chr(byte) in _TRAILING_MARKS else 0 for byte in range(256)], np.uint32)


class Encoder:
    """Numbers the tokens of texts at the cost of one dictionary look-up for each chunk."""

    def __init__(self, tokeniser: Tokeniser, number: Callable[[str], int]) -> None:
        """`number` gives a key's 32-bit number, which is 0 only where a message ends."""

        def pack(chunk: str) -> bytes:
            return array("I", map(number, tokeniser.chunk_keys(chunk))).tobytes()

        self._separator = tokeniser.separator
        self.packed = Memo(pack, 40_000).__getitem__

    def encode(self, texts: Iterable[str]) -> NDArray[np.uint32]:
        rows = [b"".join(map(self.packed, text.split(self._separator))) for text in texts]
        return np.frombuffer(bytes(4).join([b"", *rows, b""]), np.uint32)


_HASHERS = {tokeniser: Encoder(tokeniser, hash_of) for tokeniser in (TEXT, EVENTS)}


def hashes_of(texts: Sequence[str], tokeniser: Tokeniser) -> NDArray[np.uint32]:
    """`hash_of` each token of these cleaned texts."""
    if tokeniser is EVENTS or len(texts) < _WORTH_ARRAYS:
        return _HASHERS[tokeniser].encode(texts)
    return _hash_chunks(in_a_row(texts))


def _hash_chunks(data: bytes) -> NDArray[np.uint32]:
    """Nine chunks in ten are *plain*: a word such as "cat" or "can't", a mark, or the one and then the other.

    Those are hashed where they lie. The *odd* ones go through the tokeniser. BREAK is a mark whose hash is EDGE's.
    """
    raw = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(raw == ord(" "))
    starts = np.concatenate([[0], ends[:-1] + 1])
    last_bytes = raw.take(ends - 1)
    has_mark = _IS_MARK.take(last_bytes)
    word_sizes = ends - starts - has_mark
    residues, is_odd = _residues(_folded(data), starts, word_sizes)

    odd = np.flatnonzero(is_odd)
    packed = _HASHERS[TEXT].packed
    tokenised = [
        packed(data[at:end].decode()) for at, end in zip(starts[odd].tolist(), ends[odd].tolist(), strict=True)
    ]

    token_counts = (word_sizes > 0).astype(np.intp) + has_mark
    token_counts[odd] = np.fromiter(map(len, tokenised), np.intp, len(odd)) // 4
    hashes: NDArray[np.uint32] = np.repeat(scattered(residues).astype(np.uint32) | 1, token_counts)
    marked = np.flatnonzero(has_mark)
    hashes[token_counts.cumsum()[marked] - 1] = _MARK_HASHES[last_bytes[marked]]
    hashes[np.repeat(is_odd, token_counts)] = np.frombuffer(b"".join(tokenised), np.uint32)
    return hashes


def _folded(data: bytes) -> NDArray[np.uint8]:
    """The bytes of plain words in lower case, with _ODD for all others, and padded with it."""
    folded = np.frombuffer(bytearray(data.translate(_FOLDED_ASCII) + _ODD * 8), np.uint8)
    if not data.isascii():
        leads = np.flatnonzero(np.frombuffer(data, np.uint8) >> 5 == 0b110)
        _windows(folded, "<u2")[leads] = _folded_pairs().take(_windows(data, "<u2")[leads])
    # An apostrophe, a hyphen, a dot or a slash is plain only between two letters or digits.
    joints = np.flatnonzero(folded < ord("0"))
    sides = folded[np.stack([joints - 1, joints + 1])]
    folded[joints[((sides < ord("0")) | (sides == ord(_ODD))).any(axis=0)]] = ord(_ODD)
    return folded


@cache
def _folded_pairs() -> NDArray[np.uint16]:
    """`fold` for the letters that take two bytes before and after: accented Latin, Greek, Cyrillic, Arabic and more."""
    table = np.full(1 << 16, int.from_bytes(_ODD * 2), np.uint16)
    for letter in filter(str.isalpha, map(chr, range(0x80, 0x800))):
        if len(key := fold(letter)) == 1 and len(key.encode()) == 2:
            table[int.from_bytes(letter.encode(), "little")] = int.from_bytes(key.encode(), "little")
    return table


def _windows(data: Any, number_type: str) -> NDArray[Any]:
    """The number that starts at each byte, without copying."""
    return np.ndarray(len(data) - np.dtype(number_type).itemsize + 1, number_type, data, strides=(1,))


def _residues(
    folded: NDArray[np.uint8], starts: NDArray[np.intp], sizes: NDArray[np.intp]
) -> tuple[NDArray[np.uint64], NDArray[np.bool_]]:
    """Each word's bytes as a number modulo the prime, and whether the word is odd. It takes eight bytes at a time."""
    first = _windows(folded, "<u8")[starts] & _FIRST_BYTES.take(sizes, mode="clip")
    has_odd_byte = (~first - 0x0101010101010101) & first & 0x8080808080808080 != 0
    is_odd, residues = has_odd_byte | (sizes > _LONGEST_PLAIN), first % HASH_PRIME
    longer = np.flatnonzero((sizes > 8) & ~is_odd)
    if len(longer):
        rest, is_odd[longer] = _residues(folded, starts[longer] + 8, sizes[longer] - 8)
        residues[longer] = (residues[longer] + rest * pow(256, 8, HASH_PRIME)) % HASH_PRIME
    return residues, is_odd
