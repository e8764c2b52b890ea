"""The real bot and the real command line, as processes of their own."""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE
from pathlib import Path
from typing import NamedTuple

from tests.bot.harness import stored

PATIENCE = 60


class Ending(NamedTuple):
    code: int
    out: str
    log: str


async def ending(process: asyncio.subprocess.Process, number: signal.Signals | None = None) -> Ending:
    """Wait for the process to end, after the signal if there is one."""
    if number:
        process.send_signal(number)
    out, log = await asyncio.wait_for(process.communicate(), PATIENCE)
    assert b"Traceback" not in log, log.decode()
    return Ending(process.returncode, out.decode(), log.decode())


class Site:
    """An operator's working folder, with the data folder inside it."""

    def __init__(self, fake, folder: Path) -> None:
        self.fake, self.folder, self.data = fake, folder, folder / "data"

    async def launch(self, *argv, **env: str) -> asyncio.subprocess.Process:
        return await self.fake.launch(*map(str, argv), env=self._environment() | env, **self._options())

    async def run(self, *options) -> asyncio.subprocess.Process:
        """The bot, once it has connected."""
        process = await self.launch("-m", "markovcord", "run", *options)
        await self.fake.wait_connected(PATIENCE)
        return process

    async def command(self, *argv) -> Ending:
        """One that does not talk to Discord."""
        env = os.environ | self._environment() | {"DISCORD_TOKEN": ""}
        argv = sys.executable, "-m", "markovcord", *map(str, argv)
        return await ending(await asyncio.create_subprocess_exec(*argv, env=env, **self._options()))

    async def ask(self, channel: int, text: str, **fields):
        self.fake.send(channel, text, **fields)
        return await self.fake.next_post(PATIENCE)

    def path(self, channel: int) -> Path:
        return self.data / str(self.fake.guild_of(channel)) / f"{channel}.sqlite3"

    def stored(self, channel: int) -> list[str]:
        return stored(self.path(channel))

    def _environment(self) -> dict[str, str]:
        return {"MARKOVCORD_DATA_DIR": str(self.data), "MARKOVCORD_CONFIG": ""}

    def _options(self) -> dict:
        return {"cwd": self.folder, "stdin": DEVNULL, "stdout": PIPE, "stderr": PIPE}
