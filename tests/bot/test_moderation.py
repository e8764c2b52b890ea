"""Dealing with a bad reply: muting, blocking, forgetting, and what is never said."""

import time

import pytest

from markovcord import settings
from markovcord.config import Config
from markovcord.policy import Policy
from tests.bot.harness import MEMBERS, RUMOUR, SECRET
from tests.loopback import BOT_ID, USER_ID, Permission, overwrite
from tests.sample import TEXTS
from wordchain.chain import Chain
from wordchain.text.blocklist import SLURS

MODERATOR = USER_ID + 30


@pytest.fixture
def moderate(lively, fake):
    fake.add_role(lively.guild, MODERATOR, permissions=Permission.MANAGE_MESSAGES)
    return lambda text, **options: lively.ask(text, author=MODERATOR, **options)


async def test_a_mute_lasts_an_hour_and_a_restart_and_it_keeps_learning(lively, moderate, monkeypatch):
    assert "for 1 hour" in await moderate("!chain mute")
    await lively.restart()
    assert await lively.ask("!markov") == await lively.ask("still here") == "" and "still here" in lively.stored()
    assert "muted here for about 1 hour" in await lively.ask("!chain status")
    later = time.time() + 3601
    with monkeypatch.context() as patch:
        patch.setattr(settings.time, "time", lambda: later)
        assert lively.service.settings.get(lively.guild).is_speaking(settings.Location(lively.channel))
    await moderate("!chain unmute")
    assert await lively.ask("!markov")


async def test_a_moderator_of_one_channel_has_a_say_only_there(lively, fake):
    own = fake.add_channel(lively.guild)
    fake.set_overwrites(own, overwrite(MODERATOR, allow=Permission.MANAGE_MESSAGES, member=True))
    link = f"https://discord.com/channels/{lively.guild}/{lively.channel}/{lively.send(RUMOUR)}"
    assert "I will be quiet" in await lively.ask("!chain mute", own, author=MODERATOR)
    for line in ("mute all", f"mute <#{lively.channel}>", "block goose", f"forget {link}"):
        assert "needs the Manage Messages permission in" in await lively.ask(f"!chain {line}", own, author=MODERATOR)
    assert RUMOUR in lively.stored()


async def test_blocking_several_entries_and_wildcards(lively, moderate):
    assert "Blocked all 3" in await moderate("!chain block goos*, two  words\nprinter, PRINTER,")
    assert lively.settings()["blocked"] == ["goos*", "two words", "PRINTER"]
    for word in ("goose", "printer"):
        assert word not in (await lively.ask(f"!markov {word}")).lower()
    assert "Unblocked 2 of those" in await moderate("!chain unblock Printer, goos*, never")
    assert "goose" in (await lively.ask("!markov goose")).lower()


async def test_slurs_are_kept_out_of_every_answer_and_erased_from_none(lively):
    slur = next(entry for entry in SLURS if entry.isalpha() and len(entry) > 5)
    lively.fill([f"the {slur} is {rest}" for rest in ("in the driveway", "back again", "late", "on the roof")])
    lines = ["!markov", "!chain poem", "!chain next", "!chain odds the", "!chain learn on", f"<@{BOT_ID}>"]
    for line in [*(f"{line} {slur}" for line in lines), f"!markov {slur} is...", "!chain next the"]:
        assert slur not in (await lively.admin(line)).lower()
    assert len(lively.stored()) == 404
    await lively.admin("!chain filter off")
    assert slur in (await lively.ask(f"!markov {slur}")).lower()


@pytest.mark.parametrize("how", ["reply", "link", "archived"])
async def test_forgetting_one_message_for_good(lively, fake, moderate, how):
    where = fake.add_thread(lively.channel) if how == "archived" else lively.channel
    id = lively.send(RUMOUR, where)
    await lively.settle()
    if how == "archived":
        fake.archive(where)
    if how == "reply":
        answer = await moderate("!chain forget", reply_to=id)
    else:
        answer = await moderate(f"!chain forget https://canary.discord.com/channels/{lively.guild}/{where}/{id}")
    assert "I have forgotten" in answer and await lively.is_gone()
    await lively.admin("!chain train")
    assert lively.stored() == TEXTS[:400]


async def test_forgetting_a_reply_deletes_it_and_offers_to_erase_its_sources(lively, fake, moderate):
    await lively.ask("!markov goose")
    reply = fake.posts[-1].id
    links = (await moderate("!chain forget", reply_to=reply)).count("https://discord.com/channels/")
    assert reply in fake.deleted and links and lively.stored() == TEXTS[:400]
    assert "Erased" in (await lively.press(fake.posts[-1].id, "Erase", author=MODERATOR))[-1].content
    assert len(lively.stored()) == 400 - links


@pytest.mark.parametrize("start", ["> !ban", "\u200b?purge", ">>> $give", "t!ban", "> >  \u2060-ban"])
async def test_no_reply_begins_with_another_bots_command(lively, start):
    word = start.split()[-1].lstrip("t!?$-\u200b\u2060")
    lively.fill([f"{start} the {rest}" for rest in ("goose is back", "printer for the cat", "soup is cold")] * 2)
    for prompt in (word, f"{start} the...", f"<@{MEMBERS[1]}> <@{MEMBERS[2]}> the..."):
        answer = await lively.ask(f"!markov {prompt}", author=MEMBERS[1])
        sentence = answer.split("who never said this:\n")[-1].lstrip("\\> \u200b\u2060")
        assert not sentence.startswith(("!", "?", "$", "-b", "t!", "<@"))


def test_what_starts_like_a_command():
    policy = Policy(Config())
    for text in ("!ban him", "> !p song", "\u200d?purge 100", ">ban", "！ban him", "<@12> ban", "-# .kick", "m:say"):
        assert policy.starts_like_a_command(text, ["m:"]), text
    for text in ("...and then", "$5 is a lot", "> quite so", "wow!ban", "- a list", ":) hi", f'"{SECRET}"'):
        assert not policy.starts_like_a_command(text, ["m:"]), text


async def test_a_mute_explains_its_times(scene):
    for mistake in "forever", "10":
        assert "Give a time of up to a year" in await scene.admin(f"!chain mute {mistake}")
    assert "is not a channel" in await scene.admin("!chain mute #nowhere")
    await scene.admin("!chain mute 2h")
    assert "about 2 hours" in await scene.admin("!chain status")


async def test_a_blocked_text_that_was_pasted_very_often_is_not_read_through(lively, monkeypatch):
    pasted = "crimson walrus trombone for sale"
    await lively.admin("!chain import", files={"spam.txt": f"{pasted}\n".encode() * 60_000})
    await lively.admin("!chain block sale")
    read, shows = [], Chain.shows
    monkeypatch.setattr(Chain, "shows", lambda *arguments: read.append(1) or shows(*arguments))
    answer = await lively.ask("!markov crimson walrus trombone")
    assert "walrus" not in answer.partition("-# ")[0] and 0 < len(read) < 50_000
