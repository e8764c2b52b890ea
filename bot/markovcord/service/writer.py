"""Live changes: queued for each channel without waiting, and committed together a moment later."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from markovcord.folder import DataFolder, server_of
from markovcord.policy import Policy
from markovcord.service.changes import Changes, apply
from markovcord.service.corrections import Corrections
from markovcord.service.health import Health, log, log_failure
from markovcord.settings import SettingsFiles
from wordchain.errors import StoreError
from wordchain.message import Message
from wordchain.storage.pool import Pool
from wordchain.storage.store import Store
from wordchain.storage.tasks import HeldTasks

T = TypeVar("T")

DELAY, RETRY_DELAY = 0.25, 3.0
MAX_WAITING = 100_000  # New messages, in all channels.
MAX_CORRECTIONS = 100_000  # Edits and deletes, in one channel.

_PATIENCE = 0.3  # Seconds.
_WRITES_AT_ONCE = 3
_FLOOD = 1000  # Waiting messages.
_GAP = 0, 0  # News from no session at all, which leaves a gap for catching up to fill.


@dataclass(slots=True)
class _Queue:
    server: int
    channel: int
    changes: Changes = field(default_factory=Changes)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    is_failing: bool = False
    failed_at: float = 0
    has_overflowed: bool = False
    pauses: int = 0


class Writer:
    def __init__(self, folder: DataFolder, settings: SettingsFiles, policy: Policy, pool: Pool, health: Health) -> None:
        self._folder, self._pool, self._health = folder, pool, health
        self._queues: dict[tuple[int, int], _Queue] = {}
        self._tasks = HeldTasks()
        self._draining: asyncio.Task[None] | None = None
        self._turns = asyncio.Semaphore(_WRITES_AT_ONCE)
        self._waiting = 0
        self.corrections = Corrections()
        self.apply = partial(apply, settings, policy, self.corrections)
        self.unscrubbed: set[Path] = set()  # Stores whose write-ahead logs may hold forgotten text.

    def learn(self, server: int, channel: int, message: Message) -> None:
        if self.corrections.is_deleted(channel):
            return
        if self._waiting > _FLOOD and self._pool.is_busy:
            time.sleep(0.0005)  # A busy event loop hardly lets go of Python's lock, and would starve the writes.
        queue = self._queue(server, channel)
        room = MAX_WAITING // 2 if queue.is_failing else MAX_WAITING  # The rest is for the stores that work.
        if self._waiting < room or not queue.changes.new:
            queue.changes.new.append(message)
            self._waiting += 1
        elif not queue.has_overflowed:
            queue.has_overflowed = True
            log.warning("Too much is waiting for channel %d. New messages there are left for the next start.", channel)

    def saw(self, server: int, channel: int, session: int, message_id: int) -> None:
        """Move the channel's bookmark, if it has a store."""
        queue = self._queue(server, channel)
        seen = queue.changes.seen
        if not queue.has_overflowed:
            if not seen or seen[-1][0] != session:
                seen.append((session, message_id))
            elif message_id > seen[-1][1]:
                seen[-1] = session, message_id

    def edit(self, server: int, channel: int, message: Message) -> None:
        edited = self._queue(server, channel).changes.edited
        if self.corrections.edit(message) and len(edited) < MAX_CORRECTIONS:
            edited.append(message)

    def delete(self, server: int, channel: int, ids: Collection[int]) -> None:
        for message_id in ids:
            self.corrections.delete(message_id)
        self.delete_copies(server, channel, ids)

    def delete_copies(self, server: int, channel: int, ids: Collection[int]) -> None:
        """Delete from this channel only: the messages themselves may live on elsewhere."""
        if len(deleted := self._queue(server, channel).changes.deleted) < MAX_CORRECTIONS:
            deleted += ids

    def discard(self, server: int, channel: int) -> None:
        """Drop what is waiting for a channel that is being erased."""
        if queue := self._queues.get((server, channel)):
            self._waiting -= len(queue.changes.new)
            queue.changes, queue.is_failing, queue.has_overflowed = Changes(), False, False

    def channels(self, server: int) -> list[int]:
        """Those with something waiting, which may have no store yet."""
        return [channel for owner, channel in self._queues if owner == server]

    @asynccontextmanager
    async def paused(self, server: int, channel: int) -> AsyncIterator[None]:
        """Let the channel's commit end, and hold back the next."""
        queue = self._queue(server, channel)
        queue.pauses += 1
        try:
            async with queue.lock:
                yield
        finally:
            queue.pauses -= 1

    async def flush(self, server: int, channel: int | None = None) -> None:
        """Commit what is waiting in a channel, or in all of a server's, unless that is known to be failing."""
        await self._commit_all(self._working(server, channel))

    async def freshen(self, server: int, channel: int | None = None) -> None:
        """As `flush`, for an answer: it waits only for text, and not for long."""
        if queues := [it for it in self._working(server, channel) if it.changes.alter_text or it.lock.locked()]:
            work = self._commit_all(queues) if channel is None else self._commit(queues[0])
            await asyncio.wait([self._tasks.hold(work)], timeout=_PATIENCE)

    async def write(self, path: Path, work: Callable[[Store], T], *, create: bool = False) -> T:
        """One transaction, at once."""

        def noting_erasure(store: Store) -> tuple[T, bool]:
            before = store.metadata("forgotten")
            return work(store), store.metadata("forgotten") != before

        with self._health.watching(path):
            if create:
                self._folder.prepare(server_of(path))
            result, has_erased = await self._pool.write(path, noting_erasure, create=create)
        if has_erased:
            self.unscrubbed.add(path)
        return result

    async def close(self) -> dict[tuple[int, int], Changes]:
        """Commit what is waiting. Returns what could not be, by server and channel."""
        if self._draining:
            self._draining.cancel()
        await self._commit_all(list(self._queues.values()))
        await self._tasks.cancel()
        queues, self._queues = self._queues, {}
        return {key: queue.changes for key, queue in queues.items() if queue.changes}

    def _queue(self, server: int, channel: int) -> _Queue:
        if (queue := self._queues.get((server, channel))) is None:
            if not self._queues:
                self._draining = self._tasks.hold(self._drain())
            queue = self._queues[server, channel] = _Queue(server, channel)
        return queue

    def _working(self, server: int, channel: int | None) -> list[_Queue]:
        channels = self.channels(server) if channel is None else [channel]
        return [queue for id in channels if (queue := self._queues.get((server, id))) and not queue.is_failing]

    async def _drain(self) -> None:
        """Go round the queues for as long as there are any."""
        while self._queues:
            await asyncio.sleep(DELAY)
            for key, queue in list(self._queues.items()):
                if queue.lock.locked() or queue.pauses:
                    continue
                if not queue.changes:
                    del self._queues[key]
                elif not queue.is_failing or time.monotonic() > queue.failed_at + RETRY_DELAY:
                    await self._start_commit(queue)

    async def _commit_all(self, queues: Iterable[_Queue]) -> None:
        if commits := [await self._start_commit(queue) for queue in queues]:
            await asyncio.wait(commits)

    async def _start_commit(self, queue: _Queue) -> asyncio.Task[None]:
        """In its turn. A failing store takes none, since it could hold up the others for seconds."""
        if queue.is_failing:
            return self._tasks.hold(self._commit(queue))
        await self._turns.acquire()
        commit = self._tasks.hold(self._commit(queue))
        commit.add_done_callback(lambda _: self._turns.release())
        return commit

    async def _commit(self, queue: _Queue) -> None:
        path = self._folder.store(queue.server, queue.channel)
        async with queue.lock:
            changes, queue.changes = queue.changes, Changes()
            if queue.has_overflowed and _GAP not in changes.seen:
                changes.seen.append(_GAP)
            try:
                if changes.new or (changes and path.exists()):
                    await self.write(path, partial(self.apply, changes=changes), create=bool(changes.new))
            except StoreError:
                queue.changes.prepend(changes)
                queue.is_failing, queue.failed_at = True, time.monotonic()
                return
            except Exception as error:
                log_failure(f"write to {path}", error)
            queue.is_failing = False
            queue.has_overflowed &= _GAP not in changes.seen
            self._waiting -= len(changes.new)
