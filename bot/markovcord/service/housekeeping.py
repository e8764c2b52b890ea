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
from wordchain.storage import upkeep
from wordchain.storage.schema import reporting

GRACE_SECONDS = 7 * 86400
"""How long a server's data outlives the bot's removal."""


class Housekeeping:
    def __init__(self, service: Service, is_ours: Callable[[int], bool] = lambda server: True) -> None:
        """`is_ours` keeps this process out of the folders of other shards."""
        self._service, self._is_ours = service, is_ours
        self._owed: set[tuple[int, str]] = set()

    def servers(self) -> list[int]:
        return [server for server in self._service.folder.servers() if server != LOCAL and self._is_ours(server)]

    async def after_start(self) -> None:
        """A write-ahead log left by a crash may hold text that was already forgotten."""
        for server in self.servers():
            logs = self._service.folder.server(server).glob("*.sqlite3-wal")
            self._service.writer.unscrubbed.update(path.with_suffix(".sqlite3") for path in logs)
            await asyncio.sleep(0)

    async def scrub_logs(self) -> None:
        """Every few seconds."""
        service = self._service
        for path in list(service.writer.unscrubbed):
            with suppress(StoreError):
                await scrub(service, path)
                await service.pool.use(path, upkeep.compact)
        await service.pool.release()

    async def finish_erasures(self) -> None:
        """Every few seconds, too."""
        service = self._service
        owed = set()
        for server in {*self.servers(), *service.settings.unsaved}:
            await asyncio.sleep(0)
            try:
                if service.settings.unsaved.get(server):
                    await service.update(server)
                for note in service.settings.get(server).erasures:
                    # One that was not there last time is probably being carried out right now.
                    owed.add((server, note))
                    if (server, note) in self._owed and not (
                        await erase(service, server, Erasure.parse(note))
                    ).failures:
                        log.info("Finished an erasure in server %d.", server)
            except StoreError as error:
                service.health.report(error.path, error)
        self._owed = owed

    async def remove_left(self, is_back: Callable[[int], bool]) -> None:
        """Erase the servers whose seven days are up."""
        for server in self.servers():
            with suppress(StoreError):
                removed_at = self._service.settings.get(server).removed_at
                if removed_at is not None and time.time() > removed_at + GRACE_SECONDS and not is_back(server):
                    await self._remove(server)

    async def expire(self) -> None:
        """Every hour: apply the retention period."""
        if self._service.config.retention_days:
            for server in self.servers():
                for path in self._service.folder.stores(server):
                    await self._expire(path)

    async def _expire(self, path: Path) -> None:
        oldest = self._service.policy.oldest_kept()
        with suppress(StoreError):
            await self._service.writer.write(path, lambda store: store.forget(store.select("sent < ?", oldest)))

    async def _remove(self, server: int) -> None:
        service = self._service
        if not (await erase(service, server, Erasure("channel"))).failures:
            with reporting(service.folder.server(server)):
                shutil.rmtree(service.folder.server(server))
            log.info("Erased server %d, seven days after the bot was removed from it.", server)
