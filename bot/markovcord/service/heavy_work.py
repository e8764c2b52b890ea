"""Shares time and memory among imports, exports and evaluations.

Each server runs one job at a time. Large jobs take turns in slices, and give way at points where they hold little
memory. So none waits for the end of another server's, and memory depends little on how many there are.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import TypeVar

T = TypeVar("T")

LARGE_AT_ONCE = 2
"""A large job takes up to about 90 MB during a slice, whatever its size."""
SLICE_SECONDS = 0.5


class Job:
    def __init__(self, slots: asyncio.Semaphore) -> None:
        self._slots, self._loop = slots, asyncio.get_running_loop()
        self._slice_ends: float | None = None  # None while it has no slot.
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

    def pause(self, *, holds_little: bool = True) -> None:
        """`give_way`, from the job's thread. It also ends the thread of a job that was cancelled."""
        if holds_little and self._is_due() and not self._is_cancelled:
            asyncio.run_coroutine_threadsafe(self.give_way(), self._loop).result()
        if self._is_cancelled:
            raise asyncio.CancelledError

    async def begin_slice(self) -> None:
        await self._slots.acquire()
        self._slice_ends = time.monotonic() + SLICE_SECONDS

    def end_slice(self) -> None:
        if self._slice_ends is not None:
            self._slice_ends = None
            self._slots.release()

    def _is_due(self) -> bool:
        return self._slice_ends is not None and time.monotonic() >= self._slice_ends


class HeavyWork:
    def __init__(self) -> None:
        self.jobs: dict[int, Job] = {}  # By server.
        self._servers: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._slots = asyncio.Semaphore(LARGE_AT_ONCE)

    @asynccontextmanager
    async def turn(self, server: int, *, is_large: bool) -> AsyncIterator[Job]:
        """A small job needs no slot, and so never waits for another server."""
        async with self._servers[server]:
            job = self.jobs[server] = Job(self._slots)
            try:
                if is_large:
                    await job.begin_slice()
                yield job
            finally:
                job.end_slice()
                del self.jobs[server]
