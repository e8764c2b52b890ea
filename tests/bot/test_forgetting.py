"""After each way of taking a message back, its text is in no file. The fixtures check that it is not in the log."""

import asyncio
import json
import re
import time

import discord
import pytest
from discord.ext import commands

from markovcord.plugin.cog import Markovcord
from markovcord.service import housekeeping
from tests.bot.harness import MEMBERS, RUMOUR, chat_log
from tests.loopback import USER_ID, until
from tests.sample import TEXTS

GOSSIP = USER_ID + 10
CHAT = TEXTS[:60]


@pytest.fixture
async def rumour(scene):
    """The id of a message that has been learned among others."""
    scene.fill(CHAT[:30])
    id = scene.send(RUMOUR, author=GOSSIP)
    scene.fill(CHAT[30:])
    assert await scene.is_on_disk()
    return id


async def test_a_delete_leaves_the_model_as_if_it_was_never_sent(scene, fake, rumour):
    control = fake.add_channel(scene.guild)
    scene.fill(CHAT, control)
    fake.delete(scene.channel, rumour)
    assert await scene.is_gone()
    tables = await scene.export()
    assert tables[scene.channel] == tables[control]


async def test_a_purge(scene, fake, rumour):
    fake.delete(scene.channel, rumour, *scene.fill([RUMOUR] * 99))
    assert await scene.is_gone() and scene.stored() == CHAT


async def test_a_delete_after_a_restart(scene, fake, rumour):
    await scene.restart()
    fake.delete(scene.channel, rumour)
    assert await scene.is_gone() and scene.stored() == CHAT


async def test_an_edit_and_then_a_delete(scene, fake, rumour):
    fake.edit(scene.channel, rumour, "we feed Perpetua on friday")
    assert await scene.is_gone() and sorted(scene.stored()) == sorted([*CHAT, "we feed Perpetua on friday"])
    fake.edit(scene.channel, rumour, RUMOUR)
    fake.delete(scene.channel, rumour)
    assert await scene.is_gone("Perpetua") and await scene.is_gone() and scene.stored() == CHAT


@pytest.mark.parametrize("text", ["?rank", "||a spoiler||", "snarfle it all"])
async def test_an_edit_into_something_that_is_not_learned(scene, fake, rumour, text):
    await scene.admin("!chain block snarfle")
    fake.edit(scene.channel, rumour, text)
    assert await scene.is_gone() and scene.stored() == CHAT


async def test_an_edit_while_learning_is_off_only_erases(scene, fake, rumour):
    await scene.admin("!chain learn off")
    fake.edit(scene.channel, rumour, "something new")
    assert await scene.is_gone() and scene.stored() == CHAT


async def test_pins_and_previews_change_nothing(scene, fake):
    plain, edited = await scene.chat(2)
    await scene.posts_after(fake.edit, scene.channel, edited, "edited once")
    for state in ("on", "off"):
        await scene.admin(f"!chain learn {state}")
        fake.edit(scene.channel, plain, embeds=[{"title": "a preview"}])
        await scene.posts_after(fake.edit, scene.channel, edited, pinned=True)
        assert scene.stored() == [TEXTS[0], "edited once"]


@pytest.mark.parametrize("event", ["delete", "edit", "thread", "channel"])
async def test_an_event_that_overtakes_its_message(offline, fake, event):
    """A host that looks its prefix up slowly lets later events finish first."""
    is_found = asyncio.Event()

    async def prefix(_, message):
        if message.content == RUMOUR:
            await is_found.wait()
        return "!"

    def host(config):
        bot = commands.Bot(prefix, intents=discord.Intents(guilds=True, guild_messages=True, message_content=True))
        bot.setup_hook = lambda: bot.add_cog(Markovcord(bot, config))
        return bot

    thread = fake.add_thread(offline.channel)
    await offline.start(make=host)
    await offline.chat(5)
    id = offline.send(RUMOUR, thread)
    {
        "delete": lambda: fake.delete(thread, id),
        "edit": lambda: fake.edit(thread, id, "never mind"),
        "thread": lambda: fake.delete_channel(thread),
        "channel": lambda: fake.delete_channel(offline.channel),
    }[event]()
    await offline.settle(but="on_message")
    is_found.set()
    assert not await offline.is_on_disk()
    assert offline.stored() == {"edit": [*TEXTS[:5], "never mind"], "channel": []}.get(event, TEXTS[:5])


@pytest.mark.parametrize("is_archived", [False, True])
async def test_deletes_in_a_thread_and_of_a_thread(scene, fake, is_archived):
    thread = fake.add_thread(scene.channel)
    first, _ = scene.fill(["Perpetua was here", RUMOUR], thread)
    await scene.chat(60)
    if is_archived:
        fake.archive(thread)
    fake.delete(thread, first)
    assert await scene.is_gone("Perpetua") and scene.stored() == [RUMOUR, *CHAT]
    fake.delete_channel(thread)
    assert await scene.is_gone() and scene.stored() == CHAT


async def test_deleting_a_channel_with_its_threads(scene, fake, rumour):
    other = fake.add_channel(scene.guild)
    for _ in range(5):
        scene.send(RUMOUR, fake.add_thread(scene.channel))
    await scene.chat(60, other)
    fake.delete_channel(scene.channel)
    assert await scene.is_gone() and not scene.path().exists() and scene.stored(other) == CHAT
    assert scene.settings()["erasures"] == []


async def test_an_opt_out_survives_restarts_training_and_imports(scene, fake, rumour):
    other = fake.add_channel(scene.guild)
    scene.send(RUMOUR, other, author=GOSSIP)
    await scene.ask("!chain optout", author=GOSSIP)
    assert not await scene.is_on_disk()
    async with scene.downtime():
        scene.send(RUMOUR, author=GOSSIP)
    scene.send(RUMOUR, author=GOSSIP)
    fake.edit(scene.channel, rumour, RUMOUR + " again")
    await scene.admin("!chain train all")
    await scene.admin("!chain import", files={"log.jsonl": chat_log({"content": RUMOUR, "author": GOSSIP})})
    assert "You have opted out" in await scene.ask("!chain status", author=GOSSIP)
    assert not await scene.is_on_disk() and scene.stored() == CHAT


async def test_opting_in_again_brings_nothing_back(scene, rumour):
    await scene.ask("!chain optout", author=GOSSIP)
    scene.send(RUMOUR, author=GOSSIP)
    await scene.ask("!chain optin", author=GOSSIP)
    scene.send("I am back", author=GOSSIP)
    await scene.admin("!chain train")
    assert scene.stored() == [*CHAT, "I am back"]


async def test_an_opt_out_holds_in_one_server_only(scene, fake):
    elsewhere = fake.add_channel(other := fake.add_guild())
    await scene.ask("said elsewhere", elsewhere)
    await scene.ask("!chain optout")
    scene.guild = other
    assert scene.stored(elsewhere) == ["said elsewhere"]


async def test_forgetting_a_member_is_for_good_but_does_not_opt_them_out(scene, rumour):
    assert (await scene.forget(f"<@{GOSSIP}>")).startswith("Erased")
    assert not await scene.is_on_disk()
    scene.send("a fresh start", author=GOSSIP)
    await scene.admin("!chain train")
    assert scene.stored() == [*CHAT, "a fresh start"]


async def test_forgetting_a_channel_and_then_the_server(scene, fake, rumour):
    other = fake.add_channel(scene.guild)
    await scene.chat(60, other)
    await scene.ask("!chain optout", author=MEMBERS[0])
    await scene.forget(f"<#{scene.channel}>")
    assert not await scene.is_on_disk() and len(scene.stored(other)) == 45
    await scene.forget("server")
    await scene.restart()
    assert not list(scene.data.rglob("*.sqlite3*")) and str(MEMBERS[0]) in scene.settings()["opted_out"]
    await scene.ask("a fresh start", author=MEMBERS[1])
    assert scene.stored() == ["a fresh start"]


@pytest.mark.parametrize("by", ["admin", "operator"])
async def test_a_blocked_word_is_gone_from_every_command(lively, fake, by):
    lively.fill([f"the {word} is in the {pot}" for word in ("Snarfle", "snarfleberry") for pot in "abc"] * 3)
    assert re.search(r"Snarfle\b", await lively.ask("!markov snarfle"))
    await (lively.admin("!chain block SNARFLE") if by == "admin" else lively.restart(blocklist=("snarfle",)))
    lively.send("a snarfle for Perpetua")
    before = len(fake.posts)
    for command in ("markov", "chain poem", "chain next", "chain odds", "chain who", "chain graph"):
        for words in ("snarfle", "the snarfle is", "is in the", "the"):
            await lively.ask(f"!{command} {words}")
    await lively.ask(f"<@{lively.bot.user.id}> snarfle")
    said = " ".join([post.content for post in fake.posts[before:]] + list((await lively.export()).values())).lower()
    assert "snarfleberry" in said and "snarfle" not in said.replace("snarfleberry", "")
    assert not await lively.is_on_disk("Perpetua")
    await (lively.admin("!chain unblock snarfle") if by == "admin" else lively.restart())
    assert re.search(r"Snarfle\b", await lively.ask("!markov snarfle"))


async def test_reading_the_history_again_does_not_make_a_block_permanent(scene):
    await scene.ask("a snarfle was here")
    for line in ("block snarfle", "train", "unblock snarfle"):
        await scene.admin(f"!chain {line}")
    assert scene.stored() == ["a snarfle was here"]


async def test_the_retention_period(scene):
    old = chat_log({"content": RUMOUR, "ts": int(time.time()) - 3 * 86400})
    await scene.chat(60)
    await scene.admin("!chain import", files={"old.jsonl": old})
    assert await scene.is_on_disk()
    await scene.restart(retention_days=2)
    assert await scene.is_gone() and scene.stored() == CHAT
    assert "for 2 days" in await scene.ask("!chain privacy")
    assert "retention period" in await scene.admin("!chain import", files={"more.jsonl": old * 2})


async def test_the_retention_period_reads_an_old_exporters_dates(scene):
    log = f'AuthorID;Author;Date;Content;\n"9";"odile#0001";"04-Mar-19 09:15 AM";"{RUMOUR}";\n'
    await scene.admin("!chain import", files={"old.csv": log.encode()})
    assert scene.stored() == [RUMOUR]
    await scene.restart(retention_days=365)
    assert await scene.is_gone()


def age_removal(scene, days):
    settings = scene.settings()
    settings["removed_at"] -= days * 86400
    (scene.data / str(scene.guild) / "settings.json").write_text(json.dumps(settings))


async def chores(scene):
    """One whole round, on a bot that has connected."""
    await housekeeping.Housekeeping(scene.service).finish_erasures(lambda server: bool(scene.bot.get_guild(server)))


@pytest.mark.parametrize("is_watching", [True, False])
async def test_the_data_goes_seven_days_after_removal(scene, fake, rumour, is_watching):
    if not is_watching:
        await scene.stop()
    fake.remove_guild(scene.guild)
    await (scene.settle() if is_watching else scene.start())
    async with scene.downtime():
        age_removal(scene, 6.9)
    await chores(scene)
    assert await scene.is_on_disk()
    async with scene.downtime():
        age_removal(scene, 0.2)
    await until(lambda: not any(scene.data.iterdir()))


async def test_an_invitation_back_keeps_the_data_but_nothing_said_meanwhile(scene, fake, rumour):
    guild = fake.remove_guild(scene.guild)
    await scene.settle()
    scene.send("said behind its back")
    await scene.posts_after(fake.invite, scene.guild, guild)
    await scene.restart()
    assert scene.settings()["removed_at"] is None and len(scene.stored()) == 61


async def test_an_invitation_straight_after_removal(scene, fake):
    await scene.posts_after(fake.invite, scene.guild, fake.remove_guild(scene.guild))
    assert scene.settings()["removed_at"] is None


async def test_an_outage_erases_nothing(scene, fake, rumour):
    fake.begin_outage(scene.guild)
    await scene.settle()
    await scene.restart()
    scene.send("said during the outage")
    assert scene.settings()["removed_at"] is None
    await scene.posts_after(fake.end_outage, scene.guild)
    assert scene.stored() == [*CHAT[:30], RUMOUR, *CHAT[30:], "said during the outage"]


async def test_the_join_notice_is_posted_once_where_everyone_sees_it(scene, fake):
    guild = fake.add_guild(announce=False)
    fake.add_channel(guild, private=True)
    general = fake.add_channel(guild)
    (notice,) = await scene.posts_after(fake.invite, guild)
    assert notice.channel_id == general and "`!chain optout`" in notice.content and "store" in notice.content
    await scene.restart()
    assert fake.posts == [notice]
