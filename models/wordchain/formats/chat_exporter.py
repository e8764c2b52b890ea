"""DiscordChatExporter's JSON."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from wordchain.formats import fields, records
from wordchain.formats.batches import Batch, Kind, Origin
from wordchain.formats.json_stream import JsonStream
from wordchain.formats.sources import Source

_PRIVATE = {
    "directtextchat": "direct messages",
    "directgrouptextchat": "direct messages",
    "guildprivatethread": "in private threads",
}
_THREADS = ("guildpublicthread", "guildnewsthread")
_SPOKEN = ("default", "reply", "0", "19")


def read_chat_exporter(source: Source, skipped: Counter[str]) -> Iterator[Batch]:
    header = _header(source)
    guild, channel = fields.section(header, "guild"), fields.section(header, "channel")
    server, own_id = fields.snowflake(guild.get("id")), fields.snowflake(channel.get("id"))
    origin, thread = Origin(Kind.CHAT, own_id, server, fields.title(channel.get("name"))), None
    kind = fields.keyword(channel.get("type"))
    if kind in _THREADS and (parent := fields.snowflake(channel.get("categoryId"))):
        origin, thread = Origin(Kind.CHAT, parent, server, fields.title(channel.get("category"))), own_id
    private = "direct messages" if str(guild.get("id")) == "0" else _PRIVATE.get(kind)

    def convert(record: dict[str, Any]) -> Batch:
        if reason := private or _unwanted(record):
            skipped[reason] += 1
            return Batch(origin, [])
        piece = records.from_record(record, skipped, origin)
        return Batch(origin, [message._replace(thread=thread) for message in piece.messages])

    stream = JsonStream(source.text())
    for _ in stream.member("messages"):
        yield from records.each_record(stream, convert)


def _header(source: Source) -> dict[str, Any]:
    """The guild and the channel, even if a tool has moved them after the messages."""
    stream, header = JsonStream(source.text(metered=False)), {}
    for key in stream.keys():  # noqa: SIM118
        if key in ("guild", "channel"):
            header[key] = stream.value()
        else:
            stream.skip()
        if len(header) == 2:
            break
    return header


def _unwanted(record: dict[str, Any]) -> str | None:
    if fields.keyword(record.get("type", "default")) not in _SPOKEN:
        return "system messages"
    return "from bots" if fields.keyword(fields.section(record, "author").get("isBot")) in ("true", "1") else None
