"""Telegram Desktop's JSON export, of one chat or of a whole account.

Message ids are left out, because Telegram numbers each chat from 1.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

from wordchain.formats.batches import DIRECT_MESSAGES, FROM_BOTS, SYSTEM_MESSAGES, Batch, Kind, Origin, Reading
from wordchain.formats.json_stream import JsonStream
from wordchain.formats.logs import fields, records, times
from wordchain.formats.sources import Source
from wordchain.message import Message

_MARKDOWN = {"spoiler": "||{}||", "pre": "```{}```", "phone": "", "bank_card": ""}
"""How to write the entities that must not be learned, so that cleaning takes them out."""


def read(source: Source, reading: Reading) -> Iterator[Batch]:
    stream = JsonStream(source.text())
    for key in stream.keys():  # noqa: SIM118
        if key == "messages":
            yield from records.each_item(stream, partial(_convert, reading, records.CHAT))
        elif key in ("chats", "left_chats"):
            for _ in stream.member("list", is_nested=True):
                for _ in stream.items():
                    yield from _chat_of_account(stream, reading)
        else:
            stream.skip()
    stream.end()


def _chat_of_account(stream: JsonStream, reading: Reading) -> Iterator[Batch]:
    """An account's export holds everything, so only its groups and channels are read."""
    header: dict[str, Any] = {}
    for key in stream.keys():  # noqa: SIM118
        if key != "messages":
            header[key] = stream.value()
        elif str(header.get("type")).endswith(("group", "channel")):
            origin = Origin(Kind.CHAT, fields.name(header.get("name")))
            yield from records.each_item(stream, partial(_convert, reading, origin))
        else:
            reading.skipped[DIRECT_MESSAGES] += sum(1 for _ in stream.values())


def _convert(reading: Reading, origin: Origin, item: object) -> Batch:
    record = records.as_object(item)
    if reason := _why_not_chat(record):
        reading.skipped[reason] += 1
        return Batch(origin, [])
    author = fields.name(record.get("from") or record.get("from_id"))
    sent = times.seconds(record.get("date_unixtime") or record.get("date"))
    return records.if_any_text(Message(_text(record.get("text")), author, None, sent), reading, origin)


def _why_not_chat(record: dict[str, Any]) -> str | None:
    if fields.keyword(record.get("type", "message")) != "message":
        return SYSTEM_MESSAGES
    if "forwarded_from" in record:
        return "forwarded messages"
    return FROM_BOTS if "via_bot" in record else None


def _text(value: object) -> str:
    """Formatted text is a list of strings and entities."""
    if not isinstance(value, list):
        return fields.text(value)
    entities = [piece if isinstance(piece, dict) else {"text": piece} for piece in value]
    return "".join(_MARKDOWN.get(str(it.get("type")), "{}").format(fields.text(it.get("text"))) for it in entities)
