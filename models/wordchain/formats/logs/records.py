"""Chat records with named fields, as in JSON Lines, CSV, Discord's API and data package, and claabs/markov-discord."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from wordchain.errors import Problem
from wordchain.formats.batches import FROM_BOTS, SYSTEM_MESSAGES, WITHOUT_TEXT, Batch, Kind, Origin, Reading
from wordchain.formats.json_stream import JsonStream
from wordchain.formats.logs import fields, times
from wordchain.formats.sources import Source
from wordchain.message import Message

CHAT = Origin(Kind.CHAT)
_SPELLINGS = {  # The first one present is used.
    "content": ("content", "contents", "message", "string"),
    "author": ("authorid", "author"),
    "id": ("id",),
    "channel": ("channelid", "channel"),
    "ts": ("ts", "timestamp", "date"),
}
_SPOKEN_TYPES = ("default", "reply", "0", "19")
NO_INTENT = "If the messages are all blank, they were probably exported without the Message Content intent."


def read(source: Source, reading: Reading) -> Iterator[Batch]:
    """An array of records or of texts, alone or as an object's "messages"."""

    def convert(item: object) -> Batch:
        return from_record({"content": item} if isinstance(item, str) else item, reading)

    stream = JsonStream(source.text())
    if stream.peek() == "{":
        for _ in stream.member("messages"):
            yield from each_item(stream, convert)
    else:
        yield from each_item(stream, convert)
        stream.end()


def each_item(stream: JsonStream, convert: Callable[[Any], Batch]) -> Iterator[Batch]:
    """Convert the items of an array, numbering any that is at fault."""
    for number, item in enumerate(stream.values(), 1):
        try:
            yield convert(item)
        except Problem as problem:
            raise problem.at(f"message {number:,}") from None


@lru_cache(maxsize=16)
def layout(keys: tuple[str, ...]) -> dict[str, str]:
    """Which of a record's keys holds each field, whatever their case and spacing."""
    plain = {fields.keyword(key): key for key in keys}
    found = {field: plain[key] for field, spellings in _SPELLINGS.items() for key in spellings[::-1] if key in plain}
    if "authorid" in plain and "author" in plain:
        found["name"] = plain["author"]
    return found


def as_object(record: object) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise Problem('a message must be a JSON object, such as {"content": "hello"}. Correct or remove it.')
    return record


def from_record(item: object, reading: Reading, origin: Origin = CHAT) -> Batch:
    """The record's message, if a person wrote it and it has any text."""
    record = as_object(item)
    values = {field: record[key] for field, key in layout(tuple(record)).items()}
    if "content" not in values:
        raise Problem('the message has no "content" or "message". Add it, or remove this record.')
    if (channel := fields.name(values.get("channel"))) is not None:
        origin = replace(origin, channel=channel)
    author, names = fields.name(values.get("author")), [values.get("name")]
    if profile := fields.section(record, "author"):  # As Discord's API and DiscordChatExporter give it.
        if reason := _why_not_chat(record, profile):
            reading.skipped[reason] += 1
            return Batch(origin, [])
        names = [profile.get(key) for key in ("name", "username", "nickname", "global_name")]
    if author is not None and author not in reading.names and any(names):
        reading.names[author] = [name for name in map(fields.title, names) if name]
    text = fields.text(values["content"])
    if not text.strip() and (profile or "name" in values):
        reading.hints.add(NO_INTENT)
    sent = times.seconds(values.get("ts"))
    edited = times.milliseconds(record.get("timestampEdited") or record.get("edited_timestamp")) if profile else 0
    message = Message(text, author, fields.snowflake(values.get("id")), sent, edited=edited)
    return if_any_text(message, reading, origin)


def if_any_text(message: Message, reading: Reading, origin: Origin = CHAT) -> Batch:
    if message.text.strip():
        return Batch(origin, [message])
    reading.skipped[WITHOUT_TEXT] += 1
    return Batch(origin, [])


def _why_not_chat(record: dict[str, Any], author: dict[str, Any]) -> str | None:
    kind = fields.keyword(record.get("type", "default"))
    is_discords_type = kind.isdigit() or "isBot" in author or "isPinned" in record  # Other programs have their own.
    if is_discords_type and kind not in _SPOKEN_TYPES:
        return SYSTEM_MESSAGES
    is_bot = fields.keyword(author.get("isBot", author.get("bot"))) in ("true", "1")
    return FROM_BOTS if is_bot or record.get("webhook_id") else None
