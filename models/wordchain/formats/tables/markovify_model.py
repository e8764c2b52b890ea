"""markovify's models: whole, without sentences, compiled, or the chain alone. An export's tables are such models."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice, pairwise
from typing import Any

from wordchain.bulk.batching import batched
from wordchain.bulk.columns import Columns
from wordchain.errors import Problem
from wordchain.formats.batches import Batch, Kind, Origin, Reading
from wordchain.formats.json_stream import JsonStream, TooLarge
from wordchain.formats.logs import fields
from wordchain.formats.sources import Source
from wordchain.formats.tables.steps import Row
from wordchain.formats.tables.vocabulary import END_MARKER
from wordchain.formats.tables.walks import walks
from wordchain.message import EVENT_SEPARATOR, Message
from wordchain.storage.spill import SpillFile

_NOT_A_ROW = "this is not a state and the counts of its next words. Save the model again with markovify's to_json()."

_PIECE = 1_000  # Values taken at once.
_TAG = re.compile(r"(?<=.)::[A-Z$.,:()'`#_-]+$")  # As in `soup::NN`, which markovify's guide to parts of speech makes.


def read(source: Source, reading: Reading) -> Iterator[Batch]:
    return read_model(source, Origin(Kind.EVENTS if reading.mode == "events" else Kind.WALKS))


def read_model(source: Source, origin: Origin) -> Iterator[Batch]:
    rows = _rows(source)
    if not (first_rows := list(islice(rows, 3))):
        return
    state_size = len(first_rows[0][0])
    sample = [word for _, after in first_rows for word in after if word != END_MARKER]
    is_tagged = origin.last_erasure is None and all(_TAG.search(str(word)) for word in sample)

    def text(words: list[str]) -> str:
        if origin.kind is Kind.EVENTS:
            return EVENT_SEPARATOR.join(words)
        return " ".join([_TAG.sub("", word) for word in words] if is_tagged else words)

    if state_size == 2:
        for block in walks(chain(first_rows, rows), source.meter):
            yield Batch(origin, Columns.of_texts(list(map(text, block))))
    else:
        origin = origin if origin.kind is Kind.EVENTS else Origin(Kind.TEXT)
        for words in _sentences(source, state_size):
            yield Batch(origin, [Message(fields.encodable(text(words)))])


def _sentences(source: Source, state_size: int) -> Iterator[list[str]]:
    stream, number = _document(source), 0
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


def _document(source: Source) -> JsonStream:
    """`json.dump(model.to_json(), file)` wraps the model in a string."""
    stream = JsonStream(source.text())
    if stream.peek() == '"':
        stream = _inside_string(stream)
        if stream.peek() not in ("{", "["):
            raise Problem("this is one JSON string, not a chat log or a model. Save the text as a .txt file.")
    return stream


def _inside_string(stream: JsonStream) -> JsonStream:
    return JsonStream(stream.string(), lambda: f"before {stream.position()}")


def _rows(source: Source) -> Iterator[Row]:
    stream = _document(source)
    if stream.peek() == "[":
        yield from _table(stream)
        stream.end()
        return
    found = False
    for _ in stream.member("chain"):
        found = True
        if stream.peek() == '"':
            inner = _inside_string(stream)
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
    items = stream.items()
    _expect(items, True)
    state = stream.value()
    _expect(items, True)
    counts = _compiled(stream) if stream.peek() == "[" else ((word, stream.value()) for word in stream.keys())  # noqa: SIM118
    for piece in batched(counts, _PIECE):
        yield _row(state, dict(piece))
    _expect(items, False)


def _compiled(stream: JsonStream) -> Iterator[tuple[str, Any]]:
    items = stream.items()
    with closing(SpillFile[list[str]]()) as words:
        _expect(items, True)
        for piece in batched(stream.values(), _PIECE):
            words.add(0, piece)
        _expect(items, True)
        yield from _uncompiled(chain.from_iterable(words.read(0)), stream.values())
    _expect(items, False)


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


def _expect(items: Iterator[None], more: bool) -> None:
    """Step to the next item of an array, or to its end."""
    if (next(items, "no more") is None) != more:
        raise ValueError
