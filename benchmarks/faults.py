"""Kill the bot and take its disk away, under load, and report what was lost.

    python -m benchmarks.faults [--kills 100] [--no-disk]

The disk faults mount a small tmpfs, which needs Linux and root; without those they are skipped.
"""

import argparse
import asyncio
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from random import Random
from signal import SIGTERM
from tempfile import TemporaryDirectory

from tests.bot.harness import MEMBERS, locked
from tests.bot.processes import PATIENCE, Site, ending
from tests.loopback import FakeDiscord, until
from tests.sample import TEXTS

CHANNELS = 4
RATE = 1000  # Messages a second, in all channels.
MOST_SECONDS_LOST = 1


class Chatter:
    """While it is entered, members talk in every channel. No two messages are the same."""

    def __init__(self, fake, channels):
        self._fake, self._numbers = fake, count()
        self.said = {channel: [] for channel in channels}
        self.times = {channel: [] for channel in channels}

    async def __aenter__(self):
        self._task = asyncio.create_task(self._talk())
        return self

    async def __aexit__(self, *exception):
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _talk(self):
        while True:
            for channel in list(self.said) * 5:
                number = next(self._numbers)
                text = f"{TEXTS[number % len(TEXTS)]} {number}"
                self._fake.send(channel, text, author=MEMBERS[number % 3])
                self.said[channel].append(text)
                self.times[channel].append(time.monotonic())
            await asyncio.sleep(5 * len(self.said) / RATE)

    async def is_all_stored(self, site):
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE):
                while any(site.stored(channel) != said for channel, said in self.said.items()):
                    await asyncio.sleep(0.1)
                return True
        return False


@dataclass
class Kills:
    seconds_lost: list[float] = field(default_factory=list)  # The age of the oldest missing message, at each kill.
    failed_checks: int = 0
    holes: int = 0  # Stores that held anything but an unbroken run of what was said while the bot was up.
    messages: int = 0
    is_whole_at_last: bool = False


async def kill_repeatedly(folder, times, longest_run=2.0, seed=0):
    """Each kill may also interrupt the catching up on what the last one lost."""
    rng, result = Random(seed), Kills()
    async with FakeDiscord() as fake:
        site, guild = Site(fake, folder), fake.add_guild()
        chatter = Chatter(fake, [fake.add_channel(guild) for _ in range(CHANNELS)])
        for _ in range(times):
            bot = await site.run()
            start = len(next(iter(chatter.said.values())))
            async with chatter:
                await until(lambda: all(site.path(channel).exists() for channel in chatter.said))
                if not start:  # A channel is only caught up on once it has learned something.
                    await until(lambda: all(map(site.stored, chatter.said)))
                await asyncio.sleep(rng.uniform(0, longest_run))
                bot.kill()
                killed = time.monotonic()
            await ending(bot)
            await until(lambda: not fake.connections)
            # On a copy, so that it is the bot that has to recover from the write-ahead logs.
            wreck = Site(fake, folder)
            wreck.data = shutil.copytree(site.data, folder / "wreck")
            result.failed_checks += (await wreck.command("check")).code != 0
            _count_losses(wreck, chatter, start, killed, result)
            shutil.rmtree(wreck.data)
        bot = await site.run()
        result.is_whole_at_last = await chatter.is_all_stored(site)
        result.messages = sum(map(len, chatter.said.values()))
        await ending(bot, SIGTERM)
    return result


def _count_losses(site, chatter, start, killed, result):
    oldest = killed
    for channel, said in chatter.said.items():
        stored = set(site.stored(channel))
        kept = [text in stored for text in said[start:]]
        result.holes += kept != sorted(kept, reverse=True) or not stored <= set(said)
        if not all(kept):
            oldest = min(oldest, chatter.times[channel][start + kept.index(False)])
    result.seconds_lost.append(killed - oldest)


def mount(*arguments):
    subprocess.run(["mount", *map(str, arguments)], check=True, capture_output=True)


@contextmanager
def small_disk(folder):
    folder.mkdir()
    mount("-t", "tmpfs", "-o", "size=64m,mode=0700", "tmpfs", folder)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def full(site, _):
    filler = site.data / "filler"
    with filler.open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(4096))
    yield
    filler.unlink()


@contextmanager
def read_only(site, _):
    mount("-o", "remount,ro", site.data)
    yield
    mount("-o", "remount,rw", site.data)


@contextmanager
def one_locked(site, channel):
    with locked(site.path(channel)):
        yield


@contextmanager
def one_corrupt(site, channel):
    path = site.path(channel)
    sound, garbage = path.read_bytes(), b"not a database " * 1000
    path.write_bytes(garbage)
    yield
    assert path.read_bytes() == garbage, "the corrupt store was overwritten"
    path.write_bytes(sound)


# Each fault; whether it has to begin while the bot is stopped; and whether it spares the other channels.
DISK_FAULTS = {
    "full disk": (full, False, False),
    "read-only folder": (read_only, True, False),
    "locked store": (one_locked, False, True),
    "corrupt store": (one_corrupt, True, True),
}


async def survive(folder, fault, begins_offline, spares_others):
    """Returns what `!chain status` said of the fault, and whether each promise was kept."""
    async with FakeDiscord() as fake:
        site, guild = Site(fake, folder), fake.add_guild()
        first, *_, last = channels = [fake.add_channel(guild) for _ in range(CHANNELS)]
        chatter, bot = Chatter(fake, channels), await site.run()
        async with chatter:
            await asyncio.sleep(1)
        if begins_offline:
            await ending(bot, SIGTERM)
        with fault(site, first):
            bot = await site.run() if begins_offline else bot
            async with chatter:
                await asyncio.sleep(8)  # Longer than the bot waits for a lock.
            status = (await site.ask(first, "!chain status")).content
            await asyncio.sleep(MOST_SECONDS_LOST)
            kept = {"others carry on": site.stored(last) == chatter.said[last]} if spares_others else {}
        kept["nothing is lost"] = await chatter.is_all_stored(site)
        end = await ending(bot, SIGTERM)
        kept["in the status"] = "in trouble" in status
        kept["in the log"] = f"Cannot use {site.path(first)}" in end.log
        kept["clean exit"] = end.code == 0
        kept["passes check"] = (await site.command("check")).code == 0
    return status.partition("in trouble: ")[2].partition(".")[0], kept


async def report_kills(times):
    with TemporaryDirectory() as folder:
        kills = await kill_repeatedly(Path(folder), times)
    print(
        f"{times} kills over {kills.messages:,} messages: {kills.failed_checks} failed checks, {kills.holes} holes.\n"
        f"Seconds lost: median {statistics.median(kills.seconds_lost):.2f}, worst {max(kills.seconds_lost):.2f}.\n"
        f"After catching up, every message is there once: {'yes' if kills.is_whole_at_last else 'NO'}."
    )
    is_sound = kills.is_whole_at_last and not kills.failed_checks and not kills.holes
    return is_sound and max(kills.seconds_lost) <= MOST_SECONDS_LOST


async def report_disk_fault(name):
    with TemporaryDirectory() as folder:
        try:
            with small_disk(Path(folder, "data")):
                cause, kept = await survive(Path(folder), *DISK_FAULTS[name])
        except subprocess.CalledProcessError as error:
            print(f"{name}: skipped. {(error.stderr or b'').decode().strip()}")
            return True
    print(f"{name} ({cause}): " + ", ".join(f"{what}: {'yes' if is_so else 'NO'}" for what, is_so in kept.items()))
    return all(kept.values())


async def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--no-disk", action="store_true", help="leave out the disk faults")
    options = parser.parse_args()
    results = [await report_kills(options.kills)] if options.kills else []
    results += [await report_disk_fault(name) for name in DISK_FAULTS if not options.no_disk]
    return all(results)


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(main()) else 1)
