"""An export's manifest, and reading an export by it."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from wordchain.errors import Problem, naming_file
from wordchain.formats.batches import Batch, Kind, Origin
from wordchain.formats.json_stream import read_object
from wordchain.formats.logs import fields
from wordchain.formats.sources import Source
from wordchain.formats.tables.markovify_model import read_model

NAME = "manifest.json"
VERSION = 1
_KINDS = {"text": Kind.WALKS, "events": Kind.EVENTS}
_CHANGED = "Export again, and import the zip unchanged."


def table_name(channel: int) -> str:
    return f"{channel}.json"


def channel_entry(channel: int, name: str | None, events: bool, messages: int) -> dict[str, Any]:
    return {"id": str(channel), "name": name, "kind": "events" if events else "text", "messages": messages}


def encode(server: int, channels: list[dict[str, Any]], last_erasure: float) -> str:
    messages = sum(channel["messages"] for channel in channels)
    content = {"format_version": VERSION, "server": str(server), "messages": messages, "channels": channels}
    if last_erasure:
        content["last_erasure"] = last_erasure
    return json.dumps(content, indent=2) + "\n"


def export_roots(files: Mapping[PurePath, Source]) -> set[PurePath]:
    return {path.parent for path, source in files.items() if path.name == NAME and _is_ours(source)}


def belongs(path: PurePath) -> bool:
    """Whether a file beside a manifest is part of the export."""
    return path.name == NAME or re.fullmatch(r"[0-9]+\.json", path.name) is not None


def read_export(files: Mapping[PurePath, Source]) -> Iterator[Batch]:
    source = files[PurePath(NAME)]
    with naming_file(source.label):
        tables = list(_tables(read_object(source.text()), files))
    for table, origin in tables:
        with naming_file(table.label):
            yield from read_model(table, origin)


def _is_ours(source: Source) -> bool:
    with naming_file(source.label):
        head = source.head()
    return '"format_version"' in head or '"channels"' in head


def _tables(manifest: dict[str, Any], files: Mapping[PurePath, Source]) -> Iterator[tuple[Source, Origin]]:
    version, channels = fields.snowflake(manifest.get("format_version")), manifest.get("channels")
    if version and version > VERSION:
        raise Problem(f"the export has format version {version}, and this release reads {VERSION}. Upgrade markovcord.")
    if not version or not isinstance(channels, list):
        raise Problem(f'"format_version" or "channels" is missing. {_CHANGED}')
    server, unread = fields.snowflake(manifest.get("server")), dict(files)
    last_erasure = manifest.get("last_erasure")
    if not isinstance(last_erasure, int | float) or not last_erasure > 0:
        last_erasure = 0
    for number, entry in enumerate(channels, 1):
        if not isinstance(entry, dict) or str(entry.get("kind")) not in _KINDS:
            raise Problem(f'"kind" must be "text" or "events". {_CHANGED}', f"channel {number}")
        channel = fields.snowflake(entry.get("id")) or 0
        if (table := unread.pop(PurePath(table_name(channel)), None)) is None:
            raise Problem(f"{table_name(channel)} is missing or listed twice. {_CHANGED}", f"channel {number}")
        yield table, Origin(_KINDS[entry["kind"]], channel, server, fields.title(entry.get("name")), last_erasure)
