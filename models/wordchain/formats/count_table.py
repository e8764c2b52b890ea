"""Writes the second-order count table of any number of messages, as a markovify model.

Each step of a message becomes a line of three JSON strings, which is dealt to a pile by its state. The piles are small
enough to count and sort one at a time, and their order says nothing about the order of the messages.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import IO
from zlib import crc32

import numpy as np

from wordchain.formats import markers
from wordchain.storage.spill import SpillFile, scratch_database
from wordchain.text.tokens import Memo

PILE_CHARACTERS = 120_000
PILE_LINES = 30_000  # A pile with more distinct lines is sorted on disk.
_PILE_BYTES = 16 << 20
_DEAL_WORDS = 400_000
_DEAL_CHARACTERS = 4_000_000
_BEGIN, _END = (json.dumps(marker).encode() for marker in (markers.BEGIN, markers.END))
_TAB, _BREAK = b"\t", b"\n"  # JSON strings hold neither.


def write_table(target: IO[bytes], texts: Iterable[list[str]], separator: str | None, characters: int) -> None:
    """`characters` is the texts' rough total length. Every text must hold a word."""
    piles = characters // PILE_CHARACTERS + 1
    with closing(SpillFile[bytes]()) as spool:
        for words in _words(texts, separator):
            _deal(spool, words, piles)
        counts = (block for pile in range(piles) for block in _counted(spool.read(pile)))
        target.writelines(_model(counts))


def _quoted(word: str) -> bytes:
    return json.encoder.encode_basestring(markers.escape(word)).encode(errors="replace")


def _words(texts: Iterable[list[str]], separator: str | None) -> Iterator[list[bytes]]:
    """Long runs of messages, each message as BEGIN BEGIN … END."""
    quoted = Memo(_quoted)
    quote, characters = quoted.__getitem__, 0
    words: list[bytes] = []
    for block in texts:
        for text in block:
            words += _BEGIN, _BEGIN
            words += map(quote, text.split(separator))
            words.append(_END)
        characters += sum(map(len, block))
        if len(words) >= _DEAL_WORDS or characters >= _DEAL_CHARACTERS:
            yield words
            words, characters = [], 0
            quoted.clear()
    if words:
        yield words


def _deal(spool: SpillFile[bytes], run: list[bytes], piles: int) -> None:
    words, hashes = np.empty(len(run), object), np.empty(len(run), np.int64)
    for at in range(0, len(run), 50_000):
        piece = words[at : at + 50_000] = run[at : at + 50_000]
        hashes[at : at + 50_000] = np.fromiter(map(crc32, piece), np.int64)
    ends = np.flatnonzero(hashes == crc32(_END))
    ends = ends[words[ends] == _END]
    steps = np.delete(np.arange(len(run)), np.concatenate([ends - 1, ends]))
    pile_of = (hashes[steps] * 1_000_003 + hashes[steps + 1]) % piles
    shares = np.split(steps[pile_of.argsort()], np.bincount(pile_of).cumsum()[:-1])
    for pile, share in enumerate(shares):
        for at in range(0, len(share), 20_000):
            first = share[at : at + 20_000]
            triples = zip(words[first].tolist(), words[first + 1].tolist(), words[first + 2].tolist(), strict=True)
            spool.add(pile, _BREAK.join(map(_TAB.join, triples)))


def _counted(pile: Iterator[bytes]) -> Iterator[list[tuple[bytes, int]]]:
    """The pile's distinct lines in order, with their counts."""
    counts, full = _count_some(pile)
    if not full:
        yield [(line, counts[line]) for line in sorted(counts)]
        return
    with closing(scratch_database()) as db:
        db.execute("CREATE TABLE counts (line BLOB, count INTEGER)")
        while counts:
            db.executemany("INSERT INTO counts VALUES (?, ?)", counts.items())
            counts, _ = _count_some(pile)
        rows = db.execute("SELECT line, sum(count) FROM counts GROUP BY line ORDER BY line")
        while block := rows.fetchmany(1_000):
            yield block


def _count_some(pile: Iterator[bytes]) -> tuple[Counter[bytes], bool]:
    """As many lines as fit in memory, and whether it filled up."""
    counts, size = Counter[bytes](), 0
    for lines in pile:
        counts.update(lines.split(_BREAK))
        size += len(lines)
        if len(counts) > PILE_LINES or size > _PILE_BYTES:
            return counts, True
    return counts, False


def _model(blocks: Iterable[list[tuple[bytes, int]]]) -> Iterator[bytes]:
    """The JSON, with a row on each line."""
    yield b'{"state_size":2,"parsed_sentences":null,"chain":['
    current, closer = None, b""
    for block in blocks:
        pieces = []
        for line, count in block:
            state, _, word = line.rpartition(_TAB)
            if state == current:
                pieces.append(b",%b:%d" % (word, count))
            else:
                pieces.append(b"%b\n[[%b],{%b:%d" % (closer, state, word, count))
                current, closer = state, b"}],"
        yield b"".join(pieces).replace(_TAB, b",")
    yield b"}]\n]}\n"
