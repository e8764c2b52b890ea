"""markovify's models: whole, without sentences, compiled, or the chain alone. An export's tables are such models."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, pairwise
from typing import Any

from wordchain.bulk.batching import batched
from wordchain.formats import fields
from wordchain.formats.batches import Batch, Kind, Origin
from wordchain.formats.json_stream import JsonStream, TooLarge
from wordchain.formats.problems import Problem
from wordchain.formats.sources import Source
from wordchain.formats.steps import Row
from wordchain.formats.text import messages_from
from wordchain.formats.walks import walks
from wordchain.message import EVENT_SEPARATOR, Message
from wordchain.storage.spill import SpillFile

_NOT_A_ROW = "this is not a state and the counts of its next words. Save the model again with markovify's to_json()."

_PIECE = 1_000  # Values taken at once.


def read_model(source: Source, origin: Origin) -> Iterator[Batch]:
    separator = EVENT_SEPARATOR if origin.kind is Kind.EVENTS else " "
    rows = _rows(source)
    first = next(rows, None)
    if first is None:
        return
    if len(first[0]) == 2:
        for block in walks(chain([first], rows)):
            yield Batch(origin, messages_from(map(separator.join, block)))
    else:
        origin = origin if origin.kind is Kind.EVENTS else Origin(Kind.TEXT)
        for words in _sentences(source, len(first[0])):
            yield Batch(origin, [Message(fields.encodable(separator.join(words)))])


def _sentences(source: Source, state_size: int) -> Iterator[list[str]]:
    stream, number = JsonStream(source.text()), 0
    for _ in stream.member("parsed_sentences") if stream.peek() == "{" else ():
        if stream.peek() != "[":
            break
        for number, words in enumerate(stream.values(), 1):
            if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
                raise Problem("this is not a list of words. Save the model again.", f"sentence {number:,}")
            if words:
                yield words
    if not number:
        raise Problem(
            f"the model has state size {state_size} and none of its sentences. "
            "Import the original text, or build the model with state_size=2."
        )


def _rows(source: Source) -> Iterator[Row]:
    stream = JsonStream(source.text())
    if stream.peek() == "[":
        yield from _table(stream)
        stream.end()
        return
    found = False
    for _ in stream.member("chain"):
        found = True
        if stream.peek() == '"':
            inner = JsonStream(stream.string(), lambda: f"before {stream.place()}")
            yield from _table(inner)
            inner.end()
        else:
            yield from _table(stream)
    if not found:
        raise Problem('the model has no "chain". Save it again with markovify\'s to_json().')


def _table(stream: JsonStream) -> Iterator[Row]:
    for number, _ in enumerate(stream.items(), 1):
        try:
            try:
                state, after = stream.small_value()
            except TooLarge:
                yield from _large_row(stream)
            else:
                yield _row(state, after if type(after) is dict else dict(_uncompiled(*after)))
        except (TypeError, ValueError):
            raise Problem(_NOT_A_ROW, f"state {number:,}") from None
        except Problem as problem:
            raise problem.at(f"state {number:,}") from None


def _large_row(stream: JsonStream) -> Iterator[Row]:
    """A row in pieces. The start of a large model is followed by millions of different words."""
    parts = stream.items()
    _expect(parts, True)
    state = stream.value()
    _expect(parts, True)
    counts = _compiled(stream) if stream.peek() == "[" else ((word, stream.value()) for word in stream.keys())  # noqa: SIM118
    for piece in batched(counts, _PIECE):
        yield _row(state, dict(piece))
    _expect(parts, False)


def _compiled(stream: JsonStream) -> Iterator[tuple[str, Any]]:
    parts = stream.items()
    with closing(SpillFile[list[str]]()) as words:
        _expect(parts, True)
        for piece in batched(stream.values(), _PIECE):
            words.add(0, piece)
        _expect(parts, True)
        yield from _uncompiled(chain.from_iterable(words.read(0)), stream.values())
    _expect(parts, False)


def _uncompiled(words: Iterable[str], totals: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """A compiled row lists its words, then their running totals."""
    return zip(words, (total - before for before, total in pairwise(chain([0], totals))), strict=True)


def _row(state: object, after: dict[str, Any]) -> Row:
    if type(state) is not list:
        raise TypeError
    for word, count in after.items():
        if type(count) is not int or count < 0:
            if count < 0 or count % 1:
                raise Problem("counts must be whole numbers. If models were combined, give them whole weights.")
            after[word] = int(count)
    return state, after


def _expect(parts: Iterator[None], more: bool) -> None:
    if (next(parts, "no more") is None) != more:
        raise ValueError
