"""What the bot says and stores, compared with the model."""

import asyncio
import time
from collections import Counter
from contextlib import suppress

from tests.bot.harness import exported, stored
from tests.loopback import BOT_ID, Permission, payloads
from tests.random_events.model import Channel, Text
from tests.random_events.world import World

ERASURE_SECONDS = 30


async def fish(world: World, here: Channel, wanted: list[Text]) -> None:
    """Prompt the bot with the texts' cues, in any of the ways that a member can."""
    if not world.takes_commands(here.server):
        return
    cues, source = " ".join(text.cue for text in wanted), wanted[0].message.channel
    threads = [int(each["id"]) for each in world.fake.threads_of(here.id) if not payloads.is_archived(each)]
    posted_in, asker = world.rng.choice([here.id, here.id, *threads]), world.rng.choice(here.server.members)
    forms = ["/markov", "!markov", "!markov", "!chain poem", f"<@{BOT_ID}>", f"!markov <#{source.id}>"]
    form = world.rng.choice(forms if world.model.bot_may(here, Permission.VIEW) else forms[:1])
    before = len(world.fake.posts)
    if form == "/markov":
        world.fake.slash(posted_in, "markov", words=cues, author=asker)
    else:
        world.fake.send(posted_in, f"{form} {cues}", author=asker)
    await judge_answers(world, here, posted_in, before, form)
    world.rerolls += [(post, here, asker) for post in world.fake.posts[before:] if post.payload.get("components")]


async def judge_answers(world: World, here: Channel, posted_in: int, since: int, form: str) -> None:
    await world.handle_events()
    said = world.texts_in(" ".join(post.content for post in world.fake.posts[since:] if post.channel_id == posted_in))
    world.tell("ask", f"by {form} in {here.name}, and hear {[text.secret for text in said]}")
    for text in said:
        reason = world.model.why_not_say(text, here)
        assert not reason, f"{text.secret} was said in {here.name}, though {reason}"
        world.counts["said at home" if text.message.channel is here else "said elsewhere"] += 1


async def check_files(world: World) -> None:
    """Let the bot finish its work, and compare its files with the model."""
    await world.end_gap()
    world.recover()
    await world.handle_events()
    await world.bot.finish_work()
    world.tell("check")
    for server in filter(world.model.has_bot, world.servers):
        for _, request in server.opt_outs:
            request.is_heard = True  # If not live, then by catching up.
    deadline = time.monotonic() + ERASURE_SECONDS
    while (faults := _faults_on_disk(world)) and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
    assert not faults, "; ".join(faults[:5])
    for text in filter(world.model.must_store, world.texts.values()):
        text.was_stored = True
        text.message.channel.is_followed |= not text.is_imported and world.model.can_follow(text.message.channel)
    for channel in world.channels:
        channel.is_training &= not world.model.can_follow(channel)


def _faults_on_disk(world: World) -> list[str]:
    faults, on_disk = [], set()
    for path in world.bot.data.glob("*/*"):
        with suppress(FileNotFoundError, PermissionError):  # Removed meanwhile, or a lock file on Windows.
            on_disk.update(world.texts_in(path.read_bytes().decode("latin-1")))
    for text in on_disk:
        if reason := world.model.why_not_store(text):
            faults.append(f"{text.secret} is on disk, though {reason}")
    for channel in world.existing():
        held = Counter(stored(world.store(channel)))
        for text in world.texts.values():
            is_expected = text.message.channel is channel and world.model.must_store(text)
            if held[text.content] > (text.message.channel is channel) or (is_expected and not held[text.content]):
                faults.append(f"{text.secret} is stored {held[text.content]} times in {channel.name}")
    return faults


async def check_training_and_export(world: World) -> None:
    """Whatever has happened, every message that Discord still has can be learned, and no other is exported."""
    await world.end_gap()
    for server in world.servers:
        world.regain(server)
        world.fake.set_role(server.id, server.id, payloads.EVERYONE)
    for channel in world.existing():
        world.fake.set_overwrites(channel.id)
    world.tell("reopen", "all permissions")
    await check_files(world)
    for channel in world.existing():
        await world.command(channel.server, f"learn on <#{channel.id}>")
        channel.learning = None
        world.expect_training(channel)
        for _ in range(2):  # The first may only finish an earlier pass.
            await world.command(channel.server, f"train <#{channel.id}>")
            await world.bot.finish_work()
    for message in world.living():
        message.texts[-1].is_expected |= not any(text.is_imported for text in message.texts[:-1])
    await check_files(world)
    for server in world.servers:
        before = len(world.fake.posts)
        await world.command(server, "export")
        blobs = [blob for post in world.fake.posts[before:] for blob in post.files.values()]
        for text in world.texts_in(" ".join(table for blob in blobs for table in exported(blob).values())):
            assert not (reason := world.model.why_not_store(text)), f"{text.secret} was exported, though {reason}"
