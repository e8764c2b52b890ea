"""DiscordChatExporter's JSON."""

from collections.abc import Iterator
from typing import Any

from wordchain.formats.batches import DIRECT_MESSAGES, PRIVATE_THREADS, Batch, Kind, Origin, Reading
from wordchain.formats.json_stream import JsonStream
from wordchain.formats.logs import fields, records
from wordchain.formats.sources import Source

_PRIVATE = {
    "directtextchat": DIRECT_MESSAGES,
    "directgrouptextchat": DIRECT_MESSAGES,
    "guildprivatethread": PRIVATE_THREADS,
}
_THREADS = ("guildpublicthread", "guildnewsthread")


def read(source: Source, reading: Reading) -> Iterator[Batch]:
    header = _header(source)
    guild, channel = fields.section(header, "guild"), fields.section(header, "channel")
    server, own_id = fields.snowflake(guild.get("id")), fields.snowflake(channel.get("id"))
    origin, thread = Origin(Kind.CHAT, own_id, server, fields.title(channel.get("name"))), None
    kind = fields.keyword(channel.get("type"))
    if kind in _THREADS and (parent := fields.snowflake(channel.get("categoryId"))):
        origin, thread = Origin(Kind.CHAT, parent, server, fields.title(channel.get("category"))), own_id
    private = DIRECT_MESSAGES if str(guild.get("id")) == "0" else _PRIVATE.get(kind)

    def convert(record: object) -> Batch:
        if private:
            reading.skipped[private] += 1
            return Batch(origin, [])
        piece = records.from_record(record, reading, origin)
        return Batch(origin, [message._replace(thread=thread) for message in piece.messages])

    stream = JsonStream(source.text())
    for _ in stream.member("messages"):
        yield from records.each_item(stream, convert)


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
