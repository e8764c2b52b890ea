"""The chores of a running bot: scrubbing, unfinished erasures, the retention period, and servers it has left."""

import asyncio
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from markovcord.folder import LOCAL
from markovcord.service.core import Service
from markovcord.service.erasure import Erasure, erase, scrub
from markovcord.service.health import log
from wordchain.errors import StoreError
from wordchain.storage import maintenance
from wordchain.storage.schema import reporting

GRACE_SECONDS = 7 * 86400
"""How long a server's data outlives the bot's removal."""


class Housekeeping:
    def __init__(self, service: Service, is_ours: Callable[[int], bool] = lambda server: True) -> None:
        """`is_ours` keeps this process out of the folders of other shards."""
        self._service, self._is_ours = service, is_ours
        self._owed: set[tuple[int, str]] = set()

    async def servers(self) -> list[int]:
        found = await asyncio.to_thread(self._service.folder.servers)
        return [server for server in found if server != LOCAL and self._is_ours(server)]

    async def after_start(self) -> None:
        """A write-ahead log left by a crash may hold text that was already forgotten."""
        for server in await self.servers():
            logs = self._service.folder.server(server).glob("*.sqlite3-wal")
            self._service.writer.unscrubbed.update(path.with_suffix(".sqlite3") for path in logs)
            await asyncio.sleep(0)

    async def scrub_logs(self) -> None:
        """Every few seconds."""
        service = self._service
        for path in list(service.writer.unscrubbed):
            with suppress(StoreError):
                await scrub(service, path)
                await service.pool.use(path, maintenance.compact)
        await service.pool.release()

    async def before_stop(self) -> None:
        """Deletes and edits that a store would not take become erasures, which outlast a restart."""
        service = self._service
        for (server, channel), changes in (await service.writer.close()).items():
            log.warning("Stopping with changes that %s did not take.", service.folder.store(server, channel))
            if ids := [*changes.deleted, *(message.id for message in changes.edited)]:
                service.settings.hold(server, Erasure("message", ",".join(map(str, ids)), str(channel)).begin)

    async def finish_erasures(self, is_back: Callable[[int], bool]) -> None:
        """Every few seconds, too: save what could not be saved, and carry out the erasures that are due."""
        service, owed = self._service, set()
        for server in {*await self.servers(), *service.settings.unsaved}:
            await asyncio.sleep(0)
            if (settings := service.readable_settings(server)) is None:
                continue
            with suppress(StoreError):
                if service.settings.unsaved.get(server):
                    await service.update(server)
                service.health.clear(service.settings.path(server))
            notes = self._unfinished(server)
            # One that was not there last time is probably being carried out by another process right now.
            for _, note in notes & self._owed:
                if (server, note) not in self._unfinished(server):
                    continue  # Doing it again would take what has been learned since.
                if not (await erase(service, server, Erasure.parse(note))).failures:
                    log.info("Finished an erasure in server %d.", server)
            owed |= notes
            if settings.removed_at and time.time() > settings.removed_at + GRACE_SECONDS and not is_back(server):
                await self._remove(server)
        self._owed = owed

    def _unfinished(self, server: int) -> set[tuple[int, str]]:
        """The erasures that are owed, and that this process is not working on."""
        settings = self._service.readable_settings(server)
        return {(server, note) for note in settings.erasures}.difference(self._service.erasing) if settings else set()

    async def expire(self) -> None:
        """Every hour: apply the retention period."""
        if self._service.config.retention_days:
            for server in await self.servers():
                for path in self._service.folder.stores(server):
                    await self._expire(path)

    async def _expire(self, path: Path) -> None:
        oldest = self._service.policy.oldest_kept()
        with suppress(StoreError):
            await self._service.writer.write(path, lambda store: store.forget(store.select("sent < ?", oldest)))

    async def _remove(self, server: int) -> None:
        service = self._service
        folder = service.folder.server(server)
        await erase(service, server, Erasure("channel"))
        with suppress(StoreError), service.health.watching(folder), reporting(folder):
            await asyncio.to_thread(shutil.rmtree, folder)
            service.settings.unsaved.pop(server, None)
            log.info("Erased server %d, seven days after the bot was removed from it.", server)
