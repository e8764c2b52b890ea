"""`!chain train`."""

import re

import discord
import pytest
from discord.ext import commands

from markovcord.plugin import history, training
from markovcord.plugin.cog import Markovcord
from tests.bot.harness import RUMOUR
from tests.loopback import BOT_ID, OWNER_ID, Permission, error, json_response, overwrite, until
from tests.sample import TEXTS

PAGES, TRAINING = "/messages?", "read the history"
PAST = TEXTS[:450]


@pytest.fixture
def past(scene):
    return scene.fill(PAST, announce=False)


def progress(fake):
    return [post.content for post in fake.posts if " read, " in post.content][-1]


async def test_training_twice_counts_each_message_once(scene, fake, past):
    await scene.ask("said live")
    await scene.admin("!chain train")
    assert re.fullmatch(r"Finished: 45\d messages read, 450 new, [\d,]+ a second\.", progress(fake))
    assert len({post.id for post in fake.posts}) == 1
    await scene.slash("chain train", author=OWNER_ID)
    assert " 0 new" in progress(fake) and scene.stored() == [*PAST, "said live"]


async def test_train_all_reads_public_threads_and_forum_posts_archived_or_not(scene, fake):
    forum, staff = fake.add_channel(scene.guild, type=15), fake.add_channel(scene.guild, private=True)
    fake.add_channel(scene.guild, type=4)
    threads = [fake.add_thread(scene.channel) for _ in range(2)] + [fake.add_thread(forum) for _ in range(103)]
    for thread, text in zip(threads, TEXTS, strict=False):
        scene.send(text, thread, announce=False)
    for where in (staff, private := fake.add_thread(scene.channel, private=True)):
        scene.send(RUMOUR, where, announce=False)
    for thread in [private, *threads[1:-1]]:
        fake.archive(thread)
    await scene.admin("!chain train all")
    assert progress(fake).startswith("Finished:")
    assert scene.stored() == TEXTS[:2] and scene.stored(forum) == TEXTS[2:105] and not await scene.is_on_disk()


async def test_it_reads_newest_first_keeps_answering_and_can_be_stopped(scene, fake, past, monkeypatch):
    monkeypatch.setattr(training, "REPORT_SECONDS", 0.05)
    async with scene.holding(PAGES, skip=3) as held:
        scene.send("!chain train", author=OWNER_ID)
        await held.wait()
        await until(lambda: any("300 messages read" in post.content and "left" in post.content for post in fake.posts))
        assert scene.stored() == PAST[-298:]
        assert "goose" in (await scene.ask("!markov goose", but=TRAINING)).lower()
        assert "reading this channel's history" in await scene.ask("!chain status", but=TRAINING)
        assert "already reading" in await scene.admin("!chain train", but=TRAINING)
        assert "Stopped" in await scene.admin("!chain train stop")
    assert progress(fake).startswith("Paused") and "not reading" in await scene.admin("!chain train stop")
    await scene.restart()
    assert len(scene.stored()) == 298
    await scene.admin("!chain train")
    assert "152 messages read" in progress(fake) and scene.stored() == PAST


async def test_it_resumes_after_a_restart(scene, fake, past):
    async with scene.holding(PAGES, skip=2) as held:
        scene.send("!chain train", author=OWNER_ID)
        await held.wait()
        await scene.stop()
    await scene.start()
    assert progress(fake).startswith("Finished: 252 messages read") and scene.stored() == PAST
    await scene.admin("!chain train")
    assert scene.stored() == PAST


async def test_it_carries_on_through_rate_limits_and_a_reconnect(scene, fake, past):
    async with scene.holding(PAGES, skip=1) as held:
        scene.send("!chain train", author=OWNER_ID)
        await held.wait()
        await fake.disconnect()
        await fake.wait_connected()
        fake.rate_limit_next = 3
    await scene.settle()
    assert progress(fake).startswith("Finished:") and scene.stored() == PAST


async def test_channels_are_read_side_by_side(scene, fake, past):
    other = fake.add_channel(scene.guild)
    scene.fill(PAST, other, announce=False)
    async with scene.holding(f"{scene.channel}{PAGES}"):
        scene.send("!chain train all", author=OWNER_ID)
        await until(lambda: scene.stored(other) == PAST)


async def test_a_full_pass_drops_what_was_deleted_and_updates_what_was_edited(scene, fake):
    thread, emptied = fake.add_thread(scene.channel), fake.add_thread(scene.channel)
    ids = await scene.chat(700)
    scene.send(RUMOUR, thread)
    only = scene.send(RUMOUR, emptied)
    await scene.settle()
    fake.outages.add(scene.guild)  # The events are lost, and the bot is none the wiser.
    fake.delete(scene.channel, ids[0], ids[100], *ids[400:])
    fake.delete(emptied, only)
    fake.edit(scene.channel, ids[1], "edited unseen")
    fake.edit(scene.channel, ids[2], "?rank")
    fake.delete_channel(thread)
    fake.outages.clear()
    await scene.admin(f"!chain train <#{scene.channel}>", fake.add_channel(scene.guild))
    assert await scene.is_gone() and scene.stored() == ["edited unseen", *TEXTS[3:100], *TEXTS[101:400]]


@pytest.mark.parametrize("skip", [0, 1])
@pytest.mark.parametrize("is_empty", [True, False])
async def test_an_empty_or_failed_page_erases_nothing(lively, fake, is_empty, skip):
    pages = []

    async def spoil(line, response):
        pages.extend([line] * (PAGES in line))
        if PAGES not in line or len(pages) <= skip:
            return response
        return json_response([]) if is_empty else error(503, 0, "Service Unavailable")

    fake.intercept = spoil
    await lively.admin("!chain train")
    assert lively.stored() == TEXTS[:400] and "Train again" in progress(fake)


async def test_a_missing_permission_is_named_and_erases_nothing(lively, fake):
    voice = fake.add_channel(lively.guild, type=2, bitrate=8000, user_limit=0)
    fake.set_overwrites(lively.channel, overwrite(BOT_ID, deny=Permission.HISTORY))
    fake.set_overwrites(voice, overwrite(BOT_ID, deny=Permission.CONNECT))
    answer = await lively.admin("!chain train all")
    assert f"<#{lively.channel}>. I need Read Message History there." in answer
    assert f"<#{voice}>. I need Connect there." in answer
    assert lively.stored() == TEXTS[:400] and not lively.history_requests()


async def test_without_the_message_content_intent_the_history_is_left_alone(lively, fake):
    def host(config):
        bot = commands.Bot("!", intents=discord.Intents.default())
        bot.setup_hook = lambda: bot.add_cog(Markovcord(bot, config))
        return bot

    await lively.stop()
    fake.message_content = False
    lively.send("said during the downtime")
    await lively.start(make=host)
    assert "Message Content intent" in await lively.admin("!chain train")
    assert "Message Content intent" in await lively.admin("!chain status")
    assert lively.stored() == TEXTS[:400]


@pytest.mark.parametrize("event", ["delete", "thread", "optout", "forget", "learn off"])
async def test_a_page_in_flight_does_not_undo_what_happens_meanwhile(scene, fake, event):
    thread = fake.add_thread(scene.channel)
    id = scene.send(RUMOUR, thread, announce=False)
    async with scene.holding(f"{thread}{PAGES}") as held:
        scene.send("!chain train", author=OWNER_ID)
        await held.wait()
        match event:
            case "delete":
                fake.delete(thread, id)
            case "thread":
                fake.delete_channel(thread)
            case "optout":
                scene.send("!chain optout")
            case "forget":
                await scene.forget("server", but=TRAINING)
                scene.send("this makes a new store")
            case "learn off":
                scene.send("!chain learn off", author=OWNER_ID)
        await scene.settle(but=TRAINING)
    assert not await scene.is_on_disk()


async def test_stopping_during_a_global_rate_limit_does_not_silence_the_bot(scene, fake, past, caplog):
    async with scene.holding(PAGES) as held:
        scene.send("!chain train", author=OWNER_ID)
        await held.wait()
        fake.limits.block_all(1)
    await until(lambda: "Global rate limit has been hit" in caplog.text)
    assert "Stopped" in await scene.admin("!chain train stop")
    assert "I have learned" in await scene.ask("!chain status")


async def test_history_stays_under_thirty_requests_a_second(scene, fake, monkeypatch):
    monkeypatch.setattr(history, "REQUEST_WINDOW", 1.0)
    channels = [fake.add_channel(scene.guild) for _ in range(18)]
    for channel in channels:
        scene.send("hello there", channel, announce=False)
    await scene.admin("!chain train all")
    assert all(map(scene.stored, channels)) and len(scene.history_requests()) > 50
    assert fake.peak_rate("GET /channels") < 30


async def test_the_slash_form_names_a_missing_permission(scene, fake):
    fake.set_overwrites(scene.channel, overwrite(BOT_ID, deny=Permission.HISTORY | Permission.SEND))
    said = " ".join(post.content for post in await scene.slash("chain train", author=OWNER_ID))
    assert "Read Message History" in said and "started" not in said


async def test_its_start_and_its_end_are_logged(scene, past, caplog):
    await scene.admin("!chain train")
    assert f"Training in server {scene.guild}: started on 1 channel." in caplog.messages
    assert f"Training in server {scene.guild}: Finished. Read 452, learned 450, failed in 0." in caplog.messages


async def test_progress_reports_do_not_pile_up_when_discord_holds_one_back(scene, fake, past, monkeypatch):
    monkeypatch.setattr(training, "REPORT_SECONDS", 0.01)
    monkeypatch.setattr(training, "_REPORT_TIMEOUT", 0.01)
    fake.latency = 0.03
    async with scene.holding("PATCH"):
        await scene.admin("!chain train")
    await until(lambda: progress(fake).startswith("Finished"))
    assert len([line for line in fake.requests if line.startswith("PATCH")]) <= 2


async def test_training_says_that_it_has_finished_when_its_message_is_too_old_to_edit(scene, fake, monkeypatch):
    monkeypatch.setattr(training, "REPORT_SECONDS", 0.01)
    scene.fill(TEXTS[:900], announce=False, seconds_ago=60)
    fake.old_message_seconds, fake.latency = 0, 0.05
    assert "Finished" in await scene.admin("!chain train")
    assert scene.stored() == TEXTS[:900]


@pytest.mark.parametrize("trouble", ["learning is off", "the bot lacks history", "it is the only channel"])
async def test_training_names_no_private_channel_in_public(scene, fake, trouble):
    staff = fake.add_channel(scene.guild, private=True)
    if trouble != "learning is off":
        await scene.admin("!chain learn on", staff)
        hidden = overwrite(scene.guild, deny=Permission.VIEW)
        fake.set_overwrites(staff, hidden, overwrite(BOT_ID, allow=Permission.VIEW, deny=Permission.HISTORY))
    if trouble == "it is the only channel":
        await scene.admin("!chain learn off")
    answer = await scene.admin("!chain train all")
    assert "restricted channel" in answer and str(staff) not in answer
    posts = await scene.slash("chain train", all=True, author=OWNER_ID)
    assert all(post.only_for for post in posts if str(staff) in post.content)
    assert trouble == "the bot lacks history" or any(str(staff) in post.content for post in posts)
