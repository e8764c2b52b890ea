"""Discord's data package: one member's own messages, in a folder for each channel."""

from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from wordchain.errors import Problem, naming_file
from wordchain.formats.batches import DIRECT_MESSAGES, EMPTY_FILES, PRIVATE_THREADS, Batch, Kind, Origin, Reading
from wordchain.formats.json_stream import read_object
from wordchain.formats.logs import csv_log, fields, records
from wordchain.formats.sources import Source

CHANNEL = "channel.json"
LOGS = {"messages.json": records.read, "messages.csv": csv_log.read}
_DIRECT = ("1", "3", "dm", "groupdm")
_PRIVATE_THREADS = ("12", "privatethread", "guildprivatethread")
_THREADS = ("10", "11", "publicthread", "guildpublicthread", "announcementthread", "guildnewsthread")


def package_roots(files: Mapping[PurePath, Source]) -> set[PurePath]:
    """The folders that hold `Messages/<channel>/`, or `Account/user.json`. Discord translates those folders' names."""
    accounts = [path for path in files if path.name == "user.json" and len(path.parts) > 1]
    return {path.parent.parent.parent for path in _logs(files)} | {
        path.parent.parent
        for path in accounts
        if path.parent.name == "Account" or path.parent.with_name("README.txt") in files
    }


def read_package(files: Mapping[PurePath, Source], reading: Reading) -> Iterator[Batch]:
    if not (logs := _logs(files)):
        raise Problem("this Discord data package has no messages. Request your data again, with Messages ticked.")
    accounts = [source for path, source in files.items() if path.name == "user.json" and len(path.parts) <= 2]
    author = fields.snowflake(_details(accounts[0]).get("id")) if accounts else None
    for path, log in logs.items():
        channel = _details(files[path.with_name(CHANNEL)])
        origin, thread = _origin(channel)
        private = _why_private(channel)
        with naming_file(log.label):
            if log.is_empty():
                reading.skipped[EMPTY_FILES] += 1
                continue
            for _, messages in LOGS[log.path.name](log, reading):
                if not private:
                    yield Batch(origin, [message._replace(author=author, thread=thread) for message in messages])
                elif messages:
                    reading.skipped[private] += len(messages)


def _logs(files: Mapping[PurePath, Source]) -> dict[PurePath, Source]:
    return {path: log for path, log in files.items() if log.path.name in LOGS and path.with_name(CHANNEL) in files}


def _details(source: Source) -> dict[str, Any]:
    with naming_file(source.label):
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
        return DIRECT_MESSAGES
    return PRIVATE_THREADS if kind in _PRIVATE_THREADS else None
