"""Locked, corrupt, full and read-only: said in the log and in `!chain status`, while other channels carry on."""

import asyncio
import errno
import os
from contextlib import contextmanager
from functools import partial

import pytest

from markovcord.service import erasure, writer
from markovcord.service.housekeeping import Housekeeping
from tests.bot.harness import MEMBERS, RUMOUR, locked
from tests.loopback import until
from tests.sample import TEXTS
from wordchain.storage.store import Store

GARBAGE = b"this is not a database " * 500


@pytest.fixture
async def other(scene, fake):
    """A second channel, which must carry on. Both have learned 50 messages."""
    scene.expects_errors = True
    await scene.chat(50)
    await scene.chat(50, other := fake.add_channel(scene.guild))
    return other


@pytest.fixture
def troubles(monkeypatch):
    """Ways to have SQLite itself refuse writes to one store, which work for any user on any system."""
    pragmas, writing = {}, Store.writing

    def hindered_writing(store):
        store.db.execute(pragmas.get(store.path, "SELECT 1"))
        return writing(store)

    @contextmanager
    def setting(name, value, usual, path):
        pragmas[path] = f"PRAGMA {name} = {value}"
        yield
        pragmas[path] = f"PRAGMA {name} = {usual}"

    monkeypatch.setattr(Store, "writing", hindered_writing)
    return {
        "database is locked": locked,
        "disk is full": partial(setting, "max_page_count", 1, 1_000_000),
        "readonly database": partial(setting, "query_only", "ON", "OFF"),
    }


async def corrupt(scene):
    async with scene.downtime():
        scene.path().write_bytes(GARBAGE)


@pytest.mark.parametrize("cause", ["database is locked", "disk is full", "readonly database"])
async def test_a_store_that_takes_no_writes_loses_nothing(impatient, scene, other, troubles, caplog, cause):
    with troubles[cause](scene.path()):
        scene.fill(TEXTS[50:300])
        scene.fill(TEXTS[50:60], other)
        await scene.settle()
        assert cause in await scene.ask("!chain status") and await scene.ask("!markov")
        assert scene.stored(other) == TEXTS[:60]
    assert [str(scene.path()) in line for line in caplog.messages if cause in line] == [True]
    await until(lambda: scene.stored() == TEXTS[:300] and "works again" in caplog.text)
    assert "trouble" not in await scene.ask("!chain status")


async def test_a_corrupt_store_is_left_as_it_is_until_it_is_forgotten(scene, other, caplog):
    await corrupt(scene)
    scene.send("said meanwhile")
    assert "markovcord check" in await scene.ask("!markov")
    assert "not a database" in await scene.ask("!chain status") and "not a database" in caplog.text
    assert "goose" in (await scene.ask("!markov goose", other)).lower()
    assert "in trouble" in await scene.admin("!chain train all")
    assert scene.path().read_bytes() == GARBAGE
    await scene.forget(f"<#{scene.channel}>")
    await scene.ask("a fresh start")
    assert scene.stored() == ["a fresh start"] and "trouble" not in await scene.ask("!chain status")


async def test_an_export_says_which_store_it_had_to_leave_out(scene, other):
    await corrupt(scene)
    await until(lambda: scene.rechecker.progress(other) is None)
    answer = await scene.admin("!chain export", other)
    assert "The word counts of 50 messages" in answer and f"<#{scene.channel}>" in answer


async def test_failing_queues_are_bounded_and_leave_room_for_the_others(scene, other, monkeypatch):
    monkeypatch.setattr(writer, "MAX_WAITING", 100)
    await scene.stop()
    sound = scene.path().read_bytes()
    scene.path().write_bytes(GARBAGE)
    await scene.start()
    await scene.ask(TEXTS[50])
    scene.fill(TEXTS[51:400])
    scene.fill(TEXTS[50:90], other)
    await scene.settle()
    assert scene.stored(other) == TEXTS[:90]
    (draft := scene.data / "draft").write_bytes(sound)
    draft.replace(scene.path())
    await until(lambda: len(scene.stored()) > 50)
    await scene.restart()
    assert scene.stored() == TEXTS[:400]


async def test_an_erasure_that_partly_fails_says_so_and_is_finished_after_a_restart(impatient, scene, other):
    for channel in (scene.channel, other):
        await scene.ask(RUMOUR, channel)
    with locked(scene.path()):
        assert "not complete" in await scene.ask("!chain optout")
        assert RUMOUR not in scene.stored(other) and RUMOUR in scene.stored()
        assert "An erasure is not complete" in await scene.ask("!chain status")
        await scene.stop()
    await scene.start()
    assert await scene.is_gone()
    await until(lambda: scene.settings()["erasures"] == [])


async def test_an_unfinished_erasure_spares_what_other_channels_learn_meanwhile(impatient, scene, other):
    with locked(scene.path()):
        assert "not complete" in await scene.forget(f"<@{MEMBERS[0]}>")
        await scene.ask("a fresh start", other)
    await until(lambda: scene.settings()["erasures"] == [])
    assert scene.stored(other)[-1] == "a fresh start" and TEXTS[0] not in scene.stored()


async def test_a_delete_that_the_store_would_not_take_outlasts_a_restart(impatient, scene, fake, other):
    deleted, edited = scene.fill([RUMOUR, RUMOUR])
    await scene.chat(150)  # Puts them beyond the page that is rechecked.
    with locked(scene.path()):
        fake.delete(scene.channel, deleted)
        await scene.posts_after(fake.edit, scene.channel, edited, "never mind")
        await scene.stop()
    await scene.start()
    assert await scene.is_gone()


async def test_an_opt_out_that_cannot_be_saved_holds_and_is_saved_later(scene, other, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert "No space left" in await scene.ask("!chain optout")
        scene.send(RUMOUR)
        assert "settings file is in trouble" in await scene.ask("!chain status")
        assert not await scene.is_on_disk() and TEXTS[0] not in scene.stored()
    await until(lambda: scene.settings()["opted_out"])


async def test_with_damaged_settings_nothing_is_learned_but_deletes_still_count(scene, fake, other):
    id = scene.send(RUMOUR)
    await scene.settle()
    path = scene.path().with_name("settings.json")
    sound = path.read_bytes()
    path.write_bytes(sound[:40])
    scene.send("who knows if I opted out")
    fake.delete(scene.channel, id)
    assert "settings file is damaged" in await scene.ask("!chain status")
    assert await scene.is_gone() and scene.stored() == TEXTS[:50] and path.read_bytes() == sound[:40]
    path.write_bytes(sound)
    await until(lambda: not scene.service.health.troubles)
    assert "Learning is on here" in await scene.ask("!chain status")


async def test_housekeeping_does_not_repeat_an_erasure_that_is_under_way(scene, monkeypatch):
    remove, calls = erasure._remove, []

    async def slowly(service, path):
        calls.append(path)
        housekeeping = Housekeeping(service)
        for _ in range(2):
            await asyncio.wait_for(housekeeping.finish_erasures(lambda server: True), 10)
        return await remove(service, path)

    monkeypatch.setattr(erasure, "_remove", slowly)
    server = int(scene.path().parent.name)
    await erasure.erase(scene.service, server, erasure.Erasure("channel", channel=str(scene.channel)))
    assert calls == [scene.path()] and not scene.path().exists()
