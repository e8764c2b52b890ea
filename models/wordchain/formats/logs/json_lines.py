"""JSON Lines. A block of regular lines is converted a column at a time; any other block, a line at a time."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import repeat
from operator import itemgetter
from typing import Any

import orjson

from wordchain.formats.batches import WITHOUT_TEXT, Batch, Kind, Origin, Reading, messages_from
from wordchain.formats.json_stream import TOO_DEEP
from wordchain.formats.logs import fields, records, times
from wordchain.formats.problems import Problem
from wordchain.formats.sources import Source
from wordchain.message import Message

_ID = re.compile(r"[0-9]{1,19}")


def read(source: Source, reading: Reading) -> Iterator[Batch]:
    converter = _BlockConverter()
    for first, lines in source.line_blocks():
        try:
            pieces = converter.convert(lines, reading)
        except (orjson.JSONDecodeError, Problem, TypeError, LookupError):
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
        self._name = lru_cache(maxsize=20_000, typed=True)(fields.name)

    def convert(self, lines: list[str], reading: Reading) -> list[Batch]:
        rows = list(map(orjson.loads, filter(None, lines)))
        layout = records.layout(tuple(sorted(map(str, set().union(*rows)))))
        column: dict[str, list[Any]] = {field: list(map(itemgetter(key), rows)) for field, key in layout.items()}
        texts = column["content"]
        has_text = list(map(str.strip, texts))
        messages = messages_from(
            texts,
            map(self._name, column.get("author", repeat(None))),
            _ids(column["id"]) if "id" in column else repeat(None),
            _times(column["ts"]) if "ts" in column else repeat(None),
        )
        channels = column.get("channel") or [None] * len(rows)
        by_channel: dict[int | str | None, list[Message]] = defaultdict(list)
        if channels.count(channels[0]) == len(rows) and all(has_text):
            by_channel[self._name(channels[0])] = messages
        else:
            for channel, message, wanted in zip(map(self._name, channels), messages, has_text, strict=True):
                if wanted:
                    by_channel[channel].append(message)
        if "name" in column:
            names = dict(zip(column["author"], column["name"], strict=True))
            reading.names |= {id: [str(name)] for author, name in names.items() if (id := self._name(author)) and name}
        if empty := has_text.count(""):
            reading.skipped[WITHOUT_TEXT] += empty
        return [Batch(Origin(Kind.CHAT, channel), piece) for channel, piece in by_channel.items()]


def _ids(values: list[Any]) -> Iterable[int | None]:
    if set(map(type, values)) == {str} and all(map(_ID.fullmatch, values)):
        values = list(map(int, values))
    return values if _are_whole(values, 1 << 63) else map(fields.snowflake, values)


def _are_whole(values: list[Any], limit: int) -> bool:
    return set(map(type, values)) == {int} and min(values) > 0 and max(values) < limit


def _times(values: list[Any]) -> Iterable[int | None]:
    return values if _are_whole(values, times.MAX_SECONDS) else map(times.seconds, values)
