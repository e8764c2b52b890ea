"""Live changes: queued for each channel without waiting, and committed together a moment later."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from cachetools import FIFOCache

from markovcord.folder import DataFolder, server_of
from markovcord.policy import Policy
from markovcord.service import gaps
from markovcord.service.health import Health, log, log_failure
from markovcord.service.journal import ANY_CHANNEL, DELETED, MISSING, Journal, Retraction
from markovcord.settings import SettingsFiles
from wordchain.bulk.batching import in_batches, in_shifts
from wordchain.bulk.cleaning import clean_all
from wordchain.bulk.columns import Columns
from wordchain.errors import StoreError
from wordchain.message import Message
from wordchain.storage.pool import HeldTasks, Pool
from wordchain.storage.store import Store
from wordchain.text.tokens import TEXT

T = TypeVar("T")

DELAY, RETRY_DELAY = 0.25, 3.0
MAX_WAITING = 100_000  # New messages, in all channels.

# Routine commits that are with the pool: enough to keep it at work through a long pass of the event loop, and few
# enough that a delete or a question, which waits for its channel's, does not wait long.
_COMMITS_AT_ONCE, _COMMITS_PER_SERVER = 64, 10
_RECENT_MESSAGES, _RECENT_CHANNELS = 5000, 1000
_GAP = 0, 0  # A bookmark from no session at all, which leaves a gap for catching up to fill.


@dataclass(slots=True)
class Changes:
    """What has happened in a channel. It is applied in this order, whatever order it came in."""

    new: list[Message] = field(default_factory=list)
    edited: list[Message] = field(default_factory=list)
    missing: list[int] = field(default_factory=list)  # Erased, but free to be learned again.
    deleted: list[int] = field(default_factory=list)
    bookmarks: list[tuple[int, int] | None] = field(default_factory=list)  # A session and an id. None drops it.

    @property
    def has_retractions(self) -> bool:
        return bool(self.edited or self.missing or self.deleted)

    @property
    def alters_text(self) -> bool:
        return bool(self.new) or self.has_retractions

    def __bool__(self) -> bool:
        return self.alters_text or bool(self.bookmarks)

    def prepend(self, earlier: "Changes") -> None:
        for name in self.__slots__:
            getattr(self, name)[:0] = getattr(earlier, name)


@dataclass(slots=True)
class _Queue:
    server: int
    channel: int
    changes: Changes = field(default_factory=Changes)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    failed_at: float | None = None
    has_overflowed: bool = False
    is_in_line: bool = False
    pauses: int = 0


class Writer:
    def __init__(
        self, folder: DataFolder, settings: SettingsFiles, policy: Policy, pool: Pool, journal: Journal, health: Health
    ) -> None:
        self._folder, self._settings, self._policy = folder, settings, policy
        self._pool, self._journal, self._health = pool, journal, health
        self._queues: dict[int, dict[int, _Queue]] = {}  # By server and channel.
        self._tasks = HeldTasks()
        self._draining: asyncio.Task[None] | None = None
        self._turns = asyncio.Semaphore(_COMMITS_AT_ONCE)
        self._server_turns: dict[int, asyncio.Semaphore] = defaultdict(partial(asyncio.Semaphore, _COMMITS_PER_SERVER))
        self._waiting = 0
        self._retracting: dict[int, set[int]] = {}  # By server, the channels with a delete or an edit to commit.
        # Each event has its own task, so a delete or an edit can overtake its message. None stands for deleted.
        self._latest: FIFOCache[int | None, Message | None] = FIFOCache(_RECENT_MESSAGES)
        self._deleted_channels: FIFOCache[int | None, bool] = FIFOCache(_RECENT_CHANNELS)
        self.unscrubbed: set[Path] = set()  # Stores whose write-ahead logs may hold forgotten text.
        self.overflowed: set[tuple[int, int]] = set()  # Servers and channels where messages had to be passed over.

    # New messages

    def learn(self, server: int, channel: int, message: Message) -> None:
        queue = self._queue(server, channel)
        limit = MAX_WAITING if queue.failed_at is None else MAX_WAITING // 2  # The rest is for the stores that work.
        if self._waiting < limit or not queue.changes.new:
            queue.changes.new.append(message)
            self._waiting += 1
        elif not queue.has_overflowed:
            queue.has_overflowed = True
            log.warning("Too much is waiting for channel %d. New messages there will be fetched later.", channel)

    def advance_bookmark(self, server: int, channel: int, session: int, message_id: int) -> None:
        """It takes effect only if the channel has a store."""
        queue = self._queue(server, channel)
        if queue.has_overflowed:
            return
        bookmarks = queue.changes.bookmarks
        if bookmarks and (last := bookmarks[-1]) and last[0] == session:
            bookmarks[-1] = session, max(last[1], message_id)
        else:
            bookmarks.append((session, message_id))

    def drop_bookmark(self, server: int, channel: int) -> None:
        self._queue(server, channel).changes.bookmarks[:] = [None]

    # Deletes and edits. Each is in the journal, and so durable and hidden from answers, when its call returns.

    def edit(self, server: int, channel: int, message: Message) -> None:
        assert message.id is not None
        known = self._latest.get(message.id, message)
        if known is not None and known.edited <= message.edited:
            self._latest[message.id] = message
            self._retract(server, channel, [message.id], message.edited)
            for holder in self._holders(server, channel):
                queue = self._queue_retraction(server, holder)
                # An imported copy may have another audience, so it only loses its old text.
                keeps_text = holder == channel and len(queue.changes.edited) < MAX_WAITING
                queue.changes.edited.append(message if keeps_text else message._replace(text=""))

    def delete(self, server: int, channel: int, ids: Collection[int]) -> None:
        self.bar_messages(ids)
        self._retract(server, channel, ids, DELETED)
        for holder in self._holders(server, channel):
            self._queue_retraction(server, holder).changes.deleted += ids

    def erase_missing(self, server: int, channel: int, ids: Collection[int]) -> None:
        """Erase messages that the history left out. Should it show them after all, they can be learned again."""
        self._retract(server, channel, ids, MISSING)
        for holder in self._holders(server, channel):
            self._queue_retraction(server, holder).changes.missing += ids

    def bar_messages(self, ids: Iterable[int]) -> None:
        """Keep these messages from being learned, if they are still on their way."""
        self._latest.update(dict.fromkeys(ids))

    def bar_channel(self, channel_or_thread: int) -> None:
        """The same, for every message of a channel or a thread that has been deleted."""
        self._deleted_channels[channel_or_thread] = True

    def up_to_date(self, channel: int, messages: list[Message]) -> list[Message]:
        """The messages that are still there, as they are now."""
        if channel in self._deleted_channels:
            return []
        current = []
        for message in messages:
            known = self._latest.get(message.id, message)
            if known is not None and message.thread not in self._deleted_channels:
                current.append(known._replace(thread=message.thread) if known.edited > message.edited else message)
        return current

    def recover(self, server: int) -> None:
        """Queue the deletes and edits that an earlier process heard, and may not have committed."""
        for retraction in self._journal.recover(server):
            for holder in self._holders(server, retraction.channel):
                self.redo(server, holder, [retraction])

    def redo(self, server: int, channel: int, retractions: Collection[Retraction]) -> None:
        """Hide and queue, for one store, deletes and edits that the journal already has."""
        self.recover(server)
        self._journal.hold(server, retractions)
        for id, version, _ in retractions:
            changes = self._queue_retraction(server, channel).changes
            if version == DELETED:
                changes.deleted.append(id)
            elif version == MISSING:
                changes.missing.append(id)
            else:  # The new text is lost. Dated just before the edit, the blank makes a recheck fetch it.
                changes.edited.append(Message("", id=id, edited=version - 1))

    def erase_copies(self, server: int, channel: int, ids: Collection[int]) -> None:
        """Erase a channel's messages from the other channels that they were imported into."""
        for holder in self._holders(server, channel):
            if holder != channel:
                self.redo(server, holder, [Retraction(id, DELETED, channel) for id in ids])

    def _retract(self, server: int, channel: int, ids: Iterable[int], version: int) -> None:
        self.recover(server)
        self._journal.retract(server, [Retraction(id, version, channel) for id in ids])

    def _holders(self, server: int, channel: int) -> Collection[int]:
        """The channels whose stores may hold a channel's messages: its own, and any they were imported into."""
        try:
            copies = self._settings.get_cached(server).copies
        except StoreError:
            copies = None
        if copies is None or channel == ANY_CHANNEL:
            return {channel, *self.channels(server)}
        return {channel, *copies.get(str(channel), ()), *copies.get(str(ANY_CHANNEL), ())}

    def _queue_retraction(self, server: int, channel: int) -> _Queue:
        self._retracting.setdefault(server, set()).add(channel)
        return self._queue(server, channel)

    def _retractions_done(self, server: int, channel: int) -> None:
        if (channels := self._retracting.get(server)) is not None:
            channels.discard(channel)
            if not channels:
                del self._retracting[server]
                self._journal.mark_applied(server)

    # The queues

    def channels(self, server: int) -> list[int]:
        """Those that have a store, or are about to."""
        queues = self._queues.get(server, {}).values()
        about_to = [queue.channel for queue in queues if queue.changes.new or queue.lock.locked()]
        return sorted({*about_to, *self._folder.channels(server)})

    def discard(self, server: int, channel: int) -> None:
        """Drop what is waiting for a channel whose store is being erased."""
        queue = self._queue(server, channel)
        self._waiting -= len(queue.changes.new)
        queue.changes, queue.failed_at, queue.has_overflowed = Changes(), None, False
        self._retractions_done(server, channel)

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

    async def flush(self, server: int, channel: int | None = None, *, timeout: float | None = None) -> bool:
        """Commit what is waiting in a channel, or in a whole server. Returns whether all of it is committed.

        A store that is failing is left to its next retry. With a timeout, so is a change that alters no text.
        """
        self.recover(server)
        queues = [queue for id, queue in self._queues.get(server, {}).items() if channel in (None, id)]
        commits = [
            self._tasks.hold(self._commit(queue))
            for queue in queues
            if queue.failed_at is None
            and (queue.lock.locked() or (queue.changes.alters_text if timeout else queue.changes))
        ]
        unfinished = (await asyncio.wait(commits, timeout=timeout))[1] if commits else ()
        return not unfinished and all(queue.failed_at is None for queue in queues)

    async def close(self) -> None:
        """Commit what is waiting. The journal has any deletes and edits that a store will not take."""
        if self._draining:
            self._draining.cancel()
        await asyncio.gather(*map(self._commit, self._all_queues()))
        await self._tasks.cancel()
        for queue in self._all_queues():
            if queue.changes:
                log.warning("Stopping with changes that channel %d's store did not take.", queue.channel)
        self._queues = {}

    def _all_queues(self) -> list[_Queue]:
        return [queue for queues in self._queues.values() for queue in queues.values()]

    def _queue(self, server: int, channel: int) -> _Queue:
        if not self._queues:
            self._draining = self._tasks.hold(self._drain())
        queues = self._queues.setdefault(server, {})
        return queues.get(channel) or queues.setdefault(channel, _Queue(server, channel))

    async def _drain(self) -> None:
        """Go round the queues for as long as there are any."""
        while self._queues:
            await asyncio.sleep(DELAY)
            for queue in self._all_queues():
                if queue.lock.locked() or queue.pauses:
                    continue
                if queue.failed_at is not None:  # It takes no turn, since it could keep one for seconds.
                    if time.monotonic() > queue.failed_at + RETRY_DELAY:
                        self._tasks.hold(self._commit(queue))
                elif queue.changes.has_retractions:
                    self._tasks.hold(self._commit(queue))
                elif queue.is_in_line:
                    continue
                elif queue.changes:
                    queue.is_in_line = True
                    self._tasks.hold(self._commit_in_turn(queue))
                else:
                    del self._queues[queue.server][queue.channel]
            self._queues = {server: queues for server, queues in self._queues.items() if queues}

    async def _commit_in_turn(self, queue: _Queue) -> None:
        """When there is more than the disk can take, the line grows, and so does each channel's batch."""
        async with self._server_turns[queue.server], self._turns:
            await self._commit(queue, routine=True)
        queue.is_in_line = False

    async def _commit(self, queue: _Queue, *, routine: bool = False) -> None:
        server, channel = queue.server, queue.channel
        path = self._folder.store(server, channel)
        async with queue.lock:
            changes, queue.changes = queue.changes, Changes()
            if queue.has_overflowed and _GAP not in changes.bookmarks:
                changes.bookmarks.append(_GAP)
            current = replace(changes, new=self.up_to_date(channel, changes.new))
            try:
                if current.new or (current and path.exists()):
                    await self.write(path, partial(self._apply, current), create=bool(current.new), routine=routine)
            except StoreError:
                queue.changes.prepend(changes)
                queue.failed_at = time.monotonic()
                return
            except Exception as error:
                log_failure(f"write to {path}", error)
            queue.failed_at = None
            self._waiting -= len(changes.new)
            if _GAP in changes.bookmarks:
                queue.has_overflowed = False
                self.overflowed.add((server, channel))
            if not queue.changes.has_retractions:
                self._retractions_done(server, channel)

    # Transactions

    async def write(
        self, path: Path, work: Callable[[Store], T], *, create: bool = False, bulk: bool = False, routine: bool = False
    ) -> T:
        """One transaction: at once, unless it is `routine`."""

        def run(store: Store) -> tuple[T, bool]:
            before = store.times_forgotten
            return work(store), store.times_forgotten != before

        with self._health.watching(path):
            if create:
                self._folder.prepare(server_of(path))
            if routine:
                result, has_erased = await self._pool.write_routinely(path, run, create=create)
            else:
                result, has_erased = await self._pool.write(path, run, create=create, bulk=bulk)
        if has_erased:
            self.unscrubbed.add(path)
        return result

    def admit(self, store: Store, raw: list[Message]) -> Columns:
        """Clean messages, and keep those that may be stored. Inside the transaction, no opt-out can slip past."""
        messages = Columns.of(raw)
        messages.text, messages.cut = clean_all(messages.text)
        try:
            return self._policy.admit(self._settings.get(server_of(store.path)), messages, Counter())
        except StoreError:  # Nobody can tell who has opted out. Learn no text, but do not hold up the deletes.
            return replace(messages, text=[""] * len(messages))

    def _apply(self, changes: Changes, store: Store) -> None:
        if changes.new and store.takes(TEXT):
            store.expect(TEXT)
            for batches in in_shifts(in_batches(changes.new, lambda message: len(message.text))):
                store.learn(self.admit(store, batch) for batch in batches)
        if changes.edited:  # A pin is announced as an edit too, but with the time of the last real one.
            blanks = Columns.of([message._replace(text="") for message in changes.edited])
            store.revise(self.admit(store, changes.edited))
            store.revise(blanks)  # An edit that may not be stored still takes the old text away.
        if changes.missing:
            store.delete(changes.missing, for_good=False)
        if changes.deleted:
            store.delete(changes.deleted)
        for bookmark in changes.bookmarks:
            if bookmark is None:
                gaps.drop_bookmark(store)
            else:
                gaps.advance_bookmark(store, *bookmark)
