"""Live changes: queued for each channel without waiting, and committed together a moment later."""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Coroutine, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from markovcord.folder import DataFolder, server_of
from markovcord.policy import Policy
from markovcord.service import bookmark
from markovcord.service.health import Health, log, log_failure
from markovcord.settings import SettingsFiles
from wordchain.cleaning import cleaned
from wordchain.errors import StoreError
from wordchain.message import Message
from wordchain.pool import Pool
from wordchain.storage.store import Store
from wordchain.tokens import TEXT

T = TypeVar("T")

DELAY, RETRY_DELAY = 0.25, 3.0
MAX_WAITING_HERE, MAX_WAITING = 30_000, 100_000  # New messages, in one channel and in all.
MAX_CORRECTIONS = 100_000  # Edits and deletes, in one channel.

_WRITES_AT_ONCE = 4
_RECENT_CORRECTIONS = 5000


@dataclass
class Changes:
    """Applied in this order, whatever order they came in."""

    new: list[Message] = field(default_factory=list)
    edited: list[Message] = field(default_factory=list)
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


class Writer:
    def __init__(self, folder: DataFolder, settings: SettingsFiles, policy: Policy, pool: Pool, health: Health) -> None:
        self._folder, self._settings, self._policy, self._pool, self._health = folder, settings, policy, pool, health
        self._queues: dict[tuple[int, int], _Queue] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._slots = asyncio.Semaphore(_WRITES_AT_ONCE)
        self._waiting = 0
        # The latest word on recently corrected messages (None if deleted), in case it overtook the message itself.
        self._corrections: OrderedDict[int | None, Message | None] = OrderedDict()
        self.unscrubbed: set[Path] = set()  # Stores whose write-ahead logs may hold forgotten text.

    def learn(self, server: int, channel: int, message: Message) -> None:
        queue = self._queue(server, channel)
        if len(queue.changes.new) < MAX_WAITING_HERE and (self._waiting < MAX_WAITING or not queue.changes.new):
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
        known = self._corrections.get(message.id, message)
        if known is not None and known.edited <= message.edited:
            self._correct(message.id, message)
            if len(edited := self._queue(server, channel).changes.edited) < MAX_CORRECTIONS:
                edited.append(message)

    def delete(self, server: int, channel: int, ids: Collection[int]) -> None:
        for message_id in ids:
            self._correct(message_id, None)
        self.delete_copies(server, channel, ids)

    def delete_copies(self, server: int, channel: int, ids: Collection[int]) -> None:
        """Delete from this channel only: the messages themselves may live on elsewhere."""
        if len(deleted := self._queue(server, channel).changes.deleted) < MAX_CORRECTIONS:
            deleted += ids

    def discard(self, server: int, channel: int) -> None:
        """Drop what is waiting for a channel that is being erased."""
        if queue := self._queues.get((server, channel)):
            self._waiting -= len(queue.changes.new)
            queue.changes = Changes()

    async def flush(self, server: int, channel: int | None = None, patience: float | None = None) -> None:
        """Commit what is waiting in a channel, or in all of a server's, unless that is known to be failing."""
        keys = [key for key in self._queues if key[0] == server] if channel is None else [(server, channel)]
        queues = [queue for key in keys if (queue := self._queues.get(key)) and not queue.is_failing]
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
        settings = self._settings.get(server_of(store.path)) if changes.new or changes.edited else None

        def admitted(messages: Iterable[Message]) -> list[Message]:
            return self._policy.admit(settings, map(cleaned, messages), Counter()) if settings else []

        if changes.new:
            store.expect(TEXT)
        learned = store.learn(admitted(filter(None, map(self._latest, changes.new))))
        if changes.edited:
            store.revise(admitted(changes.edited))
        if changes.deleted:
            store.delete(changes.deleted)
        for session, message_id in changes.seen:
            bookmark.advance(store, session, message_id)
        return learned

    async def close(self) -> None:
        await asyncio.gather(*(self._commit(queue) for queue in list(self._queues.values())))
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _latest(self, message: Message) -> Message | None:
        known = self._corrections.get(message.id, message)
        return known if known is None or known.edited > message.edited else message

    def _correct(self, message_id: int | None, message: Message | None) -> None:
        self._corrections[message_id] = message
        if len(self._corrections) > _RECENT_CORRECTIONS:
            self._corrections.popitem(last=False)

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
        while queue.changes or queue.lock.locked():
            await asyncio.sleep(RETRY_DELAY if queue.is_failing else DELAY)
            await self._commit(queue)
        del self._queues[key]

    async def _commit(self, queue: _Queue) -> None:
        async with queue.lock, nullcontext() if queue.is_failing else self._slots:
            changes, queue.changes = queue.changes, Changes()
            if queue.has_overflowed and (0, 0) not in changes.seen:
                changes.seen.append((0, 0))  # A change of session leaves a gap, for catching up to fill.
            try:
                if changes.new or (changes and queue.path.exists()):
                    await self.write(queue.path, lambda store: self.apply(store, changes), create=bool(changes.new))
            except StoreError:
                queue.changes.prepend(changes)
                queue.is_failing = True
                return
            except Exception as error:
                log_failure(f"write to {queue.path}", error)
            queue.is_failing = False
            queue.has_overflowed &= (0, 0) not in changes.seen
            self._waiting -= len(changes.new)
