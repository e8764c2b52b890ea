"""Links the steps of a count table into walks and loops, on disk.

An edge with count n is n steps. In a table made from whole messages, as many steps arrive at each state as leave it.
Pairing them off at random gives each step a next step, so that walks can be followed with no further choices.
"""

import io
import struct
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from operator import mul
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from wordchain.errors import Problem
from wordchain.formats import limits
from wordchain.formats.sources import Meter
from wordchain.formats.tables.vocabulary import BEGIN, END, Numbers, Vocabulary
from wordchain.storage.spill import SpillFile

Row = tuple[list[str], dict[str, int]]
"""A state, and the counts of some or all of the words that follow it."""

Records = NDArray[Any]
STEP = struct.Struct("<qI")
"""A step on disk: the word it says, and the step after it."""

BLOCK = 100_000
_RANGE = 1 << 20  # Steps that are put in order at one time.
_IN_MEMORY = 40 << 20  # Bytes of linked steps. Following them on disk takes four times as long.
_EDGE = np.dtype([("a", "i8"), ("b", "i8"), ("word", "i8"), ("first", "u4"), ("count", "u4")])
_KEYED = np.dtype([("state", "i8"), ("word", "i8"), ("first", "u4"), ("count", "u4")])
_LINK = np.dtype([("step", "u4"), ("word", "i8"), ("next", "u4")])
_STORED = np.dtype([("word", "<i8"), ("next", "<u4")])
UNBALANCED = (
    "the counts do not add up to whole messages, as happens when a model is pruned or edited. "
    "Import the original text or the unedited model."
)
TOO_LONG = (
    f"the model holds a message of over {limits.WALK:,} words or {limits.WALK_CHARACTERS:,} characters. "
    "Import the original text instead."
)


class Steps:
    """The linked steps of one table. A step that ends its walk says END."""

    def __init__(self) -> None:
        self.total = 0
        self.file: IO[bytes] = io.BytesIO()
        self._edges: SpillFile[Records] = SpillFile()
        self._edge_count = self._characters = 0
        self._random = np.random.default_rng(0)

    def load(self, rows: Iterable[Row], vocabulary: Vocabulary, meter: Meter) -> None:
        walks = 0
        for edges in self._numbered(rows, vocabulary):
            starts = (edges["a"] == BEGIN) & (edges["b"] == BEGIN)
            walks += int(edges["count"][starts].sum())
            self._edges.add(0, edges[~starts])
            self._edges.add(1, edges[starts])
            self._edge_count += len(edges)
        if self.total > walks * limits.WALK:
            raise Problem(TOO_LONG if walks else UNBALANCED)
        meter.expand(self._characters + self.total * limits.OVERHEAD, "Import the original text instead.")
        if self.total * STEP.size > _IN_MEMORY:
            self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        with closing(SpillFile[Records]()) as links:
            for block in self._links():
                _partition(links, block, block["step"] // _RANGE)
                meter.tick()
            for pile, first in enumerate(range(0, self.total, _RANGE)):
                stored = np.zeros(min(_RANGE, self.total - first), _STORED)
                stored["word"] = END
                for block in links.read(pile):
                    stored[block["step"] - first] = block[["word", "next"]]
                self.file.writelines([stored.data])

    def starts(self) -> Iterator[int]:
        """The first step of each walk."""
        for edges in self._edges.read(1):
            for first, count in edges[["first", "count"]].tolist():
                yield from range(first, first + count)

    def close(self) -> None:
        self.file.close()
        self._edges.close()

    def _numbered(self, rows: Iterable[Row], vocabulary: Vocabulary) -> Iterator[Records]:
        """The edges in blocks, each edge with a run of step numbers."""
        number = vocabulary.__getitem__
        states: list[int] = []
        sizes: list[int] = []
        words: list[int] = []
        counts: list[int] = []
        try:
            for (a, b), after in rows:
                states += number(a), number(b)
                sizes.append(len(after))
                words += map(number, after)
                counts += after.values()
                self._characters += sum(map(mul, map(len, after), after.values()))
                if len(words) + len(sizes) >= BLOCK:
                    yield self._block(states, sizes, words, counts)
                    states, sizes, words, counts = [], [], [], []
        except (TypeError, ValueError):
            raise Problem("every state must be two words, and every word a string. Save the model again.") from None
        yield self._block(states, sizes, words, counts)

    def _block(self, states: list[int], sizes: list[int], words: list[int], counts: list[int]) -> Records:
        if self.total + sum(counts) > limits.TOTAL_COUNT:
            raise Problem(f"the counts add up to more than {limits.TOTAL_COUNT:,}. Import smaller models.")
        edges = np.empty(len(words), _EDGE)
        edges["a"], edges["b"] = np.array(states, np.int64).reshape(-1, 2).repeat(sizes, axis=0).T
        edges["word"], edges["count"] = words, counts
        edges["first"] = self.total + edges["count"].cumsum() - edges["count"]
        self.total += sum(counts)
        edges = edges[edges["count"] > 0]
        if (edges["word"] == BEGIN).any():
            raise Problem(UNBALANCED)
        return edges

    def _links(self) -> Iterator[Records]:
        """Share the states out among piles that fit in memory, then pair off the steps in each."""
        piles = self._edge_count // BLOCK + 1
        with closing(SpillFile[Records]()) as arriving, closing(SpillFile[Records]()) as leaving:
            for edges in self._edges.read(0):
                keyed = _keyed_by_state(edges, "a", "b")
                _partition(leaving, keyed, keyed["state"] % piles)
            for pile in (0, 1):
                for edges in self._edges.read(pile):
                    keyed = _keyed_by_state(edges[edges["word"] != END], "b", "word")
                    _partition(arriving, keyed, keyed["state"] % piles)
            for pile in range(piles):
                yield from self._paired(self._by_state(arriving.read(pile)), self._by_state(leaving.read(pile)))

    def _by_state(self, blocks: Iterator[Records]) -> Records:
        held, size = [b""], 0
        for block in blocks:
            held.append(block.tobytes())
            if (size := size + len(block)) > limits.STATE_EDGES:
                raise Problem(f"one state has more than {limits.STATE_EDGES:,} neighbours. Import smaller models.")
        keyed = np.frombuffer(b"".join(held), _KEYED)
        order = self._random.permutation(size)
        return keyed.take(order[keyed["state"][order].argsort(kind="stable")])

    def _paired(self, arrivals: Records, departures: Records) -> Iterator[Records]:
        """With both in order of state, their steps line up slot by slot. Shuffle the slots of each state."""
        arrived, departed = arrivals["count"].cumsum(dtype=np.int64), departures["count"].cumsum(dtype=np.int64)
        slots = int(arrivals["count"].sum())
        if slots != departures["count"].sum():
            raise Problem(UNBALANCED)
        rounds = slots // (2 * BLOCK) + 1
        for offset in range(rounds):
            slot = np.arange(offset, slots, rounds)
            arrival, step = _slot_contents(arrivals, arrived, slot)
            departure, following = _slot_contents(departures, departed, slot)
            state = arrivals["state"][arrival]
            if not np.array_equal(state, departures["state"][departure]):
                raise Problem(UNBALANCED)
            rank = (np.diff(state, prepend=state[:1]) != 0).cumsum()
            shuffled = ((rank << 32) + self._random.integers(1 << 32, size=len(slot))).argsort(kind="stable")
            links = np.empty(len(slot), _LINK)
            links["step"], links["word"], links["next"] = step, arrivals["word"][arrival], following[shuffled]
            yield links


def _keyed_by_state(edges: Records, older: str, newer: str) -> Records:
    """The edges, keyed by the state that two of their words make."""
    keyed = np.empty(len(edges), _KEYED)
    keyed["state"] = edges[older] * 0x2545F4914F6CDD1D + edges[newer]
    for field in ("word", "first", "count"):
        keyed[field] = edges[field]
    return keyed


def _slot_contents(keyed: Records, ends: Numbers, slots: Numbers) -> tuple[NDArray[np.intp], Numbers]:
    """The edge and the step in each slot."""
    edge = ends.searchsorted(slots, "right")
    return edge, keyed["first"][edge] + (ends[edge] - 1 - slots)


def _partition(spill: SpillFile[Records], records: Records, piles: NDArray[Any]) -> None:
    """Add each record to its pile."""
    records, sizes = records.take(piles.astype(np.uint16).argsort(kind="stable")), np.bincount(piles)
    for pile, share in enumerate(np.split(records, sizes.cumsum()[:-1])):
        if len(share):
            spill.add(pile, share)
