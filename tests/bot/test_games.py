"""What members play with: replies, the button, cues, first words and the guessing game."""

import asyncio

import pytest

from markovcord.commands import games
from tests.bot.harness import MEMBERS, take_back
from tests.loopback import BOT_ID, USER_ID, Permission, overwrite, until
from tests.sample import TEXTS

POET = MEMBERS[1]


async def test_an_answer_is_a_reply_unless_history_is_denied(lively, fake):
    command = lively.send("!markov goose")
    await lively.settle()
    assert fake.posts[-1].reply_to == command
    fake.set_overwrites(lively.channel, overwrite(BOT_ID, deny=Permission.HISTORY))
    (post,) = await lively.posts_after(lively.send, "!markov goose")
    assert post.reply_to is None and "goose" in post.content.lower()


@pytest.mark.parametrize("form", ["prefix", "slash"])
async def test_only_the_asker_rerolls_and_in_place(lively, fake, form):
    await (lively.ask("!markov goose") if form == "prefix" else lively.slash("markov", words="goose"))
    first = fake.posts[-1]
    (refusal,) = await lively.press(first.id, "Another one", author=POET)
    assert refusal.only_for == POET and not refusal.is_edit
    sources = await lively.ask("!chain sources", reply_to=first.id)
    (second,) = await lively.press(first.id, "Another one")
    assert (second.id, second.is_edit) == (first.id, True)
    assert "goose" in second.content.lower() and second.content != first.content
    assert await lively.ask("!chain sources", reply_to=first.id) != sources


async def test_a_reroll_checks_consent_the_mute_and_the_cooldown_again(lively, fake):
    await lively.restart(commands_per_minute=0.01)
    await lively.ask("!chain mimic on", author=POET)
    await lively.ask(f"!markov <@{POET}>")
    reply = fake.posts[-1].id

    async def refusal():
        (post,) = await lively.press(reply, "Another one")
        return post.content if post.only_for == USER_ID else ""

    await lively.admin("!chain mute")
    assert "muted" in await refusal()
    await lively.admin("!chain unmute")
    await lively.ask("!chain mimic off", author=POET)
    answers = [await refusal() for _ in range(10)]
    assert "mimic on" in answers[0] and "a lot of commands" in answers[-1]


async def test_buttons_hold_no_growing_state(lively, fake):
    await lively.ask("!markov")
    store, offers = lively.bot._connection._view_store, lively.bot.get_cog("Markovcord")._components.state.offers
    assert not store._views and not store._synced_message_views
    offers.expire(offers.timer() + offers.ttl)
    assert "expired" in (await lively.press(fake.posts[-1].id, "Another one"))[0].content


async def test_the_cue_comes_from_a_reply_or_the_apps_menu(lively, fake):
    await lively.ask("!chain mimic on", author=POET)
    cue = lively.send("zorblax printer", author=POET)
    (by_menu,) = await lively.posts_after(fake.apps_menu, lively.channel, lively.send("goose"), "Markov reply")
    assert "goose" in by_menu.content.lower()
    await lively.admin("!chain forget", reply_to=cue)
    answer = await lively.ask("!markov", reply_to=cue)
    assert "printer" in answer.lower() and "zorblax" not in answer
    (by_menu,) = await lively.posts_after(fake.apps_menu, lively.channel, cue, "Who does it sound like?")
    assert by_menu.content.split("\n")[0] == (await lively.ask("!chain who", reply_to=cue)).split("\n")[0]
    assert by_menu.content.startswith("Sounds like: <@")


async def test_starting_with_my_words(lively):
    for prompt in ("the goose...", "the goose …"):
        assert (await lively.ask(f"!markov {prompt}")).lower().startswith("the goose")
    assert "starts like that" in await lively.ask("!markov the zorblax...")
    assert "evil.example" not in await lively.ask("!markov see https://evil.example/x the goose...")


async def test_a_near_miss_is_noted(lively):
    assert (await lively.ask("!markov pritner")).endswith("\n-# I took `pritner` for `printer`")


async def test_a_member_is_named_only_if_the_prompt_names_them(lively):
    lively.fill([f"ask <@{POET}> about the gazebo on {day}" for day in ("monday", "friday", "sunday")], author=USER_ID)
    lively.fill(["the gazebo is on fire again", "who left the gazebo in the rain"])
    for prompt in ["!markov gazebo", "!markov ask", "!markov ask...", "!chain poem gazebo", f"<@{BOT_ID}> ask"] * 2:
        assert str(POET) not in await lively.ask(prompt)
    counts = await lively.ask("!chain next ask")
    assert "`@member`" in counts and str(POET) not in counts


async def test_a_member_who_opted_out_is_never_named(lively):
    lively.fill([f"ask <@{POET}> about the {thing}" for thing in ("goose", "soup", "printer")], author=USER_ID)
    assert str(POET) in await lively.ask(f"!markov ask <@{POET}>")
    await lively.ask("!chain optout", author=POET)
    assert f"ask <@{POET}>" not in await lively.ask(f"!markov ask <@{POET}>")


@pytest.fixture
async def game(scene, fake, monkeypatch):
    """Two players with their own subjects, and a third who has not agreed. The game ends when `finish` is awaited."""
    for member, subject in zip(MEMBERS, ("goose", "soup", "printer"), strict=False):
        scene.fill([text for text in TEXTS if subject in text][:30] + TEXTS[member % 3 : 60 : 3], author=member)
    assert "!chain mimic on" in await scene.ask("!chain guess")
    for member in MEMBERS[:2]:
        await scene.ask("!chain mimic on", author=member)
    sleep, fake.time_is_up = asyncio.sleep, asyncio.Event()
    monkeypatch.setattr(games, "GAME_SECONDS", 31.4)
    monkeypatch.setattr(asyncio, "sleep", lambda delay: fake.time_is_up.wait() if delay == 31.4 else sleep(delay))
    await scene.ask("!chain guess")
    return fake.posts[-1]


async def finish(fake, game):
    fake.time_is_up.set()
    await until(lambda: not fake.components(game.id))
    return fake.bot_messages[game.id]["content"]


async def test_the_guessing_game(scene, fake, game):
    names = [button["label"] for button in fake.components(game.id)]
    assert len(names) == 2 and "made it up" in game.content and "<@" not in game.content
    fake.press(game.id, names[1], author=MEMBERS[2])
    for voter, name in zip(MEMBERS[2:], names, strict=True):
        fake.press(game.id, name, author=voter)
    scene.fill(["!chain guess", "!chain sources"])
    await scene.settle()
    said = {post.content for post in fake.posts if not post.only_for}
    assert {"A game is already on here.", "Not until the game is over."} <= said
    result = await finish(fake, game)
    assert sum(f"voice of <@{member}>" in result for member in MEMBERS[:2]) == 1
    assert "got it (1 of 2)" in result and game.content.split("\n")[1] in result
    assert "made it up" in await scene.ask("!chain guess")


async def test_a_player_who_withdraws_is_not_revealed(scene, fake, game):
    for member in MEMBERS[:2]:
        await scene.ask("!chain mimic off", author=member)
    assert await finish(fake, game) == "That game is off: one of its players has withdrawn."


@pytest.mark.parametrize("event", ["delete", "edit", "delete during a gap"])
async def test_the_result_does_not_repeat_a_sentence_whose_source_was_taken_back(scene, fake, game, event):
    components = scene.bot.get_cog("Markovcord")._components
    source = components.state.sources[scene.channel, game.id][0]
    if event == "delete during a gap":
        fake.delete(scene.channel, source.id, announce=False)
        components.membership.interrupted(scene.guild)
    else:
        take_back(fake, event, scene.channel, source.id)
    await scene.settle()
    assert await finish(fake, game) == "That game is off: some of its text has been deleted or restricted meanwhile."
    assert "already on" not in await scene.ask("!chain guess")


async def test_an_unrelated_delete_leaves_the_result_whole(scene, fake, game):
    await scene.posts_after(fake.delete, scene.channel, scene.send("nothing to see"))
    assert game.content.split("\n")[1] in await finish(fake, game)
