"""A delete or an edit is durable once heard, and wins over every way in."""

import asyncio
import json
import shutil
import signal
from datetime import UTC, datetime, timedelta

import pytest

from markovcord.folder import DataFolder
from markovcord.service.health import Health
from markovcord.service.housekeeping import Housekeeping
from markovcord.service.journal import DELETED, Journal, Retraction
from tests.bot.harness import RUMOUR, chat_log, locked, take_back
from tests.bot.processes import ending
from tests.bot.test_gaps import is_said
from tests.loopback import OWNER_ID, USER_ID, until
from tests.sample import TEXTS
from wordchain.bulk.columns import Columns
from wordchain.errors import StoreError
from wordchain.message import Message


@pytest.mark.parametrize("event", ["delete", "edit", "thread", "optout"])
async def test_what_a_locked_store_has_yet_to_erase_is_not_said(impatient, lively, fake, event):
    lively.expects_errors = True
    thread = fake.add_thread(lively.channel)
    id = lively.send(RUMOUR, thread)
    assert await is_said(lively)
    with locked(lively.path()):
        if event == "optout":
            lively.send("!chain optout")
        else:
            take_back(fake, event, thread, id)
        await lively.settle()
        assert not await is_said(lively) and RUMOUR in lively.stored()
    assert await lively.is_gone()


async def test_a_delete_and_an_edit_survive_a_locked_store_and_a_kill(site, fake):
    """The deleted message is imported, so no recheck would erase it."""
    channel = fake.add_channel(guild := fake.add_guild())
    deleted = fake.send(channel, RUMOUR, announce=False)
    (site.folder / "log.jsonl").write_bytes(chat_log({"content": RUMOUR, "id": deleted, "channel": channel}))
    await site.command("learn", "log.jsonl", "--server", guild, "--channel", channel)
    process = await site.run()
    edited = fake.send(channel, "as first written")
    await until(lambda: site.stored(channel) == [RUMOUR, "as first written"])
    journal = Journal(DataFolder(site.data), Health())
    heard = Columns.of([Message("", id=deleted), Message("", id=edited)])
    with locked(site.path(channel)):
        fake.delete(channel, deleted)
        fake.edit(channel, edited, "as edited")
        await until(lambda: not any(journal.still_current(guild, channel, heard)))
        process.kill()
        await process.communicate()
    await until(lambda: not fake.connections)
    process = await site.run()
    await until(lambda: site.stored(channel) == ["as edited"])
    await ending(process, signal.SIGTERM)


@pytest.mark.parametrize("destination", ["its own channel", "another"])
@pytest.mark.parametrize("event", ["delete", "edit", "thread"])
async def test_an_import_does_not_bring_back_what_was_never_stored(scene, fake, event, destination):
    thread = fake.add_thread(scene.channel)
    id, kept = scene.send(RUMOUR, thread, announce=False), scene.send("still there", announce=False)
    take_back(fake, event, thread, id)
    await scene.settle()
    await scene.restart()
    rows = (
        {"content": RUMOUR, "id": id, "channel": thread},
        {"content": "still there", "id": kept, "channel": scene.channel},
    )
    into = scene.channel if destination == "its own channel" else fake.add_channel(scene.guild)
    await scene.admin(f"!chain import <#{into}>", files={"log.jsonl": chat_log(*rows)})
    assert scene.stored(into) == ["still there"]


async def test_a_delete_reaches_an_import_that_named_no_channel(scene, fake):
    other = fake.add_channel(scene.guild)
    id = scene.send(RUMOUR, announce=False)
    await scene.admin("!chain import", other, files={"log.jsonl": chat_log({"content": RUMOUR, "id": id})})
    assert await scene.is_on_disk()
    fake.delete(scene.channel, id)
    assert await scene.is_gone()


async def test_an_edited_message_goes_with_its_import(scene, fake):
    id = scene.send("as exported", announce=False)
    log = chat_log({"content": "as exported", "id": id, "channel": scene.channel})
    await scene.admin("!chain import", files={"log.jsonl": log})
    await scene.posts_after(fake.edit, scene.channel, id, RUMOUR)
    assert scene.stored() == [RUMOUR]
    await scene.admin("!chain import undo")
    assert await scene.is_gone()


@pytest.mark.parametrize("entry", ["role  42", "channel  42", "channel x ", "message  one", "", "thread"])
async def test_an_erasure_that_is_not_understood_erases_nothing(scene, entry):
    await scene.chat(8)
    path = scene.path().with_name("settings.json")
    async with scene.downtime():
        path.write_text(json.dumps(scene.settings() | {"erasures": [entry, f"member  {OWNER_ID}"]}))
    await until(lambda: scene.settings()["erasures"] == [entry])
    assert scene.stored() == TEXTS[:8]


@pytest.fixture
def reopened(tmp_path):
    return lambda: Journal(DataFolder(tmp_path), Health())


def test_only_what_was_not_applied_is_recovered(reopened):
    journal = reopened()
    journal.retract(1, [Retraction(10, DELETED, 2)])
    journal.mark_applied(1)
    journal.retract(1, later := [Retraction(11, 5000, 2)])
    assert reopened().recover(1) == later


def test_a_record_torn_by_a_crash_spoils_no_other(reopened):
    reopened().retract(1, first := [Retraction(10, DELETED, 2)])
    with reopened().path(1).open("ab") as file:
        file.write(b"\xff" * 13)
    assert reopened().recover(1) == first
    reopened().retract(1, second := [Retraction(11, DELETED, 2)])
    assert reopened().recover(1) == first + second


def test_a_damaged_journal_is_named_and_left_as_it_is(reopened):
    journal = reopened()
    journal.retract(1, [Retraction(10, DELETED, 2)])
    sound = journal.path(1).read_bytes()
    journal.path(1).write_bytes(garbage := b"this is no journal " * 9)
    with pytest.raises(StoreError, match="journal is damaged"):
        journal.is_channel_deleted(1, 2)
    journal.retract(1, [Retraction(11, DELETED, 2)])
    assert 11 in journal.pending(1) and journal.path(1).read_bytes() == garbage
    journal.path(1).write_bytes(sound)
    journal.save()
    assert [retraction.id for retraction in reopened().recover(1)] == [10, 11]


@pytest.mark.parametrize("event", ["forget", "delete", "edit", "thread", "delete, imported elsewhere"])
async def test_a_restored_store_loses_what_the_journal_has_taken_back(lively, fake, event, tmp_path, monkeypatch):
    """No recheck would find any of these: Discord still has the message, or it is imported."""
    thread = fake.add_thread(lively.channel)
    source = fake.add_channel(lively.guild) if "elsewhere" in event else thread
    id = lively.send(RUMOUR, source, announce=event == "forget")
    if event != "forget":
        row = {"content": RUMOUR, "id": id, "channel": source}
        await lively.admin(f"!chain import <#{lively.channel}>", files={"log.json": as_export(lively, row)})
    assert await is_said(lively)
    async with lively.downtime():
        shutil.copy(lively.path(), tmp_path / "backup")
    match event:
        case "forget":
            await lively.admin(f"!chain forget https://discord.com/channels/{lively.guild}/{source}/{id}")
        case _:
            take_back(fake, event, source, id)
    assert await lively.is_gone()
    for is_chore_late in True, False:
        with monkeypatch.context() as patch:
            if is_chore_late:
                patch.setattr(Housekeeping, "check_restored_stores", lambda self: asyncio.sleep(0))
            async with lively.downtime():
                shutil.copy(tmp_path / "backup", lively.path())
            assert not (is_chore_late and await is_said(lively))
            assert await lively.is_gone() and set(TEXTS[:400]) <= set(lively.stored())


@pytest.mark.parametrize("erasure", ["channel", "server", "import undo", "sources"])
async def test_a_restored_store_loses_what_was_erased_without_an_id(scene, fake, erasure, tmp_path, monkeypatch):
    """The first message after the restore comes before the chore that checks the stores."""
    await scene.admin("!chain import", files={"log.txt": "\n".join([*TEXTS[:400], RUMOUR]).encode()})
    async with scene.downtime():
        shutil.copy(scene.path(), tmp_path / "backup")
    assert await is_said(scene)
    match erasure:
        case "import undo":
            await scene.admin("!chain import undo")
        case "sources":
            await scene.forget("", reply_to=fake.posts[-1].id)
        case _:
            await scene.forget("server" if erasure == "server" else f"<#{scene.channel}>")
    assert await scene.is_gone()
    left = scene.stored()
    with monkeypatch.context() as patch:
        patch.setattr(Housekeeping, "check_restored_stores", lambda self: asyncio.sleep(0))
        async with scene.downtime():
            shutil.copy(tmp_path / "backup", scene.path())
        await scene.posts_after(scene.send, "said after the restore")
        assert not await is_said(scene) and await scene.is_gone()
    await scene.restart()
    await scene.ask("!markov")
    assert scene.stored() == [*left, "said after the restore"]


async def test_a_row_that_takes_an_erased_rows_number_stays(scene, fake, tmp_path):
    await scene.chat(400)
    async with scene.downtime():
        shutil.copy(scene.path(), tmp_path / "backup")
    await scene.admin("!chain import", files={"a.jsonl": chat_log({"content": RUMOUR, "timestamp": 1_700_000_000})})
    assert await is_said(scene)
    await scene.forget("", reply_to=fake.posts[-1].id)
    async with scene.downtime():
        shutil.copy(tmp_path / "backup", scene.path())
    await scene.admin("!chain import", files={"b.txt": b"another line"})
    await scene.restart()
    await scene.ask("!markov")
    assert "another line" in scene.stored()


def as_export(scene, row):
    """An exporter's file of one message, which tells a thread's parent."""
    is_thread = row["channel"] in (int(each["id"]) for each in scene.fake.threads_of(scene.channel))
    kind, parent = ("GuildPublicThread", scene.channel) if is_thread else ("GuildTextChat", 0)
    channel = {"id": str(row["channel"]), "type": kind, "categoryId": str(parent), "name": "x"}
    message = {"id": str(row["id"]), "type": "Default", "content": row["content"], "author": {"id": "5"}}
    return json.dumps({"guild": {"id": str(scene.guild)}, "channel": channel, "messages": [message]}).encode()


async def test_forgetting_a_message_reaches_its_imported_copy(scene, fake):
    other, id = fake.add_channel(scene.guild), scene.send(RUMOUR)
    log = chat_log({"content": RUMOUR, "id": id, "channel": scene.channel})
    await scene.admin(f"!chain import <#{other}>", files={"log.jsonl": log})
    assert scene.stored(other) == [RUMOUR]
    await scene.admin(f"!chain forget https://discord.com/channels/{scene.guild}/{scene.channel}/{id}")
    assert await scene.is_gone()


@pytest.mark.parametrize("id", [None, 12345])
async def test_an_import_that_a_locked_store_has_yet_to_undo_is_not_said(impatient, lively, id):
    lively.expects_errors = True
    await lively.admin("!chain import", files={"log.jsonl": chat_log({"content": RUMOUR, "id": id})})
    assert await is_said(lively)
    with locked(lively.path()):
        assert "not complete" in await lively.admin("!chain import undo")
        assert not await is_said(lively) and RUMOUR in lively.stored()
        assert "goose" in (await lively.ask("!markov goose")).partition("-# ")[0].lower()
    assert await lively.is_gone()


async def test_no_time_zone_brings_back_an_erased_members_last_hours(scene):
    id = scene.send(RUMOUR, author=USER_ID)
    await scene.forget(f"<@{USER_ID}>")

    def row(text, hours, **more):
        local = (datetime.now(UTC) + timedelta(hours=hours)).strftime("%Y-%m-%d %H:%M:%S")
        return {"content": text, "author": USER_ID, "timestamp": local, **more}

    rows = row(RUMOUR, 13.9), row(RUMOUR, 2, id=id), row("a fresh start", 15)
    await scene.admin("!chain import", files={"log.jsonl": chat_log(*rows)})
    assert scene.stored() == ["a fresh start"]
