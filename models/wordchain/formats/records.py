"""Flat chat records, as in JSON Lines, CSV, Discord's data package and claabs/markov-discord's training file."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from wordchain.formats import fields
from wordchain.formats.batches import Batch, Kind, Origin
from wordchain.formats.json_stream import JsonStream
from wordchain.formats.problems import Problem
from wordchain.formats.sources import Source
from wordchain.message import Message

CHAT = Origin(Kind.CHAT)
_SPELLINGS = {  # The first one present is used.
    "content": ("content", "contents", "message"),
    "author": ("authorid", "author"),
    "id": ("id",),
    "channel": ("channelid", "channel"),
    "ts": ("ts", "timestamp", "date"),
}


@lru_cache(maxsize=16)
def layout(keys: tuple[str, ...]) -> dict[str, str]:
    """Which of a record's keys holds each field, whatever their case and spacing."""
    plain = {fields.keyword(key): key for key in keys}
    return {field: plain[key] for field, spellings in _SPELLINGS.items() for key in spellings[::-1] if key in plain}


def as_object(record: object) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise Problem('a message must be a JSON object, such as {"content": "hello"}. Correct or remove it.')
    return record


def from_record(record: object, skipped: Counter[str], origin: Origin = CHAT) -> Batch:
    """The record's message, if it has any text."""
    given = as_object(record)
    values = {field: given[key] for field, key in layout(tuple(given)).items()}
    if "content" not in values:
        raise Problem('the message has no "content" or "message". Add it, or remove this record.')
    if (channel := fields.name(values.get("channel"))) is not None:
        origin = replace(origin, channel=channel)
    message = Message(
        fields.text(values["content"]),
        fields.name(values.get("author")),
        fields.snowflake(values.get("id")),
        fields.seconds(values.get("ts")),
    )
    return Batch(origin, if_any_text(message, skipped))


def if_any_text(message: Message, skipped: Counter[str]) -> list[Message]:
    if message.text.strip():
        return [message]
    skipped["without text"] += 1
    return []


def each_record(stream: JsonStream, convert: Callable[[dict[str, Any]], Batch]) -> Iterator[Batch]:
    """Convert the objects of an array, numbering any that is at fault."""
    for number, record in enumerate(stream.values(), 1):
        try:
            yield convert(as_object(record))
        except Problem as problem:
            raise problem.at(f"message {number:,}") from None


def read_array(source: Source, skipped: Counter[str]) -> Iterator[Batch]:
    stream = JsonStream(source.text())
    yield from each_record(stream, lambda record: from_record(record, skipped))
    stream.end()
