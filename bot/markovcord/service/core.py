"""The service: one data folder, and the shared parts that work on it."""

import asyncio
from random import Random
from typing import Self

from markovcord.config import Config
from markovcord.folder import DataFolder
from markovcord.policy import Policy
from markovcord.service.health import Health
from markovcord.service.writer import Writer
from markovcord.settings import Change, SettingsFiles
from wordchain.pool import Pool


class Service:
    def __init__(self, config: Config, rng: Random | None = None) -> None:
        self.config, self.rng = config, rng or Random()
        self.folder = DataFolder(config.data_dir)
        self.settings = SettingsFiles(self.folder)
        self.policy = Policy(config)
        self.pool = Pool()
        self.health = Health()
        self.heavy_work = asyncio.Lock()  # Keeps exports and the like from adding up in memory.
        self.drawing = asyncio.Lock()
        self.writer = Writer(self.folder, self.settings, self.policy, self.pool, self.health)

    async def update(self, server: int, *changes: Change) -> None:
        """Change a server's settings."""
        with self.health.watching(self.settings.path(server)):
            await asyncio.to_thread(self.settings.update, server, *changes)

    async def close(self) -> None:
        try:
            await self.writer.close()
        finally:
            await self.pool.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
