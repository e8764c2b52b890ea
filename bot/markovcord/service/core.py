"""The service: one data folder, and the shared parts that work on it."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from random import Random
from typing import Self

from cachetools import LRUCache

from markovcord.config import Config
from markovcord.folder import DataFolder
from markovcord.policy import Policy
from markovcord.service.gaps import Confirmations
from markovcord.service.health import Health
from markovcord.service.heavy_work import HeavyWork
from markovcord.service.journal import Journal
from markovcord.service.writer import Writer
from markovcord.settings import Change, Settings, SettingsFiles
from wordchain.errors import StoreError
from wordchain.storage.pool import Pool


class Service:
    def __init__(self, config: Config, rng: Random | None = None) -> None:
        self.config, self.rng = config, rng or Random()
        self.folder = DataFolder(config.data_dir)
        self.settings = SettingsFiles(self.folder)
        self.policy = Policy(config)
        self.pool = Pool()
        self.health = Health()
        self.heavy_work = HeavyWork()
        self.erasing: list[tuple[int, object]] = []  # The erasures under way in this process, by server.
        self.opt_ins: LRUCache[tuple[int, str], float] = LRUCache(10_000)  # When last, by server and member.
        self.drawing = asyncio.Lock()
        self.journal = Journal(self.folder, self.health)
        self.unreplayed: dict[int, set[int]] = {}  # By server, the channels that `replay_journal` has yet to check.
        self.replaying: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.confirmations = Confirmations()
        self.writer = Writer(self.folder, self.settings, self.policy, self.pool, self.journal, self.health)

    def channels(self, server: int) -> list[int]:
        """Those that have a store, or are about to."""
        return self.writer.channels(server)

    def readable_settings(self, server: int) -> Settings | None:
        """A server's settings or, with the trouble reported, None."""
        try:
            return self.settings.get_cached(server)
        except StoreError as error:
            self.health.report(error.path, error)
            return None

    async def update(self, server: int, *changes: Change) -> None:
        """Change a server's settings at once, and save them. If that fails, the changes still hold."""
        self.settings.hold(server, *changes)
        with self.health.watching(self.settings.path(server)):
            await asyncio.to_thread(self.settings.save, server)

    async def close(self) -> None:
        try:
            await self.writer.close()
            self.journal.save()
            for server in [server for server, changes in self.settings.unsaved.items() if changes]:
                with suppress(StoreError):
                    await self.update(server)
        finally:
            await self.pool.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
