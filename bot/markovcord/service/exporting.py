"""Work that reads whole stores: exports and evaluation. It runs beside the pool, a batch at a time."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import ExitStack, asynccontextmanager, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import BinaryIO, TypeVar, cast

from markovcord.folder import channel_of
from markovcord.service import erasure, members
from markovcord.service.core import Service
from markovcord.service.heavy_work import Job
from markovcord.service.journal import sources_of
from markovcord.service.replay import replay_journal
from markovcord.settings import Settings
from wordchain.bulk.worker import Worker
from wordchain.errors import InputError
from wordchain.formats import ExportChannel, write_export, write_export_parts
from wordchain.storage.schema import reporting
from wordchain.storage.store import Store
from wordchain.text.blocklist import Blocklist
from wordchain.text.tokens import EVENTS

T = TypeVar("T")

Names = dict[int, str | None]
"""Channels, each with its name if that is known better than its store knows it."""

_SMALL = 4 << 20  # Bytes of stores.
_TRIES = 5
_OVERTAKEN = "Some of the export's text was deleted, edited or erased before it could be handed over. Export again."


@dataclass
class Export:
    check: Callable[[], None]  # Raises InputError if any of its text has been taken back since.
    messages: int = 0
    parts: list[BinaryIO] = field(default_factory=list)


async def export_to(service: Service, server: int, names: Names, file: BinaryIO) -> int:
    """Write one zip, and return the number of messages in it."""

    def write(stamp: float, channels: list[ExportChannel]) -> int:
        file.seek(0)
        file.truncate()
        return write_export(file, server, channels, stamp)

    return (await _export(service, server, names, write)).messages


@asynccontextmanager
async def export_in_parts(
    service: Service, server: int, names: Names, *, part_bytes: int, max_parts: int
) -> AsyncIterator[Export]:
    """An export in temporary files that each import alone. Raises TooManyParts if it does not fit."""
    parts: list[BinaryIO] = []
    with ExitStack() as files:

        def open_part() -> BinaryIO:
            service.heavy_work.jobs[server].pause()
            file = files.enter_context(TemporaryFile())
            parts.append(cast(BinaryIO, getattr(file, "file", file)))  # On Windows, it is a wrapper around the file.
            return parts[-1]

        def write(stamp: float, channels: list[ExportChannel]) -> int:
            files.close()
            parts.clear()
            count = write_export_parts(open_part, server, channels, stamp, part_bytes=part_bytes, max_parts=max_parts)
            for part in parts:
                part.seek(0)
            return count

        with reporting(Path(gettempdir())):
            export = await _export(service, server, names, write)
        export.parts = parts
        yield export


async def with_texts(
    service: Service,
    server: int,
    names: Names,
    work: Callable[[list[ExportChannel]], T],
    newest: dict[int, int] | None = None,
) -> T:
    """Run the work, in a thread, on the named channels that hold anything. Blocked messages are left out.

    `newest` has the last message id to take from each channel. Those that it lacks are filled in from the stores.
    """
    newest = {} if newest is None else newest
    paths = [service.folder.store(server, channel) for channel in names]
    is_large = sum(path.stat().st_size for path in paths if path.exists()) > _SMALL
    async with service.heavy_work.turn(server, is_large=is_large) as job:
        if not all([await service.writer.flush(server, channel) for channel in names]):
            raise InputError("The latest deletes and edits have yet to be saved. Try again in a moment.")
        blocklist = service.policy.blocklist(service.settings.get(server))
        channels = []
        for path, name in zip(paths, names.values(), strict=True):
            describe = partial(_describe, job, name, blocklist, newest)
            if path.exists() and (found := await service.pool.read([path], describe)):
                channels.append(found)
        if not channels:
            raise InputError("Nothing has been learned there yet.")
        return await job.in_thread(partial(work, channels))


def last_erasure(service: Service, server: int, channels: Iterable[int] = ()) -> float:
    """When a member last opted out or was erased, or text was taken back in one of the channels. 0 if never."""
    settings = service.settings.get(server)
    in_channels = (service.journal.last_erased(server, channel) for channel in channels)
    return max([0, *settings.opted_out.values(), *settings.erased.values(), *in_channels])


async def _export(
    service: Service, server: int, names: Names, write: Callable[[float, list[ExportChannel]], int]
) -> Export:
    """Write it, and again if any of its text is taken back meanwhile.

    Most deletes and edits are of fresh messages. So that a busy server can export, a later try takes in no newer ones.
    """
    newest: dict[int, int] = {}

    def is_current(records: int, before: Settings) -> bool:
        now = service.settings.get(server)
        if now.barred_until().items() - before.barred_until().items():
            return False
        begun = set(erasure.unfinished_erasures(now)).difference(erasure.unfinished_erasures(before))
        return not any(each.channel in ("", *map(str, newest)) for each in begun) and not any(
            service.journal.takes_back(server, records, sources_of(now.copies, channel), id)
            for channel, id in newest.items()
        )

    def check(records: int, before: Settings) -> None:
        if not is_current(records, before):
            raise InputError(_OVERTAKEN)

    await replay_journal(service, server)
    for _ in range(_TRIES):
        began = erasure.revision(service, server)
        stamp = await asyncio.to_thread(last_erasure, service, server, names)
        await _finish_erasures(service, server, names)
        count = await with_texts(service, server, names, partial(write, stamp), newest)
        if is_current(*began):
            return Export(partial(check, *began), count)
    raise InputError(_OVERTAKEN)


async def _finish_erasures(service: Service, server: int, channels: Names) -> None:
    """Finish the erasures in these channels, or raise. Even with none, a restored store may have missed an opt-out."""
    affected = {"", *map(str, channels)}
    for unfinished in erasure.unfinished_erasures(service.settings.get(server)):
        while (server, unfinished) in service.erasing:
            await asyncio.sleep(0.05)
        if unfinished.channel in affected and str(unfinished) in service.settings.get(server).erasures:
            for failure in (await erasure.carry_out(service, server, unfinished)).failures:
                if failure.path.stem in affected:
                    raise failure
    for channel in channels:
        if (path := service.folder.store(server, channel)).exists():
            await members.apply_opt_outs(service, path)


def _describe(
    job: Job, name: str | None, blocklist: Blocklist, newest: dict[int, int], stores: list[Store]
) -> ExportChannel | None:
    (store,) = stores
    if not len(store):
        return None
    channel = channel_of(store.path)
    newest.setdefault(channel, store.newest_id())
    texts = partial(_texts, job, store.path, blocklist, newest[channel])
    return ExportChannel(channel, name or store.metadata("name"), store.tokeniser is EVENTS, texts)


def _texts(job: Job, path: Path, blocklist: Blocklist, newest_id: int) -> Iterator[list[str]]:
    with closing(Store(path)) as store, closing(Worker(may_start=bool(blocklist))) as worker:
        for _, allowed in worker.map(lambda texts: partial(blocklist.allowed, texts), store.all_texts(newest_id)):
            job.pause()
            if allowed:
                yield allowed
