"""The real bot process behind the gateway: floods of messages, and very many active channels."""

import asyncio
import sqlite3
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import cycle
from pathlib import Path

import psutil

from benchmarks.corpus import Corpus
from benchmarks.loopback import add_servers, running_bot, send
from benchmarks.measure import peak_megabytes, scratch, table
from markovcord.commands.wording import counted
from tests.loopback import FakeDiscord
from wordchain.storage.store import Store

FLOOD = 200_000
SERVERS, CHANNELS_EACH = 1000, 10
PACE, PACED_SECONDS = 1000, 20  # Messages a second, each in another channel.

_PROBE_EVERY = 100  # Messages.
_GIVE_UP_SECONDS = 180


def floods(corpus: Corpus) -> None:
    rows = [asyncio.run(_idle_bot(corpus)), *(asyncio.run(_flood(corpus, channels)) for channels in (1, 10, 50))]
    table("Live learning", ["", "messages a second", "CPU µs a message", "lost", "MB"], rows)


def many_channels(corpus: Corpus) -> None:
    heading = f"{SERVERS * CHANNELS_EACH:,} active channels, {PACE:,} different ones a second"
    columns = ["", "median s to commit", "slowest s", "CPU µs a message", "lost", "MB", "open files"]
    table(heading, columns, asyncio.run(_many_channels(corpus)))
    columns = ["threads", "stores a second", "CPU µs a store"]
    table("Bare SQLite: open a store, commit one row with no index, and close it", columns, _bare_sqlite(corpus))


async def _idle_bot(corpus: Corpus) -> list[object]:
    async with FakeDiscord() as fake:
        channel = fake.add_channel(fake.add_guild())
        process = psutil.Process((await fake.launch(str(Path(__file__).with_name("idle_bot.py")))).pid)
        await fake.wait_connected()
        await asyncio.sleep(3)
        await send(corpus, fake, [channel], FLOOD)
        return ["A `commands.Bot` that does nothing", *await _rates(process), "", f"{peak_megabytes(process.pid):.0f}"]


async def _flood(corpus: Corpus, channels: int) -> list[object]:
    async with FakeDiscord() as fake:
        ids = add_servers(fake, 1, channels)
        async with running_bot(corpus, fake) as pid:
            expected = await send(corpus, fake, ids, FLOOD)
            rates = await _rates(psutil.Process(pid))
            return [counted(channels, "channel"), *rates, expected - _all_rows(corpus), f"{peak_megabytes(pid):.0f}"]


async def _rates(process: psutil.Process) -> list[str]:
    """For the flood that is queued. It ends when the process has done next to no work for two seconds."""
    began = busy_at = time.perf_counter()
    at_start = used = _cpu_seconds(process)
    while time.perf_counter() < busy_at + 2:
        if (now := _cpu_seconds(process)) > used + 0.03:
            used, busy_at = now, time.perf_counter()
        await asyncio.sleep(0.005)
    return [f"{FLOOD / (busy_at - began):,.0f}", f"{(used - at_start) / FLOOD * 1e6:.0f}"]


async def _many_channels(corpus: Corpus) -> list[list[object]]:
    """The first round makes the stores, and the second finds them there."""
    async with FakeDiscord() as fake:
        channels, rows, sent = add_servers(fake, SERVERS, CHANNELS_EACH), [], 0
        async with running_bot(corpus, fake) as pid:
            process = psutil.Process(pid)
            for name, number in [("New stores", len(channels)), ("Existing stores", PACE * PACED_SECONDS)]:
                before = _cpu_seconds(process)
                waits = sorted(await _send_paced(corpus, fake, channels, number))
                sent += number
                await _until_stored(corpus, sent)
                cpu = (_cpu_seconds(process) - before) / number
                figures = f"{waits[len(waits) // 2]:.2f}", f"{waits[-1]:.2f}", f"{cpu * 1e6:.0f}"
                rows.append([name, *figures, sent - _all_rows(corpus), f"{peak_megabytes(pid):.0f}", process.num_fds()])
        return rows


def _bare_sqlite(corpus: Corpus) -> Iterator[list[object]]:
    """The ceiling for any plan that keeps a file for each channel."""

    def commit(store: Path) -> None:
        with closing(_connect(store)) as db:
            db.executescript("PRAGMA synchronous = NORMAL; INSERT INTO messages (text, id) VALUES ('hello', random())")

    with scratch(corpus) as folder:
        stores = [folder / f"{n}.sqlite3" for n in range(PACE)]
        for store in stores:
            Store(store, create=True).close()
        for threads in (1, 8):
            began, before = time.perf_counter(), time.process_time()
            with ThreadPoolExecutor(threads) as executor:
                list(executor.map(commit, stores))
            seconds, cpu = time.perf_counter() - began, time.process_time() - before
            yield [threads, f"{len(stores) / seconds:,.0f}", f"{cpu / len(stores) * 1e6:.0f}"]


async def _send_paced(corpus: Corpus, fake: FakeDiscord, channels: list[int], number: int) -> list[float]:
    """Returns the seconds that a sample of the messages took to be committed."""
    probes, began = [], time.perf_counter()
    for n, (channel, record) in enumerate(zip(cycle(channels), corpus.records(number))):
        id = fake.send(channel, f"so {record['content']}", author=10**17 + 100 + n % 500)  # Never a command.
        if n % _PROBE_EVERY == 0:
            store = corpus.folder / f"bot/{fake.guild_of(channel)}/{channel}.sqlite3"
            probes.append(asyncio.create_task(_seconds_until_stored(store, id)))
        if n % 10 == 0:
            await asyncio.sleep(began + n / PACE - time.perf_counter())
    return await asyncio.gather(*probes)


async def _seconds_until_stored(store: Path, id: int) -> float:
    began = time.perf_counter()
    while time.perf_counter() < began + _GIVE_UP_SECONDS:
        await asyncio.sleep(max(0.05, (time.perf_counter() - began) / 10))
        with suppress(sqlite3.OperationalError), closing(_connect(store)) as db:
            if db.execute("SELECT 1 FROM messages WHERE id = ?", (id,)).fetchone():
                break
    return time.perf_counter() - began


async def _until_stored(corpus: Corpus, number: int) -> None:
    """Or until no more come."""
    stored = -1
    while stored < (stored := _all_rows(corpus)) < number:
        await asyncio.sleep(2)


def _all_rows(corpus: Corpus) -> int:
    total = 0
    for store in (corpus.folder / "bot").glob("*/*.sqlite3"):
        with suppress(sqlite3.OperationalError), closing(_connect(store)) as db:  # It may be half made.
            total += db.execute("SELECT count(*) FROM messages").fetchone()[0]
    return total


def _connect(store: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{store.as_uri()}?mode=rw", uri=True)


def _cpu_seconds(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))
