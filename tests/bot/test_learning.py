"""What is learned, and where."""

import sys
import threading

import psutil
import pytest

from markovcord.service import writer
from tests.bot.harness import RUMOUR
from tests.loopback import BOT_ID, OWNER_ID, USER_ID, Permission, overwrite, until
from tests.sample import TEXTS
from wordchain import Model
from wordchain.storage.pool import MAX_OPEN


async def test_messages_are_committed_unasked_and_privately(scene):
    scene.fill(TEXTS[:20])
    await until(lambda: scene.stored() == TEXTS[:20])
    if sys.platform != "win32":  # It has no permission bits.
        assert not [path for path in [scene.data, *scene.data.rglob("*")] if path.stat().st_mode & 0o077]


@pytest.mark.parametrize("is_live", [True, False])
async def test_only_members_chat_is_learned(scene, is_live):
    def send(text, **fields):
        return scene.send(text, announce=is_live, **fields)

    send("a bot wrote this", author=BOT_ID)
    send("a webhook wrote this", webhook_id="7")
    for kind in (6, 7, 18, 20, 21, 23, 46):
        send("Discord wrote this", type=kind)
    for text in ("?rank", "!play some jazz", "t!profile", "!chain", f"hello <@{BOT_ID}>", "https://example.com/x"):
        send(text)
    send("...and that was that")
    await (scene.settle() if is_live else scene.admin("!chain train"))
    assert scene.stored() == ["...and that was that"]


async def test_threads_and_forum_posts_belong_to_their_parent(lively, fake):
    forum = fake.add_channel(lively.guild, type=15)
    public, private, post = (
        fake.add_thread(lively.channel),
        fake.add_thread(lively.channel, private=True),
        fake.add_thread(forum),
    )
    lively.send("said in a thread", public)
    lively.send("said in a post", post)
    fake.edit(private, lively.send("soon to be edited", private), RUMOUR)
    for thread in (public, private, post):
        assert "goose" in (await lively.ask("!markov goose", thread)).lower()
        assert "goose" in (await lively.slash("markov", thread, words="goose"))[0].content.lower()
    assert "never learn in private threads" in await lively.ask("!chain status", private)
    await lively.admin("!chain train all")
    assert lively.stored()[400:] == ["said in a thread"] and lively.stored(forum) == ["said in a post"]
    assert not await lively.is_on_disk()


async def test_a_restricted_channel_needs_learn_on(scene, fake):
    staff = fake.add_channel(scene.guild, private=True)
    scene.send("before", staff)
    assert "not everyone can read" in await scene.admin("!chain status", staff)
    assert "Learning is off" in await scene.admin("!chain train", staff)
    await scene.slash("chain learn", author=OWNER_ID, state="on", channel=staff)
    scene.send("during", staff)
    await scene.admin("!chain learn off", staff)
    await scene.ask("after", staff)
    assert scene.stored(staff) == ["during"]


async def test_learning_stops_when_a_channel_is_made_private(scene, fake):
    await scene.admin("!chain learn on")
    await scene.ask("while it was open")
    fake.set_overwrites(
        scene.channel, overwrite(scene.guild, deny=Permission.VIEW), overwrite(BOT_ID, allow=Permission.VIEW)
    )
    await scene.ask(RUMOUR)
    assert scene.stored() == ["while it was open"]


async def test_learn_all_covers_new_channels_and_leaves_unreadable_ones_alone(scene, fake):
    staff = fake.add_channel(scene.guild, private=True)
    fake.add_role(scene.guild, USER_ID, permissions=Permission.MANAGE_SERVER)
    await scene.admin("!chain learn off all")
    new = fake.add_channel(scene.guild)
    await scene.ask("while it was off", new)
    await scene.admin("!chain learn on", staff)
    assert "You need View Channel" in await scene.ask(f"!chain learn off <#{staff}>")
    await scene.ask("!chain learn on all")
    await scene.ask("in the new one", new)
    await scene.ask("among the staff", staff)
    assert scene.stored(new) == ["in the new one"] and scene.stored(staff) == ["among the staff"]


async def test_a_message_announced_twice_counts_once(scene, fake):
    (id,) = await scene.chat(1)
    await scene.posts_after(fake.announce, scene.channel, id)
    assert scene.stored() == TEXTS[:1]


async def test_threads_and_files_stay_bounded_with_many_channels(scene, fake):
    process = psutil.Process()
    threads, files = threading.active_count(), len(process.open_files())
    channels = [fake.add_channel(scene.guild) for _ in range(2 * MAX_OPEN + 20)]
    for channel, text in zip(channels, TEXTS, strict=False):
        scene.send(text, channel)
    await scene.settle()
    assert "goose" in (await scene.ask("!markov goose")).lower()
    assert f"from {len(channels)} other channels" in await scene.ask("!chain status")
    assert threading.active_count() - threads < MAX_OPEN + 20
    assert len(process.open_files()) - files < 3 * MAX_OPEN + 40


async def test_the_bot_asks_for_no_more_than_it_needs(scene, fake):
    assert fake.identified[0]["intents"] == 1 << 0 | 1 << 9 | 1 << 15  # Servers, their messages, and message content.


async def test_a_mention_of_the_bots_own_role_is_answered_and_not_learned(lively, fake):
    assert "goose" in (await lively.ask(f"<@&{fake.bot_role(lively.guild)}> goose")).lower()
    assert not await lively.ask(f"<@&{fake.add_role(lively.guild)}> look at this")
    assert len(lively.stored()) == 401


async def test_only_replies_to_its_own_sentences_are_for_it_even_after_a_restart(lively, fake):
    pong = lively.send("pong", author=BOT_ID)  # As a host bot would.
    (sentence,) = await lively.posts_after(lively.send, "!markov")
    await lively.restart()
    assert not await lively.ask("thanks", reply_to=pong)
    assert await lively.ask("well said", reply_to=sentence.id)
    assert lively.stored()[400:] == ["thanks"]


async def test_a_channel_that_holds_events_takes_no_chat_and_status_says_so(offline):
    offline.path().parent.mkdir(parents=True)
    with Model(offline.path()) as model:
        model.learn([["open", "pay"]])
    await offline.start()
    await offline.chat(5)
    status = await offline.ask("!chain status")
    assert len(offline.stored()) == 1 and "events" in status and "chain forget" in status


async def test_a_flood_past_the_queues_limit_is_fetched_from_the_history(scene, monkeypatch, caplog):
    await scene.chat(1)
    monkeypatch.setattr(writer, "MAX_WAITING", 20)
    scene.fill(TEXTS[1:300])
    await until(lambda: scene.stored() == TEXTS[:300])
    assert "Too much is waiting" in caplog.text
