"""Writes the second-order count table of any number of messages, as a markovify model, in bounded memory.

A *step* is three words in a row: a state, and the word after it. The steps of a chunk of messages are counted, and
shared out among piles on disk by a hash of their state. Each pile is then small enough to add up and sort in memory,
and the order that results says nothing about the order of the messages.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain, count
from typing import IO, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from wordchain.formats.tables.vocabulary import BEGIN_MARKER, END_MARKER, escape
from wordchain.storage.spill import SpillFile

PILE_CHARACTERS = 1_500_000
CHUNK_CHARACTERS = 2_000_000
_ROWS_AT_ONCE = 20_000

# UTF-8 has neither byte, so neither can be part of a word.
_EDGE = b"\xff"  # The word before a message's first and after its last.
_JOINER = b"\xfe"  # Between the words of a list that is handled as one string.
_MARKER = re.compile(f"{BEGIN_MARKER}|{END_MARKER}".encode())

Numbers = NDArray[np.int64]


class _Steps(NamedTuple):
    words: list[bytes]  # As inside a JSON string. The first is _EDGE.
    triples: Numbers  # Three rows of positions in `words`, with a column for each distinct step.
    counts: Numbers


class _Share(NamedTuple):
    """A chunk's steps for one pile, packed for the disk."""

    words: bytes  # Only those that it uses, with _JOINER between them.
    hashes: NDArray[np.uint64]
    triples: NDArray[np.uint32]
    counts: NDArray[np.uint32]


_EMPTY = _Share(_EDGE, np.zeros(1, np.uint64), np.empty((3, 0), np.uint32), np.empty(0, np.uint32))


def write_table(target: IO[bytes], texts: Iterable[list[str]], separator: str | None, characters: int) -> None:
    """`characters` is the texts' rough total length. Every text must hold a word."""
    piles = characters // PILE_CHARACTERS + 1
    with closing(SpillFile[_Share]()) as spill, ThreadPoolExecutor(1) as background:
        for steps in _counted_chunks(texts, separator.encode() if separator else None):
            for pile, share in _partition(steps, piles):
                spill.add(pile, share)
        # Compressing lets go of Python's lock, so the next piece is made meanwhile.
        writing = background.submit(target.write, b'{"state_size":2,"parsed_sentences":null,"chain":[')
        for piece in _rows(_merged(spill.read(pile)) for pile in range(2 * piles)):
            writing.result()
            writing = background.submit(target.write, piece)
        writing.result()


def _numbering() -> defaultdict[bytes, int]:
    """Gives each new word the next number."""
    return defaultdict(count(1).__next__, {_EDGE: 0})


def _counted_chunks(texts: Iterable[list[str]], separator: bytes | None) -> Iterator[_Steps]:
    gap = (separator or b" ").join([b"", _EDGE, _EDGE, b""])
    numbers, rows, characters = _numbering(), [], 0
    for batch in texts:
        words = gap.join(map(str.encode, batch)).split(separator)
        rows.append(np.fromiter(chain(map(numbers.__getitem__, words), (0, 0)), np.int64, len(words) + 2))
        if (characters := characters + len(batch) + sum(map(len, batch))) >= CHUNK_CHARACTERS:
            yield _counted(list(numbers), rows)
            numbers, rows, characters = _numbering(), [], 0
    if rows:
        yield _counted(list(numbers), rows)


def _counted(words: list[bytes], rows: list[Numbers]) -> _Steps:
    """The rows are messages as word numbers, each message followed by two edges."""
    row = np.concatenate([[0, 0], *rows])
    first, second, third = row[:-2], row[1:-1], row[2:]
    is_step = (second != 0) | (first == 0)
    shape = (len(words),) * 3  # A chunk has far fewer than the 2 million distinct words that would overflow this.
    keys, counts = np.unique(np.ravel_multi_index((first, second, third), shape)[is_step], return_counts=True)
    return _Steps(_escaped(words), np.array(np.unravel_index(keys, shape)), counts)


def _escaped(words: list[bytes]) -> list[bytes]:
    joined = _JOINER.join(words)
    if _MARKER.search(joined):
        joined = _JOINER.join([_EDGE, *(escape(word.decode()).encode() for word in words[1:])])
    joined = joined.replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    return re.sub(rb"[\0-\x1f]", lambda control: b"\\u%04x" % ord(control[0]), joined).split(_JOINER)


def _partition(steps: _Steps, piles: int) -> Iterator[tuple[int, _Share]]:
    """Each pile's share, with only the words that it uses.

    Every message has a step from the start state. Those would be too many for one pile, so they have the first
    `piles` to themselves, by their word.
    """
    words, hashes = np.array(steps.words, object), _hashes(steps.words)
    first, second, third = (hashes >> 32).astype(np.int64)[steps.triples]
    pile_of = np.where(steps.triples[1] == 0, third % piles, piles + (first * 1_000_003 + second) % piles)
    order = pile_of.astype(np.min_scalar_type(2 * piles)).argsort(kind="stable")
    renumbered = np.empty(len(words), np.uint32)
    for pile, chosen in enumerate(np.split(order, np.bincount(pile_of).cumsum()[:-1])):
        if len(chosen):
            triples = steps.triples.take(chosen, axis=1)
            is_used = np.zeros(len(words), bool)
            is_used[triples] = True
            used = np.flatnonzero(is_used)
            renumbered[used] = np.arange(len(used))
            counts = steps.counts[chosen].astype(np.uint32)
            yield pile, _Share(_JOINER.join(words[used].tolist()), hashes[used], renumbered[triples], counts)


def _hashes(words: list[bytes]) -> NDArray[np.uint64]:
    """64 bits for each word, which are the same in every run: its checksums forwards and backwards. _EDGE has 0."""
    backwards = reversed(_JOINER.join(words)[::-1].split(_JOINER))
    hashes = np.fromiter(map(crc32, words), np.uint64)
    hashes <<= 32
    hashes |= np.fromiter(map(crc32, backwards), np.uint64)
    hashes[0] = 0
    return hashes


def _merged(pile: Iterable[_Share]) -> _Steps:
    """A pile's distinct steps, in the order of their words' hashes."""
    shares = [_EMPTY, *pile]
    distinct, ranks = np.unique(np.concatenate([share.hashes for share in shares]), return_inverse=True)
    words, pieces, start = np.empty(len(distinct), object), [], 0
    for share in shares:
        own_ranks = ranks[start : (start := start + len(share.hashes))]
        words[own_ranks] = share.words.split(_JOINER)
        pieces.append(own_ranks[share.triples])
    steps = np.concatenate(pieces, axis=1)
    _, states = np.unique(steps[0] * len(words) + steps[1], return_inverse=True)
    keys = states * len(words) + steps[2]
    order = keys.argsort()
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    totals = np.add.reduceat(np.concatenate([share.counts for share in shares])[order], starts, dtype=np.int64)
    return _Steps(words.tolist(), steps.take(order[starts], axis=1), totals)


def _rows(piles: Iterable[_Steps]) -> Iterator[bytes]:
    """The JSON of the rows, each on a line: `[["first","second"],{"third":1,"another":2}]`."""
    is_first = True
    for steps in piles:
        # Rows from the start state begin in the first piece, and go on from pile to pile.
        starts_row = (np.diff(steps.triples[0], prepend=0) | np.diff(steps.triples[1], prepend=0)) != 0
        starts_row[:1] |= is_first
        in_state = np.array([BEGIN_MARKER.encode(), *steps.words[1:]], object)
        after_state = np.array([END_MARKER.encode(), *steps.words[1:]], object)
        for at in range(0, len(starts_row), _ROWS_AT_ONCE):
            some = slice(at, at + _ROWS_AT_ONCE)
            first, second, third = steps.triples[:, some]
            counts, which = np.unique(steps.counts[some], return_inverse=True)
            # Every step has three pieces, and one that starts a row has four more before them.
            ends = np.where(starts_row[some], 7, 3).cumsum()
            heads = ends[starts_row[some]] - 7
            pieces = np.empty(ends[-1], object)
            pieces[ends - 3] = b',"'
            pieces[ends - 2] = after_state[third]
            pieces[ends - 1] = np.array([b'":%d' % number for number in counts.tolist()], object)[which]
            pieces[heads] = b'}],\n[["'
            pieces[heads + 1] = in_state[first[starts_row[some]]]
            pieces[heads + 2] = b'","'
            pieces[heads + 3] = in_state[second[starts_row[some]]]
            pieces[heads + 4] = b'"],{"'
            if is_first:
                pieces[0], is_first = b'\n[["', False
            yield b"".join(pieces.tolist())
    yield b"]}\n" if is_first else b"}]\n]}\n"
