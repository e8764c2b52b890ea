"""Tells which format a file is in, from its suffix and the start of its content.

Each table below is tried from the top, and gives a reader or, for a format that is known but not read, a refusal.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from wordchain.errors import Problem
from wordchain.formats.batches import Batch, Mode, Reading
from wordchain.formats.json_stream import JsonStream, TooLarge
from wordchain.formats.logs import chat_exporter, csv_log, irc, json_lines, records, telegram, whatsapp
from wordchain.formats.sources import CHUNK, CSV_SUFFIXES, JSON_LINES_SUFFIXES, JSON_SUFFIXES, TEXT_SUFFIXES, Source
from wordchain.formats.tables import markovify_model
from wordchain.formats.text import read_text

Reader = Callable[[Source, Reading], Iterator[Batch]]

_SAMPLE_LINES = 200
_CONVERT = 'Convert it to JSON Lines, with one {"content": "…"} for each message.'
_OR_PLAIN = "To learn each line as it stands, use `markovcord learn --plain`."


class Outline(NamedTuple):
    """The start of a JSON document."""

    opening: str  # Its first character.
    keys: set[str]  # Of an object, up to the one that holds the content.
    first: Any = None  # The first item of an array, or of an object's "messages".

    def first_has(self, *keys: str) -> bool:
        return isinstance(self.first, dict) and not self.first.keys().isdisjoint(keys)


_CONTENT_KEYS = {"chain", "state_size", "messages", "chats", "content"}

_JSON_FORMATS: list[tuple[Callable[[Outline], object], Reader | str]] = [
    (lambda json: json.keys & {"chain", "state_size"} or json.opening == '"', markovify_model.read),
    (lambda json: json.opening == "[" and json.first == [], markovify_model.read),
    (lambda json: json.first_has("sender_name", "senderName"), f"this is a Messenger or Instagram export. {_CONVERT}"),
    (lambda json: json.first_has("tweet", "full_text"), f"this is a Twitter archive. {_CONVERT}"),
    (lambda json: json.first_has("client_msg_id", "subtype"), f"this is a Slack export. {_CONVERT}"),
    (lambda json: "chats" in json.keys, telegram.read),
    (lambda json: "messages" in json.keys and json.first_has("text_entities", "from_id", "actor"), telegram.read),
    (lambda json: "messages" in json.keys and (isinstance(json.first, str) or json.first_has("string")), records.read),
    (lambda json: "messages" in json.keys, chat_exporter.read),
    (lambda json: "content" in json.keys, json_lines.read),
    (lambda json: json.opening == "[", records.read),
]

_SIGNATURES = {
    r"<(!doctype html|html)|={20,}\nGuild: ": "this is a page laid out for reading, not a chat log. "
    "Export the chat as JSON.",
    r"<\?xml ": f"this is XML. {_CONVERT}",
    r"\{\\rtf": "this is rich text. Save it as plain text.",
    r"window\.YTD\.": f"this is a Twitter archive. {_CONVERT}",
    r"WEBVTT\b|\d+\n[\d:]+,\d+ --> ": "these are subtitles. Take out the numbers and times first.",
    r"From \S+ \w{3} \w{3} .*\n[\w-]+: ": f"this is a mailbox. {_CONVERT}",
    r"PRAGMA \w+ ?=|BEGIN TRANSACTION;|CREATE TABLE \S+ \(|--\s+(--\s+)?\w+ (database )?dump": "this is a database "
    f"dump. {_CONVERT}",
}


def _most_lines(pattern: str, share: float = 0.8) -> Callable[[list[str]], bool]:
    return lambda lines: len(lines) >= 3 and sum(bool(re.match(pattern, line)) for line in lines) >= share * len(lines)


_LOG_FORMATS: list[tuple[Callable[[list[str]], bool], Reader | str]] = [
    (irc.is_log, irc.read),
    (
        whatsapp.is_saved_as_csv,
        f"this is a WhatsApp export that has been saved again as CSV. Import the original file. {_OR_PLAIN}",
    ),
    (whatsapp.is_log, whatsapp.read),
    (irc.is_colon_log, irc.read),
    (csv_log.is_log, csv_log.read),
]

_UNKNOWN_LAYOUTS = [
    (
        _most_lines(r"\W?(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\w{3} +\d\d?)\W{0,2}T?\d\d?:\d\d|\[\d\d?:\d\d:\d\d\]"),
        f"this is a log with a time on each line, but not one of IRC or WhatsApp. {_CONVERT}",
    ),
    (
        _most_lines(r".{1,40} — (Today at|Yesterday at|[\d/.-]{6,10},?) \d\d?:\d\d( ?[AP]M)?$", share=0.2),
        "this is chat copied from Discord's window. Export it with DiscordChatExporter, or use `train` in Discord.",
    ),
    (
        _most_lines(r'[^\t]+\t[^\t]+\t|.*"[,;]"[^"]*"[,;]"'),
        "this is a table. Name the messages' column Content in a header row, and end the file's name in .csv.",
    ),
]


def reader_for(source: Source, mode: Mode) -> Reader:
    """The reader for the file's format. Raises Problem for a format that has none."""
    if mode == "plain":
        return read_text
    head = source.head()
    if source.suffix in JSON_LINES_SUFFIXES and not head.lstrip().startswith("["):
        return json_lines.read
    if source.suffix in CSV_SUFFIXES:
        return csv_log.read
    if mode == "events" and source.suffix not in JSON_SUFFIXES:
        return read_text
    for signature, refusal in _SIGNATURES.items():
        if re.match(signature, head.lstrip(), re.IGNORECASE):
            raise Problem(f"{refusal} {_OR_PLAIN}")
    if source.suffix in JSON_SUFFIXES or _is_json(source, head):
        return _json_reader(source)
    lines = [line[:1000] for line in head.split("\n") if line.strip()][:_SAMPLE_LINES]
    for is_log, reader in _LOG_FORMATS:
        if is_log(lines):
            return _unless_refused(reader)
    for has_layout, refusal in _UNKNOWN_LAYOUTS:
        if mode == "lines" and has_layout(lines):
            raise Problem(f"{refusal} {_OR_PLAIN}")
    return read_text


def _unless_refused(reader: Reader | str) -> Reader:
    if isinstance(reader, str):
        raise Problem(reader)
    return reader


def _is_json(source: Source, head: str) -> bool:
    """A text file may well begin with some pasted JSON, so it takes a key that we know, or JSON that goes on."""
    if not re.match(r'\s*(\{\s*"|\[\s*[\[{"]|"[{\[])', head):
        return False
    if re.match(r'\s*(\[\s*)?\{\s*"|\s*\[\s*\[\s*\[\s*"', head):
        has_known_key = re.search(r'"(content|message|Contents|guild|state_size|___BEGIN__)"', head.lstrip()[:300])
        if has_known_key or source.suffix not in TEXT_SUFFIXES:
            return True
    stream = JsonStream(iter([head]))
    try:
        stream.skip()
        return stream.peek() in ("", "{")
    except Problem as problem:
        return "cut short" in problem.fault and len(head.encode()) > CHUNK // 2


def _json_reader(source: Source) -> Reader:
    outline = _outline(JsonStream(source.text(metered=False)))
    for matches, reader in _JSON_FORMATS:
        if matches(outline):
            return _unless_refused(reader)
    raise Problem(f"this is JSON, but not a chat log or a model that can be read. {_CONVERT}", "line 1")


def _outline(stream: JsonStream) -> Outline:
    opening, keys = stream.peek(), set()
    if opening == "[":
        return Outline(opening, set(), _first_item(stream))
    if opening == "{":
        for key in stream.keys():  # noqa: SIM118
            keys.add(key.lower())
            if key == "messages" and stream.peek() == "[":
                return Outline(opening, keys, _first_item(stream))
            if key.lower() in _CONTENT_KEYS:
                break
            stream.skip()
    elif opening != '"':
        raise Problem("this is not JSON. If it is text, end its name in .txt.", "line 1")
    return Outline(opening, keys)


def _first_item(stream: JsonStream) -> Any:
    """An item that is itself an array may be huge, so it is given as an empty one."""
    for _ in stream.items():
        try:
            return [] if stream.peek() == "[" else stream.small_value()
        except TooLarge:
            break
    return None
