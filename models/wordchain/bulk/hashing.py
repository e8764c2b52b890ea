"""Many texts as one array of numbers, a number for each token, with one 0 before, between and after the texts."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordchain.bulk.prefilter import BREAK, in_a_row
from wordchain.text.tokens import EVENTS, HASH_PRIME, TEXT, Memo, Tokeniser, fold, hash_of, scattered

_WORTH_ARRAYS = 30  # Texts.
_LONGEST_PLAIN = 40  # Bytes.
_NO_LETTER = 0xFFFF
_FIRST_BYTES = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)  # Masks, by how many they keep.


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
    return _hash_tokens(in_a_row(texts))


class _Kind(IntEnum):
    """What a byte is to the tokeniser."""

    SPACE = 0
    WORD = 1  # A run of these is a token.
    STOP = 2  # So is a run of these: "?!", "..."
    MARK = 3  # A token by itself. BREAK is one, with EDGE's hash.
    ODD = 4  # Only the tokeniser can tell.
    DEPENDS = 5  # On its neighbours.


def _kind_of(character: str) -> _Kind:
    if character.isascii() and character.isalnum():
        return _Kind.WORD
    kinds = {" ": _Kind.SPACE, "!?": _Kind.STOP, f'"()[]{{}}&|{BREAK}': _Kind.MARK, "'./-@#$,:;": _Kind.DEPENDS}
    return next((kind for characters, kind in kinds.items() if character in characters), _Kind.ODD)


def _kind_between(before: _Kind, character: str, after: _Kind) -> _Kind:
    is_inside_word = before is after is _Kind.WORD
    starts_word = before is _Kind.SPACE and after is _Kind.WORD
    if (is_inside_word and character in "'./-") or (starts_word and character in "/-@#$"):
        return _Kind.WORD
    if character == ".":
        return _Kind.STOP
    if character == "'" or (character == "," and not is_inside_word) or (character in ":;" and after is _Kind.SPACE):
        return _Kind.MARK
    return _Kind.ODD  # It may be part of an emoticon, an arrow or a number.


@cache
def _kind_tables() -> tuple[bytes, NDArray[np.uint8]]:
    """`_kind_of` by byte, and `_kind_between` by its three arguments."""
    alone = bytes(_kind_of(chr(byte)) for byte in range(256))
    between = np.zeros((len(_Kind), 256, len(_Kind)), np.uint8)
    for byte in np.flatnonzero(np.frombuffer(alone, np.uint8) == _Kind.DEPENDS):
        between[:, byte] = [[_kind_between(before, chr(byte), after) for after in _Kind] for before in _Kind]
    return alone, between


def _hash_tokens(data: bytes) -> NDArray[np.uint32]:
    """Words and everyday punctuation are hashed where they lie. A chunk with anything else goes to the tokeniser."""
    folded, kinds = _classified(data)
    is_boundary = np.ones(len(kinds) + 1, bool)
    is_boundary[1:-1] = (kinds[1:] != kinds[:-1]) | (kinds[1:] == _Kind.MARK.value)
    is_token = kinds != _Kind.SPACE.value
    starts = np.flatnonzero(is_boundary[:-1] & is_token)
    sizes = np.flatnonzero(is_boundary[1:] & is_token) + 1 - starts
    token_kinds = kinds.take(starts)

    residues = _residues(folded, starts, np.minimum(sizes, _LONGEST_PLAIN))
    hashes = scattered(residues).astype(np.uint32) | (token_kinds == _Kind.WORD.value)
    hashes *= folded.take(starts) != ord(BREAK)
    is_odd = (token_kinds == _Kind.ODD.value) | (sizes > _LONGEST_PLAIN)
    return _with_odd_chunks_tokenised(data, hashes, starts, is_odd, ~is_token.take(starts - 1))


def _with_odd_chunks_tokenised(
    data: bytes,
    hashes: NDArray[np.uint32],
    starts: NDArray[np.intp],
    is_odd: NDArray[np.bool_],
    starts_chunk: NDArray[np.bool_],
) -> NDArray[np.uint32]:
    """Replace all the hashes of each chunk that has an odd token. The arrays have an item for each token."""
    chunks = starts_chunk.cumsum()
    is_odd_chunk = np.zeros(chunks[-1] + 1, bool)
    is_odd_chunk[chunks[is_odd]] = True
    replaced = np.flatnonzero(is_odd_chunk.take(chunks))
    firsts = replaced[starts_chunk[replaced]]
    packed = _HASHERS[TEXT].packed
    tokenised = [packed(data[at : data.index(b" ", at)].decode()) for at in starts[firsts].tolist()]
    counts = np.fromiter(map(len, tokenised), np.intp, len(tokenised)) // 4
    places = np.repeat(firsts - replaced.searchsorted(firsts), counts)
    return np.insert(np.delete(hashes, replaced), places, np.frombuffer(b"".join(tokenised), np.uint32))


def _classified(data: bytes) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The bytes with their words folded and some padding at the end, and the kind of each."""
    alone, between = _kind_tables()
    raw = np.frombuffer(data, np.uint8)
    folded = np.frombuffer(bytearray(data.lower() + bytes(8)), np.uint8)
    kinds = np.frombuffer(bytearray(data.translate(alone)), np.uint8)
    if not data.isascii():
        leads = np.flatnonzero(raw >> 5 == 0b110)
        letters = _folded_pairs().take(_windows(data, "<u2")[leads])
        _windows(folded, "<u2")[leads] = letters
        _windows(kinds, "<u2")[leads[letters != _NO_LETTER]] = _Kind.WORD.value * 0x0101
    depending = np.flatnonzero(kinds == _Kind.DEPENDS.value)
    kinds[depending] = between[kinds[depending - 1], raw[depending], kinds[depending + 1]]
    return folded, kinds


@cache
def _folded_pairs() -> NDArray[np.uint16]:
    """`fold` for the letters that take two bytes before and after: accented Latin, Greek, Cyrillic, Arabic and more."""
    table = np.full(1 << 16, _NO_LETTER, np.uint16)
    for letter in filter(str.isalpha, map(chr, range(0x80, 0x800))):
        if len(key := fold(letter)) == 1 and len(key.encode()) == 2:
            table[int.from_bytes(letter.encode(), "little")] = int.from_bytes(key.encode(), "little")
    return table


def _windows(data: Any, number_type: str) -> NDArray[Any]:
    """The number that starts at each byte, without copying."""
    return np.ndarray(len(data) - np.dtype(number_type).itemsize + 1, number_type, data, strides=(1,))


def _residues(folded: NDArray[np.uint8], starts: NDArray[np.intp], sizes: NDArray[np.intp]) -> NDArray[np.uint64]:
    """Each token's bytes as a number modulo the prime. It takes eight bytes at a time."""
    first_bytes: NDArray[np.uint64] = _windows(folded, "<u8")[starts] & _FIRST_BYTES.take(sizes, mode="clip")
    residues = first_bytes % HASH_PRIME
    if len(longer := np.flatnonzero(sizes > 8)):
        rest = _residues(folded, starts[longer] + 8, sizes[longer] - 8)
        residues[longer] = (residues[longer] + rest * pow(256, 8, HASH_PRIME)) % HASH_PRIME
    return residues
