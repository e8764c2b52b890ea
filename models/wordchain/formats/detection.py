"""Tells which format a file is in, from its content and its suffix, and hands it to that format's reader."""

import re
from collections import Counter
from collections.abc import Iterator

from wordchain.formats import records
from wordchain.formats.batches import Batch, Kind, Origin
from wordchain.formats.chat_exporter import read_chat_exporter
from wordchain.formats.csv_log import find_header, read_csv
from wordchain.formats.json_lines import read_json_lines
from wordchain.formats.json_stream import JsonStream
from wordchain.formats.markovify_model import read_model
from wordchain.formats.problems import Problem
from wordchain.formats.sources import Source
from wordchain.formats.text import Mode, read_text

_TEXT, _JSON_LINES, _CSV = {".txt", ".text", ".md", ".log"}, {".jsonl", ".ndjson"}, {".csv", ".tsv"}
SUFFIXES = {*_TEXT, *_JSON_LINES, *_CSV, ".json"}
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"|\s*\[\s*\[\s*\[\s*"')
_FOR_READING = re.compile(r"\s*<(!doctype html|html)|={20,}\nGuild: ", re.IGNORECASE)


def read_file(source: Source, mode: Mode, skipped: Counter[str]) -> Iterator[Batch]:
    head = source.head()
    if source.suffix in _JSON_LINES and not head.lstrip().startswith("["):
        return read_json_lines(source, skipped)
    if source.suffix in _CSV:
        return read_csv(source, skipped)
    if source.suffix in {".json", *_JSON_LINES}:
        return _read_json(source, mode, skipped)
    if mode == "lines":
        if _FOR_READING.match(head):
            raise Problem("this is a page laid out for reading, not a chat log. Export the chat as JSON.", "line 1")
        if _starts_like_a_json_format(source, head):
            return _read_json(source, mode, skipped)
        if (header := find_header(head.partition("\n")[0])) and len(records.layout(tuple(header.names))) > 2:
            return read_csv(source, skipped)
    return read_text(source, mode)


def _starts_like_a_json_format(source: Source, head: str) -> bool:
    """A text file may well begin with some pasted JSON, so there it takes one of the formats' keys as well."""
    known = re.search(r'"(content|message|Contents|guild|state_size|___BEGIN__)"', head.lstrip()[:300])
    return bool(_JSON_START.match(head) and (known or source.suffix not in _TEXT))


def _read_json(source: Source, mode: Mode, skipped: Counter[str]) -> Iterator[Batch]:
    stream = JsonStream(source.text(metered=False))
    model = Origin(Kind.EVENTS if mode == "events" else Kind.WALKS)
    if not stream.peek():
        raise Problem("the file is empty. Export or download it again.")
    if stream.peek() == "[":
        next(stream.items(), None)
        return read_model(source, model) if stream.peek() == "[" else records.read_array(source, skipped)
    if stream.peek() == "{":
        for key in stream.keys():  # noqa: SIM118
            if key in ("chain", "state_size"):
                return read_model(source, model)
            if key == "messages":
                return read_chat_exporter(source, skipped)
            if key.lower() == "content":
                return read_json_lines(source, skipped)
            stream.skip()
    raise Problem(
        "this is not a chat log or a model in JSON. Use DiscordChatExporter's JSON, a markovify model, "
        'or one {"content": "…"} on each line.',
        "line 1",
    )
