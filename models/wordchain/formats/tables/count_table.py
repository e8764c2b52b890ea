"""Writes the second-order count table of any number of messages, as a markovify model, in bounded memory.

A *step* is three words in a row: a state, and the word after it. This is an external merge sort of the steps, by the
hashes of their words, so the order that results says nothing about the order of the messages. Each chunk of messages
is counted into a sorted *run*. If there are several runs, they wait on disk in blocks, and are then merged.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordchain.bulk.batching import pipelined
from wordchain.errors import InputError
from wordchain.formats.tables.packed_words import EDGE, TERMINATOR, Positions, Words
from wordchain.formats.tables.vocabulary import BEGIN_MARKER, END_MARKER, escape
from wordchain.storage.spill import SpillFile

_CHUNK_WORDS = 3_200_000  # A part that fills an upload to Discord has a little fewer, and so needs no merging.
_CHUNK_BYTES = 4_500_000  # Of each batch's distinct words, added up.
_BLOCK_STEPS = 20_000  # At most.
_BLOCKS_IN_A_RUN = 200  # At least, on disk. Merging holds about two blocks of each run.
_MERGED_AT_ONCE = 24  # Blocks, and one more for each run.
_WORD_BITS = 21  # A step is counted as one number, made of its words' positions.

_WHITE_SPACE = bytes.maketrans(b" \t\n\r\v\f", TERMINATOR * 6)
_MARKER = re.compile(f"{BEGIN_MARKER}|{END_MARKER}".encode())
_PUNCTUATION = [b'}],\n[["', b'","', b'"],{"', b',"']

_Key = list[int]  # The hashes of a step's words.


class Numbered(NamedTuple):
    """A batch of messages, as positions among their words."""

    words: Words
    row: Positions  # Two EDGEs follow each message.
    messages: int
    characters: int  # In a part, only roughly.

    def part(self, start: int, stop: int) -> "Numbered":
        bounds = np.append(0, np.flatnonzero(self.row == 0)[1::2] + 1)[start : stop + 1]
        row = self.row[bounds[0] : bounds[-1]]
        return Numbered(self.words, row, len(bounds) - 1, self.characters * len(row) // len(self.row))


class _Steps(NamedTuple):
    """Distinct steps, in the order of their keys."""

    words: Words  # As inside a JSON string. The first is EDGE.
    triples: Positions  # Three rows of positions in `words`, with a column for each step.
    counts: Positions

    def key(self, at: int) -> _Key:
        key: _Key = self.words.hashes[self.triples[:, at]].tolist()
        return key

    def part(self, start: int, stop: int | None = None) -> "_Steps":
        return _Steps(self.words, self.triples[:, start:stop], self.counts[start:stop])

    def trimmed(self) -> "_Steps":
        """Without the words that it does not use."""
        return _Steps(*self.words.only(self.triples), self.counts)


def numbered(texts: list[str], separator: str | None) -> Numbered:
    """There must be some messages, and each must hold a word."""
    data = (TERMINATOR + (EDGE + TERMINATOR) * 2).join([*map(str.encode, texts), b""])
    words, row = Words.of(data.replace(separator.encode(), TERMINATOR) if separator else data.translate(_WHITE_SPACE))
    return Numbered(words, row, len(texts), sum(map(len, texts)))


def write_table(target: IO[bytes], batches: Iterable[Numbered]) -> int:
    """Returns the number of messages."""
    messages = 0

    def tallied(batch: Numbered) -> Numbered:
        nonlocal messages
        messages += batch.messages
        return batch

    with closing(SpillFile[_Steps]()) as spill:
        steps = _sorted_steps(map(tallied, batches), spill)
        for _ in pipelined(target.write, _json(steps)):  # Compressing goes on beside the next piece.
            pass
    return messages


# Counting


def _sorted_steps(batches: Iterator[Numbered], spill: SpillFile[_Steps]) -> Iterator[_Steps]:
    """It takes all the batches before it returns."""
    first_keys: list[_Key] = []  # Of the blocks on disk, by their numbers.
    runs, following = 0, list[Numbered]()
    while chunk := _next_chunk(chain(following, batches)):
        following = list(islice(batches, 1))
        if not following and not runs:
            return _counted(chunk, least_blocks=1)
        runs += 1
        for block in _counted(chunk, _BLOCKS_IN_A_RUN):
            spill.add(len(first_keys), block.trimmed())
            first_keys.append(block.key(0))
    return _merged_runs(spill, first_keys, _MERGED_AT_ONCE + runs)


def _next_chunk(batches: Iterator[Numbered]) -> list[Numbered]:
    chunk, length, size = [], 0, 0
    for batch in batches:
        chunk.append(batch)
        length, size = length + len(batch.row), size + len(batch.words.data)
        if length >= _CHUNK_WORDS or size >= _CHUNK_BYTES:
            break
    return chunk


def _counted(chunk: list[Numbered], least_blocks: int) -> Iterator[_Steps]:
    """The chunk's run, in blocks. To save memory, it empties the chunk as it goes."""
    words, renumberings = Words.union([batch.words for batch in chunk])
    if len(words) > 1 << _WORD_BITS:
        raise InputError("A sequence has too many different events to be exported.")
    numbers, size = np.empty(sum(len(batch.row) for batch in chunk), np.int64), 0
    while chunk:
        row = np.concatenate([[0, 0], renumberings.pop().take(chunk.pop().row)])
        first, second, third = row[:-2], row[1:-1], row[2:]
        steps = (first << 2 * _WORD_BITS | second << _WORD_BITS | third)[(second != 0) | (first == 0)]
        numbers[size : (size := size + len(steps))] = steps
    numbers = numbers[:size]
    numbers.sort()
    words, bounds = _escaped(words), np.flatnonzero(np.append(_differs(numbers), True))
    block_size = min(_BLOCK_STEPS, len(bounds) // least_blocks + 1)
    for at in range(0, len(bounds) - 1, block_size):
        some = bounds[at : at + block_size + 1]
        triples = numbers[some[:-1]] >> np.array([[2], [1], [0]]) * _WORD_BITS & (1 << _WORD_BITS) - 1
        yield _Steps(words, triples, np.diff(some).astype(np.int32))


def _escaped(words: Words) -> Words:
    data = words.data
    if _MARKER.search(data):
        data = TERMINATOR.join([EDGE, *(escape(word.decode()).encode() for word in data.split(TERMINATOR)[1:])])
    data = data.replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    return Words(re.sub(rb"[\0-\x1f]", lambda control: b"\\u%04x" % ord(control[0]), data), words.hashes)


def _differs(values: Positions) -> NDArray[np.bool_]:
    """Which values are not the same as the one before."""
    return np.concatenate([[True], values[1:] != values[:-1]])


# Merging


def _merged_runs(spill: SpillFile[_Steps], first_keys: list[_Key], at_once: int) -> Iterator[_Steps]:
    """Take a few blocks at a time, in the order of their first keys. The steps before the next block are complete."""
    queue = sorted(range(len(first_keys)), key=first_keys.__getitem__)
    incomplete: list[_Steps] = []
    while queue:
        group, queue = queue[:at_once], queue[at_once:]
        steps = _merged([*incomplete, *chain.from_iterable(map(spill.read, group))])
        complete = len(steps.counts)
        if queue:
            complete = bisect_left(range(complete), first_keys[queue[0]], key=steps.key)
        incomplete = [steps.part(complete).trimmed()]
        for at in range(0, complete, _BLOCK_STEPS):
            yield steps.part(at, min(at + _BLOCK_STEPS, complete))


def _merged(blocks: list[_Steps]) -> _Steps:
    words, renumberings = Words.union([block.words for block in blocks])
    triples = np.concatenate([new.take(block.triples) for new, block in zip(renumberings, blocks, strict=True)], axis=1)
    # Three positions may not fit in one number here, so sort by state, and then by the state's rank and the last word.
    # A stable sort is quick on stretches that are already in order.
    states = triples[0].astype(np.int64) << 32 | triples[1]
    by_state = states.argsort(kind="stable")
    numbers = _differs(states[by_state]).cumsum() << 32 | triples[2][by_state]
    by_step = numbers.argsort(kind="stable")
    order, starts = by_state[by_step], np.flatnonzero(_differs(numbers[by_step]))
    counts = np.add.reduceat(np.concatenate([block.counts for block in blocks])[order], starts, dtype=np.int64)
    return _Steps(words, triples.take(order[starts], axis=1), counts)


# Writing


def _json(blocks: Iterable[_Steps]) -> Iterator[bytes]:
    """The model, with each state's row on a line: `[["first","second"],{"third":1,"another":2}]`."""
    yield b'{"state_size":2,"parsed_sentences":null,"chain":['
    last_state = None
    for block in blocks:
        starts_row = _differs(block.triples[0]) | _differs(block.triples[1])
        starts_row[0] = block.key(0)[:2] != last_state
        pieces = _rows(block, starts_row)
        if last_state is None:
            yield next(pieces).removeprefix(b"}],")  # There is no row before it to close.
        yield from pieces
        last_state = block.key(-1)[:2]
    yield b"]}\n" if last_state is None else b"}]\n]}\n"


def _rows(steps: _Steps, starts_row: NDArray[np.bool_]) -> Iterator[bytes]:
    """The text is put together from *parts*: the words, and after them the markers, punctuation and counts."""
    counts = np.unique(steps.counts)
    extras = [BEGIN_MARKER.encode(), END_MARKER.encode(), *_PUNCTUATION, *(b'":%d' % n for n in counts.tolist())]
    begin, end, new_row, between, after_state, comma, first_count = range(len(steps.words), len(steps.words) + 7)
    first, second, third = steps.triples
    # Every step has three parts, and one that starts a row has four more before them.
    ends = np.where(starts_row, 7, 3).cumsum()
    heads, parts = ends[starts_row] - 7, np.empty(ends[-1], np.intp)
    parts[ends - 3] = np.where(starts_row, after_state, comma)
    parts[ends - 2] = np.where(third, third, end)
    parts[ends - 1] = first_count + counts.searchsorted(steps.counts)
    parts[heads] = new_row
    parts[heads + 1] = np.where(first, first, begin)[starts_row]
    parts[heads + 2] = between
    parts[heads + 3] = np.where(second, second, begin)[starts_row]
    return steps.words.spelled(parts, extras)
