"""Live changes: queued for each channel without waiting, and committed together a moment later."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Coroutine
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from markovcord.folder import DataFolder, server_of
from markovcord.policy import Policy
from markovcord.service import bookmark
from markovcord.service.corrections import Corrections
from markovcord.service.health import Health, log, log_failure
from markovcord.settings import SettingsFiles
from wordchain.batching import batched, in_shifts
from wordchain.cleaning import clean_all
from wordchain.columns import Columns
from wordchain.errors import StoreError
from wordchain.message import Message
from wordchain.pool import Pool
from wordchain.storage.store import BATCH, Store
from wordchain.tokens import TEXT

T = TypeVar("T")

DELAY, RETRY_DELAY = 0.25, 3.0
MAX_WAITING = 100_000  # New messages, in all channels.
MAX_CORRECTIONS = 100_000  # Edits and deletes, in one channel.

_WRITES_AT_ONCE = 3
_FLOOD = 1000  # Waiting messages.
_GAP = 0, 0  # News from no session at all, which leaves a gap for catching up to fill.


@dataclass
class Changes:
    """Applied in this order, whatever order they came in."""

    new: list[Message] = field(default_factory=list)
    edited: list[Message] = field(default_factory=list)
    reread: list[Message] = field(default_factory=list)  # As the history has them, edited or not.
    deleted: list[int] = field(default_factory=list)
    seen: list[tuple[int, int]] = field(default_factory=list)  # Each gateway session, and its newest message id.

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def prepend(self, earlier: "Changes") -> None:
        for name, values in vars(earlier).items():
            vars(self)[name][:0] = values


@dataclass
class _Queue:
    path: Path
    changes: Changes = field(default_factory=Changes)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    is_failing: bool = False
    has_overflowed: bool = False
    pauses: int = 0


class Writer:
    def __init__(self, folder: DataFolder, settings: SettingsFiles, policy: Policy, pool: Pool, health: Health) -> None:
        self._folder, self._settings, self._policy, self._pool, self._health = folder, settings, policy, pool, health
        self._queues: dict[tuple[int, int], _Queue] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._slots = asyncio.Semaphore(_WRITES_AT_ONCE)
        self._waiting = 0
        self._at_work: set[Path] = set()  # Stores whose queued changes a thread is applying right now.
        self.corrections = Corrections()
        self.unscrubbed: set[Path] = set()  # Stores whose write-ahead logs may hold forgotten text.

    def learn(self, server: int, channel: int, message: Message) -> None:
        if self.corrections.is_deleted(channel):
            return
        if self._waiting > _FLOOD and self._at_work:
            time.sleep(0.001)  # A busy event loop hardly lets go of Python's lock, and would starve the writes.
        queue = self._queue(server, channel)
        room = MAX_WAITING // 2 if queue.is_failing else MAX_WAITING  # The rest is for the stores that work.
        if self._waiting < room or not queue.changes.new:
            queue.changes.new.append(message)
            self._waiting += 1
        elif not queue.has_overflowed:
            queue.has_overflowed = True
            log.warning("Too much is waiting for %s. New messages there are left for the next start.", queue.path)

    def saw(self, server: int, channel: int, session: int, message_id: int) -> None:
        """Move the channel's bookmark, if it has a store."""
        queue = self._queue(server, channel)
        seen = queue.changes.seen
        if not queue.has_overflowed:
            if seen and seen[-1][0] == session:
                message_id = max(message_id, seen.pop()[1])
            seen.append((session, message_id))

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

    async def flush(self, server: int, channel: int | None = None, patience: float | None = None) -> None:
        """Commit what is waiting in a channel, or in all of a server's, unless that is known to be failing."""
        channels = self.channels(server) if channel is None else [channel]
        queues = [queue for id in channels if (queue := self._queues.get((server, id))) and not queue.is_failing]
        if queues:
            await asyncio.wait([self._start(self._commit(queue)) for queue in queues], timeout=patience)

    async def write(self, path: Path, work: Callable[[Store], T], *, create: bool = False) -> T:
        """One transaction, at once."""

        def noting_erasure(store: Store) -> tuple[T, bool]:
            before = store.note("forgotten")
            return work(store), store.note("forgotten") != before

        with self._health.watching(path):
            if create:
                self._folder.prepare(server_of(path))
            result, has_erased = await self._pool.write(path, noting_erasure, create=create)
        if has_erased:
            self.unscrubbed.add(path)
        return result

    def apply(self, store: Store, changes: Changes) -> int:
        """Runs inside the transaction, so that no opt-out or delete can slip between the check and the write."""

        def admitted(raw: list[Message]) -> Columns:
            messages = Columns.of(raw)
            messages.text, messages.cut = clean_all(messages.text)
            try:
                return self._policy.admit(self._settings.get(server_of(store.path)), messages, Counter())
            except StoreError:  # Nobody can tell who has opted out. Learn no text, but do not hold up the deletes.
                return replace(messages, text=[""] * len(messages))

        learned = 0
        if changes.new:
            store.expect(TEXT)
            for parts in in_shifts(batched(self.corrections.applied_to(changes.new), BATCH)):
                learned += store.learn(map(admitted, parts))
        if changes.edited:  # A pin is announced as an edit too, but with the time of the last real one.
            store.revise(admitted(changes.edited))
        if changes.reread:
            store.revise(admitted(changes.reread), may_mend=True)
        if changes.deleted:
            store.delete(changes.deleted)
        for session, message_id in changes.seen:
            bookmark.advance(store, session, message_id)
        return learned

    async def close(self) -> dict[tuple[int, int], Changes]:
        """Commit what is waiting. Returns what could not be, by server and channel."""
        await asyncio.gather(*(self._commit(queue) for queue in list(self._queues.values())))
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        queues, self._queues = self._queues, {}
        return {key: queue.changes for key, queue in queues.items() if queue.changes}

    def _queue(self, server: int, channel: int) -> _Queue:
        if (queue := self._queues.get((server, channel))) is None:
            queue = self._queues[server, channel] = _Queue(self._folder.store(server, channel))
            self._start(self._drain((server, channel)))
        return queue

    def _start(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _drain(self, key: tuple[int, int]) -> None:
        queue = self._queues[key]
        while queue.changes or queue.lock.locked() or queue.pauses:
            await asyncio.sleep(RETRY_DELAY if queue.is_failing else DELAY)
            await self._commit(queue)
        del self._queues[key]

    def _apply_queued(self, changes: Changes, store: Store) -> None:
        self._at_work.add(store.path)
        try:
            self.apply(store, changes)
        finally:
            self._at_work.discard(store.path)

    async def _commit(self, queue: _Queue) -> None:
        async with queue.lock, nullcontext() if queue.is_failing else self._slots:
            changes, queue.changes = queue.changes, Changes()
            if queue.has_overflowed and _GAP not in changes.seen:
                changes.seen.append(_GAP)
            try:
                if changes.new or (changes and queue.path.exists()):
                    await self.write(queue.path, partial(self._apply_queued, changes), create=bool(changes.new))
            except StoreError:
                queue.changes.prepend(changes)
                queue.is_failing = True
                return
            except Exception as error:
                log_failure(f"write to {queue.path}", error)
            queue.is_failing = False
            queue.has_overflowed &= _GAP not in changes.seen
            self._waiting -= len(changes.new)
