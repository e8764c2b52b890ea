"""Learning from files.

A file is read to its end into scratch space before any store is touched, so a bad one changes nothing. It is then
written in short transactions, so the bot is never locked out for long.
"""

import asyncio
import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

import orjson

from markovcord.folder import channel_id
from markovcord.policy import sifted
from markovcord.service.core import Service
from markovcord.service.query import map_stores
from markovcord.settings import Settings
from wordchain import formats
from wordchain.bulk.batching import in_shifts
from wordchain.bulk.columns import Columns
from wordchain.errors import InputError
from wordchain.formats import Kind, Mode, Origin
from wordchain.message import Message
from wordchain.storage import import_log, maintenance
from wordchain.storage.spill import SpillFile
from wordchain.storage.store import Store
from wordchain.text.cleaning import MAX_LENGTH, clean_all
from wordchain.text.tokens import EVENTS, TEXT, Tokeniser

Route = Callable[[Origin], int | str]
"""The channel that an origin's text goes to or, as a string, the reason why it is skipped."""

UNKNOWN_PLACE = 0
"""A message that was imported from elsewhere has that place as its thread, or this."""

_KNOWN = "already learned"


@dataclass
class Report:
    label: str = ""  # Names the import, to undo it.
    learned: int = 0
    channels: list[int] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    is_anonymous: bool = False  # Some of it has no author.


class Progress(NamedTuple):
    read: Callable[[int], None] = lambda size: None  # Bytes.
    staged: Callable[[int], None] = lambda total: None  # Messages.
    written: Callable[[int], None] = lambda count: None


@dataclass
class _Pile:
    """What one channel is to get."""

    tokeniser: Tokeniser
    name: str | None = None
    size: int = 0
    origins: set[int] = field(default_factory=set)  # Other channels whose message ids are in it.
    digest: Any = field(default_factory=hashlib.sha256)  # Stores remember it, so what goes into it must never change.


async def import_file(
    service: Service, server: int, path: Path, route: Route, mode: Mode = "lines", progress: Progress | None = None
) -> Report:
    job = _Import(service, server, progress or Progress())
    with closing(job.spool):
        await job.stage(path, mode, route)
        await job.write(path.name)
    return job.report


async def imports(service: Service, server: int, channels: list[int]) -> list[import_log.Import]:
    """What has been imported into these channels, oldest first."""
    found = await map_stores(
        service, [service.folder.store(server, channel) for channel in channels], import_log.imports
    )
    return list({entry.label: entry for entry in sorted(entry for some in found.values() for entry in some)}.values())


class _Import:
    def __init__(self, service: Service, server: int, progress: Progress) -> None:
        self._service, self._server, self._progress = service, server, progress
        self._piles: dict[int, _Pile] = {}
        self._stop = Event()
        self.spool: SpillFile[Columns] = SpillFile()
        self.report = Report()

    async def stage(self, path: Path, mode: Mode, route: Route) -> None:
        def read() -> None:
            for origin, messages in formats.read(
                path, mode=mode, skipped=self.report.skipped, progress=self._progress.read
            ):
                if self._stop.is_set():
                    return
                if isinstance(channel := route(origin), str):
                    self.report.skipped[channel] += len(messages)
                else:
                    self._stage(origin, channel, messages)

        reading = asyncio.create_task(asyncio.to_thread(read))
        try:
            await asyncio.shield(reading)
        finally:
            self._stop.set()
            await asyncio.wait([reading])

    def _stage(self, origin: Origin, channel: int, batch: list[Message]) -> None:
        tokeniser = EVENTS if origin.kind is Kind.EVENTS else TEXT
        source = UNKNOWN_PLACE if origin.channel is None else channel_id(origin.channel)
        if not (messages := self._learnable(origin.kind, Columns.of(batch))):
            return
        pile = self._piles.setdefault(channel, _Pile(tokeniser))
        if pile.tokeniser is not tokeniser:
            raise InputError("This file holds both text and events, which need a channel each.")
        if source == channel:
            pile.name = origin.name or (origin.channel if isinstance(origin.channel, str) else None)
        elif any(messages.id):
            messages.thread = [own or (id and source) for id, own in zip(messages.id, messages.thread, strict=True)]
            pile.origins |= {source} - {UNKNOWN_PLACE}
        pile.size += len(messages)
        pile.digest.update(orjson.dumps(list(messages.rows()))[1:-1] + b",")
        self.report.is_anonymous |= None in messages.author
        self.spool.add(channel, messages)

    def _learnable(self, kind: Kind, messages: Columns) -> Columns:
        """Those that have something to learn, cleaned."""
        skipped = self.report.skipped
        if kind in (Kind.CHAT, Kind.TEXT) and max(map(len, messages.text)) > MAX_LENGTH:
            fits = [len(text) <= MAX_LENGTH for text in messages.text]
            messages = sifted(messages, fits, skipped, f"longer than {MAX_LENGTH:,} characters")
        if kind is Kind.CHAT:
            is_chat = [not command for command in map(self._service.policy.is_command, messages.text)]
            messages = sifted(messages, is_chat, skipped, "bot commands")
        if kind is not Kind.EVENTS:
            messages.text, messages.cut = clean_all(messages.text)
        return sifted(messages, messages.text, skipped, "empty, or nothing but links, code or spoilers")

    async def write(self, name: str) -> None:
        from filelock import AsyncFileLock

        if not self._piles:
            return
        service, server = self._service, self._server
        digests = sorted(pile.digest.digest() for pile in self._piles.values())
        self.report.label = hashlib.sha256(b"".join(digests)).hexdigest()[:8]
        self._progress.staged(sum(pile.size for pile in self._piles.values()))
        service.settings.get(server)  # Fail now if the opt-outs cannot be read.
        service.folder.prepare(server)
        async with AsyncFileLock(service.folder.server(server) / "import.lock", mode=0o600):
            for channel, pile in self._piles.items():
                if (path := service.folder.store(server, channel)).exists():
                    await service.writer.write(path, lambda store, kind=pile.tokeniser: store.expect(kind))  # type: ignore[misc]
            if any(pile.origins for pile in self._piles.values()):
                await service.update(server, self._note_copies)
            for channel, pile in self._piles.items():
                await self._write_pile(channel, pile, name.encode(errors="replace").decode())

    def _note_copies(self, settings: Settings) -> None:
        for channel, pile in self._piles.items():
            for origin in map(str, pile.origins):
                settings.copies[origin] = sorted({channel, *settings.copies.get(origin, ())})

    async def _write_pile(self, channel: int, pile: _Pile, name: str) -> None:
        service, report = self._service, self.report
        path = service.folder.store(self._server, channel)

        def begin(store: Store) -> int | None:
            store.expect(pile.tokeniser)
            store.set_metadata("name", store.metadata("name") or pile.name)
            return import_log.begin(store, pile.digest.hexdigest(), report.label, name)

        def admitted(staged: Columns) -> Columns:
            self._progress.written(len(staged))
            messages = service.policy.admit(service.settings.get(self._server), staged, report.skipped)
            messages = messages.where(messages.text)
            report.skipped[_KNOWN] += len(messages)  # Until the store says otherwise.
            return messages

        def learn(parts: Iterator[Columns], store: Store) -> int:
            return store.learn(map(admitted, parts), batch=batch, merge_limit=0)

        def finish(store: Store) -> None:
            maintenance.merge_runs(store)
            import_log.finish(store, batch or 0)

        if (batch := await service.writer.write(path, begin, create=True)) is None:
            report.skipped["already imported"] += pile.size
            self._progress.written(pile.size)
            return
        report.channels.append(channel)
        for parts in in_shifts(self.spool.read(channel)):
            learned = await service.writer.write(path, partial(learn, parts))
            report.learned += learned
            report.skipped[_KNOWN] -= learned
        await service.writer.write(path, finish)
