"""After a gap, comparing every stored message with Discord: slowly in the background, and at once for a reply."""

import asyncio
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import discord
from discord.abc import GuildChannel

from markovcord.commands.context import Refusal
from markovcord.folder import channel_of, server_of
from markovcord.plugin.history import HistoryClient, Reader, is_unknown_channel
from markovcord.plugin.membership import Membership
from markovcord.plugin.messages import parent_channel_of
from markovcord.plugin.permissions import lacking
from markovcord.plugin.tasks import DISCORD_ERRORS, Tasks
from markovcord.service import history
from markovcord.service.core import Service
from markovcord.service.erasure import hidden_test
from markovcord.service.gaps import Confirmed, Sweep
from markovcord.service.health import log
from wordchain.errors import StoreError
from wordchain.generate.replies import Source
from wordchain.storage.store import MAX_ID, Store, Stub

PAGE_SECONDS = 0.1
"""The pause between two pages, of any channels."""
ROUND_SECONDS = 1.0
"""The least time between two pages of one channel."""
CONFIRM_SECONDS = 3.0
"""The longest that a reply waits for Discord."""

_CURSOR = "recheck"  # In a store's metadata: the id below which an unfinished recheck has not looked.
_STUBS_AT_ONCE = 500
_CONFIRMS_AT_ONCE = 5  # In one server.
_RETRY_ROUNDS = 10


class Progress(NamedTuple):
    checked: int
    total: int


@dataclass(slots=True)
class _Job:
    """One channel's recheck."""

    server: int
    channel: int
    confirmed: Confirmed
    total: int | None = None  # Known once it has begun.
    checked: int = 0
    steps: int = 0
    retry_at: float = 0


class Rechecker:
    def __init__(self, client: HistoryClient, service: Service, membership: Membership, tasks: Tasks) -> None:
        self._client, self._service, self._membership, self._tasks = client, service, membership, tasks
        self._jobs: dict[int, _Job] = {}
        self._confirming: dict[int, asyncio.Semaphore] = {}

    @property
    def is_idle(self) -> bool:
        return not self._jobs

    def progress(self, channel: int) -> Progress | None:
        """None if no recheck is due there. The total is 0 until it begins."""
        job = self._jobs.get(channel)
        return Progress(min(job.checked, job.total or 0), job.total or 0) if job else None

    # For a reply

    async def confirm(self, sources: Sequence[Source]) -> bool:
        """Whether a reply made from these messages may be said. Discord is asked about those that are unconfirmed."""
        if unconfirmed := await self._unconfirmed(sources):
            deadline = time.monotonic() + CONFIRM_SECONDS
            lookups = [self._tasks.start("confirm a message", self._confirm(each, deadline)) for each in unconfirmed]
            await asyncio.wait(lookups, timeout=CONFIRM_SECONDS)
            unconfirmed = await self._unconfirmed(sources)
        return unconfirmed == []

    async def _unconfirmed(self, sources: Sequence[Source]) -> list[Source] | None:
        """None if one of them has been deleted, edited or erased since the reply was made."""
        if not sources:
            return []
        service, server = self._service, server_of(sources[0].store)
        self._membership.session(server)  # Notices a gap that no listener has dealt with yet.
        is_hidden = hidden_test(service, server)

        def look(stores: list[Store]) -> list[Source] | None:
            unconfirmed, by_path = [], {store.path: store for store in stores}
            for source in sources:
                store = by_path[source.store]
                message = store.message(source.seq)
                if message is None or message.id != source.id or is_hidden(store, message):
                    return None
                if service.confirmations.needs_confirming(store, message):
                    unconfirmed.append(source)
            return unconfirmed

        try:
            return await service.pool.read(list({source.store for source in sources}), look)
        except StoreError:
            return None

    async def _confirm(self, source: Source, deadline: float) -> None:
        """Nothing is asked after the deadline, but an answer that comes after it is kept for later replies."""
        server = server_of(source.store)
        if source.id is None or (channel := self._readable(server, channel_of(source.store))) is None:
            return
        reader = Reader(self._client, self._service, channel)
        async with self._confirming.setdefault(server, asyncio.Semaphore(_CONFIRMS_AT_ONCE)):
            try:
                if time.monotonic() < deadline and not reader.confirmed.has(source.id, source.thread):
                    await reader.confirm(source.thread, source.id)
            except discord.NotFound as error:
                if is_unknown_channel(error):
                    await reader.erase_deleted(source.thread)
            except (StoreError, *DISCORD_ERRORS) as error:
                log.debug("Could not confirm a message in channel %d: %s", channel.id, error)

    # In the background

    def schedule(self, server: int, channel: int) -> None:
        """See to it that whatever is unconfirmed in the channel gets rechecked."""
        self._membership.session(server)
        confirmed, job = self._service.confirmations.of(server, channel), self._jobs.get(channel)
        if confirmed.newest.position and (job is None or job.confirmed is not confirmed):
            self._jobs[channel] = _Job(server, channel, confirmed)

    async def run(self) -> None:
        """Go round the channels, a page of each at a time, until none is due."""
        while jobs := [job for job in self._jobs.values() if job.retry_at <= time.monotonic()]:
            began = time.monotonic()
            random.shuffle(jobs)  # So that restarts do not always cut off the same channels.
            for job in jobs:
                await self._attempt(job)
                await asyncio.sleep(PAGE_SECONDS)
            await asyncio.sleep(began + ROUND_SECONDS - time.monotonic())

    async def _attempt(self, job: _Job) -> None:
        try:
            is_over = await self._step(job)
        except (Refusal, discord.Forbidden, discord.NotFound):
            is_over = True  # It is scheduled again when the bot's permissions change.
        except (StoreError, *DISCORD_ERRORS) as error:
            if not job.retry_at:
                log.warning("Could not recheck channel %d, and will try again: %s", job.channel, error)
            is_over, job.retry_at = False, time.monotonic() + _RETRY_ROUNDS * ROUND_SECONDS
        if is_over and self._jobs.get(job.channel) is job:
            del self._jobs[job.channel]

    async def _step(self, job: _Job) -> bool:
        """Recheck one page. Returns whether the job is over."""
        service, confirmed = self._service, job.confirmed
        path = service.folder.store(job.server, job.channel)
        await history.flush(service, path)
        if (channel := self._readable(job.server, job.channel)) is None or not path.exists():
            return True
        reader = Reader(self._client, service, channel)
        if reader.confirmed is not confirmed:  # There has been another gap, and its end will bring another job.
            return True
        if job.total is None:
            await self._begin(job, path)
        # Every other page goes to where the last recheck stopped, which frequent restarts would never let it reach.
        job.steps += 1
        sweep = confirmed.resumed if confirmed.resumed.position and job.steps % 2 == 0 else confirmed.newest
        if stub := await self._advance(job, path, sweep):
            await self._advance(job, path, sweep, imports_checked_from=await self._recheck_from(reader, stub))
        confirmed.prune()
        is_over = not confirmed.newest.position
        cursor = None if is_over else confirmed.resumed.position or confirmed.newest.position
        await service.writer.write(path, lambda store: store.set_metadata(_CURSOR, cursor))
        return is_over

    async def _begin(self, job: _Job, path: Path) -> None:
        def begin(store: Store) -> tuple[int, int]:
            store.index_threads()
            return len(store), store.metadata(_CURSOR) or 0

        job.total, cursor = await self._service.writer.write(path, begin)
        job.confirmed.resumed = Sweep(cursor, cursor)

    async def _advance(self, job: _Job, path: Path, sweep: Sweep, imports_checked_from: int = MAX_ID) -> Stub | None:
        """Move a sweep past all that is confirmed. Returns the message that stops it, or None at the bottom.

        An imported message that a page covers and lacks is never confirmed, so `imports_checked_from` lets it by.
        """
        confirmed = job.confirmed

        def is_settled(stub: Stub) -> bool:
            if stub.is_imported:  # It is only checked for edits. Its thread could be anywhere, even in another server.
                return stub.thread is not None or stub.id >= imports_checked_from or confirmed.has(stub.id, None)
            return confirmed.has(stub.id, stub.thread) or stub.thread in confirmed.unreachable

        while stubs := await self._service.pool.use(path, lambda it: it.stubs_before(sweep.position, _STUBS_AT_ONCE)):
            for stub in stubs:
                if not is_settled(stub):
                    return stub
                if not confirmed.is_swept(stub.id):
                    job.checked += 1
                sweep.reach(stub.id)
        sweep.reach(0)
        return None

    async def _recheck_from(self, reader: Reader, stub: Stub) -> int:
        """Recheck the page that ends with a message. Returns the id from which it covers the channel itself."""
        try:
            oldest = await reader.recheck(stub.thread, stub.id + 1)
        except (discord.NotFound, discord.Forbidden) as error:
            if is_unknown_channel(error):
                await reader.erase_deleted(stub.thread)
            if stub.thread is None:
                raise
            reader.confirmed.unreachable.add(stub.thread)  # One such thread must not hold up the rest.
            return MAX_ID
        return MAX_ID if stub.thread else oldest

    def _readable(self, server: int, channel: int) -> GuildChannel | None:
        guild = self._membership.guild(server)
        found = parent_channel_of(guild.get_channel(channel)) if guild and not guild.unavailable else None
        return found if found and not lacking(found, found.guild.me) else None
