"""An answer that Discord holds back is checked again before each try, and stopping leaves none half done."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial
from itertools import product
from signal import SIGTERM

import pytest

from markovcord.plugin import components, tasks
from markovcord.plugin.view import DiscordView
from tests.bot.harness import MEMBERS, RUMOUR, SECRET, take_back
from tests.bot.processes import ending
from tests.bot.test_gaps import is_said
from tests.loopback import BOT_ID, OWNER_ID, Permission, overwrite, until
from tests.loopback.limits import HeldPost
from tests.sample import TEXTS
from wordchain import pictures

VIEW = Permission.VIEW
GOSSIP = MEMBERS[1]


@asynccontextmanager
async def rate_limited(scene, ask, *, is_global=False):
    """The answer meets a 429, which arrives once the bot has heard the block's events. Gives the posts after it."""
    fake, posts = scene.fake, []
    fake.held_post = held = HeldPost(is_global)
    ask()
    await until(held.is_waiting.is_set)
    before = len(fake.posts)
    yield posts
    await fake.drain()
    held.is_released.set()
    await scene.settle()
    posts += fake.posts[before:]


def has_secret(posts) -> bool:
    return any(SECRET.lower() in post.content.partition("-# ")[0].lower() for post in posts)


@pytest.mark.parametrize(
    ("event", "form"),
    [
        *product(["delete", "edit", "thread", "optout", "restriction", "block", "nothing"], ["typed", "next"]),
        *product(["delete", "nothing"], ["global 429", "slash", "mention", "another one", "poem"]),
    ],
)
async def test_text_that_is_taken_back_during_a_rate_limit_is_not_said(lively, fake, event, form):
    thread = fake.add_thread(source := fake.add_channel(lively.guild))
    ids = [lively.send(text, thread, author=GOSSIP) for text in (RUMOUR, f"they ban {SECRET} at noon")]
    assert await is_said(lively)
    ask = {
        "slash": partial(fake.slash, lively.channel, "markov", words=SECRET),
        "mention": partial(lively.send, f"<@{BOT_ID}> {SECRET}"),
        "another one": partial(fake.press, fake.posts[-1].id, "Another one"),
        "poem": partial(lively.send, f"!chain poem {SECRET}"),
        "next": partial(lively.send, "!chain next ban"),
    }.get(form, partial(lively.send, f"!markov {SECRET}"))
    async with rate_limited(lively, ask, is_global=form == "global 429") as posts:
        if event == "optout":
            fake.slash(source, "chain optout", author=GOSSIP)
            await until(lambda: lively.settings()["opted_out"])
        elif event == "block":
            fake.slash(source, "chain block", word=SECRET, author=OWNER_ID)
            await until(lambda: lively.settings()["blocked"])
        elif event == "restriction":
            fake.set_overwrites(source, overwrite(lively.guild, deny=VIEW), overwrite(BOT_ID, allow=VIEW))
        elif event != "nothing":
            for id in ids[: 1 if event == "thread" else 2]:
                take_back(fake, event, thread, id)
    answers = [post for post in posts if post.channel_id == lively.channel]
    assert len(answers) == 1 and has_secret(answers) == (event == "nothing")
    assert "goose" in (await lively.ask("!markov goose")).lower()


async def test_a_delete_elsewhere_leaves_a_held_answer_as_it_was(lively, fake, monkeypatch):
    unrelated, drawn, draw = lively.send("nothing to see"), [], pictures.draw_graph
    await lively.settle()
    monkeypatch.setattr(pictures, "draw_graph", lambda *arguments: drawn.append(1) or draw(*arguments))
    async with rate_limited(lively, partial(lively.send, "!chain graph goose")) as posts:
        fake.delete(lively.channel, unrelated)
    assert [list(post.files) for post in posts] == [["chain.png"]] and len(drawn) == 1


async def test_a_held_imitation_is_dropped_when_consent_is_withdrawn(lively, fake):
    await lively.ask("!chain mimic on", author=GOSSIP)
    async with rate_limited(lively, partial(lively.send, f"!markov <@{GOSSIP}>")) as posts:
        fake.slash(lively.channel, "chain mimic", state="off", author=GOSSIP)
        await until(lambda: not lively.settings()["mimic"][str(GOSSIP)])
    assert "I only imitate" in posts[-1].content and not any("🎭" in post.content for post in posts)


@pytest.mark.parametrize("event", ["delete", "edit", "thread", "newer message", "other channel"])
async def test_a_held_export_is_stopped_only_by_the_loss_of_its_own_text(lively, fake, event):
    thread, unlearned = fake.add_thread(lively.channel), fake.add_channel(lively.guild, private=True)
    elsewhere, id = lively.send("not learned", unlearned), lively.send(RUMOUR, thread)
    await lively.settle()
    async with rate_limited(lively, partial(fake.slash, lively.channel, "chain export", author=OWNER_ID)) as posts:
        if event == "newer message":
            fake.delete(lively.channel, lively.send("too late for it"))
        elif event == "other channel":
            fake.delete(unlearned, elsewhere)
        else:
            take_back(fake, event, thread, id)
    (post,) = posts
    is_sent = event in ("newer message", "other channel")
    assert bool(post.files) == is_sent and ("Export again" in post.content) != is_sent


async def test_a_held_export_is_not_sent_after_an_opt_out(lively, fake):
    async with rate_limited(lively, partial(fake.slash, lively.channel, "chain export", author=OWNER_ID)) as posts:
        lively.send("!chain optout", author=GOSSIP)
        await until(lambda: lively.settings()["opted_out"])
    assert not any(post.files for post in posts) and any("Export again" in post.content for post in posts)


async def test_the_hosts_requests_pass_a_held_answer_and_unloading_drops_it(lively, fake, monkeypatch):
    monkeypatch.setattr(components, "LAST_ANSWERS_SECONDS", 0.01)
    other, traces = fake.add_channel(lively.guild), getattr(lively.bot.http, tasks._SESSION).trace_configs
    before, posted = list(traces), len(fake.posts)
    fake.held_post = held = HeldPost()
    lively.send("!markov goose")
    await until(held.is_waiting.is_set)
    await lively.bot.remove_cog("Markovcord")
    assert traces != before and (await lively.bot.fetch_channel(other)).id == other
    held.is_released.set()
    await until(lambda: traces == before)
    assert not fake.posts[posted:]


async def test_answers_are_still_checked_once_if_the_session_is_out_of_reach(lively, fake, monkeypatch, caplog):
    monkeypatch.setattr(tasks, "_SESSION", "renamed")
    tasks._warn_of_no_trace.cache_clear()
    for _ in range(2):
        assert "goose" in (await lively.ask("!markov goose")).lower()
    assert caplog.text.count("not checked again") == 1
    monkeypatch.setattr(DiscordView, "may_still_hear", lambda *_: False)
    assert "Ask again" in await lively.ask("!chain next goose")


async def test_sigterm_lets_a_command_finish(site, fake):
    channel = fake.add_channel(fake.add_guild())
    bot = await site.run()
    for text in TEXTS[:200]:
        fake.send(channel, text)
    fake.held_post = held = HeldPost()
    fake.send(channel, "!markov goose")
    await until(held.is_waiting.is_set)
    bot.send_signal(SIGTERM)
    await asyncio.sleep(0.3)  # Time enough to close, if it did not wait.
    held.is_released.set()
    end = await ending(bot)
    assert end.code == 0 and "ERROR" not in end.log and "goose" in fake.posts[-1].content.lower()


async def test_stopping_gives_up_on_a_slow_command_in_silence(lively, fake, monkeypatch):
    """The fixture finds any error in the log."""
    monkeypatch.setattr(components, "LAST_ANSWERS_SECONDS", 0.01)
    fake.download_seconds = 600
    lively.send("!chain import", author=OWNER_ID, files={"log.txt": b"a line"})
    await until(lambda: any(task.get_name() == "markovcord: answer" for task in asyncio.all_tasks()))
    await lively.stop()
    assert not any(task.get_name().startswith("markovcord: ") for task in asyncio.all_tasks())
