"""The chores of a running bot: scrubbing, unfinished erasures, the retention period, and servers it has left."""

import asyncio
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from markovcord.folder import LOCAL
from markovcord.service import erasure, members
from markovcord.service.core import Service
from markovcord.service.erasure import Erasure
from markovcord.service.health import log
from markovcord.service.replay import replay_erasures, replay_journal
from wordchain.errors import StoreError
from wordchain.storage.schema import reporting

GRACE_SECONDS = 7 * 86400
"""How long a server's data outlives the bot's removal."""


class Housekeeping:
    def __init__(self, service: Service, is_ours: Callable[[int], bool] = lambda server: True) -> None:
        """`is_ours` keeps this process out of the folders of other shards."""
        self._service, self._is_ours = service, is_ours
        self._unfinished_before: set[tuple[int, Erasure]] = set()
        self._unchecked_servers: set[int] = set()  # Their stores have yet to be compared with their records.

    async def servers(self) -> list[int]:
        found = await asyncio.to_thread(self._service.folder.servers)
        return [server for server in found if server != LOCAL and self._is_ours(server)]

    async def after_start(self) -> None:
        """A crash can leave deletes that were not committed, and write-ahead logs that hold forgotten text.

        A restored store loses what was erased from it now, before the bot hears anything new.
        """
        for server in await self.servers():
            self._service.writer.recover(server)
            logs = self._service.folder.server(server).glob("*.sqlite3-wal")
            self._service.writer.unscrubbed.update(path.with_suffix(".sqlite3") for path in logs)
            self._unchecked_servers.add(server)
            await replay_erasures(self._service, server, self._service.folder.channels(server))

    async def check_restored_stores(self) -> None:
        """Once for each server, since its stores may have been restored from before a delete or an opt-out."""
        for server in list(self._unchecked_servers):
            self._unchecked_servers.remove(server)
            await asyncio.sleep(0)
            await replay_journal(self._service, server)
            if self._service.unreplayed[server]:
                self._unchecked_servers.add(server)
            for path in self._service.folder.stores(server):
                try:
                    await members.apply_opt_outs(self._service, path)
                except StoreError:
                    self._unchecked_servers.add(server)

    async def scrub_logs(self) -> None:
        """Every few seconds. Each store goes at its own pace, so a slow one holds up no other."""

        async def scrub(path: Path) -> None:
            with suppress(StoreError):
                await erasure.scrub(self._service, path)
                await erasure.compact(self._service, path)

        await asyncio.gather(*map(scrub, list(self._service.writer.unscrubbed)))
        await self._service.pool.release()

    async def finish_erasures(self, is_back: Callable[[int], bool]) -> None:
        """Every few seconds, too: save what could not be saved, and carry out the erasures that are due."""
        service, unfinished = self._service, set()
        service.journal.save()
        for server in {*await self.servers(), *service.settings.unsaved}:
            await asyncio.sleep(0)
            if (settings := service.readable_settings(server)) is None:
                continue
            with suppress(StoreError):
                if service.settings.unsaved.get(server):
                    await service.update(server)
                service.health.clear(service.settings.path(server))
            found = self._unattended(server)
            # One that was not there last time is probably being carried out by another process right now.
            for _, due in found & self._unfinished_before:
                if (server, due) not in self._unattended(server):
                    continue  # Doing it again would take what has been learned since.
                if not (await erasure.carry_out(service, server, due)).failures:
                    log.info("Finished an erasure in server %d.", server)
            unfinished |= found
            if settings.removed_at and time.time() > settings.removed_at + GRACE_SECONDS and not is_back(server):
                await self._remove(server)
        self._unfinished_before = unfinished

    def _unattended(self, server: int) -> set[tuple[int, Erasure]]:
        """The unfinished erasures that this process is not working on."""
        settings = self._service.readable_settings(server)
        unfinished = erasure.unfinished_erasures(settings) if settings else []
        return {(server, each) for each in unfinished}.difference(self._service.erasing)

    async def expire(self) -> None:
        """Every hour: apply the retention period."""
        if self._service.config.retention_days:
            for server in await self.servers():
                for path in self._service.folder.stores(server):
                    await self._expire(path)

    async def _expire(self, path: Path) -> None:
        oldest = self._service.policy.oldest_kept()
        with suppress(StoreError):
            await self._service.writer.write(path, lambda store: store.forget(store.seqs_before(oldest)))

    async def _remove(self, server: int) -> None:
        service = self._service
        folder = service.folder.server(server)
        await erasure.erase(service, server, Erasure("channel"))
        with suppress(StoreError), service.health.watching(folder), reporting(folder):
            await asyncio.to_thread(shutil.rmtree, folder)
            service.settings.unsaved.pop(server, None)
            log.info("Erased server %d, seven days after the bot was removed from it.", server)
