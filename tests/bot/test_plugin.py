"""markovcord inside someone else's bot."""

from pathlib import Path
from signal import SIGINT

import discord
import pytest
from discord.ext import commands

from markovcord.config import Config
from markovcord.plugin.cog import Markovcord
from tests.bot.processes import PATIENCE, ending
from tests.loopback import until
from tests.sample import TEXTS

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
    assert not fake.commands and await ask("$sync") == "chain markov wave"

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
