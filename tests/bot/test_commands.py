"""Every command, by prefix and by slash."""

import errno
import logging
from typing import Annotated

import pytest

from markovcord.commands.declaration import command
from markovcord.commands.parameters import Member, OnOff, Words
from markovcord.commands.registry import COMMANDS
from markovcord.plugin import attachments, context, output
from tests.bot.harness import MEMBERS, chat_log
from tests.loopback import BOT_ID, OWNER_ID, USER_ID, Permission, overwrite, until
from tests.sample import TEXTS

# The prefix form's arguments, the slash form's options, and part of the answer.
FOR_ANYONE = {
    "help": ("", {}, "With Manage Server"),
    "privacy": ("", {}, "What I store"),
    "status": ("", {}, "I have learned 400 messages"),
    "poem": ("goose", {"words": "goose"}, "goose"),
    "next": ("--order 1 the", {"words": "the", "order": 1}, "- `goose`"),
    "odds": ("the goose is", {"text": "the goose is"}, "`the goose` → `is`"),
    "who": ("the goose", {"text": "the goose"}, "no two members to compare"),
    "graph": ("goose --matrix", {"words": "goose", "matrix": True}, "I leave out"),
    "sources": ("", {}, "That was made from"),
    "guess": ("", {}, "To join"),
    "mimic": ("on", {"state": "on"}, "Others can now imitate you"),
    "optout": ("", {}, "is erased"),
    "optin": ("", {}, "I will learn"),
}
FOR_MODERATORS = {
    "mute": ("2 hours", {"length": "2h"}, "for 2 hours"),
    "unmute": ("all", {"all": True}, "not muted in every channel"),
    "block": ("goose", {"word": "goose"}, "Blocked"),
    "unblock": ("goose", {"word": "goose"}, "Unblocked"),
    "forget": ("", {}, "Name what to forget"),
}
FOR_ADMINS = {
    "train": ("", {}, "Finished"),
    "chime": ("0.5% every 5m", {"percent": 0.5, "every": "5m"}, "0.5% of the messages"),
    "export": ("", {}, "The word counts of 400 messages"),
    "import": ("undo", {"undo": True}, "no import to undo"),
    "learn": ("off all", {"state": "off", "all": True}, "Learning is off in every channel"),
    "speak": ("off", {"state": "off"}, "I won't answer in <#"),
    "mix": ("ON", {"state": "on"}, "always draw on"),
    "share": ("on", {"state": "on"}, "Everyone in the server could then hear"),
    "filter": ("off", {"state": "off"}, "slurs is off"),
    "prefix": ("reset", {"text": "reset"}, "now start with `!`"),
    "settings": ("", {}, "- 0.5%, at most once in 5 minutes: <#"),
}
EVERY_TOOL = FOR_ANYONE | FOR_MODERATORS | FOR_ADMINS


@pytest.fixture(params=["prefix", "slash"])
def use(request, lively):
    async def use(name, author):
        arguments, options, _ = EVERY_TOOL[name]
        if request.param == "prefix":
            return await lively.ask(f"!chain {name} {arguments}", author=author)
        posts = await lively.slash(f"chain {COMMANDS[name].slash or name}", author=author, **options)
        return "\n".join(post.content for post in posts)

    return use


async def test_every_tool_is_tested_here_and_synced(scene, fake):
    commands = {command["name"]: command for command in fake.commands}
    assert commands.keys() == {"markov", "chain", "Markov reply", "Who does it sound like?"}
    groups = [each for each in commands["chain"]["options"] if each["type"] == 2]
    tools = [each for group in [commands["chain"], *groups] for each in group["options"] if each["type"] == 1]
    assert len(tools) == len(EVERY_TOOL) and COMMANDS.keys() == {"markov", *EVERY_TOOL}
    options = [option for command in [commands["markov"], *tools] for option in command["options"]]
    assert all(5 < len(each["description"]) <= 100 for each in [*tools, *options])


async def test_one_declaration_gives_every_form_of_a_command(offline, monkeypatch):
    monkeypatch.setitem(COMMANDS, "honk", None)

    @command("honk", "Honk at somebody", example="on")
    async def honk(ctx, state: OnOff, member: Annotated[int | None, Member("At whom")] = None, words: Words = ""):
        return repr((state, member, words))

    await offline.start()
    (by_slash,) = await offline.slash("chain honk", state="on", member=USER_ID, words="on <@5>")
    assert by_slash.content == await offline.ask(f"!chain honk <@{USER_ID}> on on <@5>")
    assert by_slash.content == repr((True, USER_ID, "on <@5>"))
    assert "`!chain honk on|off [@member] [words]` Honk at somebody" in await offline.ask("!help more")
    assert await offline.ask("!chain honk") == "Choose on or off. For example: `!chain honk on`"


async def test_slash_options_are_never_read_as_other_options(lively):
    (post,) = await lively.slash("markov", words=f"<@{MEMBERS[1]}> goose")
    assert "goose" in post.content.lower() and "🎭" not in post.content
    assert "The order is" not in (await lively.slash("chain next", words="--order 3"))[0].content


async def test_anyone_may_use_the_members_tools(lively, use):
    await lively.ask("!markov")
    for name, (_, _, expected) in FOR_ANYONE.items():
        assert expected in await use(name, USER_ID)


async def test_each_other_tool_needs_its_permission(lively, fake, use):
    before = lively.settings()
    for name in FOR_MODERATORS:
        assert (await use(name, USER_ID)).endswith(f"chain {name}` needs the Manage Messages permission.")
    role = fake.add_role(lively.guild, USER_ID, permissions=Permission.MANAGE_MESSAGES)
    for name in FOR_ADMINS:
        assert (await use(name, USER_ID)).endswith("` needs the Manage Server permission.")
    assert "needs the Manage Server permission" in await lively.ask("!chain forget server")
    assert lively.settings() == before and lively.stored() == TEXTS[:400]
    for name, (_, _, expected) in FOR_MODERATORS.items():
        assert expected in await use(name, USER_ID)
    fake.set_role(lively.guild, role, Permission.MANAGE_SERVER)
    for name, (_, _, expected) in (FOR_MODERATORS | FOR_ADMINS).items():
        assert expected in await use(name, USER_ID)


async def test_the_help_is_easy_to_find_and_fits_a_phone(scene):
    page = await scene.ask("!help")
    assert page == await scene.ask(f"<@{BOT_ID}> help") == await scene.ask("!chain")
    assert page.startswith("`!markov") and len(page.splitlines()) <= 12 and len(page) < 750
    assert all(name in page for name in COMMANDS)
    assert "wildcard" in await scene.ask("!help block") and "chain share on|off" in await scene.ask("!help admin")
    assert "`/chain settings speak on|off" in (await scene.slash("chain help", topic="admin"))[0].content


async def test_personal_slash_commands_answer_the_member_alone(lively):
    for name in ("optout", "optin", "privacy", "help"):
        assert [post.only_for for post in await lively.slash(f"chain {name}")] == [USER_ID]
    assert [post.only_for for post in await lively.slash("chain block", word="x", author=OWNER_ID)] == [OWNER_ID]
    assert [post.only_for for post in await lively.slash("markov")] == [None]


async def test_markov_takes_nothing_but_seeds(lively):
    assert "goose" in (await lively.ask('!MARKOV\nit’s "the goose')).lower()
    assert "goose" in (await lively.slash("markov", words="goose"))[0].content.lower()
    assert "With Manage Server" in await lively.ask("!markov help")
    sentence, *notes = (await lively.admin("!markov export")).split("\n")
    assert sentence and notes[-1] == "-# For the tool, say `!chain export`."
    assert (await lively.ask("!markov zorblax")).endswith("\n-# New to me: `zorblax`")
    assert lively.stored() == TEXTS[:400]


async def test_an_empty_channel_says_what_it_needs(scene):
    assert "!chain train" in await scene.ask("!markov goats never pay rent")
    assert not scene.path().exists()
    for name in ("poem", "next", "odds goats", "who goats", "graph", "sources", "status", "export"):
        assert "went wrong" not in await scene.admin(f"!chain {name}")


async def test_mistakes_get_advice(lively):
    for line, advice in {
        "staus": "`!chain status`",
        "learn maybe": "`!chain learn on`",
        "learn on general": "`general` is not a channel",
        "train <#123>": "You need View Channel",
        "chime nan": "from 0 to 100",
        "chime 101": "from 0 to 100",
        "odds": "Give me some text",
        "next --order 3 the": "1 or 2",
        "mimic": "`!chain mimic on`",
        "forget me": "Name what to forget",
        "forget <@9999999999999999999>": "Name what to forget",
        "block ...": "needs a letter",
        "block a*": "blocks too much",
        "mute 30": "`!chain mute 30m`",
        "mute 999w": "`!chain mute 30m`",
        "chime 5 every": "Give a time",
        "chime 5 every 1s": "at most once in 30 seconds",
        "mix more": "auto, on or off",
        "prefix two words": "no spaces",
        "learn on <@&5>": "no such role",
        "forget https://discord.com/channels/1/2/3": "Name what to forget",
        "unblock goose": "has not blocked",
        "import": "Attach",
    }.items():
        assert advice in await lively.admin(f"!chain {line}")


async def test_nothing_pings_or_runs_over(scene, fake):
    """The fixtures check every post, so this only has to provoke them."""
    scene.fill([f"{start} ask <@{USER_ID}> and <@&5> {end}" for start in ("@everyone", "@here so") for end in "abc"])
    await scene.chat(100)
    assert "everyone" in await scene.ask("!markov @everyone")
    for words in ("@everyone @here", "@everyone " * 390, "🦢" * 1900, "https://example.com/goose", "` " * 1900):
        for name in ("markov", "chain", "chain poem", "chain next", "chain odds", "chain who", "chain learn on"):
            assert await scene.admin(f"!{name} {words}")
    assert await scene.admin("!chain import", files={"@everyone.jsonl": b"{ @everyone"})
    assert await scene.admin("!chain import", files={"@here.jsonl": chat_log({"content": "honk"})})
    assert await scene.admin("!chain import undo")


def test_long_text_is_cut_between_characters():
    assert output.editing("a" + "🦢" * 1500)["content"] == "a" + "🦢" * 999 + "…"


async def test_a_picture_is_attached_or_the_permission_named(lively, fake):
    (post,) = await lively.posts_after(lively.send, "!chain graph goose")
    assert post.files["chain.png"].startswith(b"\x89PNG")
    fake.set_overwrites(lively.channel, overwrite(BOT_ID, deny=Permission.ATTACH | Permission.HISTORY))
    assert await lively.ask("!chain graph goose") == "I need the Attach Files permission here."
    status = await lively.ask("!chain status")
    assert "Attach Files" in status and "Read Message History" in status


async def test_a_bot_that_may_not_speak_still_learns(scene, fake):
    fake.set_overwrites(scene.channel, overwrite(BOT_ID, deny=Permission.SEND))
    await scene.chat(50)
    assert await scene.ask("!markov") == ""
    assert scene.stored() == TEXTS[:50]
    assert "Send Messages" in (await scene.slash("chain status"))[0].content


async def test_a_command_deleted_before_its_answer(lively, fake):
    posts = await lively.posts_after(fake.delete, lively.channel, lively.send("!markov goose"))
    assert "goose" in posts[0].content.lower()


@pytest.mark.parametrize("fate", ["late", "expired", "revoked"])
async def test_a_slash_command_is_carried_out_even_if_its_interaction_is_lost(lively, fate):
    assert [post.only_for for post in await lively.slash("markov", fate=fate)] == [None]
    assert [post.only_for for post in await lively.slash("chain optout", fate=fate)] == [USER_ID]
    assert len(lively.stored()) == 300


async def test_a_slash_command_from_a_server_the_bot_is_not_in(scene, fake):
    elsewhere = fake.add_channel(fake.add_guild(announce=False))
    (post,) = await scene.slash("markov", elsewhere)
    assert "servers that I have joined" in post.content


async def test_only_the_admin_who_asked_can_confirm(lively, fake):
    fake.add_role(lively.guild, MEMBERS[1], permissions=Permission.MANAGE_SERVER)
    (question,) = await lively.slash("chain forget", author=OWNER_ID, channel=lively.channel)
    for other in MEMBERS[:2]:
        (refusal,) = await lively.posts_after(fake.press, question.id, "Erase", author=other)
        assert refusal.only_for == other and "Only the one who asked" in refusal.content
    (answer,) = await lively.posts_after(fake.press, question.id, "Cancel", author=OWNER_ID)
    assert "Nothing was changed" in answer.content and not fake.bot_messages[question.id]["components"]
    assert lively.stored() == TEXTS[:400]


async def test_an_unanswered_confirmation_lapses(lively, fake, monkeypatch):
    monkeypatch.setattr(context, "CONFIRM_SECONDS", 0.5)
    await lively.admin("!chain forget server")
    await until(lambda: "nothing was changed" in fake.posts[-1].content)
    assert not fake.bot_messages[fake.posts[-1].id]["components"] and lively.stored() == TEXTS[:400]


async def test_a_long_blocklist_comes_whole_and_privately(scene):
    words = [f"{'honk' * 20}{n}" for n in range(60)]
    scene.fill([f"!chain block {word}" for word in words], author=OWNER_ID)
    await scene.settle()
    listing, _ = await scene.posts_after(scene.send, "!chain block", author=OWNER_ID)
    assert listing.only_for == OWNER_ID and set(listing.files["blocked.txt"].decode().split()) == set(words)


async def test_another_prefix(offline):
    await offline.start(prefix="m.")
    await offline.chat(100)
    assert await offline.ask("!markov") == ""
    assert "`m.chain poem [words]`" in await offline.ask("m.chain")
    assert offline.stored() == TEXTS[:100]


async def test_a_button_from_before_a_restart_says_that_it_has_expired(lively, fake):
    await lively.admin("!chain forget server")
    question = fake.posts[-1].id
    await lively.restart()
    (answer,) = await lively.press(question, "Erase", author=OWNER_ID)
    assert "expired" in answer.content and answer.only_for == OWNER_ID and lively.stored() == TEXTS[:400]


async def test_a_confirmation_needs_the_permission_when_it_is_pressed(lively, fake):
    role = fake.add_role(lively.guild, USER_ID, permissions=Permission.MANAGE_SERVER)
    await lively.ask("!chain forget server")
    fake.set_role(lively.guild, role, 0)
    assert "needs the Manage Server" in (await lively.press(fake.posts[-1].id, "Erase"))[-1].content
    assert lively.stored() == TEXTS[:400]


async def test_an_answer_that_automod_refuses_gets_a_notice(lively, fake):
    await lively.admin("!chain chime 100")
    fake.automod = {"goose"}
    assert "AutoMod" in await lively.ask("!markov goose")
    assert await lively.ask("goose") == ""


async def test_training_where_the_bot_cannot_read_names_the_permission(scene, fake):
    fake.hide(scene.channel)
    (post,) = await scene.slash("chain train", author=OWNER_ID)
    assert "View Channel" in post.content and "started" not in post.content


async def test_a_download_may_take_long_but_not_stall(scene, fake, monkeypatch):
    timeouts, session = [], attachments.aiohttp.ClientSession
    monkeypatch.setattr(
        attachments.aiohttp, "ClientSession", lambda **kw: timeouts.append(kw["timeout"]) or session(**kw)
    )
    assert "Learned 1 message" in await scene.admin("!chain import", files={"log.txt": b"honk honk"})
    assert timeouts[0].total is None
    fake.download_seconds = 1
    monkeypatch.setattr(logging.getLogger("aiohttp.server"), "disabled", True)  # The stand-in is hung up on.
    monkeypatch.setattr(attachments, "STALL_SECONDS", 0.05)
    assert "could not download" in await scene.admin("!chain import", files={"more.txt": b"honk"})


async def test_a_full_temporary_folder_is_named(scene, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(attachments, "TemporaryDirectory", full)
    answer = await scene.admin("!chain import", files={"log.txt": b"honk honk"})
    assert "temporary folder: No space left" in answer
