"""Splits a count table into walks from start to end that have exactly its counts, the same way every time."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import pairwise

import numpy as np

from wordchain.errors import Problem
from wordchain.formats import limits
from wordchain.formats.sources import Meter
from wordchain.formats.tables.steps import BLOCK, STEP, TOO_LONG, UNBALANCED, Row, Steps
from wordchain.formats.tables.vocabulary import END, Numbers, Vocabulary
from wordchain.storage.spill import SpillFile

Loops = dict[tuple[str, str], list[str]]
"""The steps that no walk took, as the words still to be said after each state."""


def walks(rows: Iterable[Row], meter: Meter) -> Iterator[list[list[str]]]:
    """The walks in blocks, each walk a list of words."""
    meter.tick()
    with closing(Vocabulary()) as vocabulary, closing(SpillFile[tuple[Numbers, list[int]]]()) as spill:
        with closing(Steps()) as steps:
            steps.load(rows, vocabulary, meter)
            walker = _Walker(steps)
            for block in walker.walks(min(BLOCK // 2, limits.WALK_CHARACTERS // 4 // vocabulary.longest)):
                spill.add(0, block)
                meter.tick()
            loops = walker.loops(vocabulary)
        for numbers, ends in spill.read(0):
            words = _spelled(numbers, vocabulary)
            yield [_spliced(words[start:end], loops) for start, end in pairwise([0, *ends]) if start < end]
    if loops:
        raise Problem(UNBALANCED)


class _Walker:
    """Follows the links, and keeps a bit for each step that has been taken."""

    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self._taken = np.zeros(steps.total // 8 + 1, np.uint8)
        self._taken[-1] = 0xFF << steps.total % 8 & 0xFF

    def walks(self, block_size: int) -> Iterator[tuple[Numbers, list[int]]]:
        """Blocks of words, with the position at which each walk ends."""
        words, taken, ends = array("q"), array("q"), []
        for step in self._steps.starts():
            self._follow(step, words, taken)
            ends.append(len(words))
            if len(taken) >= block_size:
                self._mark(taken)
                yield np.array(words), ends
                words, taken, ends = array("q"), array("q"), []
        self._mark(taken)
        yield np.array(words), ends

    def loops(self, vocabulary: Vocabulary) -> Loops:
        """What the walks left. Every step has a next step, so the remainder goes round in circles."""
        numbers, ends = array("q"), [0]
        for step in self._untaken():
            taken = array("q")
            self._follow(step, numbers, taken)
            self._mark(taken)
            ends.append(len(numbers))
            if len(numbers) > limits.WALK:
                raise Problem(TOO_LONG)
        words = _spelled(np.array(numbers), vocabulary)
        loops: Loops = defaultdict(list)
        for start, end in pairwise(ends):
            loop = words[start:end]
            for at in range(len(loop)):
                loops[loop[at - 1], loop[at]].append(loop[(at + 1) % len(loop)])
        return dict(loops)

    def _follow(self, first: int, words: "array[int]", taken: "array[int]") -> None:
        """Go on to the end of the walk, or once round the loop."""
        seek, read, unpack, size = self._steps.file.seek, self._steps.file.read, STEP.unpack, STEP.size
        step = first
        for _ in range(limits.WALK):
            taken.append(step)
            seek(step * size)
            word, step = unpack(read(size))
            if word == END:
                return
            words.append(word)
            if step == first:
                return
        raise Problem(TOO_LONG)

    def _mark(self, taken: "array[int]") -> None:
        steps = np.array(taken)
        np.bitwise_or.at(self._taken, steps >> 3, (1 << (steps & 7)).astype(np.uint8))

    def _untaken(self) -> Iterator[int]:
        for start in range(0, len(self._taken), BLOCK):
            for byte in (start + np.flatnonzero(self._taken[start : start + BLOCK] != 0xFF)).tolist():
                yield from (8 * byte + bit for bit in range(8) if not self._taken[byte] >> bit & 1)


def _spelled(numbers: Numbers, vocabulary: Vocabulary) -> list[str]:
    limit = limits.WALK_CHARACTERS
    if len(numbers) * vocabulary.longest > limit and vocabulary.length(numbers) > limit:
        raise Problem(TOO_LONG)
    return vocabulary.words(numbers)


def _spliced(walk: list[str], loops: Loops) -> list[str]:
    """Take every loop that the walk touches, and the loops that those touch: Hierholzer's algorithm."""
    if not loops or loops.keys().isdisjoint(pairwise(walk)):
        return walk
    backwards = []
    while walk:
        state = (walk[-2], walk[-1]) if len(walk) > 1 else None
        if state and state in loops:
            walk.append(loops[state].pop())
            if not loops[state]:
                del loops[state]
        else:
            backwards.append(walk.pop())
    return backwards[::-1]
