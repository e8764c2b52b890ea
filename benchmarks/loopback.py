"""Running the real bot process against the loopback Discord."""

import asyncio
import re
import resource
import shutil
import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from itertools import cycle
from pathlib import Path
from subprocess import DEVNULL

from benchmarks.corpus import Corpus
from benchmarks.measure import store_path, warm
from markovcord.config import Config
from markovcord.policy import Policy
from tests.loopback import OWNER_ID, FakeDiscord

PLAYERS = [OWNER_ID, *(10**17 + 90 + n for n in range(3))]
"""The members that `channel_holding` gives the four most prolific authors' messages to."""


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


def channel_holding(corpus: Corpus, fake: FakeDiscord, size: int) -> int:
    """A channel of a new server that has learned that many messages. The most prolific author is its owner."""
    channel = fake.add_channel(fake.add_guild())
    (store := store_of(corpus, fake, channel)).parent.mkdir(parents=True)
    shutil.copy(store_path(corpus, size), store)
    with closing(sqlite3.connect(store)) as db, db:  # The log has names, and Discord has ids.
        busiest = db.execute("SELECT author FROM authors ORDER BY messages DESC LIMIT ?", (len(PLAYERS),)).fetchall()
        for member, (name,) in zip(PLAYERS, busiest, strict=True):
            for table in ("messages", "authors"):
                db.execute(f"UPDATE {table} SET author = ? WHERE author = ?", (member, name))
    warm(store)
    return channel


def store_of(corpus: Corpus, fake: FakeDiscord, channel: int) -> Path:
    return corpus.folder / f"bot/{fake.guild_of(channel)}/{channel}.sqlite3"


async def ask(fake: FakeDiscord, channel: int, command: str, until_seen: str = "", author: int = OWNER_ID) -> float:
    """Seconds until the bot answers there, or to the author alone."""
    began, seen = time.perf_counter(), len(fake.posts)
    fake.send(channel, f"!{command}", author=author)
    while not any(post.channel_id in (channel, author) and until_seen in post.content for post in fake.posts[seen:]):
        await fake.next_post(600)
    return time.perf_counter() - began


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
