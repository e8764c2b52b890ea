"""The real bot process, through the loopback Discord."""

import asyncio
import re
import resource
import shutil
import sqlite3
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, closing
from itertools import cycle
from pathlib import Path
from subprocess import DEVNULL

import psutil

from benchmarks.corpus import Corpus
from benchmarks.measure import cli, data_folder, peak_megabytes, spread, table
from markovcord.commands.wording import counted
from markovcord.config import Config
from markovcord.policy import Policy
from tests.loopback import OWNER_ID, FakeDiscord, until

_FLOOD = 200_000
_SHAPES = [(1, 1, _FLOOD), (1, 10, _FLOOD), (1000, 10, 50_000), (1000, 10, 20_000, 200)]
_EVERYDAY = ["markov", "chain poem", "chain next", "chain next the", "chain odds how do i do that"]
_EVERYDAY += ["chain who how do i do that", "chain graph the", "chain status", "chain sources"]


def report(corpus: Corpus, sizes: list[int]) -> None:
    (corpus.folder / "config.yaml").write_text("commands_per_minute: 0")  # One member asks thousands of times.
    rows = [asyncio.run(_replies(corpus, size)) for size in sizes] + [asyncio.run(_across_channels(corpus))]
    table("Replies through the gateway, ms", ["", "no seed", "one seed", "two seeds", "commonest words", "MB"], rows)
    size = max(size for size in sizes if size <= 1_000_000)
    table(f"Chat commands, {size:,} messages", ["", "s", "longest stall, ms"], asyncio.run(_commands(corpus, size)))
    rows = [
        *(asyncio.run(_idle(corpus, kind)) for kind in ("Client", "Bot")),
        *(asyncio.run(_flood(corpus, *shape)) for shape in _SHAPES),
    ]
    table("Live learning", ["", "messages a second", "lost", "MB", "open files", "threads"], rows)


@asynccontextmanager
async def _bot(corpus: Corpus, fake: FakeDiscord) -> AsyncIterator[int]:
    def limit_files() -> None:
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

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


def _servers(fake: FakeDiscord, number: int, channels: int) -> list[int]:
    return [fake.add_channel(server) for server in [fake.add_guild() for _ in range(number)] for _ in range(channels)]


def _channel_holding(corpus: Corpus, fake: FakeDiscord, size: int) -> int:
    channel = fake.add_channel(server := fake.add_guild())
    (folder := corpus.folder / f"bot/{server}").mkdir(parents=True)
    shutil.copy(data_folder(corpus, size) / "0/0.sqlite3", folder / f"{channel}.sqlite3")
    return channel


async def _ask(fake: FakeDiscord, channel: int, command: str, until_seen: str = "", author: int = OWNER_ID) -> float:
    began = time.perf_counter()
    fake.send(channel, f"!{command}", author=author)
    while until_seen not in (await fake.next_post(600)).content:
        pass
    return time.perf_counter() - began


async def _latencies(corpus: Corpus, fake: FakeDiscord, channel: int, size: int) -> list[str]:
    lists = [corpus.prompts(size, words, 500) for words in range(3)]
    lists.append([[word] for word, _ in corpus.words.most_common(10)] * 50)
    async with _bot(corpus, fake) as pid:
        cells = [spread([await _ask(fake, channel, f"markov {' '.join(it)}") for it in some]) for some in lists]
        return [*cells, f"{peak_megabytes(pid):.0f}"]


async def _replies(corpus: Corpus, size: int) -> list[str]:
    async with FakeDiscord() as fake:
        return [f"{size:,} messages", *await _latencies(corpus, fake, _channel_holding(corpus, fake, size), size)]


async def _across_channels(corpus: Corpus) -> list[str]:
    async with FakeDiscord() as fake:
        server, size = fake.add_guild(), min(200_000, len(corpus.training))
        lines = corpus.file(size).read_text().splitlines(keepends=True)
        for n in range(50):
            (part := corpus.folder / "part.jsonl").write_text("".join(lines[n::50]))
            cli(corpus.folder / "bot", "learn", part, "--server", server, "--channel", fake.add_channel(server))
        return ["An empty channel, drawing on 50", *await _latencies(corpus, fake, fake.add_channel(server), size)]


async def _watched(fake: FakeDiscord, work: Awaitable[float]) -> tuple[str, str]:
    """The work's time, and the longest that the bot took to acknowledge an event meanwhile."""
    task, longest = asyncio.ensure_future(work), 0.0
    while not task.done():
        await asyncio.sleep(0.005)
        began = time.perf_counter()
        fake.dispatch("NOTHING", {"guild_id": next(iter(fake.guilds))})
        await fake.drain()
        longest = max(longest, time.perf_counter() - began)
    return f"{await task:.2f}", f"{longest * 1000:.0f}"


async def _commands(corpus: Corpus, size: int) -> list[tuple[str, ...]]:
    async with FakeDiscord() as fake:
        channel = _channel_holding(corpus, fake, size)
        ((prolific, _),) = Counter(record["author"] for record in corpus.training).most_common(1)
        (store,) = (corpus.folder / "bot").glob("*/*.sqlite3")
        with closing(sqlite3.connect(store)) as db, db:  # The log has names, and Discord has ids.
            for name in ("messages", "authors"):
                db.execute(f"UPDATE {name} SET author = ? WHERE author = ?", (OWNER_ID, prolific))
        others, past = _servers(fake, 1000, 10), fake.add_channel(int(store.parent.name))
        for record in corpus.records(50_000):
            fake.send(past, record["content"], announce=False)
        async with _bot(corpus, fake) as pid:
            await _send(corpus, fake, others, 2000, pace=200)  # The pool and the memos fill, as they do in time.
            for words in corpus.prompts(size, 1, 2000):
                await _ask(fake, channel, f"markov {words[0]}")
            rows = [(f"`!{line}`", *await _watched(fake, _ask(fake, channel, line))) for line in _EVERYDAY]
            slower = {
                "`!markov @member`, the most prolific": (channel, f"markov <@{OWNER_ID}>"),
                "`!chain optout`, the most prolific": (channel, "chain optout"),
                "`!chain train`, 50,000 messages": (past, "chain train", "Finished"),
                "`!chain export`": (channel, "chain export", "word counts"),
            }
            rows.append(("Peak memory so far, MB", f"{peak_megabytes(pid):.0f}", ""))
            rows += [(name, *await _watched(fake, _ask(fake, *how))) for name, how in slower.items()]
            await asyncio.sleep(3)  # For the export's later parts.
            return [*rows, ("Peak memory, MB", f"{peak_megabytes(pid):.0f}", "")]


async def _send(corpus: Corpus, fake: FakeDiscord, channels: list[int], number: int, pace: int = 0) -> int:
    """Queue messages all at once, or `pace` of them a second. Returns how many should be learned."""
    is_command, expected = Policy(Config()).is_command, 0
    for n, (channel, record) in enumerate(zip(cycle(channels), corpus.records(number))):
        fake.send(channel, record["content"], author=10**17 + 100 + n % 500)
        expected += not (is_command(record["content"]) or re.match(r"! *[a-zA-Z]+(\s|$)", record["content"]))
        if pace and n % 10 == 0:
            await asyncio.sleep(10 / pace)
    return expected


async def _idle(corpus: Corpus, kind: str) -> list[str]:
    async with FakeDiscord() as fake:
        channel = fake.add_channel(fake.add_guild())
        process = await fake.launch(str(Path(__file__).with_name("idle_bot.py")), kind)
        await fake.wait_connected()
        await asyncio.sleep(3)
        await _send(corpus, fake, [channel], _FLOOD)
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


async def _flood(corpus: Corpus, servers: int, each: int, number: int, pace: int = 0) -> list[str]:
    async with FakeDiscord() as fake:
        channels = _servers(fake, servers, each)
        async with _bot(corpus, fake) as pid:
            process, files, threads = psutil.Process(pid), 0, 0
            expected = await _send(corpus, fake, channels, number, pace)
            began = busy_at = time.perf_counter()
            used = 0.0

            def is_idle() -> bool:
                """Done once it has used next to no processor time for two seconds."""
                nonlocal files, threads, used, busy_at
                files, threads = max(files, process.num_fds()), max(threads, process.num_threads())
                if (now := sum(process.cpu_times()[:2])) > used + 0.03 + servers / 5000:
                    used, busy_at = now, time.perf_counter()
                return time.perf_counter() > busy_at + 2

            await until(is_idle, 900)
            lost = expected - sum(map(_rows, (corpus.folder / "bot").glob("*/*.sqlite3")))
            cells = (
                f"paced at {pace}" if pace else f"{number / (busy_at - began):,.0f}",
                lost,
                f"{peak_megabytes(pid):.0f}",
                files,
                threads,
            )
            return [f"{counted(len(channels), 'channel')} in {counted(servers, 'server')}", *map(str, cells)]


def _rows(store: Path) -> int:
    with closing(sqlite3.connect(store)) as db:
        return int(db.execute("SELECT count(*) FROM messages").fetchone()[0])
