"""Stores for asyncio: a bounded set of connections, and the threads that run whole functions on them.

Questions and writes have separate shares of the connections, so neither queues behind the other. A *server* is a
store's parent folder, and none can take more than a small part of either share. Routine writes have their own.
"""

import asyncio
import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    ExitStack,
    asynccontextmanager,
    contextmanager,
    nullcontext,
)
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from wordchain.errors import WordchainError
from wordchain.storage.schema import reporting
from wordchain.storage.store import Store

T = TypeVar("T")

MAX_OPEN = 192
"""Connections. Each has three open files and a cache of 64 KB."""

_KEPT_OPEN = 60  # Connections that stay open when fewer are in use.
_WRITE_SHARE = 6  # One connection in this many is kept for writes.
_ROUTINE_SHARE = 4  # One of those in this many is kept for routine writes.
_WRITES_PER_SERVER = 4
_QUESTIONS_AT_ONCE = 16
_QUESTION_STEPS, _BULK_STEPS = 200, 20_000  # Of SQLite's, between two chances to pause: about a millisecond's work.
_TIME_SLICE, _LONGEST_PAUSE = 0.003, 0.02  # Seconds.
_BUSY = 0.05  # A server that has used this much of the present second also pauses between another's questions,
_PROMPT = 0.25  # for up to this long after the other began its answer.
_LONGEST_ROUTINE_WORK = 1.0  # Seconds that one routine write waits for another's work.


class Pool:
    """Lends each connection to one function at a time. The one that has been idle longest makes room for a new one."""

    def __init__(self, limit: int = MAX_OPEN) -> None:
        writes = max(2, limit // _WRITE_SHARE)
        routine_writes = max(1, writes // _ROUTINE_SHARE)
        self._writes = asyncio.Semaphore(writes - routine_writes)
        self._questions = asyncio.Semaphore(_QUESTIONS_AT_ONCE)
        self._question_connections = _Allowance(limit - writes)
        self._store_locks = _Semaphores(1)
        self._server_writes = _Semaphores(_WRITES_PER_SERVER)
        self._server_queues = _Semaphores(1)  # Questions line up here,
        self._server_turns = _Semaphores(1)  # and the first of them holds this, which `exclusive` can take first.
        self._connections = _Connections(min(limit, _KEPT_OPEN))
        self._threads = ThreadPoolExecutor(min(limit, writes + _QUESTIONS_AT_ONCE), "store")
        self._routine_threads = ThreadPoolExecutor(routine_writes, "routine")
        self._routine_work = threading.Lock()
        self._scheduler = _FairShare()
        self._tasks = HeldTasks()
        self._is_closed = False

    async def read(self, paths: Sequence[Path], work: Callable[[list[Store]], T]) -> T:
        """Answer a question from a snapshot of each store. A server's questions run one at a time, in order."""
        if not paths:
            return work([])

        def in_transactions() -> T:
            with ExitStack() as stack:
                stores = [stack.enter_context(self._connections.lend(path)) for path in paths]
                for store in stores:
                    stack.enter_context(store.reading())
                with self._scheduler.running(stores, _QUESTION_STEPS):
                    return work(stores)

        return await self._run(self._turn_to_read(paths[0].parent, len(paths)), paths[0], in_transactions)

    async def write(self, path: Path, work: Callable[[Store], T], *, create: bool = False, bulk: bool = False) -> T:
        """Run the work as one transaction. A `bulk` one, such as an import, pauses for questions now and then."""

        def in_transaction(store: Store) -> T:
            with store.writing(), self._scheduler.running([store], _BULK_STEPS) if bulk else nullcontext():
                return work(store)

        return await self._run(self._turn_to_write(path), path, self._on_store(path, in_transaction, create))

    async def write_routinely(self, path: Path, work: Callable[[Store], T], *, create: bool = False) -> T:
        """As `write`, for small writes that come in great numbers and can wait. The caller limits how many do.

        They line up at threads of their own, so that each starts as the last ends, however busy the event loop is.
        The threads wait for the disk together, but take turns at the work, where they would only fight over the GIL.
        """

        def in_transaction(store: Store) -> T:
            with store.writing(), ExitStack() as turn:
                if self._routine_work.acquire(timeout=_LONGEST_ROUTINE_WORK):
                    turn.callback(self._routine_work.release)
                return work(store)

        job = self._on_store(path, in_transaction, create)
        return await self._run(self._store_locks[path], path, job, self._routine_threads)

    async def use(self, path: Path, work: Callable[[Store], T]) -> T:
        """Run work that looks after its own transactions. It counts as a write, so it may checkpoint."""
        return await self._run(self._turn_to_write(path), path, self._on_store(path, work))

    async def exclusive(self, path: Path, work: Callable[[Store], T]) -> T:
        """As `use`, with no question reading the store. It waits for the running question, but not the queued ones."""
        return await self._run(self._turn_alone(path), path, self._on_store(path, work))

    def answering(self, server: Path) -> AbstractContextManager[None]:
        """An answer takes several questions, and work on the event loop. Busy servers make way for all of it."""
        return self._scheduler.answering(str(server))

    async def release(self, path: Path | None = None) -> None:
        """Close every connection to one store or, without a path, the idle ones whose files are gone."""
        close_idle = self._connections.close_idle
        if path is None:
            await asyncio.to_thread(close_idle, lambda idle: not idle.is_current())
        else:
            await self._run(self._turn_alone(path), path, lambda: close_idle(lambda idle: idle.path == path))

    async def close(self) -> None:
        self._is_closed = True
        await self._tasks.finish()
        await asyncio.to_thread(self._connections.close_idle, lambda _: True)
        self._threads.shutdown()
        self._routine_threads.shutdown()

    def _on_store(self, path: Path, work: Callable[[Store], T], create: bool = False) -> Callable[[], T]:
        def job() -> T:
            with self._connections.lend(path, create) as store:
                return work(store)

        return job

    async def _run(
        self,
        turn: AbstractAsyncContextManager[None],
        path: Path,
        job: Callable[[], T],
        threads: ThreadPoolExecutor | None = None,
    ) -> T:
        async def in_turn() -> T:
            async with turn:
                with reporting(path):
                    return await asyncio.get_running_loop().run_in_executor(threads or self._threads, job)

        if self._is_closed:
            raise WordchainError("The stores have been closed.")
        # A thread cannot be cancelled, so it must keep its turn even if the caller gives up.
        task = self._tasks.hold(in_turn())
        task.add_done_callback(lambda done: done.cancelled() or done.exception())  # Or asyncio would log its error.
        return await asyncio.shield(task)

    @asynccontextmanager
    async def _turn_to_read(self, server: Path, stores: int) -> AsyncIterator[None]:
        async with (
            self._server_queues[server],
            self._server_turns[server],
            self._question_connections.taking(stores),
            self._questions,
        ):
            yield

    @asynccontextmanager
    async def _turn_to_write(self, path: Path) -> AsyncIterator[None]:
        """One writer for each store. Before SQLite 3.51.3, a checkpoint beside a write could corrupt the file."""
        async with self._store_locks[path], self._server_writes[path.parent], self._writes:
            yield

    @asynccontextmanager
    async def _turn_alone(self, path: Path) -> AsyncIterator[None]:
        # The store's lock comes first, so that questions go on while a long write is waited out.
        async with self._store_locks[path], self._server_turns[path.parent], self._writes:
            yield


class HeldTasks:
    """asyncio keeps only a weak reference to a task, so whoever starts one must hold it."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def hold(self, work: Coroutine[Any, Any, T] | asyncio.Task[T]) -> asyncio.Task[T]:
        task = work if isinstance(work, asyncio.Task) else asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def finish(self) -> None:
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self.finish()


class _Semaphores:
    """A semaphore for each path, which lasts only while somebody holds it or waits for it."""

    def __init__(self, value: int) -> None:
        self._value = value
        self._in_use: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def __getitem__(self, path: Path) -> asyncio.Semaphore:
        return self._in_use.setdefault(str(path), asyncio.Semaphore(self._value))


class _Allowance:
    """A semaphore that is taken several at a time. A small request does not queue behind a large one."""

    def __init__(self, total: int) -> None:
        self._total = self._free = total
        self._returned = asyncio.Condition()

    @asynccontextmanager
    async def taking(self, amount: int) -> AsyncIterator[None]:
        if amount > self._total:
            raise ValueError(f"{amount} stores cannot be open at once")
        async with self._returned:
            await self._returned.wait_for(lambda: self._free >= amount)
            self._free -= amount
        try:
            yield
        finally:
            self._free += amount
            async with self._returned:
                self._returned.notify_all()


class _FairShare:
    """Makes a job pause while one is running for a server that has used less CPU time in this second.

    Left alone, threads share Python's lock badly: each SQLite call gives it up and can wait 5 ms to get it back,
    so a job of many calls crawls beside a busy one. A pause is brief, so the busy server still gets on.
    A server starts afresh whenever it has no answer under way, so a backlog of commands waits for a single one.
    """

    def __init__(self) -> None:
        self._running: list[str] = []  # Each job's server.
        self._answering: list[tuple[str, float]] = []  # Each answer's server, and when it ceases to count.
        self._cpu_used: defaultdict[str, float] = defaultdict(float)
        self._second = 0
        self._changed = threading.Condition()

    @contextmanager
    def answering(self, server: str) -> Iterator[None]:
        with self._changed:
            self._answering.append(answer := (server, time.monotonic() + _PROMPT))
        try:
            yield
        finally:
            with self._changed:
                self._answering.remove(answer)
                if all(other != server for other, _ in self._answering):
                    self._cpu_used.pop(server, None)
                self._changed.notify_all()

    @contextmanager
    def running(self, stores: Sequence[Store], steps: int) -> Iterator[None]:
        """Count this thread as running a job, which can pause inside any statement on these stores."""
        server, charged_until = str(stores[0].path.parent), time.thread_time()

        def has_used_least() -> bool:
            used, now = self._cpu_used[server], time.monotonic()
            answering = [other for other, until in self._answering if now < until and used > _BUSY]
            return all(used <= self._cpu_used[other] for other in [*self._running, *answering])

        def pause() -> None:
            nonlocal charged_until
            has_rivals = len(self._running) > 1 or len(self._answering) > 1
            if has_rivals and (now := time.thread_time()) > charged_until + _TIME_SLICE:
                with self._changed:
                    self._charge(server, now - charged_until)
                    self._changed.wait_for(has_used_least, _LONGEST_PAUSE)
                charged_until = now

        with self._changed:
            self._running.append(server)
        for store in stores:
            store.db.set_progress_handler(pause, steps)
        try:
            yield
        finally:
            for store in stores:
                store.db.set_progress_handler(None, 0)
            with self._changed:
                self._running.remove(server)
                self._charge(server, time.thread_time() - charged_until)

    def _charge(self, server: str, seconds: float) -> None:
        if (second := int(time.monotonic())) != self._second:
            self._second = second
            self._cpu_used.clear()
        self._cpu_used[server] += seconds
        self._changed.notify_all()


class _Connection:
    def __init__(self, path: Path, create: bool) -> None:
        self.path, self.store = path, Store(path, create=create)
        self._inode = _inode(path)

    def is_current(self) -> bool:
        """False once the file has been erased or replaced, perhaps by another process."""
        return _inode(self.path) == self._inode


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None


class _Connections:
    """The open connections. Any thread may use it, and opening and closing happen on that thread."""

    def __init__(self, kept_open: int) -> None:
        self._kept_open, self._lent = kept_open, 0
        self._idle: dict[_Connection, str] = {}  # With their paths, the longest idle first.
        self._lock = threading.Lock()

    @contextmanager
    def lend(self, path: Path, create: bool = False) -> Iterator[Store]:
        connection, surplus = self._check_out(str(path))
        try:
            if connection and not connection.is_current():
                surplus.append(connection)
                connection = None
            for unwanted in surplus:
                unwanted.store.close()
            connection = connection or _Connection(path, create)
            yield connection.store
        finally:
            with self._lock:
                self._lent -= 1
                if connection:
                    self._idle[connection] = str(path)

    def close_idle(self, should_close: Callable[[_Connection], bool]) -> None:
        with self._lock:
            closing = list(filter(should_close, self._idle))
            for connection in closing:
                del self._idle[connection]
        for connection in closing:
            connection.store.close()

    def _check_out(self, path: str) -> tuple[_Connection | None, list[_Connection]]:
        """An idle connection to the store, or else the ones to close to make room for a new one."""
        with self._lock:
            self._lent += 1
            for connection, its_path in reversed(self._idle.items()):
                if its_path == path:
                    del self._idle[connection]
                    return connection, []
            surplus = list(self._idle)[: max(0, len(self._idle) + self._lent - self._kept_open)]
            for connection in surplus:
                del self._idle[connection]
            return None, surplus
