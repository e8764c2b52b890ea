"""The bot in a process of its own, with its waits shortened. It takes requests on standard input."""

import asyncio
import logging
import sys
from asyncio.subprocess import PIPE
from pathlib import Path

from tests.bot.harness import Runner, shorten_waits
from tests.loopback import FakeDiscord, until

PATIENCE = 60


class BotProcess:
    def __init__(self, fake: FakeDiscord, folder: Path) -> None:
        self.data, self.log, self._fake = folder / "data", folder / "bot.log", fake

    async def start(self) -> None:
        with self.log.open("ab") as log:
            self._process = await self._fake.launch(
                "-m", __name__, str(self.data), cwd=Path(__file__).parents[2], stdin=PIPE, stdout=PIPE, stderr=log
            )
        await self._await_answer()

    async def handle_events(self) -> None:
        """Wait until its listeners and commands are done. Background work may go on."""
        await self._request("handle")

    async def finish_work(self) -> None:
        await self._request("finish")

    async def stop(self) -> None:
        await self._request("stop")
        await self._await_end()

    async def kill(self) -> None:
        self._process.kill()
        await self._await_end()

    async def _request(self, line: str) -> None:
        await self._fake.drain()
        self._process.stdin.write(f"{line}\n".encode())
        await self._await_answer()

    async def _await_answer(self) -> None:
        assert await asyncio.wait_for(self._process.stdout.readline(), PATIENCE), "the bot has died"

    async def _await_end(self) -> None:
        await asyncio.wait_for(self._process.communicate(), PATIENCE)
        await until(lambda: not self._fake.connections)


async def _serve(data: Path) -> None:
    answers, sys.stdout = sys.stdout, sys.stderr
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("markovcord").setLevel(logging.DEBUG)
    shorten_waits(setattr)
    runner = Runner(data)
    await runner.start()
    while runner.bot:
        print(file=answers, flush=True)
        match (await asyncio.to_thread(sys.stdin.readline)).strip():
            case "handle":
                await runner.handle_events()
            case "finish":
                await runner.finish_work()
            case _:
                await runner.stop()
    print(file=answers, flush=True)


if __name__ == "__main__":
    asyncio.run(_serve(Path(sys.argv[1])))
