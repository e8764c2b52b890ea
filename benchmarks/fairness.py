"""What a member who repeats a costly command, with no cooldown, does to another server's replies and to erasure."""

import asyncio
import mmap
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count
from pathlib import Path
from statistics import fmean, median

from benchmarks.corpus import Corpus
from benchmarks.loopback import PLAYERS, add_servers, ask, channel_holding, running_bot, store_of
from benchmarks.measure import peak_megabytes, table
from benchmarks.questions import spam
from tests.loopback import OWNER_ID, FakeDiscord, until
from wordchain import Model

_OTHER_SERVER = 200_000  # Messages.
_LARGE_JOBS = 3  # Of each kind.
_REPLIES, _PAUSE = 50, 0.02
_UNANSWERED = 3  # The member keeps this many commands waiting, so the bot is never idle.
_canaries = (f"canary{chr(97 + n)}quux" for n in count())


def report(corpus: Corpus, sizes: list[int]) -> None:
    header = ["Repeated", "median ms", "mean ms", "slowest ms", "times the mean alone", "s to erase", "answered"]
    for size in sizes:
        title = f"Another server's replies, beside a member who has {size:,} messages to ask about"
        table(title, header, asyncio.run(_rows(corpus, size)))
        title = f"Another server's jobs of {_OTHER_SERVER:,} messages, beside imports and exports of {size:,}"
        table(title, ["Beside", "s to export", "s to import", "peak MB"], asyncio.run(_jobs(corpus, size)))


def _costly_commands(corpus: Corpus) -> dict[str, str]:
    commas, unspaced, pasted = spam(corpus)[1]
    words = " ".join(corpus.commonest_words(200))
    return {
        "`next` of 2,000 commas": f"chain next {commas}",
        "`odds` of 200 common words": f"chain odds --order 1 {words}",
        "`odds` of long Chinese spam": f"chain odds {unspaced}",
        "`who` of a text pasted 10,000 times": f"chain who {pasted}",
        "`graph the a to`": "chain graph the a to",
        "`poem`": "chain poem the install",
        "Imitation": f"markov <@{OWNER_ID}> the a to",
        "`!markov` of long Chinese spam": f"markov {unspaced}",
    }


async def _rows(corpus: Corpus, size: int) -> list[list[object]]:
    async with FakeDiscord() as fake:
        quiet, loud = (channel_holding(corpus, fake, n) for n in (min(size, _OTHER_SERVER), size))
        with Model(store_of(corpus, fake, loud)) as model:
            model.learn(spam(corpus)[0])
        prompts = corpus.prompts(min(size, _OTHER_SERVER), 1, _REPLIES)

        async def reply_times() -> list[float]:
            seconds = []
            for (word,) in prompts:
                seconds.append(await ask(fake, quiet, f"markov {word}", author=PLAYERS[1]))
                await asyncio.sleep(_PAUSE)
            return seconds

        async with running_bot(corpus, fake):
            await reply_times()  # To fill the memos.
            alone = await reply_times()
            rows = [["Nothing", *_cells(alone, alone), f"{await _seconds_to_erase(corpus, fake, loud):.1f}", ""]]
            for name, command in _costly_commands(corpus).items():
                before = _answers(fake, loud)
                async with _repeating(fake, loud, command):
                    cells = [*_cells(await reply_times(), alone), f"{await _seconds_to_erase(corpus, fake, loud):.1f}"]
                rows.append([name, *cells, _answers(fake, loud) - before])
            fake.send(loud, "!chain export", author=OWNER_ID)
            cells = [*_cells(await reply_times(), alone), f"{await _seconds_to_erase(corpus, fake, loud):.1f}"]
            await until(lambda: any("word counts" in post.content for post in fake.posts), 600)
            return [*rows, ["An admin's `export`, once", *cells, 1]]


async def _jobs(corpus: Corpus, size: int) -> list[list[object]]:
    async with FakeDiscord() as fake:
        quiet = channel_holding(corpus, fake, min(size, _OTHER_SERVER))
        exporters = [channel_holding(corpus, fake, size) for _ in range(_LARGE_JOBS)]
        importers = add_servers(fake, _LARGE_JOBS + 2, 1)
        small, large = ({"log.jsonl": corpus.file(n).read_bytes()} for n in (min(size, _OTHER_SERVER), size))

        async def seconds(command: str, channel: int, answer: str, files: dict[str, bytes] | None = None) -> float:
            began, seen = time.perf_counter(), len(fake.posts)
            where = f" <#{channel}>" if files else ""
            fake.send(channel, f"!chain {command}{where}", author=OWNER_ID, files=files)
            await until(lambda: any(it.channel_id == channel and answer in it.content for it in fake.posts[seen:]), 600)
            return time.perf_counter() - began

        async def times() -> list[str]:
            exported = await seconds("export", quiet, "direct message")
            return [f"{exported:.1f}", f"{await seconds('import', importers.pop(), 'Learned', small):.1f}"]

        async with running_bot(corpus, fake) as pid:
            rows = [["Nothing", *await times(), f"{peak_megabytes(pid):.0f}"]]
            jobs = [seconds("export", channel, "direct message") for channel in exporters]
            jobs += [seconds("import", importers.pop(), "Learned", large) for _ in range(_LARGE_JOBS)]
            others = asyncio.gather(*jobs)
            await asyncio.sleep(1)
            cells, longest = await times(), max(await others)
            return [*rows, [f"{len(jobs)} servers', done in {longest:.0f} s", *cells, f"{peak_megabytes(pid):.0f}"]]


def _cells(seconds: list[float], alone: list[float]) -> list[str]:
    milliseconds = [f"{1000 * summary(seconds):.1f}" for summary in (median, fmean, max)]
    return [*milliseconds, f"{fmean(seconds) / fmean(alone):.1f}"]


def _answers(fake: FakeDiscord, channel: int) -> int:
    return sum(post.channel_id == channel for post in fake.posts)


@asynccontextmanager
async def _repeating(fake: FakeDiscord, channel: int, command: str) -> AsyncIterator[None]:
    expected = _answers(fake, channel)

    async def repeat() -> None:
        nonlocal expected
        while True:
            while expected - _answers(fake, channel) < _UNANSWERED:
                fake.send(channel, f"!{command}", author=OWNER_ID)
                expected += 1
            await asyncio.sleep(0.01)

    task = asyncio.create_task(repeat())
    yield
    task.cancel()
    async with asyncio.timeout(60):
        while _answers(fake, channel) < expected:
            await asyncio.sleep(0.05)


async def _seconds_to_erase(corpus: Corpus, fake: FakeDiscord, channel: int) -> float:
    """From a delete in the channel until its text is in none of the store's files."""
    store, canary = store_of(corpus, fake, channel), next(_canaries)
    message = fake.send(channel, f"remember the {canary} please")
    async with asyncio.timeout(120):
        while not await asyncio.to_thread(_is_on_disk, store, canary):
            await asyncio.sleep(0.3)
        began = time.perf_counter()
        fake.delete(channel, message)
        while await asyncio.to_thread(_is_on_disk, store, canary):
            await asyncio.sleep(0.3)
    return time.perf_counter() - began


def _is_on_disk(store: Path, text: str) -> bool:
    with suppress(FileNotFoundError):
        if text.encode() in store.with_name(f"{store.name}-wal").read_bytes():
            return True
    with store.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.rfind(text.encode()) >= 0
