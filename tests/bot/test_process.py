"""`markovcord run` and `doctor` as an operator starts them."""

import asyncio
import json
import sys
from itertools import product
from pathlib import Path
from signal import SIGINT, SIGTERM

import markovify
import pytest

from benchmarks import faults
from markovcord.exits import Exit
from markovcord.plugin.standalone import Bot
from tests.bot.harness import MEMBERS, RUMOUR, SECRET, exported, settings
from tests.bot.processes import PATIENCE, ending
from tests.loopback import OWNER_ID, until
from tests.sample import TEXTS


async def test_it_learns_answers_restarts_and_exports(site, fake):
    (site.folder / "config.yaml").write_text("log_level: debug")
    guild = fake.add_guild()
    channels = [fake.add_channel(guild) for _ in range(3)]
    for number in (SIGTERM, SIGINT):
        bot = await site.run()
        for n, text in enumerate(TEXTS if number == SIGTERM else []):
            fake.send(channels[n % 3], text, author=MEMBERS[n % 4])
        sentence = (await site.ask(channels[0], "!markov goose")).content
        assert "goose" in sentence.lower() and sentence not in TEXTS
        if number == SIGINT:
            async with asyncio.timeout(PATIENCE):
                while not (answer := await site.ask(channels[0], "!chain export", author=OWNER_ID)).files:
                    assert "rechecking the history" in answer.content
                    await asyncio.sleep(0.5)
            (blob,) = answer.files.values()
        fake.send(channels[2], f"{RUMOUR} {number.name}")
        await fake.drain()
        end = await ending(bot, number)
        assert end.code == 0 and "Invite the bot: https://discord.com/oauth2/authorize" in end.out
        assert SECRET not in end.log and "goose" not in end.log and "WARNING" not in end.log
        assert not list(site.data.rglob("*-wal")) and site.stored(channels[2])[-1] == f"{RUMOUR} {number.name}"
    assert [site.stored(channel)[:332] for channel in channels] == [TEXTS[n::3] for n in range(3)]
    assert exported(blob).keys() == set(channels)
    assert all(markovify.Text.from_json(table).make_sentence() for table in exported(blob).values())


@pytest.mark.parametrize("command", ["run", "doctor"])
@pytest.mark.parametrize(
    ("env", "code", "fix"),
    [
        ({"DISCORD_TOKEN": ""}, Exit.NO_TOKEN, "DISCORD_TOKEN is not set"),
        ({"DISCORD_TOKEN": "stale-token"}, Exit.BAD_TOKEN, "Reset it"),
        ({}, Exit.NO_INTENT, "Privileged Gateway Intents"),
    ],
)
async def test_a_bad_set_up_gives_one_line_and_its_own_exit_code(site, fake, command, env, code, fix):
    fake.message_content = False
    end = await ending(await site.launch("-m", "markovcord", command, **env))
    (line,) = end.log.splitlines()
    assert end.code == code and fix in line and "stale-token" not in line


async def test_doctor_passes_a_good_set_up_without_opening_a_session(site, fake):
    end = await ending(await site.launch("-m", "markovcord", "doctor"))
    assert (end.code, end.log) == (0, "") and str(site.data) in end.out and "Invite the bot" in end.out
    assert not fake.identified


async def test_other_refusals_to_start(site):
    (site.folder / "file").touch()
    (site.folder / "typo.yaml").write_text("prefx: x")
    for options, code, fix in [
        (["--shards", "0"], Exit.USAGE, "needs --shard-count"),
        (["--shards", "1-2", "--shard-count", "2"], Exit.USAGE, "from 0 to 1"),
        (["--config", "typo.yaml"], Exit.BAD_CONFIG, "`prefix`"),
        (["--data-dir", "file/data"], Exit.FAILED, str(Path("file/data"))),
    ]:
        end = await ending(await site.launch("-m", "markovcord", "run", *options))
        assert end.code == code and fix in end.log


async def test_a_token_that_is_reset_while_it_runs(site, fake):
    channel = fake.add_channel(fake.add_guild())
    bot = await site.run()
    fake.send(channel, "last words")
    await fake.drain()
    await fake.disconnect(4004)
    assert (await ending(bot)).code == Exit.BAD_TOKEN and site.stored(channel) == ["last words"]


async def test_two_shard_processes_each_hold_their_own_servers(site, fake):
    fake.shards = 2
    channels = [fake.add_channel(fake.add_guild(id=(1000 + n) << 22)) for n in range(4)]
    options = [("--shards", n, "--shard-count", 2, "--data-dir", f"shard{n}") for n in range(2)]
    bots = await asyncio.gather(*(site.run(*each) for each in options))
    for channel in channels:
        for text in TEXTS[:100]:
            fake.send(channel, text)
        assert "100 messages" in (await site.ask(channel, "!chain status")).content
    assert [(await ending(bot, SIGTERM)).code for bot in bots] == [0, 0]
    for n in range(2):
        assert {int(path.stem) for path in (site.folder / f"shard{n}").rglob("*.sqlite3")} == set(channels[n::2])
    assert len(fake.posts) == 4 and sum(line.startswith("PUT") for line in fake.requests) == 1


async def test_a_shard_leaves_other_shards_folders_alone(scene, fake):
    await scene.chat(3)
    await scene.stop()
    await scene.start(make=lambda config: Bot(config, [1 - (scene.guild >> 22) % 2], 2))
    assert scene.settings()["removed_at"] is None


async def test_the_bot_sees_what_the_command_line_does(site, fake):
    channel = fake.add_channel(guild := fake.add_guild())
    where = "--server", guild, "--channel", channel
    (site.folder / "notes.txt").write_text("\n".join(TEXTS[:100]), "utf-8")
    bot = await site.run()

    async def status():
        return (await site.ask(channel, "!chain status")).content

    fake.send(channel, RUMOUR)
    assert "1 message " in await status()
    assert (await site.command("learn", "notes.txt", *where)).code == 0
    assert "101 messages" in await status()
    assert (await site.command("forget", "--server", guild, "--member", MEMBERS[0], "--optout")).code == 0
    fake.send(channel, RUMOUR)
    assert "100 messages" in await status()
    assert not any(SECRET.encode() in path.read_bytes() for path in site.data.glob("*/*"))
    end = await site.command("forget", "--yes", *where)
    if sys.platform == "win32":  # It cannot delete a file that the bot has open, so the bot finishes the erasure.
        assert "not complete" in end.log
        await until(lambda: not settings(site.data / str(guild))["erasures"])
    else:
        assert end.code == 0
    assert "0 messages" in await status()
    fake.send(channel, "a fresh start", author=MEMBERS[1])
    assert "1 message " in await status()
    assert json.loads((await site.command("stats", "--json", *where)).out)["messages"] == 1
    assert "ERROR" not in (await ending(bot, SIGTERM)).log and site.stored(channel) == ["a fresh start"]


async def test_a_backup_taken_under_load_can_be_restored(site, fake):
    channels = [fake.add_channel(guild) for guild in [fake.add_guild()] * 2]
    bot = await site.run()
    await site.ask(channels[0], "!chain optout", author=MEMBERS[3])
    async with faults.Chatter(fake, channels) as chatter:
        await until(lambda: all(map(site.stored, channels)))
        assert (await site.command("backup", "copy")).code == 0
    await ending(bot, SIGTERM)
    site.data = site.folder / "copy"
    assert (await site.command("check")).code == 0
    assert all(site.stored(id) and site.stored(id) == chatter.said[id][: len(site.stored(id))] for id in channels)
    await site.run()
    await until(lambda: {id: site.stored(id) for id in channels} == chatter.said)
    assert "You have opted out" in (await site.ask(channels[0], "!chain status", author=MEMBERS[3])).content


async def test_kill_9_damages_nothing_and_catching_up_restores_the_rest(tmp_path):
    kills = await faults.kill_repeatedly(tmp_path, 2, longest_run=0.5)
    assert (kills.failed_checks, kills.holes, kills.is_whole_at_last) == (0, 0, True)


async def test_a_flood_in_more_channels_than_may_be_open_is_all_learned(site, fake):
    guild = fake.add_guild()
    channels = [fake.add_channel(guild) for _ in range(100)]
    bot = await site.run()
    for text, channel in product(TEXTS[:25], channels):
        fake.send(channel, text)
    assert "goose" in (await site.ask(channels[-1], "!markov goose")).content.lower()
    assert (await ending(bot, SIGTERM)).code == 0
    assert [site.stored(channel) for channel in channels] == [TEXTS[:25]] * len(channels)
