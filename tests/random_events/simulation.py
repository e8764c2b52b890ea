"""One run, from an empty data folder to the last check."""

import asyncio
import re
from collections import Counter
from pathlib import Path

from tests.loopback import FakeDiscord
from tests.random_events import checks
from tests.random_events.events import WEIGHTS
from tests.random_events.world import CODE_WORD, World


class BrokenPromise(AssertionError):
    """Tells the story of the run, and then what went wrong."""


async def simulate(folder: Path, seed: int, steps: int) -> Counter[str]:
    """Returns how often each thing happened. A seed fixes the kinds of event, but not how they race with the bot."""
    async with FakeDiscord() as fake:
        world = World(fake, folder, seed)
        try:
            await _run(world, steps)
        except (AssertionError, TimeoutError) as error:
            story = "\n".join(world.story)
            raise BrokenPromise(f"{story}\nSeed {seed}: {str(error) or 'the bot hangs'}") from error
        return world.counts


async def _run(world: World, steps: int) -> None:
    world.add_server(channels=4)
    world.add_server(channels=1)
    await world.bot.start()
    await world.bot.finish_work()
    for channel in world.channels:
        channel.is_followed = True
        world.chat(channel, count=6)
    await checks.check_files(world)
    for happen in world.rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=steps):
        await happen(world)
        await asyncio.sleep(world.rng.choice([0, 0, 0.002, 0.02]))
    await checks.check_training_and_export(world)
    await world.bot.stop()
    log = world.bot.log.read_text("utf-8")
    if found := re.search(f"ERROR (?!.*locked)|Traceback|{CODE_WORD.pattern}", log):
        raise AssertionError(f"the log has an error, or a message's text: {log[found.start() :][:2000]}")
    assert not world.fake.unhandled, world.fake.unhandled
