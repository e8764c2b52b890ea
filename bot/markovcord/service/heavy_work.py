"""Shares time and memory among imports, exports and evaluations.

Each server runs one job at a time. Large jobs take turns in slices, so none waits for the end of another server's.
Between slices they hold little memory, except for count tables, of which only a few are read at once.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from math import inf
from typing import TypeVar

T = TypeVar("T")

SLICE_SECONDS = 0.5
"""One large job runs at a time. It takes up to about 115 MB during its slice, whatever its size."""
OVERRUN_SECONDS = 3.0
"""A job that has found no point to give way at by then goes on beside the others. Only one may, to bound memory."""
TABLES_AT_ONCE = 3
"""A count table that is being read keeps about 80 MB between its slices. A further one waits, and holds up no job."""


class Job:
    def __init__(self, slot: asyncio.Lock, spare_slot: asyncio.Lock, tables: asyncio.Semaphore) -> None:
        self._slot, self._spare_slot, self._loop = slot, spare_slot, asyncio.get_running_loop()
        self._held: asyncio.Lock | None = None
        self._slice_ends = inf
        self._tables, self._has_table = tables, False
        self._is_cancelled = False

    async def in_thread(self, work: Callable[[], T]) -> T:
        """If the caller is cancelled, this waits for the thread to `pause` or end, since it uses the job's files."""
        thread = ThreadPoolExecutor(1)  # Its own, as it may stand still for long.
        running = self._loop.run_in_executor(thread, work)
        thread.shutdown(wait=False)
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            self._is_cancelled = True
            await asyncio.gather(running, return_exceptions=True)
            raise

    async def give_way(self) -> None:
        """If its slice is over, let the jobs that are waiting have theirs."""
        if self._is_due():
            self.end_slice()
            await self.begin_slice()

    def pause(self) -> None:
        """`give_way`, from the job's thread. It also ends the thread of a job that was cancelled."""
        if self._is_due() and not self._is_cancelled:
            asyncio.run_coroutine_threadsafe(self.give_way(), self._loop).result()
        if self._is_cancelled:
            raise asyncio.CancelledError

    def begin_table(self) -> None:
        """From the job's thread: wait until there is room for a count table, unless it has room or is small."""

        async def wait() -> None:
            self.end_slice()
            await self._tables.acquire()
            self._has_table = True
            await self.begin_slice()

        if self._held and not self._has_table and not self._is_cancelled:
            asyncio.run_coroutine_threadsafe(wait(), self._loop).result()

    def end_table(self) -> None:
        if self._has_table:
            self._has_table = False
            self._tables.release()

    async def begin_slice(self) -> None:
        await self._slot.acquire()
        self._held, self._slice_ends = self._slot, time.monotonic() + SLICE_SECONDS
        self._overrunning = asyncio.create_task(self._move_to_spare_slot())

    def end_slice(self) -> None:
        if self._held:
            self._overrunning.cancel()
            self._held.release()
            self._held, self._slice_ends = None, inf

    async def _move_to_spare_slot(self) -> None:
        await asyncio.sleep(OVERRUN_SECONDS)
        await self._spare_slot.acquire()
        self._held = self._spare_slot
        self._slot.release()

    def _is_due(self) -> bool:
        return time.monotonic() >= self._slice_ends


class HeavyWork:
    def __init__(self) -> None:
        self.jobs: dict[int, Job] = {}  # By server.
        self._servers: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._slots = asyncio.Lock(), asyncio.Lock()
        self._tables = asyncio.Semaphore(TABLES_AT_ONCE)

    @asynccontextmanager
    async def turn(self, server: int, *, is_large: bool) -> AsyncIterator[Job]:
        """A small job needs no slot, and so never waits for another server."""
        async with self._servers[server]:
            job = self.jobs[server] = Job(*self._slots, self._tables)
            try:
                if is_large:
                    await job.begin_slice()
                yield job
            finally:
                job.end_slice()
                job.end_table()
                del self.jobs[server]
