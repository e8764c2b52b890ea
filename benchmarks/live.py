"""Live learning through the gateway, beside bots that do nothing."""

import asyncio
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.corpus import Corpus
from benchmarks.loopback import add_servers, running_bot, send
from benchmarks.measure import peak_megabytes, table
from markovcord.commands.wording import counted
from tests.loopback import FakeDiscord

_FLOOD = 200_000


def report(corpus: Corpus, sizes: list[int]) -> None:
    rows = [asyncio.run(_idle(corpus, kind)) for kind in ("Client", "Bot")]
    for channels in (1, 10, 50):
        rows += asyncio.run(_floods(corpus, 1, channels, _FLOOD))
    rows += asyncio.run(_floods(corpus, 1000, 10, 50_000, 50_000))
    table("Live learning", ["", "messages a second", "lost", "MB", "open files", "threads"], rows)


async def _idle(corpus: Corpus, kind: str) -> list[str]:
    async with FakeDiscord() as fake:
        channel = fake.add_channel(fake.add_guild())
        process = await fake.launch(str(Path(__file__).with_name("idle_bot.py")), kind)
        await fake.wait_connected()
        await asyncio.sleep(3)
        await send(corpus, fake, [channel], _FLOOD)
        began = time.perf_counter()
        await fake.drain(600)
        rate = _FLOOD / (time.perf_counter() - began)
        return [
            f"A discord.py `{kind}` that does nothing",
            f"{rate:,.0f}",
            "",
            f"{peak_megabytes(process.pid):.0f}",
            "",
            "",
        ]


async def _floods(corpus: Corpus, servers: int, each: int, *numbers: int) -> list[list[object]]:
    """One flood after another, into the same channels."""
    async with FakeDiscord() as fake:
        channels, rows, expected = add_servers(fake, servers, each), [], 0
        name = f"{counted(len(channels), 'channel')} in {counted(servers, 'server')}"
        async with running_bot(corpus, fake) as pid:
            for number in numbers:
                expected += await send(corpus, fake, channels, number)
                seconds, files, threads = await _until_idle(psutil.Process(pid), chores=servers / 5000)
                lost = expected - sum(map(_rows, (corpus.folder / "bot").glob("*/*.sqlite3")))
                figures = f"{number / seconds:,.0f}", lost, f"{peak_megabytes(pid):.0f}", files, threads
                rows.append([name + ", again" * bool(rows), *figures])
        return rows


async def _until_idle(process: psutil.Process, chores: float) -> tuple[float, int, int]:
    """The seconds that it stays busy, and its most files and threads. Idle is next to no work for two seconds."""
    began = busy_at = time.perf_counter()
    files = threads = used = 0
    while time.perf_counter() < busy_at + 2:
        files, threads = max(files, process.num_fds()), max(threads, process.num_threads())
        if (now := sum(process.cpu_times()[:2])) > used + 0.03 + chores:
            used, busy_at = now, time.perf_counter()
        await asyncio.sleep(0.005)
    return busy_at - began, files, threads


def _rows(store: Path) -> int:
    with closing(sqlite3.connect(store)) as db:
        return int(db.execute("SELECT count(*) FROM messages").fetchone()[0])
