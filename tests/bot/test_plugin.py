"""markovcord inside someone else's bot."""

import re
from pathlib import Path
from signal import SIGINT

import discord
import pytest
from discord.ext import commands

import markovcord
from markovcord import Markovcord
from markovcord.config import Config
from markovcord.exits import Failure
from markovcord.plugin import components
from tests.bot.harness import RUMOUR, SECRET
from tests.bot.processes import PATIENCE, ending
from tests.loopback import BOT_ID, USER_ID, until
from tests.sample import TEXTS

MANUAL = Path(__file__).parents[2] / "docs" / "plugin.md"
HOST = Path(__file__).parent / "host" / "bot.py"


async def test_it_loads_reloads_and_unloads_and_leaves_the_host_alone(site, fake):
    channel = fake.add_channel(fake.add_guild())
    host = await site.launch(HOST)
    await fake.wait_connected(PATIENCE)

    async def ask(text):
        return (await site.ask(channel, text)).content

    def chat(start, end):
        for text in TEXTS[start:end]:
            fake.send(channel, text)

    chat(0, 100)
    assert "goose" in (await ask("$markov goose")).lower()
    assert "`$chain optout`" in await ask("$chain help")
    assert [await ask(text) for text in ("$ping", "$nonsense")] == ["pong", "host error: CommandNotFound"]
    assert await ask("$traces") == "cogs listeners connections"
    assert not fake.commands and await ask("$sync") == "Markov reply Who does it sound like? chain markov wave"

    chat(100, 150)
    assert await ask("$extension reload") == "done"
    chat(150, 200)
    fake.slash(channel, "chain status")
    assert "200 messages" in (await fake.next_post(PATIENCE)).content

    chat(200, 250)
    assert await ask("$extension unload") == "done"
    assert site.stored(channel) == TEXTS[:250]
    await until_no_traces(ask)
    assert await ask("$markov") == "host error: CommandNotFound" and await ask("$sync") == "wave"

    chat(250, 300)
    assert await ask("$extension load") == "done"
    await until(lambda: site.stored(channel) == TEXTS[:300])
    chat(300, 310)
    await fake.drain()
    end = await ending(host, SIGINT)
    assert end.code == 0 and "markovcord" not in end.log and site.stored(channel) == TEXTS[:310]


async def until_no_traces(ask):
    """A closed connection's thread takes a moment to end."""
    for _ in range(100):
        if (traces := await ask("$traces")) == "none":
            return
    pytest.fail(traces)


@pytest.mark.parametrize("name", ["markov", "chain"])
@pytest.mark.parametrize("kind", ["prefix", "slash"])
async def test_a_name_that_the_host_has_taken_fails_the_load_cleanly(tmp_path, kind, name):
    async def theirs(_):
        """The host's own."""

    async with commands.Bot("$", intents=discord.Intents.default()) as bot:
        command = (bot if kind == "prefix" else bot.tree).command(name=name)(theirs)
        with pytest.raises(discord.DiscordException, match=name):
            await bot.add_cog(Markovcord(bot, Config(data_dir=tmp_path)))
        assert {*bot.commands, *bot.tree.get_commands()} == {command, bot.get_command("help")}
        assert not any(bot.extra_events.values())


@pytest.fixture
async def hosted(offline):
    """A host that has a `chain` command of its own, and a global check."""

    def make(config):
        bot = commands.Bot("$", intents=discord.Intents(guilds=True, guild_messages=True, message_content=True))
        bot.banned = set()
        bot.add_check(lambda ctx: ctx.author.id not in bot.banned)

        @bot.command(name="chain")
        async def theirs(ctx):
            await ctx.send("pong", allowed_mentions=discord.AllowedMentions.none())

        @bot.event
        async def setup_hook():
            settings = {"tools_name": "babble", "commands_per_minute": 0, "chime_cooldown_seconds": 0}
            await bot.add_cog(Markovcord(bot, data_dir=config.data_dir, **settings))
            await bot.tree.sync()

        return bot

    await offline.start(make=make)
    await offline.chat(300)
    return offline


async def test_unloading_during_a_global_rate_limit_does_not_silence_the_host(hosted, fake, monkeypatch, caplog):
    monkeypatch.setattr(components, "LAST_ANSWERS_SECONDS", 0.01)
    fake.limits.block_all(1)
    hosted.send(f"<@{BOT_ID}> goose")
    await until(lambda: "Global rate limit has been hit" in caplog.text)
    await hosted.bot.remove_cog("Markovcord")
    hosted.send("$chain")
    await until(lambda: any(post.content == "pong" for post in fake.posts))


async def test_it_loads_beside_a_hosts_own_config_file(tmp_path, monkeypatch):
    (tmp_path / "config.yaml").write_text("database: {url: 'sqlite://'}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MARKOVCORD_CONFIG", raising=False)
    monkeypatch.setenv("MARKOVCORD_DATA_DIR", "data")
    async with commands.Bot("$", intents=discord.Intents.default()) as bot:
        await markovcord.setup(bot)
        assert bot.get_command("markov")


async def test_the_tools_can_take_another_name(hosted):
    assert await hosted.ask("$chain") == "pong"
    assert "`$babble optout`" in await hosted.ask("$babble help")
    assert "300 messages" in (await hosted.slash("babble status"))[0].content
    assert "part of another bot" in await hosted.admin("$babble prefix ?")
    assert hosted.stored() == TEXTS[:300]


async def test_only_a_reply_to_its_own_sentence_is_for_it(hosted, fake):
    await hosted.ask("$chain")
    assert await hosted.ask("thanks", reply_to=fake.posts[-1].id) == ""
    await hosted.ask("$markov")
    assert "goose" in (await hosted.ask("goose", reply_to=fake.posts[-1].id)).lower()


async def test_the_hosts_global_checks_apply_to_mentions_and_chiming(hosted):
    await hosted.admin("$babble chime 100")
    assert await hosted.ask(f"<@{BOT_ID}> goose") and await hosted.ask("goose")
    hosted.bot.banned.add(USER_ID)
    assert await hosted.ask(f"<@{BOT_ID}> goose") == await hosted.ask("goose") == ""


@pytest.mark.parametrize("form", ["typed", "slash"])
async def test_the_hosts_checks_apply_to_another_one(hosted, form):
    async def is_not_banned(interaction):
        return interaction.user.id not in hosted.bot.banned

    if form == "slash":
        hosted.bot.tree.interaction_check = is_not_banned
        await hosted.bot.tree.sync()
        (sentence,) = await hosted.slash("markov")
    else:
        (sentence,) = await hosted.posts_after(hosted.send, "$markov")
    (another,) = await hosted.press(sentence.id, "Another one")
    assert another.is_edit
    hosted.bot.banned.add(USER_ID)
    (refusal,) = await hosted.press(sentence.id, "Another one")
    assert not refusal.is_edit and refusal.content == "You can't use that command here."


async def test_say_posts_nothing_and_obeys_the_audience_rule_and_the_blocklist(hosted, fake):
    staff = fake.add_channel(hosted.guild, private=True)
    await hosted.admin("$babble learn on", staff)
    await hosted.admin("$babble block printer")
    hosted.fill([RUMOUR, f"{SECRET} is in the driveway", f"the goose saw {SECRET} on the roof"], staff)
    await hosted.settle()
    posts, cog = len(fake.posts), hosted.bot.get_cog("Markovcord")

    async def say(channel, words):
        return str(await cog.say(hosted.bot.get_channel(channel), words)).lower()

    assert "goose" in await say(hosted.channel, "goose") and "printer" not in await say(hosted.channel, "printer")
    assert SECRET.lower() in await say(staff, SECRET) and SECRET.lower() not in await say(hosted.channel, SECRET)
    assert len(fake.posts) == posts


def test_a_wrong_key_is_named():
    with pytest.raises(Failure, match="Did you mean `data_dir`"):
        Markovcord(None, datadir="data")


async def test_the_manuals_example_runs(site, fake, tmp_path):
    example = re.search(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
    script = tmp_path / "example.py"
    script.write_text(example.replace("intents=intents", "intents=intents, guild_ready_timeout=0.05"), "utf-8")
    channel = fake.add_channel(fake.add_guild())
    await site.launch(script)
    await fake.wait_connected(PATIENCE)
    assert "cloudy" in (await site.ask(channel, "$fortune")).content
    for text in TEXTS[:200]:
        fake.send(channel, text)
    assert "200 messages" in (await site.ask(channel, "$babble status")).content
    assert "goose" in (await site.ask(channel, "$fortune goose")).content.lower()
