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
from wordchain.storage import import_log, maintenance
from wordchain.storage.schema import reporting
from wordchain.storage.store import Store

_SCRUB_SECONDS = 10


class Outcome(NamedTuple):
    messages: int
    failures: list[StoreError]  # If there are any, the erasure is still owed.


class Erasure(NamedTuple):
    kind: str  # member, message, thread, import or channel.
    target: str = ""  # Messages may be several, with commas between.
    channel: str = ""  # Empty for every channel.

    def __str__(self) -> str:
        return f"{self.kind} {self.channel} {self.target}"

    @classmethod
    def parse(cls, text: str) -> "Erasure":
        kind, channel, target = text.split(" ", 2)
        return cls(kind, target, channel)

    def begin(self, settings: Settings) -> None:
        settings.mark("erasures", str(self), True)
        if self.kind == "channel":  # Training would bring it all back.
            settings.training = [id for id in settings.training if self.channel not in ("", str(id))]


_FORGETTERS: dict[str, Callable[[Store, str], int]] = {
    "member": lambda store, member: store.forget_author(author_named(member)),
    "message": lambda store, ids: store.delete(map(int, ids.split(","))),
    "thread": lambda store, thread: store.forget(store.select("thread = ?", int(thread)), keep_ids=True),
    "import": import_log.undo,
}


async def opt_out(service: Service, server: int, member: Author) -> Outcome:
    def change(settings: Settings) -> None:
        settings.opted_out.setdefault(str(member), time.time())
        settings.mimic.pop(str(member), None)

    return await erase(service, server, Erasure("member", str(member)), change)


async def opt_in(service: Service, server: int, member: Author) -> None:
    """What they said before this stays out, even if the history is read again."""
    now = time.time()

    def change(settings: Settings) -> None:
        if settings.opted_out.pop(str(member), None):
            settings.erased[str(member)] = now

    await service.update(server, change)


async def erase_member(service: Service, server: int, member: Author) -> Outcome:
    """Erase what they have said so far, for good. What they say next is learned."""
    now = time.time()
    return await erase(service, server, Erasure("member", str(member)), lambda s: s.erased.update({str(member): now}))


async def erase_deleted(service: Service, server: int, channel: int, thread: int | None = None) -> None:
    """Erase a channel or a thread that is gone from Discord, and any imported copies of its messages."""
    room = thread or channel
    service.writer.corrections.delete_room(room)
    if thread is None:
        await erase(service, server, Erasure("channel", channel=str(channel)))
    for holder in [channel] * (thread is not None) + copies_of(service, server, channel):
        await erase(service, server, Erasure("thread", str(room), str(holder)))


def copies_of(service: Service, server: int, channel: int) -> list[int]:
    """The other channels that its messages were imported into."""
    settings = service.readable_settings(server)
    return settings.copies.get(str(channel), []) if settings else []


async def erase(service: Service, server: int, erasure: Erasure, *also: Change) -> Outcome:
    service.erasing.append((server, str(erasure)))
    try:
        return await _erase(service, server, erasure, also)
    finally:
        service.erasing.remove((server, str(erasure)))


async def _erase(service: Service, server: int, erasure: Erasure, also: tuple[Change, ...]) -> Outcome:
    count, failures, owed = 0, [], []
    try:
        await service.update(server, *also, erasure.begin)
    except StoreError as error:
        failures.append(error)
    for channel in [int(erasure.channel)] if erasure.channel else service.channels(server):
        await service.writer.flush(server, channel)
        try:
            count += await _erase_in(service, service.folder.store(server, channel), erasure)
        except StoreError as error:
            failures.append(error)
            owed.append(erasure._replace(channel=str(channel)))

    def end(settings: Settings) -> None:
        """Only the stores that failed are tried again, so what the others learn meanwhile is safe."""
        settings.mark("erasures", str(erasure), False)
        for part in owed:
            part.begin(settings)

    if owed != [erasure]:
        with suppress(StoreError):  # It holds in memory, and is saved later.
            await service.update(server, end)
    return Outcome(count, failures)


async def scrub(service: Service, path: Path, seconds: float = 0) -> None:
    """Rid the store's files of forgotten text, waiting up to `seconds` for readers to get out of the way."""
    deadline = time.monotonic() + seconds
    service.writer.unscrubbed.discard(path)
    try:
        while path.exists() and not await service.pool.use(path, maintenance.scrub):
            if time.monotonic() > deadline:
                raise StoreError(path, "another program is still reading the erased text")
            await asyncio.sleep(0.2)
    except BaseException:
        service.writer.unscrubbed.add(path)
        raise


async def _erase_in(service: Service, path: Path, erasure: Erasure) -> int:
    async with service.writer.paused(server_of(path), channel_of(path)):
        if erasure.kind not in _FORGETTERS:
            return await _remove(service, path)
        if not path.exists():
            return 0
        count = await service.writer.write(path, lambda store: _FORGETTERS[erasure.kind](store, erasure.target))
    await scrub(service, path, _SCRUB_SECONDS)
    with suppress(StoreError):
        await service.pool.use(path, maintenance.compact)
    return count


async def _remove(service: Service, path: Path) -> int:
    """Delete the store, even if it is too damaged to open."""

    def unlink() -> None:
        for suffix in ("-wal", "-shm", ""):
            path.with_name(path.name + suffix).unlink(missing_ok=True)

    service.writer.discard(server_of(path), channel_of(path))
    count = 0
    with suppress(StoreError):
        count = await service.pool.use(path, len)
    await service.pool.release(path)
    with service.health.watching(path), reporting(path):
        await asyncio.to_thread(unlink)
    return count
