"""Running the real bot process against the loopback Discord."""

import asyncio
import re
import resource
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import cycle
from subprocess import DEVNULL

from benchmarks.corpus import Corpus
from markovcord.config import Config
from markovcord.policy import Policy
from tests.loopback import FakeDiscord


@asynccontextmanager
async def running_bot(corpus: Corpus, fake: FakeDiscord) -> AsyncIterator[int]:
    def limit_files() -> None:
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

    (corpus.folder / "config.yaml").write_text("commands_per_minute: 0")  # One member asks thousands of times.
    options = ["--data-dir", str(corpus.folder / "bot"), "--config", str(corpus.folder / "config.yaml")]
    process = await fake.launch("-m", "markovcord", "run", *options, stdout=DEVNULL, preexec_fn=limit_files)
    try:
        await fake.wait_connected(60)
        await asyncio.sleep(3 + len(fake.guilds) / 100)  # Until it has settled in.
        yield process.pid
    finally:
        process.terminate()
        await process.wait()
        shutil.rmtree(corpus.folder / "bot")


def add_servers(fake: FakeDiscord, number: int, channels: int) -> list[int]:
    return [fake.add_channel(server) for server in [fake.add_guild() for _ in range(number)] for _ in range(channels)]


async def send(corpus: Corpus, fake: FakeDiscord, channels: list[int], number: int, pace: int = 0) -> int:
    """Queue messages all at once, or `pace` of them a second. Returns how many should be learned."""
    is_command, expected = Policy(Config()).is_command, 0
    for n, (channel, record) in enumerate(zip(cycle(channels), corpus.records(number))):
        fake.send(channel, record["content"], author=10**17 + 100 + n % 500)
        expected += not (is_command(record["content"]) or re.match(r"! *[a-zA-Z]+(\s|$)", record["content"]))
        if pace and n % 10 == 0:
            await asyncio.sleep(10 / pace)
    return expected
