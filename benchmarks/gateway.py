"""Replies and chat commands of the real bot process, through the loopback Discord."""

import asyncio
import time
from collections.abc import Awaitable

from benchmarks.corpus import Corpus
from benchmarks.loopback import PLAYERS, add_servers, ask, channel_holding, running_bot, send
from benchmarks.measure import cli, peak_megabytes, scratch, spread, table
from tests.loopback import OWNER_ID, FakeDiscord

_EVERYDAY = ["markov", "markov the...", "markov how do i install it?", "chain poem", "chain guess"]
_EVERYDAY += ["chain next", "chain next the", "chain odds how do i do that", "chain who how do i do that"]
_EVERYDAY += ["chain graph the", "chain status", "chain sources", "chain settings", "help"]
_EVERYDAY += ["chain block zorbag*", "chain mute 1h", "chain unmute", "chain mix on", "chain filter on"]
_TRAINED = 5000


def replies(corpus: Corpus, sizes: list[int]) -> None:
    rows = [asyncio.run(_one_channel(corpus, size)) for size in sizes] + [asyncio.run(_across_channels(corpus))]
    table("Replies through the gateway, ms", ["", "no seed", "one seed", "two seeds", "commonest words", "MB"], rows)


def commands(corpus: Corpus, sizes: list[int]) -> None:
    for size in sizes:
        table(f"Chat commands, {size:,} messages", ["", "s", "longest stall, ms"], asyncio.run(_commands(corpus, size)))


async def _latencies(corpus: Corpus, fake: FakeDiscord, channel: int, size: int) -> list[str]:
    lists = [corpus.prompts(size, words, 200) for words in range(3)]
    lists.append([[word] for word in corpus.commonest_words(10)] * 20)
    async with running_bot(corpus, fake) as pid:
        cells = [spread([await ask(fake, channel, f"markov {' '.join(it)}") for it in some]) for some in lists]
        return [*cells, f"{peak_megabytes(pid):.0f}"]


async def _one_channel(corpus: Corpus, size: int) -> list[str]:
    async with FakeDiscord() as fake:
        return [f"{size:,} messages", *await _latencies(corpus, fake, channel_holding(corpus, fake, size), size)]


async def _across_channels(corpus: Corpus) -> list[str]:
    async with FakeDiscord() as fake:
        server, size = fake.add_guild(), min(200_000, len(corpus.training))
        lines = corpus.file(size).read_bytes().splitlines(keepends=True)
        with scratch(corpus) as folder:
            for n in range(50):
                (part := folder / "part.jsonl").write_bytes(b"".join(lines[n::50]))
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
        channel = channel_holding(corpus, fake, size)
        others, past = add_servers(fake, 1000, 10), fake.add_channel(fake.guild_of(channel))
        for record in corpus.records(_TRAINED):
            fake.send(past, record["content"], announce=False)
        async with running_bot(corpus, fake) as pid:
            await send(corpus, fake, others, 1000, pace=200)  # The pool and the memos fill, as they do in time.
            for words in corpus.prompts(size, 1, 100):
                await ask(fake, channel, f"markov {words[0]}")
            for player in PLAYERS:
                await ask(fake, channel, "chain mimic on", author=player)
            rows = [(f"`!{line}`", *await _watched(fake, ask(fake, channel, line))) for line in _EVERYDAY]
            slower = {
                "`!markov @member`, the most prolific": (channel, f"markov <@{OWNER_ID}>"),
                "`!chain optout`, the most prolific": (channel, "chain optout"),
                f"`!chain train`, {_TRAINED:,} messages": (past, "chain train", "Finished"),
                "`!chain export`": (channel, "chain export", "word counts"),
            }
            rows.append(("Peak memory so far, MB", f"{peak_megabytes(pid):.0f}", ""))
            rows += [(name, *await _watched(fake, ask(fake, *how))) for name, how in slower.items()]
            await asyncio.sleep(3)  # For the export's later parts.
            return [*rows, ("Peak memory, MB", f"{peak_megabytes(pid):.0f}", "")]
