"""Each server's journal of deletes, edits and erasures: an append-only file of ids and times, with no text.

A record is written the moment that its event is heard, before any store is touched. So the event survives a locked
store and a crash, and an import that comes later, in any process, can tell which of its messages are out of date.
"""

import struct
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import IntEnum
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from markovcord.folder import DataFolder
from markovcord.service.health import Health
from wordchain.bulk.columns import Columns
from wordchain.errors import StoreError
from wordchain.storage.schema import reporting

ANY_CHANNEL = 0
"""Stands for the channel of a message when that is not known."""

# Versions that are no edit's time.
DELETED = (1 << 63) - 1
MISSING = DELETED - 1  # Left out of a history page. It is learned again if a later page has it.
_TEXT_ERASED = 0  # The record has no id.
CHANNEL_DELETED = -1  # The record's id is that of the channel or the thread.

_MAGIC = b"mkvjrnl1"  # Its last byte is the format version.
_HEADER = struct.Struct("<8sqq8x")
_RECORD = np.dtype([("id", "<i8"), ("version", "<i8"), ("channel", "<i8"), ("time", "<f8")])
_RECORDS_AT_ONCE = 20_000

Records = NDArray[Any]


class Retraction(NamedTuple):
    """Every version of a message before this one is out of date."""

    id: int
    version: int  # The time of an edit in milliseconds, DELETED or MISSING.
    channel: int


class Erased(IntEnum):
    """An erasure that names no message id. It stands in a record's version, where release 0.2.0 passes over it."""

    STORE = -2
    IMPORT = -3
    ROW = -4
    MEMBER = -5


class ErasureRecord(NamedTuple):
    key: int  # Which import, row or member.
    kind: Erased
    store: int  # Which store. It stands in the place of the channel, and is negative so as to match none.
    time: float  # It tells two records apart, but not which came first: clocks get set back.


class _Header(NamedTuple):
    applied: int = 0  # This many records have reached the stores.
    heard_until: int = 0


def sources_of(copies: Mapping[str, list[int]], channel: int) -> set[int] | None:
    """The channels whose records concern a channel's store, given where messages were imported. None for all."""
    if channel in copies.get(str(ANY_CHANNEL), ()):
        return None
    return {channel, ANY_CHANNEL, *(int(source) for source, holders in copies.items() if channel in holders)}


class Journal:
    """Writes happen on the event loop, and take microseconds. The queries may be run on any thread."""

    def __init__(self, folder: DataFolder, health: Health) -> None:
        self._folder, self._health = folder, health
        self._pending: dict[int, dict[int, int]] = {}
        self._known: dict[int, int] = {}  # By server, how many records this process has replayed or written.
        self._unsaved: dict[int, bytes] = {}

    def path(self, server: int) -> Path:
        return self._folder.server(server) / "journal.bin"

    # On the way to the stores

    def pending(self, server: int) -> dict[int, int]:
        """By message id, the latest version of each retraction that has yet to reach the stores."""
        return self._pending.setdefault(server, {})

    def retract(self, server: int, retractions: Collection[Retraction]) -> None:
        self.hold(server, retractions)
        if total := self._append(server, retractions):
            self._known[server] = total

    def recover(self, server: int) -> list[Retraction]:
        """On the first call for a server, the retractions that an earlier process may not have applied."""
        if server in self._known:
            return []
        self._known[server], found = 0, []
        try:
            self._known[server] = self._header(server).applied
            for records in self._read(server, self._known[server]):
                self._known[server] += len(records)
                found += [Retraction(*row[:3]) for row in records[records["version"] > 0].tolist()]
        except StoreError as error:
            self._health.report(error.path, error)
        self.hold(server, found)
        return found

    def mark_applied(self, server: int) -> None:
        if self._pending.pop(server, None):  # Not emptied, since a question may still be reading an older snapshot.
            self._update_header(server, applied=self._known[server])

    def hold(self, server: int, retractions: Iterable[Retraction]) -> None:
        """Count these as pending, without recording them."""
        pending = self.pending(server)
        for id, version, _ in retractions:
            pending[id] = max(version, pending.get(id, 0))

    # Erasures, which find their own way to the stores

    def messages_erased(self, server: int, channel: int, ids: Iterable[int]) -> None:
        self._append(server, [Retraction(id, DELETED, channel) for id in ids])

    def text_erased(self, server: int, channel: int) -> None:
        self._append(server, [Retraction(0, _TEXT_ERASED, channel)])

    def channel_deleted(self, server: int, channel: int, thread: int | None) -> None:
        self._append(server, [Retraction(thread or channel, CHANNEL_DELETED, channel)])

    def erased(self, server: int, store: int, kind: Erased, keys: Iterable[int]) -> list[ErasureRecord]:
        now = time.time()
        if records := [ErasureRecord(key, kind, store, now) for key in keys]:
            self._append_records(server, records)
        return records

    # Queries

    def erasures(self, server: int) -> list[ErasureRecord]:
        rows = self._matching(server, lambda records: np.isin(records["version"], list(Erased)))
        return [ErasureRecord(key, Erased(kind), store, at) for key, kind, store, at in rows]

    def still_current(self, server: int, channel: int, messages: Columns, *, just_fetched: bool = False) -> list[bool]:
        """For each message, whether it, its thread and the channel have not since been deleted, nor it edited."""
        if not self.path(server).exists():
            return [True] * len(messages)
        wanted = np.array([channel, *filter(None, {*messages.id, *messages.thread})], np.int64)
        latest: dict[int | None, int] = {}
        deleted_channels = set()
        for id, version, _, _ in self._matching(server, lambda records: np.isin(records["id"], wanted)):
            if version == CHANNEL_DELETED:
                deleted_channels.add(id)
            elif version != MISSING or not just_fetched:
                latest[id] = max(version, latest.get(id, 0))
        if channel in deleted_channels:
            return [False] * len(messages)
        rows = zip(messages.id, messages.thread, messages.edited, strict=True)
        return [thread not in deleted_channels and edited >= latest.get(id, edited) for id, thread, edited in rows]

    def retractions(
        self, server: int, channels: Collection[int] | None, *, applied_only: bool
    ) -> Iterator[list[Retraction]]:
        """In batches, every delete and edit: of these channels or, with None, of all."""
        applied = self._header(server).applied
        for start, records in zip(count(0, _RECORDS_AT_ONCE), self._read(server), strict=False):
            is_wanted = (records["id"] != 0) & (records["version"] >= CHANNEL_DELETED)
            if applied_only:
                is_wanted[max(0, applied - start) :] = False
            if channels is not None:
                is_wanted &= np.isin(records["channel"], list(channels))
            if is_wanted.any():
                yield [Retraction(*row[:3]) for row in records[is_wanted].tolist()]

    def takes_back(self, server: int, since: int, channels: Collection[int] | None, newest_id: int) -> bool:
        """Whether a record after the first `since` may concern messages up to that id, of these channels or of any."""
        unsaved = np.frombuffer(self._unsaved.get(server, b""), _RECORD)
        saved = self.length(server) - len(unsaved)
        for records in chain(self._read(server, since), [unsaved[max(0, since - saved) :]]):
            concerns = (records["version"] <= _TEXT_ERASED) | (records["id"] <= newest_id)
            if channels is not None:
                concerns &= np.isin(records["channel"], list(channels)) | np.isin(records["version"], list(Erased))
            if concerns.any():
                return True
        return False

    def is_channel_deleted(self, server: int, channel: int) -> bool:
        """`channel` may be a thread."""
        return any(self._matching(server, lambda it: (it["id"] == channel) & (it["version"] == CHANNEL_DELETED)))

    def last_erased(self, server: int, channel: int) -> float:
        """The Unix time when text was last taken back there, or 0. After `forget #channel`, an export is welcome."""
        chunks = (it["time"][np.isin(it["channel"], [channel, ANY_CHANNEL])] for it in self._read(server))
        return max((float(times.max(initial=0)) for times in chunks), default=0.0)

    def heard_until(self, server: int) -> int:
        """A message id up to which every opt-out typed in the server has been heard, or 0."""
        with suppress(StoreError):
            return self._header(server).heard_until
        return 0

    def set_heard_until(self, server: int, id: int) -> None:
        self._update_header(server, heard_until=id)

    # The file

    def length(self, server: int) -> int:
        """The number of records, with those that the disk has yet to take."""
        size = len(self._unsaved.get(server, b""))
        with suppress(OSError):
            size += max(0, self.path(server).stat().st_size - _HEADER.size)
        return size // _RECORD.itemsize

    def save(self) -> None:
        """Try again to write the records that the disk would not take."""
        for server in list(self._unsaved):
            self._append(server, [])

    def _append(self, server: int, retractions: Iterable[Retraction]) -> int | None:
        now = time.time()
        return self._append_records(server, [(*retraction, now) for retraction in retractions])

    def _append_records(self, server: int, records: Sequence[tuple[int, int, int, float]]) -> int | None:
        """Returns the number of records in the file, or None if it could not be written."""
        path, fresh = self.path(server), np.array(records, _RECORD).tobytes()
        self._unsaved[server] = self._unsaved.get(server, b"") + fresh
        with suppress(StoreError), self._health.watching(path), reporting(path):
            self._prepare(server)
            with path.open("ab") as file:
                if torn := (file.tell() - _HEADER.size) % _RECORD.itemsize:
                    file.truncate(file.tell() - torn)
                file.write(self._unsaved[server])
            del self._unsaved[server]
            return (path.stat().st_size - _HEADER.size) // _RECORD.itemsize
        return None

    def _update_header(self, server: int, **fields: int) -> None:
        """If this fails, the only cost is some repeated work after a restart."""
        path = self.path(server)
        with suppress(StoreError), self._health.watching(path), reporting(path):
            header = self._prepare(server)._replace(**fields)
            with path.open("r+b") as file:
                file.write(_HEADER.pack(_MAGIC, *header))

    def _prepare(self, server: int) -> _Header:
        path = self.path(server)
        if not path.exists() or path.stat().st_size < _HEADER.size:
            self._folder.prepare(server)
            path.touch(0o600)
            with path.open("r+b") as file:
                file.write(_HEADER.pack(_MAGIC, *_Header()))
        return self._header(server)

    def _header(self, server: int) -> _Header:
        path = self.path(server)
        with reporting(path), suppress(FileNotFoundError, NotADirectoryError), path.open("rb") as file:
            if len(data := file.read(_HEADER.size)) == _HEADER.size:
                magic, applied, heard_until = _HEADER.unpack(data)
                if magic != _MAGIC or applied < 0:
                    raise StoreError(path, "the journal is damaged, or from a later release. Restore it, or delete it")
                return _Header(applied, heard_until)
        return _Header()

    def _read(self, server: int, start: int = 0) -> Iterator[Records]:
        path = self.path(server)
        self._header(server)
        with reporting(path), suppress(FileNotFoundError, NotADirectoryError), path.open("rb") as file:
            file.seek(min(_HEADER.size + start * _RECORD.itemsize, path.stat().st_size))
            while data := file.read(_RECORDS_AT_ONCE * _RECORD.itemsize):
                yield np.frombuffer(data, _RECORD, len(data) // _RECORD.itemsize)

    def _matching(self, server: int, test: Callable[[Records], Records]) -> Iterator[tuple[int, int, int, float]]:
        for records in self._read(server):
            yield from records[test(records)].tolist()
