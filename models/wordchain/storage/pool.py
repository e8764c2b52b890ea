"""Stores for asyncio: a bounded set of aiosqlite connections, each handed whole units of work."""

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar, cast

import aiosqlite

from wordchain.errors import WordchainError
from wordchain.storage.schema import reporting
from wordchain.storage.store import Store
from wordchain.storage.tasks import HeldTasks

T = TypeVar("T")

MAX_OPEN = 80
"""Connections. Each has a thread, three open files and a cache of 64 KB."""
_KEPT = 60  # Connections that stay open when fewer are in use.


class _Connection(aiosqlite.Connection):
    """An aiosqlite connection whose thread runs any function, and not only single statements."""

    store: Store

    def __init__(self, path: Path, create: bool, busy: set[object]) -> None:
        def connect() -> sqlite3.Connection:
            self.store = Store(path, create=create)
            self._inode = _inode(path)
            return self.store.db

        self.path, self._busy = path, busy
        super().__init__(self._counted(connect), iter_chunk_size=64)

    async def run(self, work: Callable[[], T]) -> T:
        return cast(T, await self._execute(self._counted(work)))  # type: ignore[no-untyped-call]

    def is_current(self) -> bool:
        """False once the file has been erased or replaced, perhaps by another process."""
        return _inode(self.path) == self._inode

    def _counted(self, work: Callable[[], T]) -> Callable[[], T]:
        """The connection is busy from now until its thread has done the work."""

        def counted() -> T:
            try:
                return work()
            finally:
                self._busy.discard(self)

        self._busy.add(self)
        return counted


def _inode(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_ino
    return None


class Pool:
    """Lends connections. Each serves one piece of work at a time, and the longest idle makes room for a new one."""

    def __init__(self, limit: int = MAX_OPEN) -> None:
        self._limit, self._lent = limit, 0
        self._is_closed = False
        self._idle: list[_Connection] = []
        self._returned = asyncio.Condition()
        self._tasks = HeldTasks()
        self._busy: set[object] = set()

    @property
    def is_busy(self) -> bool:
        """Whether any thread has work in hand."""
        return bool(self._busy)

    async def read(self, paths: Sequence[Path], work: Callable[[list[Store]], T]) -> T:
        """Run the work on one moment of each store."""

        def in_transactions(stores: list[Store]) -> T:
            with ExitStack() as stack:
                for store in stores:
                    stack.enter_context(store.reading())
                return work(stores)

        return await self._run(paths, False, in_transactions) if paths else work([])

    async def write(self, path: Path, work: Callable[[Store], T], *, create: bool = False) -> T:
        """Run the work as one transaction."""

        def in_transaction(stores: list[Store]) -> T:
            with stores[0].writing():
                return work(stores[0])

        return await self._run([path], create, in_transaction)

    async def use(self, path: Path, work: Callable[[Store], T]) -> T:
        """Run work that looks after its own transactions."""
        return await self._run([path], False, lambda stores: work(stores[0]))

    async def release(self, path: Path | None = None) -> None:
        """Close the idle connections to one store, or else those whose files are gone."""
        await self._close_idle(lambda idle: idle.path == path if path else not idle.is_current())

    async def close(self) -> None:
        self._is_closed = True
        await self._tasks.finish()
        await self._close_idle(lambda _: True)

    async def _run(self, paths: Sequence[Path], create: bool, work: Callable[[list[Store]], T]) -> T:
        if self._is_closed:
            raise WordchainError("The stores have been closed.")
        # A thread cannot be cancelled, so its connections must stay lent even if the caller gives up.
        return await asyncio.shield(self._tasks.hold(self._lend(paths, create, work)))

    async def _lend(self, paths: Sequence[Path], create: bool, work: Callable[[list[Store]], T]) -> T:
        if len(paths) > self._limit:
            raise ValueError(f"{len(paths)} stores cannot be open at once")
        async with self._returned:
            await self._returned.wait_for(lambda: self._lent + len(paths) <= self._limit)
            self._lent += len(paths)
        found = [self._take_idle(path) for path in paths]
        try:
            for n, path in enumerate(paths):
                if (connection := found[n]) is not None and not connection.is_current():
                    found[n] = None
                    await connection.close()
                found[n] = found[n] or await self._open(path, create)
            connections = list(filter(None, found))
            with reporting(paths[0]):
                return await connections[0].run(lambda: work([connection.store for connection in connections]))
        finally:
            self._idle += filter(None, found)
            self._lent -= len(paths)
            async with self._returned:
                self._returned.notify_all()

    def _take_idle(self, path: Path) -> _Connection | None:
        name = str(path)
        for at in reversed(range(len(self._idle))):
            if str(self._idle[at].path) == name:
                return self._idle.pop(at)
        return None

    async def _open(self, path: Path, create: bool) -> _Connection:
        while self._idle and len(self._idle) + self._lent > min(self._limit, _KEPT):
            await self._idle.pop(0).close()
        connection = _Connection(path, create, self._busy)
        await connection
        return connection

    async def _close_idle(self, should_close: Callable[[_Connection], bool]) -> None:
        closing = list(filter(should_close, self._idle))
        self._idle = [idle for idle in self._idle if idle not in closing]
        await asyncio.gather(*(connection.close() for connection in closing))
