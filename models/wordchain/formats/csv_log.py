"""Chat logs in CSV: DiscordChatExporter's, old and new, and those of older data packages."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from wordchain.formats import fields, limits, records
from wordchain.formats.batches import Batch, Kind, Origin
from wordchain.formats.problems import Problem
from wordchain.formats.sources import Source

_TITLE_ROWS = 20
_CHANNEL_ID = re.compile(r"\[([0-9]+)\]")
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


def read_csv(source: Source, skipped: Counter[str]) -> Iterator[Batch]:
    channel_ids = _CHANNEL_ID.findall(source.path.name)
    origin = Origin(Kind.CHAT, fields.snowflake(channel_ids[-1]) if channel_ids else None)
    for line, record in _rows(source):
        try:
            batch = records.from_record(record, skipped, origin)
        except Problem as problem:
            raise problem.at(f"line {line:,}") from None
        if not batch.messages:
            continue
        if source.path.name.startswith("Direct Messages - "):
            skipped["direct messages"] += 1
        elif _SYSTEM_MESSAGE.fullmatch(batch.messages[0].text):
            skipped["system messages"] += 1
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
        for text in islice(chain.from_iterable(block for _, block in source.line_blocks()), header.line, None):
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
