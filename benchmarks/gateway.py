"""Replies and chat commands of the real bot process, through the loopback Discord."""

import asyncio
import shutil
import sqlite3
import time
from collections import Counter
from collections.abc import Awaitable
from contextlib import closing

from benchmarks.corpus import Corpus
from benchmarks.loopback import add_servers, running_bot, send
from benchmarks.measure import cli, data_folder, peak_megabytes, spread, table, warm
from tests.loopback import OWNER_ID, FakeDiscord

_EVERYDAY = ["markov", "chain poem", "chain next", "chain next the", "chain odds how do i do that"]
_EVERYDAY += ["chain who how do i do that", "chain graph the", "chain status", "chain sources"]


def report(corpus: Corpus, sizes: list[int]) -> None:
    rows = [asyncio.run(_replies(corpus, size)) for size in sizes] + [asyncio.run(_across_channels(corpus))]
    table("Replies through the gateway, ms", ["", "no seed", "one seed", "two seeds", "commonest words", "MB"], rows)
    size = max(size for size in sizes if size <= 1_000_000)
    table(f"Chat commands, {size:,} messages", ["", "s", "longest stall, ms"], asyncio.run(_commands(corpus, size)))


def _channel_holding(corpus: Corpus, fake: FakeDiscord, size: int) -> int:
    channel = fake.add_channel(server := fake.add_guild())
    (folder := corpus.folder / f"bot/{server}").mkdir(parents=True)
    shutil.copy(data_folder(corpus, size) / "0/0.sqlite3", folder / f"{channel}.sqlite3")
    warm(folder / f"{channel}.sqlite3")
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
    async with running_bot(corpus, fake) as pid:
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
        others, past = add_servers(fake, 1000, 10), fake.add_channel(int(store.parent.name))
        for record in corpus.records(50_000):
            fake.send(past, record["content"], announce=False)
        async with running_bot(corpus, fake) as pid:
            await send(corpus, fake, others, 2000, pace=200)  # The pool and the memos fill, as they do in time.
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
