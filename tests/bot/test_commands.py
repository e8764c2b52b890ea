"""Every command, by prefix and by slash."""

import pytest

from markovcord.commands.registry import COMMANDS
from markovcord.plugin import output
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
    "who": ("the goose", {"text": "the goose"}, f"Sounds like: <@{USER_ID}>"),
    "graph": ("--matrix goose", {"words": "goose", "matrix": True}, "I leave out"),
    "sources": ("", {}, "That was made from"),
    "mimic": ("on", {"state": "on"}, "Others can now imitate you"),
    "optout": ("", {}, "is erased"),
    "optin": ("", {}, "I will learn"),
}
FOR_ADMINS = {
    "train": ("", {}, "Finished"),
    "chime": ("0.5%", {"percent": 0.5}, "0.5% of the messages"),
    "block": ("goose", {"word": "goose"}, "Blocked"),
    "unblock": ("goose", {"word": "goose"}, "Unblocked"),
    "forget": ("server", {"server": True}, "This cannot be undone"),
    "export": ("", {}, "The word counts of 400 messages"),
    "import": ("undo", {"undo": True}, "no import to undo"),
    "learn": ("off all", {"state": "off", "all": True}, "Learning is off in every channel"),
}


@pytest.fixture(params=["prefix", "slash"])
def use(request, lively):
    async def use(name, author):
        arguments, options, _ = (FOR_ANYONE | FOR_ADMINS)[name]
        if request.param == "prefix":
            return await lively.ask(f"!chain {name} {arguments}", author=author)
        return "\n".join(post.content for post in await lively.slash(f"chain {name}", author=author, **options))

    return use


async def test_every_tool_is_tested_here_and_synced(scene, fake):
    commands = {command["name"]: command for command in fake.commands}
    tools = commands["chain"]["options"]
    assert commands.keys() == {"markov", "chain"}
    assert {tool["name"] for tool in tools} == COMMANDS.keys() == (FOR_ANYONE | FOR_ADMINS).keys()
    options = [option for command in [commands["markov"], *tools] for option in command["options"]]
    assert all(5 < len(each["description"]) <= 100 for each in [*tools, *options])


async def test_anyone_may_use_the_members_tools(lively, use):
    await lively.ask("!markov")
    for name, (_, _, expected) in FOR_ANYONE.items():
        assert expected in await use(name, USER_ID)


async def test_each_admin_tool_needs_manage_server(lively, fake, use):
    before = lively.settings()
    for name in FOR_ADMINS:
        assert (await use(name, USER_ID)).endswith(f"chain {name}` needs the Manage Server permission.")
    assert lively.settings() == before and lively.stored() == TEXTS[:400]
    fake.add_role(lively.guild, USER_ID, permissions=Permission.MANAGE_SERVER)
    for name, (_, _, expected) in FOR_ADMINS.items():
        assert expected in await use(name, USER_ID)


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
        "block ...": "Give a word",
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
        for command in ("markov", "chain", "chain poem", "chain next", "chain odds", "chain who", "chain learn on"):
            assert await scene.admin(f"!{command} {words}")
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
        assert refusal.only_for == other and "Only the admin" in refusal.content
    (answer,) = await lively.posts_after(fake.press, question.id, "Cancel", author=OWNER_ID)
    assert "Nothing was erased" in answer.content and not fake.bot_messages[question.id]["components"]
    assert lively.stored() == TEXTS[:400]


async def test_an_unanswered_confirmation_lapses(lively, fake, monkeypatch):
    monkeypatch.setattr(output, "CONFIRM_SECONDS", 0.5)
    await lively.admin("!chain forget server")
    await until(lambda: "nothing was erased" in fake.posts[-1].content)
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
