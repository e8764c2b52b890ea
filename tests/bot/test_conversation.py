"""Voices, mentions, chiming in, sources and the cooldown."""

import re

from tests.bot.harness import MEMBERS
from tests.loopback import BOT_ID, OWNER_ID, USER_ID
from tests.sample import TEXTS

POET = MEMBERS[1]
MARKED = f"🎭 Imitating <@{POET}>"


def words_of(text):
    return set(re.findall(r"\w+", text.lower()))


async def test_imitation_needs_consent_and_uses_only_their_words(lively):
    assert "mimic on" in await lively.ask(f"!markov <@{POET}>")
    assert MARKED in await lively.ask(f"!markov <@!{POET}>", author=POET)
    assert str(POET) not in await lively.ask(f"!chain who {TEXTS[1]}")
    await lively.ask("!chain mimic on", author=POET)
    assert str(POET) in await lively.ask(f"!chain who {TEXTS[1]}")
    for _ in range(5):
        mark, sentence = (await lively.slash("markov", member=POET))[0].content.split("\n")
        assert MARKED in mark and words_of(sentence) <= words_of(" ".join(TEXTS[1:400:4]))
    await lively.ask("!chain mimic off", author=POET)
    assert MARKED not in await lively.ask(f"!chain poem <@{POET}>")


async def test_the_operator_may_open_or_close_imitation(lively):
    await lively.restart(imitation="everyone")
    assert MARKED in await lively.ask(f"!markov <@{POET}>")
    await lively.restart(imitation="nobody")
    assert "closed imitation" in await lively.ask("!chain mimic on", author=POET)
    assert "only imitate themselves" in await lively.ask(f"!markov <@{POET}>")


async def test_a_channels_voice(lively, fake):
    other = fake.add_channel(lively.guild)
    lively.fill(TEXTS[800:900], other)
    by_prefix, (by_slash,) = await lively.ask(f"!markov <#{other}>"), await lively.slash("markov", channel=other)
    assert words_of(f"{by_prefix} {by_slash.content}") <= words_of(" ".join(TEXTS[800:900]))


async def test_a_mention_or_a_reply_is_answered_and_not_learned(lively, fake):
    assert "goose" in (await lively.ask(f"<@{BOT_ID}> goose?")).lower()
    assert "goose" in (await lively.ask("goose!", reply_to=fake.posts[-1].id)).lower()
    assert await lively.ask(f"<@{BOT_ID}>")
    assert lively.stored() == TEXTS[:400]
    assert await lively.ask("quite so", reply_to=lively.send("what a day")) == ""
    assert lively.stored()[400:] == ["what a day", "quite so"]


async def test_chiming_is_off_by_default_then_on_topic_with_a_cooldown(lively, fake):
    assert not fake.posts
    await lively.admin("!chain chime 0.2")
    lively.service.rng.seed(1)
    (chime,) = await lively.posts_after(lively.fill, ["goose"] * 1000)
    assert "goose" in chime.content.lower()
    await lively.admin("!chain chime 100")
    assert await lively.ask("goose") == ""


async def test_chiming_leaves_out_commands_and_those_who_opted_out(lively):
    await lively.restart(chime_cooldown_seconds=0)
    await lively.admin("!chain chime 100")
    await lively.ask("!chain optout", author=POET)
    assert await lively.ask("goose", author=POET) == await lively.ask("?goose") == ""
    assert await lively.ask("goose")
    await lively.admin("!chain chime 0")
    assert await lively.ask("goose") == ""


async def test_the_cooldown_stops_one_members_flood_but_not_their_opt_out(lively):
    await lively.restart(commands_per_minute=0.01)
    posts = await lively.posts_after(lively.fill, ["!markov"] * 30, author=USER_ID)
    assert len(posts) == 11 and sum("a lot of commands" in post.content for post in posts) == 1
    assert "a lot of commands" in (await lively.slash("markov"))[0].content
    assert "goose" in (await lively.ask("!markov goose", author=OWNER_ID)).lower()
    assert "is erased" in await lively.ask("!chain optout")


async def test_sources_link_to_the_messages_until_they_are_deleted(scene, fake):
    thread = fake.add_thread(scene.channel)
    texts = dict(zip(await scene.chat(300, thread), TEXTS, strict=False))
    sentence = await scene.ask("!markov goose")
    reply = fake.posts[-1].id
    await scene.ask("!markov printer")
    links = await scene.ask("!chain sources", reply_to=reply)
    ids = [int(id) for id in re.findall(rf"https://discord.com/channels/{scene.guild}/{thread}/(\d+)", links)]
    assert ids and all(words_of(texts[id]) & words_of(sentence) for id in ids)
    fake.delete(thread, *texts)
    await scene.settle()
    assert "no longer available" in await scene.ask("!chain sources", reply_to=reply)
