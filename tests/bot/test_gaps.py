"""Text that was deleted or edited while the bot could not hear is never said, and is erased without anyone asking."""

import asyncio
import json
import re
import shutil
from contextlib import asynccontextmanager

import pytest

from markovcord.plugin import recheck
from markovcord.plugin.recheck import Rechecker
from tests.bot.harness import MEMBERS, RUMOUR, SECRET, chat_log, take_back
from tests.loopback import BOT_ID, OWNER_ID, USER_ID, Permission, json_response, overwrite, until
from tests.sample import TEXTS

GOSSIP = USER_ID + 10
CHAT = TEXTS[:300]
PAGES = "/messages?"


async def is_said(scene, **options) -> bool:
    """Whether a sentence has the secret. The small print may name it as unknown."""
    answer = await scene.ask(f"!markov {SECRET.lower()}", **options)
    return SECRET in answer or SECRET.lower() in answer.partition("-# ")[0]


@pytest.fixture
def no_recheck(offline, monkeypatch):
    async def never(self):
        pass

    monkeypatch.setattr(Rechecker, "run", never)


@pytest.fixture
async def rumour(scene):
    """The id of a message that has been learned, three pages back."""
    id = scene.send(RUMOUR, author=GOSSIP)
    await scene.chat(len(CHAT))
    assert await is_said(scene)
    return id


@asynccontextmanager
async def gap(scene, kind):
    fake = scene.fake
    match kind:
        case "downtime":
            async with scene.downtime():
                yield
        case "disconnect":
            async with fake.cut_off():
                yield
        case "outage":
            fake.begin_outage(scene.guild)
            yield
            fake.end_outage(scene.guild)
        case "kick":
            guild = fake.remove_guild(scene.guild)
            await scene.settle()
            yield
            fake.invite(scene.guild, guild)
        case "hidden" | "briefly hidden":
            fake.hide(scene.channel)
            if kind == "hidden":
                await scene.settle()
            yield
            fake.reveal(scene.channel)
        case "role":
            role = fake.add_role(scene.guild)
            fake.set_overwrites(scene.channel, overwrite(role, deny=Permission.VIEW))
            await scene.settle()
            fake.give_role(scene.guild, role, BOT_ID)
            yield
            fake.delete_role(scene.guild, role)
    await scene.settle()


GAPS = ["downtime", "disconnect", "outage", "kick", "hidden", "briefly hidden", "role"]


@pytest.mark.parametrize("kind", GAPS)
async def test_a_delete_during_any_gap_is_erased_unasked(scene, fake, rumour, kind):
    async with gap(scene, kind):
        fake.delete(scene.channel, rumour)
    assert await scene.is_gone() and scene.stored() == CHAT


@pytest.mark.parametrize("kind", GAPS)
async def test_it_is_not_said_before_the_recheck_finds_it(no_recheck, scene, fake, rumour, kind):
    async with gap(scene, kind):
        fake.delete(scene.channel, rumour)
    assert RUMOUR in scene.stored() and not await is_said(scene)
    assert await scene.is_gone()


@pytest.mark.parametrize("by", ["the recheck", "a reply"])
@pytest.mark.parametrize("event", ["edit", "delete in an archived thread", "thread"])
async def test_edits_and_threads(request, offline, fake, event, by):
    if by == "a reply":
        request.getfixturevalue("no_recheck")
    scene = offline
    await scene.start()
    thread = fake.add_thread(scene.channel)
    id = scene.send(RUMOUR, thread)
    await scene.chat(len(CHAT))
    fake.archive(thread)
    async with scene.downtime():
        take_back(fake, event, thread, id)
    assert not await is_said(scene) and await scene.is_gone()
    assert scene.stored() == (["never mind", *CHAT] if event == "edit" else CHAT)


async def test_an_edit_pages_back_in_the_channel_itself(scene, fake, rumour):
    async with scene.downtime():
        fake.edit(scene.channel, rumour, "never mind")
    assert not await is_said(scene) and await scene.is_gone() and scene.stored() == ["never mind", *CHAT]


async def test_a_look_up_that_times_out_during_a_global_rate_limit_does_not_silence_the_bot(
    no_recheck, scene, fake, rumour, monkeypatch, caplog
):
    monkeypatch.setattr(recheck, "CONFIRM_SECONDS", 0.05)
    await scene.restart()
    fake.limits.block_all(1)
    assert await scene.ask(f"!markov {SECRET}") and "Global rate limit has been hit" in caplog.text
    assert "I have learned" in await scene.ask("!chain status")


async def test_a_source_is_asked_about_once(no_recheck, scene, fake, rumour):
    await scene.restart()
    for _ in range(3):
        assert await is_said(scene)
    assert len([line for line in fake.requests if line.endswith(f"/messages/{rumour}")]) == 1


async def test_a_resumed_session_is_no_gap(scene, fake, rumour):
    async with fake.cut_off(resumable=True):
        pass
    assert await is_said(scene) and not scene.history_requests()


@pytest.mark.parametrize("trouble", ["slow", "failing"])
async def test_confirmed_material_is_used_when_discord_does_not_answer(
    no_recheck, scene, fake, rumour, trouble, monkeypatch
):
    monkeypatch.setattr(recheck, "CONFIRM_SECONDS", 1)
    await scene.restart()
    ids = set(scene.fill(TEXTS[300:700]))
    await scene.settle()
    if trouble == "slow":
        async with scene.holding("/messages/"):
            assert not await is_said(scene, but="confirm a message")
    else:
        with fake.failing("/messages/"):
            assert not await is_said(scene)
    cited = set(map(int, re.findall(r"/(\d+)>?$", await scene.ask("!chain sources"), re.MULTILINE)))
    assert cited and cited <= ids


async def test_a_reply_that_falls_back_says_why_it_lacks_a_word(no_recheck, scene, fake, rumour):
    await scene.restart()
    await scene.chat(400)
    with fake.failing("/messages/"):
        answer = await scene.ask(f"!markov {SECRET}")
    assert SECRET not in answer and "-# I was away" in answer
    assert "-# I was away" not in await scene.ask(f"!markov {SECRET}")


async def test_counts_and_exports_wait_for_the_recheck(scene, fake):
    ids = scene.fill([f"we ban {SECRET} on friday", f"they ban {SECRET} at noon", "we ban geese", "you ban geese now"])
    await scene.chat(len(CHAT))
    before = await scene.ask("!chain next ban")
    assert SECRET.lower() in before.lower() and "I was away" not in before
    await scene.stop()
    fake.delete(scene.channel, *ids[:2])
    async with scene.holding("before=", skip=1) as held:
        await scene.start(wait=False)
        await held.wait()
        for command in "next ban", "odds we ban geese", "graph ban":
            answer = await scene.ask(f"!chain {command}")
            assert SECRET.lower() not in answer.lower() and "%" not in answer and "I was away" in answer
        (refusal,) = await scene.slash("chain export", author=OWNER_ID)
        assert not refusal.files and re.search(r"rechecking the history for deletes: \d+ of 304", refusal.content)
    await scene.finish_work()
    after = await scene.ask("!chain next ban")
    assert "geese" in after and SECRET.lower() not in after.lower() and "I was away" not in after
    assert SECRET not in (await scene.export())[scene.channel]


async def test_an_export_leaves_out_a_channel_that_cannot_be_rechecked(scene, fake, rumour):
    other = fake.add_channel(scene.guild)
    await scene.chat(5, other)
    async with scene.downtime():
        fake.set_overwrites(scene.channel, overwrite(BOT_ID, deny=Permission.HISTORY))
    await scene.finish_work()
    assert list(await scene.export()) == [other]
    assert f"check it for deletes: <#{scene.channel}>" in fake.posts[-1].content


async def test_without_the_history_permission_nothing_is_erased_or_said_until_it_is_back(scene, fake, rumour):
    await scene.admin("!chain learn on")
    async with scene.downtime():
        fake.set_overwrites(scene.channel, overwrite(BOT_ID, deny=Permission.HISTORY))
    await scene.finish_work()
    assert not await is_said(scene) and scene.stored() == [RUMOUR, *CHAT]
    await scene.posts_after(fake.set_overwrites, scene.channel)
    assert await is_said(scene)


async def test_a_failed_catch_up_hides_no_later_delete(scene, fake):
    await scene.chat(3)
    with fake.failing("GET /channels"):
        await scene.restart()
        id = scene.send(RUMOUR)
        await scene.settle()
        await scene.stop()
    fake.delete(scene.channel, id)
    await scene.start()
    assert await scene.is_gone() and scene.stored() == TEXTS[:3]


async def test_a_restored_backup_is_rechecked_and_loses_those_who_opted_out(scene, fake, rumour, tmp_path):
    async with scene.downtime():
        shutil.copy(scene.path(), tmp_path / "backup")
    fake.delete(scene.channel, rumour)
    await scene.ask("!chain optout", author=MEMBERS[1])
    await scene.forget(f"<@{MEMBERS[2]}>")
    await scene.ask("a fresh start", author=MEMBERS[2])
    expected = scene.stored()
    async with scene.downtime():
        shutil.copy(tmp_path / "backup", scene.path())
    assert len(expected) == 151
    await until(lambda: scene.stored() == expected)
    assert await scene.is_gone()


async def test_those_who_opted_out_are_not_quoted_before_a_restored_store_is_cleaned(scene, rumour):
    await scene.service.update(scene.guild, lambda settings: settings.opted_out.update({str(GOSSIP): 1.0}))
    assert not await is_said(scene) and RUMOUR in scene.stored()


async def test_frequent_restarts_do_not_starve_the_oldest_messages(scene, fake):
    oldest = scene.send(RUMOUR)
    await scene.chat(700)
    await scene.stop()
    fake.delete(scene.channel, oldest)
    for _ in range(4):  # Each lasts for four pages, of the eight.
        async with scene.holding("before=", skip=4) as held:
            await scene.start(wait=False)
            await until(lambda: held.is_set() or scene.rechecker.is_idle)
            await scene.stop()
    assert scene.stored() == TEXTS[:700]


async def test_it_goes_newest_first_and_status_shows_how_far(scene, fake):
    ids = await scene.chat(450)
    await scene.stop()
    async with scene.holding("before=", skip=2) as held:
        await scene.start()
        await held.wait()
        assert scene.rechecker.progress(scene.channel) == (200, 450)
        assert re.search(r"200 of (about )?450|44%", await scene.ask("!chain status"))
    asked = [int(id) for line in scene.history_requests() for id in re.findall(r"before=(\d+)", line)]
    assert asked[:3] == [ids[-1] + 1, ids[-101] + 1, ids[-201] + 1]
    await scene.finish_work()
    assert scene.rechecker.progress(scene.channel) is None


@pytest.mark.parametrize("sizes", [[100, 99], [1, 0, 7], [0] * 30])
@pytest.mark.parametrize("how", ["train", "recheck"])
async def test_short_pages_erase_nothing(lively, fake, how, sizes):
    fake.page_sizes = iter(sizes)
    await (lively.admin("!chain train") if how == "train" else lively.restart())
    await lively.finish_work()
    assert lively.stored() == TEXTS[:400]


async def test_short_pages_lose_nothing_in_training_or_catching_up(scene, fake):
    scene.fill(TEXTS[:250], announce=False)
    fake.page_sizes = iter([100, 99, 3])
    await scene.admin("!chain train")
    async with scene.downtime():
        scene.fill(TEXTS[250:500])
        fake.page_sizes = iter([99, 3])
    assert scene.stored() == TEXTS[:500]


async def test_a_purge_takes_few_requests_and_what_discord_has_after_all_can_be_learned_again(scene, fake):
    ids = await scene.chat(400)
    history = fake.histories[scene.channel]
    lost = [history.by_id[id] for id in ids[100:300]]
    async with scene.downtime():
        fake.delete(scene.channel, *ids[100:300])
    await scene.finish_work()
    assert scene.stored() == TEXTS[:100] + TEXTS[300:400] and len(scene.history_requests()) < 15
    for message in lost[1:50]:
        history.add(message)
    history._ids.sort()
    await scene.admin("!chain train")
    assert scene.stored() == TEXTS[:100] + TEXTS[101:150] + TEXTS[300:400]


async def test_imported_history_that_discord_no_longer_has_stays(scene, fake):
    gone, edited = scene.fill([RUMOUR, "as it was exported"], announce=False)
    rows = [{"content": RUMOUR, "id": gone}, {"content": "as it was exported", "id": edited}]
    await scene.chat(len(CHAT))
    await scene.admin(
        "!chain import", files={"log.jsonl": chat_log(*(row | {"channel": scene.channel} for row in rows))}
    )
    async with scene.downtime():
        fake.delete(scene.channel, gone)
        fake.edit(scene.channel, edited, "as it is now")
    await scene.finish_work()
    assert scene.stored() == [RUMOUR, "as it is now", *CHAT]
    await scene.admin("!chain train")
    assert await is_said(scene)


@pytest.mark.parametrize("where", ["here", "a thread", "a channel with no store", "where learning is off"])
async def test_an_opt_out_typed_while_the_bot_was_down_is_honoured(scene, fake, rumour, where):
    typed_in = {
        "here": lambda: scene.channel,
        "a thread": lambda: fake.add_thread(scene.channel),
        "a channel with no store": lambda: fake.add_channel(scene.guild),
        "where learning is off": lambda: fake.add_channel(scene.guild, private=True),
    }[where]()
    async with scene.downtime():
        scene.send("!Chain optout", typed_in, author=GOSSIP)
        scene.send(RUMOUR, author=GOSSIP)
    scene.send(RUMOUR, author=GOSSIP)
    assert await scene.is_gone() and scene.stored() == CHAT and str(GOSSIP) in scene.settings()["opted_out"]


@pytest.mark.parametrize("kind", ["private", "private, archived", "private, archived, managed", "archived, no store"])
async def test_an_opt_out_in_any_thread_that_the_bot_can_read_is_honoured(scene, fake, rumour, kind):
    parent = fake.add_channel(scene.guild) if "no store" in kind else scene.channel
    thread = fake.add_thread(parent, private="private" in kind)
    for _ in range(101):  # Later ones, which push it off the first page of those that the bot has joined.
        fake.archive(fake.add_thread(parent, private=True))
    if "managed" in kind:
        fake.add_role(scene.guild, BOT_ID, permissions=Permission.MANAGE_THREADS)
    await scene.settle()
    async with scene.downtime():
        if "private" in kind:
            scene.send("between the two of us", thread)
        scene.send("!chain optout", thread, author=GOSSIP)
        if "archived" in kind:
            fake.archive(thread)
    assert await scene.is_gone() and str(GOSSIP) in scene.settings()["opted_out"]
    await scene.finish_work()
    assert scene.stored() == CHAT


@pytest.mark.parametrize("channels", [("first", "first"), ("first", "second"), ("second", "first")], ids="-".join)
@pytest.mark.parametrize("choices", ["out in", "in out", "out in out", "out in out in"])
async def test_the_last_choice_typed_while_the_bot_was_down_holds(scene, fake, rumour, choices, channels):
    """Opt-outs are typed in one channel and opt-ins in another, and the bot reads the channels in turn."""
    ids = {name: fake.add_channel(scene.guild) for name in ("first", "second")}
    await scene.settle()
    async with scene.downtime():
        for choice in choices.split():
            scene.send(f"!chain opt{choice}", ids[channels[choice == "in"]], author=GOSSIP)
            await asyncio.sleep(0.02)  # So that their ids have different times.
    for _ in range(2):
        is_in = choices.endswith("in")
        await scene.posts_after(scene.send, "said afterwards", author=GOSSIP)
        assert await scene.is_gone() and ("said afterwards" in scene.stored()) == is_in
        assert (str(GOSSIP) in scene.settings()["opted_out"]) != is_in
        await scene.restart()


async def test_after_a_missed_opt_in_only_what_followed_it_is_learned(scene, rumour):
    await scene.ask("!chain optout", author=GOSSIP)
    async with scene.downtime():
        for text in (RUMOUR, "!chain optin", "I am back"):
            await asyncio.sleep(0.02)
            scene.send(text, author=GOSSIP)
    assert scene.stored() == [*CHAT, "I am back"]


async def test_an_old_opt_in_does_not_undo_a_later_opt_out(scene, fake, monkeypatch):
    elsewhere = fake.add_channel(scene.guild, private=True)
    await scene.chat(3)
    monkeypatch.setattr(scene.service.journal, "set_heard_until", lambda *_: None)  # As after a crash.
    for line in ("!chain optout", "!chain optin"):
        await scene.ask(line, elsewhere, author=GOSSIP)
    await asyncio.sleep(0.02)
    await scene.slash("chain optout", author=GOSSIP)
    await scene.restart()
    assert any(str(elsewhere) in line for line in scene.history_requests())
    assert list(scene.settings()["opted_out"]) == [str(GOSSIP)]


async def test_an_opt_out_that_was_taken_back_is_not_honoured_again(scene, fake, monkeypatch):
    elsewhere = fake.add_channel(scene.guild, private=True)
    await scene.chat(3)
    monkeypatch.setattr(scene.service.journal, "set_heard_until", lambda *_: None)  # As after a crash.
    await scene.admin("!chain optout", elsewhere)
    await scene.admin("!chain optin", elsewhere)
    await scene.ask("I am back", author=OWNER_ID)
    await scene.restart()
    assert any(str(elsewhere) in line for line in scene.history_requests())
    assert scene.settings()["opted_out"] == {} and scene.stored()[-1] == "I am back"


async def test_a_kick_during_a_disconnect_starts_the_seven_days_on_reconnecting(scene, fake, rumour):
    stays = fake.add_guild()
    await scene.settle()
    async with fake.cut_off():
        guild = fake.remove_guild(scene.guild)
    await until(lambda: scene.settings()["removed_at"])
    assert scene.service.settings.get(stays).removed_at is None
    await scene.posts_after(fake.invite, scene.guild, guild)
    await until(lambda: scene.settings()["removed_at"] is None)
    assert await is_said(scene)


async def test_the_recheck_is_paced(scene, fake, monkeypatch):
    await scene.chat(400)
    monkeypatch.setattr(recheck, "ROUND_SECONDS", 0.4)
    await scene.restart()
    await scene.finish_work()
    assert len([line for line in fake.requests if PAGES in line]) == 4 and fake.peak_rate(PAGES) <= 3


async def test_a_thread_that_cannot_be_read_holds_up_no_other_recheck(scene, fake, rumour):
    scene.send("said in a thread", thread := fake.add_thread(scene.channel))
    await scene.settle()
    with fake.failing(f"/channels/{thread}/", 403):
        async with scene.downtime():
            fake.delete(scene.channel, rumour)
        assert await scene.is_gone() and scene.stored() == [*CHAT, "said in a thread"]


async def test_catching_up_waits_for_damaged_settings_to_be_restored(scene):
    scene.expects_errors = True
    await scene.chat(3)
    path = scene.path().with_name("settings.json")
    sound = path.read_bytes()
    async with scene.downtime():
        path.write_bytes(sound[:40])
        scene.fill(TEXTS[3:6])
    path.write_bytes(sound)
    await until(lambda: scene.stored() == TEXTS[:6])


async def test_a_page_with_a_hole_in_it_erases_nothing(lively, fake):
    async def spoil(line, response):
        page = json.loads(response.body)
        return json_response(page[:40] + page[45:]) if PAGES in line else response

    fake.intercept = spoil
    await lively.restart()
    await lively.finish_work()
    assert lively.stored() == TEXTS[:400]


async def test_a_channel_that_closes_while_a_reply_is_confirmed_is_not_quoted(scene, rumour, monkeypatch):
    confirm = Rechecker.confirm

    async def close_history_meanwhile(self, sources):
        scene.fake.set_overwrites(scene.channel, overwrite(scene.guild, deny=Permission.HISTORY))
        await until(lambda: scene.bot.get_channel(scene.channel).overwrites)
        return await confirm(self, sources)

    monkeypatch.setattr(Rechecker, "confirm", close_history_meanwhile)
    assert not await is_said(scene)
