"""`!chain export` and `!chain import`."""

import asyncio
import gzip
import json
import tempfile
import threading
from contextlib import contextmanager
from functools import partial

import markovify
import pytest

from markovcord.commands import transfer
from markovcord.plugin.context import DiscordContext
from markovcord.service import exporting, heavy_work
from markovcord.service.heavy_work import HeavyWork
from tests.bot.harness import RUMOUR, SECRET, chat_log, exported, take_back
from tests.loopback import BOT_ID, OWNER_ID, USER_ID, Permission, overwrite, until
from tests.sample import TEXTS
from wordchain import formats
from wordchain.formats.tables.steps import Steps
from wordchain.formats.tables.walks import _Walker
from wordchain.importing import StagedImport
from wordchain.storage import import_log
from wordchain.storage.store import Store


def files_of(posts):
    assert all(post.only_for == OWNER_ID for post in posts if post.files)
    return {name: blob for post in posts for name, blob in post.files.items()}


def counts(table):
    return markovify.Text.from_json(table).chain.model


async def test_by_prefix_the_export_is_a_direct_message(lively):
    private, public = await lively.posts_after(lively.send, "!chain export", author=OWNER_ID)
    assert public.content == "I have sent you a direct message." and not public.files
    (blob,) = files_of([private]).values()
    assert counts(exported(blob)[lively.channel]) == markovify.Chain([text.split() for text in TEXTS[:400]], 2).model


@pytest.mark.parametrize("has_dms", [True, False])
@pytest.mark.parametrize("fate", ["prefix", None, "late", "expired", "revoked"])
async def test_the_export_never_reaches_the_channel(scene, fake, fate, has_dms):
    await scene.chat(20)
    if not has_dms:
        fake.closed_dms.add(OWNER_ID)
    if fate == "prefix":
        posts = await scene.posts_after(scene.send, "!chain export", author=OWNER_ID)
        assert has_dms or "use the slash command" in posts[0].content
    else:
        posts = await scene.slash("chain export", author=OWNER_ID, fate=fate)
        assert all(post.only_for == OWNER_ID for post in posts)
    assert [list(exported(blob)) for blob in files_of(posts).values()] == [[scene.channel]] * (has_dms or not fate)


async def test_the_export_holds_only_what_the_requester_can_read(scene, fake):
    staff, no_history, lost = (fake.add_channel(scene.guild) for _ in range(3))
    for channel in (scene.channel, staff, no_history, lost):
        await scene.chat(5, channel)
    fake.add_role(scene.guild, USER_ID, permissions=Permission.MANAGE_SERVER)
    fake.set_overwrites(staff, overwrite(USER_ID, deny=Permission.VIEW, member=True))
    fake.set_overwrites(no_history, overwrite(scene.guild, deny=Permission.HISTORY))
    fake.set_overwrites(lost, overwrite(BOT_ID, deny=Permission.VIEW))
    assert (await scene.export(USER_ID)).keys() == {scene.channel}
    assert (await scene.export(OWNER_ID)).keys() == {scene.channel, staff, no_history}


@pytest.mark.parametrize("is_limit_known", [True, False])
async def test_a_large_export_comes_in_parts_that_restore_the_counts(lively, fake, monkeypatch, is_limit_known):
    whole = counts((await lively.export())[lively.channel])
    fake.max_upload = 20_000
    monkeypatch.setattr(transfer, "_ENVELOPE", 0)
    monkeypatch.setattr(DiscordContext, "upload_limit", 20_000 if is_limit_known else 80_000)
    parts = files_of(await lively.slash("chain export", author=OWNER_ID))
    assert len(parts) > 1 and all(name.endswith(f"-of-{len(parts)}.zip") for name in parts)
    await lively.forget("server")
    for name, blob in parts.items():
        await lively.admin("!chain import", files={name: blob})
    fake.max_upload = DiscordContext.upload_limit = 1 << 20
    assert counts((await lively.export())[lively.channel]) == whole


@pytest.mark.parametrize("limit", [8_000, 10 << 20])
async def test_an_export_that_cannot_be_sent_points_to_the_command_line(lively, fake, monkeypatch, limit):
    fake.max_upload = 1000
    monkeypatch.setattr(transfer, "_ENVELOPE", 0)
    monkeypatch.setattr(DiscordContext, "upload_limit", limit)
    assert f"markovcord export --server {lively.guild}" in await lively.admin("!chain export")
    assert not files_of(fake.posts)


async def test_export_erase_import_and_then_a_truncated_file(lively):
    ((name, blob),) = files_of(await lively.slash("chain export", author=OWNER_ID)).items()
    await lively.forget("server")
    (post,) = await lively.slash("chain import", author=OWNER_ID, file=(name, blob))
    assert "Learned 400 messages" in post.content and "names no author" in post.content
    assert "already imported" in await lively.admin("!chain import", files={name: blob})
    for bad in ({name: blob[:-99]}, {"log.jsonl": chat_log({"content": RUMOUR}) + b'{"content": "cut sh'}):
        answer = await lively.admin("!chain import", files=bad)
        assert "nothing has changed" in answer and next(iter(bad)) in answer and "/tmp" not in answer
    assert counts((await lively.export())[lively.channel]) == counts(exported(blob)[lively.channel])


async def test_imported_text_stays_in_its_channel_unless_another_is_named(scene, fake):
    staff = fake.add_channel(scene.guild, private=True)
    log = {"log.jsonl": chat_log({"content": RUMOUR, "channel": staff}, {"content": "from afar", "channel": 77})}
    fake.add_role(scene.guild, USER_ID, permissions=Permission.MANAGE_SERVER)
    assert "Skipped 2 from elsewhere" in await scene.ask("!chain import", files=log)
    assert "You need View Channel" in await scene.ask(f"!chain import <#{staff}>", files=log)
    assert "Skipped 1 from elsewhere" in await scene.admin("!chain import", files=log)
    assert scene.stored() == [] and scene.stored(staff) == [RUMOUR]
    assert "no import to undo" in await scene.ask("!chain import undo")
    await scene.slash("chain import", author=OWNER_ID, file=next(iter(log.items())), channel=scene.channel)
    assert sorted(scene.stored()) == ["from afar", RUMOUR]


async def test_an_import_in_a_private_thread_needs_a_destination(scene, fake):
    thread = fake.add_thread(scene.channel, private=True)
    assert "name a destination" in await scene.admin("!chain import", thread, files={"notes.txt": RUMOUR.encode()})
    assert not await scene.is_on_disk()


async def test_undo_takes_back_one_import_at_a_time(scene):
    await scene.chat(10)
    await scene.admin("!chain import", files={"first.txt": b"a line to keep"})
    await scene.admin("!chain import", files={"../../second.txt": RUMOUR.encode()})
    assert "second.txt" in await scene.admin("!chain import undo")
    assert not await scene.is_on_disk() and scene.stored() == ["a line to keep", *TEXTS[:10]]
    assert "first.txt" in await scene.admin("!chain import undo")
    assert scene.stored() == TEXTS[:10]


async def test_imported_ids_are_not_counted_again_by_training(scene):
    ids = scene.fill(TEXTS[:20], announce=False)
    rows = [
        {"content": text, "id": str(id), "channel": str(scene.channel)} for id, text in zip(ids, TEXTS, strict=False)
    ]
    await scene.admin("!chain import", files={"log.jsonl": chat_log(*rows)})
    assert " 0 new" in await scene.admin("!chain train")
    assert scene.stored() == TEXTS[:20]


@pytest.mark.parametrize("event", ["delete", "edit", "channel"])
async def test_a_copy_imported_elsewhere_goes_with_its_original(scene, fake, event):
    origin = fake.add_channel(scene.guild, private=True)
    id = scene.send(RUMOUR, origin)
    log = chat_log({"content": RUMOUR, "id": str(id), "channel": str(origin)})
    await scene.admin(f"!chain import <#{scene.channel}>", files={"log.jsonl": log})
    assert scene.stored() == [RUMOUR]
    {
        "delete": lambda: fake.delete(origin, id),
        "edit": lambda: fake.edit(origin, id, f"{SECRET} stays"),
        "channel": lambda: fake.delete_channel(origin),
    }[event]()
    assert await scene.is_gone() and scene.stored() == []


async def test_a_failed_download(scene, fake):
    scene.send("!chain import", author=OWNER_ID, files={"log.json": json.dumps([{"message": "honk"}]).encode()})
    (post,) = await scene.posts_after(fake.blobs.clear)
    assert "could not download" in post.content


async def test_a_csv_that_discord_renamed_stays_in_its_channel(scene, fake):
    staff = fake.add_channel(scene.guild, private=True)
    log = f"AuthorID,Author,Date,Content\n42,u1,,{RUMOUR}\n".encode()
    await scene.admin("!chain import", files={f"{'Long name ' * 20}- Mods - staff [{staff}].csv": log})
    assert scene.stored() == [] and scene.stored(staff) == [RUMOUR]
    direct = f"Direct Messages - Private - {'long name ' * 20}[725000000000000052].csv"
    assert "Skipped 1 direct message." in await scene.admin(f"!chain import <#{scene.channel}>", files={direct: log})


@pytest.fixture
def held_up(monkeypatch):
    """Keeps a function from returning, on its thread, while a block lasts. Gives a test for whether it is waiting."""

    @contextmanager
    def hold(owner, name):
        original, is_waiting, is_released = getattr(owner, name), threading.Event(), threading.Event()

        def held(*arguments, **options):
            result = original(*arguments, **options)
            is_waiting.set()
            is_released.wait(30)
            return result

        monkeypatch.setattr(owner, name, held)
        try:
            yield is_waiting.is_set
        finally:
            is_released.set()

    return hold


@pytest.mark.parametrize("when", ["before", "during"])
@pytest.mark.parametrize("event", ["delete", "edit", "channel"])
@pytest.mark.parametrize("is_copy", [True, False])
async def test_a_delete_or_an_edit_wins_over_an_import(scene, fake, held_up, when, event, is_copy):
    origin = fake.add_channel(scene.guild, private=True)  # Not learned, so the id is never stored.
    id = scene.send(RUMOUR, origin)
    log = chat_log({"content": RUMOUR, "id": str(id), "channel": str(origin)})

    async def retract():
        {
            "delete": lambda: fake.delete(origin, id),
            "edit": lambda: fake.edit(origin, id, "never mind"),
            "channel": lambda: fake.delete_channel(origin),
        }[event]()
        await until(lambda: scene.service.journal.last_erased(scene.guild, origin))

    await scene.chat(5)
    if when == "before":
        await retract()
    with held_up(StagedImport, "read") as is_waiting:
        destination = f"<#{scene.channel}>" if is_copy else ""
        scene.send(f"!chain import {destination}", author=OWNER_ID, files={"log.jsonl": log})
        await until(is_waiting)
        if when == "during":
            await retract()
    assert not await scene.is_on_disk()
    assert event != "channel" or not scene.path(origin).exists()


async def test_undo_takes_a_message_that_was_edited_since(scene, fake):
    id = scene.send("first thoughts", announce=False)
    await scene.chat(5)
    await scene.admin("!chain import", files={"log.jsonl": chat_log({"content": "first thoughts", "id": str(id)})})
    await scene.posts_after(fake.edit, scene.channel, id, RUMOUR)
    await scene.admin("!chain import undo")
    assert await scene.is_gone() and scene.stored() == TEXTS[:5]


async def test_an_export_from_before_an_opt_out_or_of_held_text_is_refused(lively):
    lively.send(RUMOUR)
    export = files_of(await lively.slash("chain export", author=OWNER_ID))
    assert "still holds" in await lively.admin("!chain import", files=export)
    await lively.ask("!chain optout")
    await lively.forget("server")
    assert "opted out" in await lively.admin("!chain import", files=export)
    assert not await lively.is_on_disk()


async def test_an_opt_out_during_an_export(lively, fake, held_up):
    lively.send(RUMOUR)
    await lively.settle()
    with held_up(exporting, "write_export_parts") as is_waiting:
        fake.slash(lively.channel, "chain export", author=OWNER_ID)
        await until(is_waiting)
        lively.send("!chain optout")
        await until(lambda: lively.service.settings.get(lively.guild).opted_out)
    await lively.settle()
    (blob,) = files_of(fake.posts).values()
    assert SECRET not in exported(blob)[lively.channel]


@pytest.mark.parametrize("event", ["delete", "edit", "thread"])
async def test_a_busy_servers_export_loses_what_is_taken_back_meanwhile(lively, fake, monkeypatch, event):
    """During every try, the message that was said during the last one is deleted."""
    thread, loop, write = fake.add_thread(lively.channel), asyncio.get_running_loop(), exporting.write_export_parts
    secret, fresh = lively.send(RUMOUR, thread), []
    await lively.settle()

    async def chat():
        if fresh:
            fake.delete(lively.channel, fresh[-1])
        else:
            take_back(fake, event, thread, secret)
        fresh.append(lively.send(text := f"fleeting {len(fresh)}"))
        await until(lambda: text in lively.stored())

    def write_and_chat(*arguments, **options):
        count = write(*arguments, **options)
        asyncio.run_coroutine_threadsafe(chat(), loop).result()
        return count

    monkeypatch.setattr(exporting, "write_export_parts", write_and_chat)
    table = (await lively.export())[lively.channel]
    assert "goose" in table and SECRET not in table and "fleeting" not in table and len(fresh) == 2


async def test_one_servers_import_does_not_hold_up_anothers_export(lively, fake, held_up):
    other = fake.add_channel(fake.add_guild())
    await lively.chat(5, other)
    with held_up(StagedImport, "read") as is_waiting:
        lively.send("!chain import", author=OWNER_ID, files={"a.gz": gzip.compress(b"a line")})
        await until(is_waiting)
        fake.slash(other, "chain export", author=OWNER_ID)
        await until(lambda: files_of(fake.posts))
        assert "a line" not in lively.stored()
    await lively.settle()
    assert "a line" in lively.stored()


async def test_large_jobs_that_never_give_way_run_two_at_once_and_small_ones_pass_them(monkeypatch):
    monkeypatch.setattr(heavy_work, "OVERRUN_SECONDS", 0)
    work, running, release = HeavyWork(), [], asyncio.Event()

    async def job(server, is_large):
        async with work.turn(server, is_large=is_large):
            running.append(server)
            await release.wait()

    jobs = asyncio.gather(*(job(server, True) for server in (0, 0, 1, 2)), job(99, False))
    for _ in range(100):
        await asyncio.sleep(0)
    assert sorted(running) == [0, 1, 99]
    release.set()
    await jobs


@pytest.mark.parametrize("third", ["import", "export"])
@pytest.mark.parametrize("others", ["reading", "writing", "exporting"])
async def test_a_large_job_does_not_wait_for_the_end_of_other_servers(scene, fake, monkeypatch, others, third):
    """The others' jobs have no end until it is done."""
    is_done, running = threading.Event(), set()
    owner, name = {
        "reading": (formats, "read"),
        "writing": (StagedImport, "transactions"),
        "exporting": (Store, "all_texts"),
    }[others]
    original = getattr(owner, name)

    def endless(*arguments):
        steps = original(*arguments)
        yield (first := next(steps))
        if len(running) < len(channels):
            running.add(object())
            while not is_done.wait(0.001):
                yield (lambda store: None) if others == "writing" else first
        yield from steps

    channels = [fake.add_channel(fake.add_guild()) for _ in range(2)]
    for channel in [scene.channel, *channels]:
        await scene.chat(3, channel)
    monkeypatch.setattr(heavy_work, "SLICE_SECONDS", 0.01)
    monkeypatch.setattr(exporting, "_SMALL", 0)
    monkeypatch.setattr(owner, name, endless)

    def start(command, channel):
        fake.send(channel, f"!chain {command}", author=OWNER_ID, files={"a.gz": gzip.compress(b"a line")})

    try:
        for channel in channels:
            start("export" if others == "exporting" else "import", channel)
        await until(lambda: len(running) == len(channels))
        before = len(fake.posts)
        start(third, scene.channel)
        await until(lambda: fake.posts[before:])
        assert fake.posts[before].content.startswith("Learned 1 " if third == "import" else "The word counts of 3")
    finally:
        is_done.set()
    await scene.settle()
    assert sum(post.content.startswith(("Learned", "The word")) for post in fake.posts) == 3


@pytest.mark.parametrize(("owner", "name"), [(Steps, "_links"), (_Walker, "walks")])
async def test_count_tables_that_are_being_read_let_a_third_server_import(scene, fake, monkeypatch, owner, name):
    """The two tables have no end until it is done."""
    is_done, running, original = threading.Event(), set(), getattr(owner, name)
    channels = [fake.add_channel(fake.add_guild()) for _ in range(2)]
    await scene.settle()

    def endless(self, *arguments):
        steps = list(original(self, *arguments))
        if len(running) < len(channels):
            running.add(threading.get_ident())
            while not is_done.wait(0.001):
                yield steps[0][:0] if owner is Steps else (steps[0][0][:0], [])
        yield from steps

    monkeypatch.setattr(heavy_work, "SLICE_SECONDS", 0.01)
    monkeypatch.setattr(owner, name, endless)
    table = gzip.compress(markovify.NewlineText("\n".join(TEXTS[:20])).chain.to_json().encode())
    try:
        for channel in channels:
            fake.send(channel, "!chain import", author=OWNER_ID, files={"model.json.gz": table})
        await until(lambda: len(running) == len(channels))
        scene.send("!chain import", author=OWNER_ID, files={"a.gz": gzip.compress(b"a line")})
        await until(lambda: any(post.content.startswith("Learned 1 ") for post in fake.posts))
    finally:
        is_done.set()
    await scene.settle()
    assert sum(post.content.startswith("Learned") for post in fake.posts) == 3


async def test_a_count_table_that_waits_for_room_holds_up_no_other_job(monkeypatch):
    monkeypatch.setattr(heavy_work, "TABLES_AT_ONCE", 1)
    monkeypatch.setattr(heavy_work, "SLICE_SECONDS", 0)
    work, asked, reading, is_done = HeavyWork(), [], [], threading.Event()

    def read(job):
        asked.append(job)
        job.begin_table()
        reading.append(job)
        while not is_done.wait(0.001):
            job.pause()

    async def table(server):
        async with work.turn(server, is_large=True) as job:
            await job.in_thread(partial(read, job))

    tables = asyncio.gather(table(1), table(2))
    try:
        await until(lambda: len(asked) == 2 and reading)
        async with work.turn(3, is_large=True):
            assert len(reading) == 1
    finally:
        is_done.set()
    await tables
    assert len(reading) == 2 and not work._tables.locked()


async def test_a_job_that_is_cancelled_while_it_gives_way_ends_its_thread_and_frees_its_slot(monkeypatch):
    monkeypatch.setattr(heavy_work, "SLICE_SECONDS", 0)
    work, started, ended = HeavyWork(), set(), set()

    def spin(server):
        started.add(server)
        try:
            while True:
                work.jobs[server].pause()
        finally:
            ended.add(server)

    async def job(server):
        async with work.turn(server, is_large=True) as job:
            await job.in_thread(partial(spin, server))

    tasks = [asyncio.create_task(job(server)) for server in range(40)]  # More than asyncio has threads.
    await until(lambda: len(started) == len(tasks))
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert ended == started and not work.jobs and not any(slot.locked() for slot in work._slots)


async def test_a_log_made_after_an_edit_has_the_current_text(scene, fake):
    origin = fake.add_channel(scene.guild, private=True)
    id = scene.send(RUMOUR, origin)
    await scene.chat(5)
    await scene.posts_after(fake.edit, origin, id, "never mind")
    row = {"content": "never mind", "id": id, "author": {"id": USER_ID}, "edited_timestamp": "2099-01-01T00:00:00Z"}
    assert "Learned 1 message" in await scene.admin("!chain import", files={"log.jsonl": chat_log(row)})


async def test_an_opt_out_while_an_export_is_imported_takes_back_only_that_import(lively, fake, held_up):
    earlier, later = fake.add_channel(lively.guild), fake.add_channel(lively.guild)
    export = files_of(await lively.slash("chain export", author=OWNER_ID))
    await lively.admin(f"!chain import <#{earlier}>", files=export)
    with held_up(import_log, "begin") as is_waiting:
        lively.send(f"!chain import <#{later}>", author=OWNER_ID, files=export)
        await until(is_waiting)
        lively.send("!chain optout")
        await until(lambda: lively.service.settings.get(lively.guild).opted_out)
    await lively.settle()
    assert any("nothing has changed" in post.content for post in fake.posts)
    assert (len(lively.stored(earlier)), lively.stored(later)) == (400, [])


async def test_a_typed_import_names_no_private_channel_that_the_admin_did_not(scene, fake):
    staff = fake.add_channel(scene.guild, private=True)
    answer = await scene.admin("!chain import", files={"a.jsonl": chat_log({"content": RUMOUR, "channel": staff})})
    assert "into 1 restricted channel" in answer and scene.stored(staff) == [RUMOUR]
    assert f"into <#{staff}>" in await scene.admin(f"!chain import <#{staff}>", files={"b.txt": b"a line"})


async def test_the_export_works_where_a_temporary_file_is_a_wrapper(lively, monkeypatch):
    """As on Windows, where it is no `io.IOBase`."""
    monkeypatch.setattr(exporting, "TemporaryFile", tempfile.NamedTemporaryFile)
    assert "goose" in (await lively.export())[lively.channel]


async def test_a_tiny_model_that_would_expand_hugely_is_refused_in_chat(scene):
    begin, end, count = "___BEGIN__", "___END__", 145_000_000
    table = json.dumps([[[begin, begin], {"a": count}], [[begin, "a"], {end: count}]])
    answer = await scene.admin("!chain import", files={"model.json": table.encode()})
    assert "would expand" in answer and not scene.path().exists()
