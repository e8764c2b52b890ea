"""JSON Lines. A block of regular lines is converted a column at a time; any other block, a line at a time."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import compress
from operator import attrgetter
from typing import Annotated, Any

import msgspec

from wordchain.bulk.columns import Columns
from wordchain.errors import Problem
from wordchain.formats.batches import WITHOUT_TEXT, Batch, Kind, Origin, Reading
from wordchain.formats.json_stream import TOO_DEEP
from wordchain.formats.logs import fields, records, times
from wordchain.formats.sources import Source

_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
_IDS = list[Annotated[int, msgspec.Meta(gt=0, le=(1 << 63) - 1)] | None]
_SECONDS = list[Annotated[int, msgspec.Meta(gt=0, lt=times.MAX_SECONDS)]]
_NAME = str | int | None
_TYPES = {"content": str, "author": _NAME, "name": str | None, "channel": _NAME, "id": Any, "ts": Any}
"""Of the fields of a regular line."""


def read(source: Source, reading: Reading) -> Iterator[Batch]:
    converter = _BlockConverter()
    for first, lines in source.line_blocks():
        try:
            pieces = converter.convert(lines, reading)
        except (msgspec.DecodeError, ValueError, RecursionError, Problem):
            pieces = list(_line_by_line(first, lines, reading))
        yield from pieces


def _line_by_line(first: int, lines: list[str], reading: Reading) -> Iterator[Batch]:
    for number, line in enumerate(lines, first):
        try:
            if line.strip():
                yield records.from_record(json.loads(line), reading)
        except Problem as problem:
            raise problem.at(f"line {number:,}") from None
        except RecursionError:
            raise Problem(TOO_DEEP, f"line {number:,}") from None
        except ValueError:
            fault = "this line is not one complete JSON object. Correct or remove it."
            raise Problem(fault, f"line {number:,}") from None


class _BlockConverter:
    """The fast path. It raises on anything irregular, before counting anything as skipped."""

    def __init__(self) -> None:
        self._name = lru_cache(maxsize=20_000)(fields.name)
        self._keys: frozenset[str] = frozenset(["content"])  # Those of the last block, which the next likely shares.

    def convert(self, lines: list[str], reading: Reading) -> list[Batch]:
        column = self._decode(list(filter(None, lines)))
        if not column["content"]:
            return []
        messages = Columns.of_texts(column["content"])
        if "author" in column:
            messages.author = list(map(self._name, column["author"]))
        if "id" in column:
            messages.id = _ids(column["id"])
        if "ts" in column:
            messages.sent = _times(column["ts"])
        channels = column.get("channel") or [None]
        has_text = list(map(str.strip, messages.text))
        if channels.count(channels[0]) == len(channels):
            by_channel = {self._name(channels[0]): messages.where(has_text)}
        else:
            by_channel = messages.where(has_text).grouped(map(self._name, compress(channels, has_text)))
        if "name" in column:
            names = dict(zip(messages.author, column["name"], strict=True))
            reading.names |= {id: [name] for id, name in names.items() if id and name}
        if empty := has_text.count(""):
            reading.skipped[WITHOUT_TEXT] += empty
        return [Batch(Origin(Kind.CHAT, channel), piece) for channel, piece in by_channel.items() if piece]

    def _decode(self, lines: list[str]) -> dict[str, list[Any]]:
        """The values of each field that the lines have."""
        try:
            return _columns(lines, self._keys)
        except msgspec.ValidationError:
            self._keys = frozenset().union(*map(_OBJECT.decode, lines))
            return _columns(lines, self._keys)


def _columns(lines: list[str], keys: frozenset[str]) -> dict[str, list[Any]]:
    decoder, present = _decoder(keys)
    rows = list(map(decoder.decode, lines))
    return {field: list(map(attrgetter(field), rows)) for field in present}


@lru_cache(maxsize=16)
def _decoder(keys: frozenset[str]) -> tuple[msgspec.json.Decoder[Any], list[str]]:
    """A decoder that requires the keys that we use and allows only the others given, and the fields that it fills."""
    layout = {"content": "content", **records.layout(tuple(sorted(keys)))}
    unused = {f"unused{number}": key for number, key in enumerate(keys.difference(layout.values()))}
    attributes: list[Any] = [(field, _TYPES[field]) for field in layout]
    attributes += [(name, msgspec.Raw, None) for name in unused]
    line = msgspec.defstruct("Line", attributes, rename=layout | unused, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(line), list(layout)


def _ids(values: list[Any]) -> list[int | None]:
    with suppress(TypeError, msgspec.ValidationError):
        are_digits = isinstance(values[0], str) and "".join(values).encode().isdigit()
        return msgspec.convert(values, _IDS, strict=not are_digits)
    return list(map(fields.snowflake, values))


def _times(values: list[Any]) -> list[Any]:
    with suppress(msgspec.ValidationError):
        return msgspec.convert(values, _SECONDS)
    return list(map(times.seconds, values))
