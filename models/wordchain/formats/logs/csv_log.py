"""Chat logs in CSV: DiscordChatExporter's, old and new, and those of older data packages."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from wordchain.errors import Problem
from wordchain.formats import limits
from wordchain.formats.batches import DIRECT_MESSAGES, SYSTEM_MESSAGES, Batch, Kind, Origin, Reading
from wordchain.formats.logs import fields, records
from wordchain.formats.sources import Source

_TITLE_ROWS = 20
# The exporter names a file `Server - Category - channel [id].csv`. When it is attached to a message, Discord turns the
# spaces into underscores and drops the brackets.
_CHANNEL_ID = re.compile(r"(?<=\[)[0-9]+(?=\])|(?<![0-9])[0-9]{17,19}(?![0-9])")
_DIRECT = re.compile(r"Direct[ _]Messages[ _]-", re.IGNORECASE)
_SYSTEM_MESSAGE = re.compile(  # DiscordChatExporter's words for them. Its CSV has no column for the type.
    r"Joined the server\.|Pinned a message\.|Started a thread\.|Changed the channel (icon\.|name[.:].*)"
    r"|Left the group\.|(Added .+ to|Removed .+ from) the group\.|Started a call( that lasted .+)?\."
)


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def find_header(head: str) -> Header | None:
    """The row that names a content column, which may come after a few rows of titles."""
    candidates = [
        Header(number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
        for number, line in enumerate(head.split("\n")[:_TITLE_ROWS], 1)
        for delimiter in ",;\t|"
    ]
    found = [header for header in candidates if "content" in records.layout(tuple(header.names))]
    return max(found, key=lambda header: len(records.layout(tuple(header.names))), default=None)


def is_log(lines: list[str]) -> bool:
    """Whether a file that is not named as CSV starts with an unmistakable header."""
    header = find_header(lines[0]) if lines else None
    return header is not None and len(records.layout(tuple(header.names))) > 2


def read(source: Source, reading: Reading) -> Iterator[Batch]:
    channel_ids = _CHANNEL_ID.findall(source.path.name)
    origin = Origin(Kind.CHAT, fields.snowflake(channel_ids[-1]) if channel_ids else None)
    is_direct = _DIRECT.search(source.path.name)
    for line, record in _rows(source):
        try:
            batch = records.from_record(record, reading, origin)
        except Problem as problem:
            raise problem.at(f"line {line:,}") from None
        for message in batch.messages:
            if is_direct:
                reading.skipped[DIRECT_MESSAGES] += 1
            elif _SYSTEM_MESSAGE.fullmatch(message.text):
                reading.skipped[SYSTEM_MESSAGES] += 1
            else:
                yield batch


def _rows(source: Source) -> Iterator[tuple[int, dict[str, str]]]:
    header = find_header(source.head())
    if header is None:
        raise Problem("no column is named Content. Add a header row that names the messages' column.", "line 1")
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE))
    row_length = 0

    def lines() -> Iterator[str]:
        nonlocal row_length
        for text in islice(source.lines(), header.line, None):
            if (row_length := row_length + len(text) + 1) > limits.LINE:
                raise csv.Error
            yield text + "\n"

    reader = csv.reader(lines(), delimiter=header.delimiter, skipinitialspace=True, strict=True)
    needed = 1 + max(map(header.names.index, records.layout(tuple(header.names)).values()))
    line = header.line + 1
    try:
        for row in reader:
            if any(map(str.strip, row)) and row != header.names:
                if len(row) < needed or any(row[len(header.names) :]):
                    fault = f"the row has {len(row)} columns and the header {len(header.names)}. Correct or remove it."
                    raise Problem(fault, f"line {line:,}")
                yield line, dict(zip(header.names, row, strict=False))
            line, row_length = header.line + reader.line_num + 1, 0
    except csv.Error:
        fault = "a quoted value is cut short, too long or wrongly closed. Correct it, or export the file again."
        raise Problem(fault, f"line {line:,}") from None
