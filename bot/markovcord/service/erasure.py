"""Erasing a member, a thread, a channel, an import or a server.

An erasure is written into the server's settings before it starts and struck out when every file is clean, so one
that fails or is interrupted is finished later.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from markovcord.folder import channel_of, server_of
from markovcord.service.core import Service
from markovcord.settings import Change, Settings
from wordchain.errors import StoreError
from wordchain.message import Author, author_named
from wordchain.storage import ledger, upkeep
from wordchain.storage.schema import reporting
from wordchain.storage.store import Store

_SCRUB_SECONDS = 10


class Outcome(NamedTuple):
    messages: int
    failures: list[StoreError]  # If there are any, the erasure is still owed.


class Erasure(NamedTuple):
    kind: str  # member, message, thread, import or channel.
    target: str = ""
    channel: str = ""  # Empty for every channel.

    def __str__(self) -> str:
        return f"{self.kind} {self.channel} {self.target}"

    @classmethod
    def parse(cls, text: str) -> "Erasure":
        kind, channel, target = text.split(" ", 2)
        return cls(kind, target, channel)


_FORGETTERS: dict[str, Callable[[Store, str], int]] = {
    "member": lambda store, member: store.forget_author(author_named(member)),
    "message": lambda store, message: store.delete([int(message)]),
    "thread": lambda store, thread: store.forget(store.select("thread = ?", int(thread)), keep_ids=True),
    "import": ledger.undo,
}


async def opt_out(service: Service, server: int, member: Author) -> Outcome:
    def change(settings: Settings) -> None:
        settings.opted_out.setdefault(str(member), time.time())
        settings.mimic.pop(str(member), None)

    return await erase(service, server, Erasure("member", str(member)), change)


async def erase_member(service: Service, server: int, member: Author) -> Outcome:
    """Erase what they have said so far, for good. What they say next is learned."""
    now = time.time()
    return await erase(service, server, Erasure("member", str(member)), lambda s: s.erased.update({str(member): now}))


async def erase(service: Service, server: int, erasure: Erasure, *also: Change) -> Outcome:
    note, failures, count = str(erasure), [], 0
    try:
        await service.update(server, *also, lambda settings: settings.mark("erasures", note, True))
    except StoreError as error:
        failures.append(error)
    await service.writer.flush(server)
    channels = [int(erasure.channel)] if erasure.channel else service.folder.channels(server)
    for channel in channels:
        try:
            count += await _erase_in(service, service.folder.store(server, channel), erasure)
        except StoreError as error:
            failures.append(error)
    if not failures:
        with suppress(StoreError):  # It holds in memory, and is saved later.
            await service.update(server, lambda settings: settings.mark("erasures", note, False))
    return Outcome(count, failures)


async def scrub(service: Service, path: Path, seconds: float = 0) -> None:
    """Rid the store's files of forgotten text, waiting up to `seconds` for readers to get out of the way."""
    deadline = time.monotonic() + seconds
    service.writer.unscrubbed.discard(path)
    try:
        while path.exists() and not await service.pool.use(path, upkeep.scrub):
            if time.monotonic() > deadline:
                raise StoreError(path, "another program is still reading the erased text")
            await asyncio.sleep(0.2)
    except BaseException:
        service.writer.unscrubbed.add(path)
        raise


async def _erase_in(service: Service, path: Path, erasure: Erasure) -> int:
    if erasure.kind not in _FORGETTERS:
        return await _remove(service, path)
    if not path.exists():
        return 0
    count = await service.writer.write(path, lambda store: _FORGETTERS[erasure.kind](store, erasure.target))
    await scrub(service, path, _SCRUB_SECONDS)
    with suppress(StoreError):
        await service.pool.use(path, upkeep.compact)
    return count


async def _remove(service: Service, path: Path) -> int:
    """Delete the store, even if it is too damaged to open."""
    service.writer.discard(server_of(path), channel_of(path))
    count = 0
    with suppress(StoreError):
        count = await service.pool.use(path, len)
    await service.pool.release(path)
    with service.health.watching(path), reporting(path):
        for suffix in ("-wal", "-shm", ""):
            await asyncio.to_thread(path.with_name(path.name + suffix).unlink, missing_ok=True)
    return count
