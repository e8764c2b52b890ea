"""Discord's data package: one member's own messages, in a folder for each channel."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from wordchain.formats import fields
from wordchain.formats.batches import Batch, Kind, Origin
from wordchain.formats.csv_log import read_csv
from wordchain.formats.json_stream import read_object
from wordchain.formats.problems import blaming
from wordchain.formats.records import read_array
from wordchain.formats.sources import Source

CHANNEL = "channel.json"
LOGS = {"messages.json": read_array, "messages.csv": read_csv}
_DIRECT = ("1", "3", "dm", "groupdm")
_PRIVATE_THREADS = ("12", "privatethread", "guildprivatethread")
_THREADS = ("10", "11", "publicthread", "guildpublicthread", "announcementthread", "guildnewsthread")


def package_roots(files: Mapping[PurePath, Source]) -> set[PurePath]:
    """The folders that hold `Messages/<channel>/`, by any name, since Discord translates it."""
    return {path.parent.parent.parent for path in files if path.name in LOGS and path.with_name(CHANNEL) in files}


def read_package(files: Mapping[PurePath, Source], skipped: Counter[str]) -> Iterator[Batch]:
    accounts = [source for path, source in files.items() if path.name == "user.json" and len(path.parts) <= 2]
    author = fields.snowflake(_details(accounts[0]).get("id")) if accounts else None
    for path, log in files.items():
        if path.name not in LOGS or path.with_name(CHANNEL) not in files:
            continue
        channel = _details(files[path.with_name(CHANNEL)])
        origin, thread = _origin(channel)
        private = _why_private(channel)
        with blaming(log.label):
            for _, messages in LOGS[path.name](log, skipped):
                if not private:
                    yield Batch(origin, [message._replace(author=author, thread=thread) for message in messages])
                elif messages:
                    skipped[private] += len(messages)


def _details(source: Source) -> dict[str, Any]:
    with blaming(source.label):
        return read_object(source.text())


def _origin(channel: dict[str, Any]) -> tuple[Origin, int | None]:
    """Where the messages belong, and their thread if its parent is known."""
    own_id, server = fields.snowflake(channel.get("id")), fields.snowflake(fields.section(channel, "guild").get("id"))
    if fields.keyword(channel.get("type")) in _THREADS and (parent := fields.snowflake(channel.get("parent_id"))):
        return Origin(Kind.CHAT, parent, server), own_id
    return Origin(Kind.CHAT, own_id, server, fields.title(channel.get("name"))), None


def _why_private(channel: dict[str, Any]) -> str | None:
    kind = fields.keyword(channel.get("type"))
    if kind in _DIRECT or channel.get("recipients") or (channel.get("type") is None and not channel.get("guild")):
        return "direct messages"
    return "in private threads" if kind in _PRIVATE_THREADS else None
