"""`!chain export` and `!chain import`."""

import json

import markovify
import pytest

from markovcord.commands import transfer
from markovcord.plugin.context import DiscordContext
from tests.bot.harness import RUMOUR, SECRET, chat_log, exported
from tests.loopback import BOT_ID, OWNER_ID, USER_ID, Permission, overwrite
from tests.sample import TEXTS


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
