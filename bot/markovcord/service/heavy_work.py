"""Shares time and memory among imports, exports and evaluations."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

LARGE_AT_ONCE = 2
"""A large job takes up to about 90 MB, whatever its size."""


class HeavyWork:
    """Each server runs one job at a time, beside those of the others. A small job never waits for another server."""

    def __init__(self) -> None:
        self._servers: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._large = asyncio.Semaphore(LARGE_AT_ONCE)

    @asynccontextmanager
    async def turn(self, server: int, *, is_large: bool) -> AsyncIterator[None]:
        async with self._servers[server], self._large if is_large else nullcontext():
            yield
