"""What the bot does about the time it was away."""

import pytest

from markovcord.plugin import components
from tests.bot.harness import RUMOUR
from tests.loopback import BOT_ID, Permission, error, overwrite, until
from tests.sample import TEXTS


@pytest.fixture
def no_leisure(offline, monkeypatch):
    """From the next start, nothing that can wait is done."""
    monkeypatch.setattr(components, "CHORE_SECONDS", 3600)


async def test_what_was_missed_is_fetched_but_not_what_came_before_the_bot(offline, fake):
    scene = offline
    scene.send(RUMOUR)
    await scene.start()
    ids = await scene.chat(10)
    async with scene.downtime():
        scene.fill(TEXTS[10:260])
        scene.send(TEXTS[260], fake.add_thread(scene.channel))
        scene.send(TEXTS[261], archived := fake.add_thread(scene.channel))
        fake.archive(archived)
        scene.send(RUMOUR, fake.add_thread(scene.channel, private=True))
        fake.delete(scene.channel, ids[1], ids[9])
        fake.edit(scene.channel, ids[0], "edited unseen")
    await scene.finish_work()
    assert scene.stored() == ["edited unseen", *TEXTS[2:9], *TEXTS[10:262]]


async def test_unchanged_channels_cost_no_requests_at_start_up(no_leisure, scene, fake):
    channels = [fake.add_channel(scene.guild) for _ in range(20)]
    for channel in channels:
        last = scene.fill(["hello there", "?rank"], channel)[-1]
    fake.delete(channels[-1], last)
    await scene.ask("!markov", channels[1])
    await scene.settle()
    async with scene.downtime():
        scene.send("missed", channels[0])
    assert scene.stored(channels[0]) == ["hello there", "missed"]
    assert {line.split("/")[2] for line in scene.history_requests()} == {str(channels[0])}
    before = len(fake.requests)
    await scene.restart()
    assert scene.history_requests(before) == []


async def test_changes_that_leave_no_sign_are_found_at_leisure(scene, fake):
    thread = fake.add_thread(scene.channel)
    in_channel, in_thread = scene.send(RUMOUR), scene.send(RUMOUR, thread)
    await scene.chat(5)
    async with scene.downtime():
        fake.edit(scene.channel, in_channel, "edited unseen")
        fake.delete(thread, in_thread)
        scene.send("said and archived", archived := fake.add_thread(scene.channel))
        fake.archive(archived)
    await until(lambda: scene.stored() == ["edited unseen", *TEXTS[:5], "said and archived"])
    assert await scene.is_gone()


@pytest.mark.parametrize("how", ["command", "permissions"])
@pytest.mark.parametrize("restarts", [True, False])
async def test_nothing_said_while_learning_was_off_is_picked_up(scene, fake, how, restarts):
    async def turn(state):
        private = [overwrite(scene.guild, deny=Permission.VIEW), overwrite(BOT_ID, allow=Permission.VIEW)]
        if how == "command":
            await scene.admin(f"!chain learn {state}")
        else:
            await scene.posts_after(fake.set_overwrites, scene.channel, *private * (state == "off"))

    await scene.chat(3)
    await turn("off")
    await scene.ask(RUMOUR)
    if restarts:
        async with scene.downtime():
            scene.send(RUMOUR)
    await turn("on")
    async with scene.downtime():
        scene.send("missed")
    assert scene.stored() == [*TEXTS[:3], "missed"]


@pytest.mark.parametrize("event", ["forget", "off and on"])
async def test_catching_up_does_not_undo_what_happens_meanwhile(scene, event):
    await scene.chat(3)
    await scene.stop()
    scene.fill([RUMOUR if event == "forget" else "missed"] * 150)
    async with scene.holding("after=") as held:
        await scene.start(wait=False)
        await held.wait()
        if event == "forget":
            await scene.forget("server", but="catch up")
        else:
            await scene.admin("!chain learn off", but="catch up")
            await scene.ask(RUMOUR, but="catch up")
            await scene.admin("!chain learn on", but="catch up")
        await scene.ask("said live", but="catch up")
    assert not await scene.is_on_disk() and scene.stored()[-1] == "said live"


async def test_an_interrupted_catch_up_is_finished_by_the_next(scene):
    await scene.chat(3)
    await scene.stop()
    scene.fill(TEXTS[3:250])
    async with scene.holding("after=", skip=1) as held:
        await scene.start(wait=False)
        await held.wait()
        await scene.ask(TEXTS[250], but="catch up")
        await scene.stop()
    await scene.start()
    assert scene.stored() == TEXTS[:251]


async def test_a_failed_catch_up_is_tried_again(scene, fake):
    async def fail_once(line, response):
        if "after=" in line:
            fake.intercept = None
            return error(503, 0, "Service Unavailable")
        return response

    await scene.chat(3)
    async with scene.downtime():
        scene.fill(TEXTS[3:6])
        fake.intercept = fail_once
    await until(lambda: scene.stored() == TEXTS[:6])


async def test_reconnects_lose_nothing_and_count_nothing_twice(scene, fake):
    await scene.chat(10)
    for start in (10, 30, 50):
        await fake.disconnect()
        scene.fill(TEXTS[start : start + 10])
        fake.rate_limit_next = 1
        await fake.wait_connected()
        scene.fill(TEXTS[start + 10 : start + 20])
        await fake.drain()
    await until(lambda: scene.stored() == TEXTS[:70])
    fake.rate_limit_next = 2
    assert "I have learned 70 messages" in await scene.ask("!chain status")


async def test_a_channel_deleted_meanwhile_is_erased_but_a_hidden_one_is_not(scene, fake):
    hidden = fake.add_channel(scene.guild)
    scene.send(RUMOUR)
    await scene.chat(3, hidden)
    async with scene.downtime():
        fake.delete_channel(scene.channel)
        fake.set_overwrites(hidden, overwrite(BOT_ID, deny=Permission.VIEW))
    assert await scene.is_gone() and scene.stored(hidden) == TEXTS[:3]


async def test_a_channel_that_was_reopened_during_one_downtime_is_followed_through_the_next(scene, fake):
    await scene.chat(3)
    await scene.posts_after(fake.hide, scene.channel)
    async with scene.downtime():
        scene.send(RUMOUR)
        fake.reveal(scene.channel)
    async with scene.downtime():
        scene.send("missed")
    assert scene.stored() == [*TEXTS[:3], "missed"]


async def test_catching_up_ends_in_a_channel_that_never_falls_silent(scene, fake):
    async def keep_talking(line, response):
        if "after=" in line:
            scene.send("still talking")
        return response

    await scene.chat(3)
    async with scene.downtime():
        scene.fill(TEXTS[3:150])
        fake.intercept = keep_talking
    assert scene.stored()[:150] == TEXTS[:150] and len([line for line in fake.requests if "after=" in line]) == 2


async def test_an_empty_page_does_not_end_catching_up(scene, fake):
    await scene.chat(3)
    async with scene.downtime():
        scene.fill(TEXTS[3:6])
        fake.page_sizes = iter([0] * 5)
    await until(lambda: scene.stored() == TEXTS[:6])
