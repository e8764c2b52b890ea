"""Writes a server's model as a zip of count tables, whole or in parts."""

import io
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from typing import IO, BinaryIO, NamedTuple

from wordchain.bulk.batching import pipelined
from wordchain.errors import WordchainError
from wordchain.formats.tables import manifest
from wordchain.formats.tables.count_table import Numbered, numbered, write_table
from wordchain.message import EVENT_SEPARATOR
from wordchain.storage.spill import SpillFile

_FULL = 0.93  # Parts are aimed at this share of their limit, so that few need a second try.
_QUICK_TO_DRAFT = 1_000_000  # Characters.


@dataclass(frozen=True)
class ExportChannel:
    id: int
    name: str | None
    events: bool
    texts: Callable[[], Iterator[list[str]]]  # The stored messages, in batches.

    def batches(self) -> Iterator[Numbered]:
        """The messages that are not blank. Their words are numbered while the next are read."""
        nonblank = (list(filter(None if self.events else str.strip, batch)) for batch in self.texts())
        return pipelined(partial(numbered, separator=EVENT_SEPARATOR if self.events else None), filter(None, nonblank))


_Table = tuple[ExportChannel, Iterator[Numbered]]  # A channel, and some or all of its messages.


class TooManyParts(WordchainError):
    """The export does not fit in the parts allowed."""


def write_export(target: IO[bytes], server: int, channels: Sequence[ExportChannel], last_erasure: float = 0) -> int:
    """Write one zip, and return the number of messages in it.

    `last_erasure` is the time of the latest erasure that the texts reflect. An import can tell by it if they are stale.
    """
    return _write_zip(target, server, ((channel, channel.batches()) for channel in channels), last_erasure)


def _write_zip(target: IO[bytes], server: int, tables: Iterable[_Table], last_erasure: float) -> int:
    entries = []
    # Level 4 takes two fifths of the default's time, for a file that is 6% larger.
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive:
        for channel, batches in tables:
            if first := next(batches, None):
                # `open` gives a fixed date, so the same messages give the same bytes.
                with archive.open(manifest.table_name(channel.id), "w", force_zip64=True) as table:
                    messages = write_table(table, chain([first], batches))
                entries.append(manifest.channel_entry(channel.id, channel.name, channel.events, messages))
        with archive.open(manifest.NAME, "w") as file:
            file.write(manifest.encode(server, entries, last_erasure).encode())
    return sum(entry["messages"] for entry in entries)


def markovify_json(channel: ExportChannel) -> str:
    """The channel's table alone."""
    table = io.BytesIO()
    write_table(table, channel.batches())
    return table.getvalue().decode()


def write_export_parts(
    open_part: Callable[[], BinaryIO],
    server: int,
    channels: Sequence[ExportChannel],
    last_erasure: float = 0,
    *,
    part_bytes: int,
    max_parts: int,
) -> int:
    """Write zips that each import alone, and return the number of messages in them all.

    The caller closes the parts, and discards those already written if TooManyParts is raised.
    """
    with closing(_Snapshot()) as snapshot, tempfile.TemporaryFile() as draft:
        snapshot.take(channels)
        total = snapshot.messages

        def drafted(start: int, count: int) -> int:
            draft.seek(0)
            draft.truncate()
            _write_zip(draft, server, snapshot.tables(start, start + count), last_erasure)
            return draft.tell()

        # A character of chat makes a little under a byte of zip. Start from that, and correct it by each draft.
        start, count = 0, total
        if snapshot.characters > max(_QUICK_TO_DRAFT, 1.3 * part_bytes):
            count = total * part_bytes // snapshot.characters + 1
        while (size := drafted(0, count)) < part_bytes / 2 and count < total:
            count = min(total, 2 * count)
        for parts_left in range(max_parts, 0, -1):
            tries = 1  # Each try cuts deeper: in repetitive text, half the messages make most of the table.
            while size > part_bytes and count > 1:
                count = max(1, int(count * (_FULL * part_bytes / size) ** tries))
                size, tries = drafted(start, count), tries + 1
            if size > part_bytes or _cannot_fit(snapshot, start, count, parts_left):
                break
            draft.seek(0)
            shutil.copyfileobj(draft, open_part())
            start += count
            if start == total:
                return total
            count = min(total - start, int(count * min(2, _FULL * part_bytes / size)) + 1)
            size = drafted(start, count)
    raise TooManyParts(f"The export does not fit in {max_parts} files of {part_bytes:,} bytes.")


def _cannot_fit(snapshot: "_Snapshot", start: int, count: int, parts_left: int) -> bool:
    """Whether, going by this part, the rest would need twice the parts that are left."""
    if parts_left == 1:
        return start + count < snapshot.messages
    return snapshot.length(start, snapshot.messages) > 2 * parts_left * snapshot.length(start, start + count)


class _Block(NamedTuple):
    """Some consecutive messages of one channel."""

    channel: ExportChannel
    start: int
    stop: int
    characters: int


class _Snapshot:
    """A numbered copy of the messages, so that the parts agree even while the bot goes on learning."""

    def __init__(self) -> None:
        self.messages = self.characters = 0
        self._blocks: list[_Block] = []
        self._batches: SpillFile[Numbered] = SpillFile()

    def take(self, channels: Sequence[ExportChannel]) -> None:
        for channel in channels:
            for batch in channel.batches():
                block = _Block(channel, self.messages, self.messages + batch.messages, batch.characters)
                self._batches.add(block.start, batch)
                self._blocks.append(block)
                self.messages, self.characters = block.stop, self.characters + block.characters

    def length(self, start: int, stop: int) -> int:
        """Roughly how many characters these messages have."""
        return sum(
            block.characters * (min(stop, block.stop) - max(start, block.start)) // (block.stop - block.start)
            for block in self._within(start, stop)
        )

    def tables(self, start: int, stop: int) -> list[_Table]:
        """The channels that these messages are in, with only these messages."""

        def read(blocks: list[_Block]) -> Iterator[Numbered]:
            for block in blocks:
                for batch in self._batches.read(block.start):
                    yield batch.part(max(start - block.start, 0), stop - block.start)

        by_channel = groupby(self._within(start, stop), lambda block: block.channel)
        return [(channel, read(list(blocks))) for channel, blocks in by_channel]

    def close(self) -> None:
        self._batches.close()

    def _within(self, start: int, stop: int) -> Iterator[_Block]:
        return (block for block in self._blocks if block.start < stop and block.stop > start)
