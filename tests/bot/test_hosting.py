"""What a service manager, a container or a terminal relies on: the health check, signals and the token prompt."""

import asyncio
import os
import signal
import sys
from contextlib import asynccontextmanager

import pytest

from markovcord import heartbeat
from markovcord.exits import Exit
from tests.bot.harness import locked
from tests.bot.processes import PATIENCE, ending
from tests.loopback import TOKEN, until

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGHUP and no pseudo-terminals")


async def test_health_follows_the_connection_and_the_process(site, fake):
    async def assert_health(code, words):
        end = await site.command("health")
        assert end.code == code and words in end.out + end.log

    def is_healthy():
        return heartbeat.states(site.data) == [heartbeat.HEALTHY]

    fake.add_guild()
    await assert_health(Exit.FAILED, "No bot is running")
    bot = await site.run()
    await until(is_healthy)
    await assert_health(0, "connected and writing")
    async with fake.cut_off(resumable=True):
        await until(lambda: not is_healthy())
        await assert_health(Exit.FAILED, "not connected")
    await until(is_healthy)
    bot.kill()
    await ending(bot)
    await assert_health(Exit.FAILED, "No bot is running")

    await until(lambda: not fake.connections)
    bot = await site.run()
    assert (await ending(bot, signal.SIGTERM)).code == 0 and not list(site.data.glob("heartbeat*"))


async def test_a_bot_that_cannot_write_is_not_healthy(scene, impatient):
    scene.expects_errors = True
    await scene.chat(1)
    assert scene.bot.state() == heartbeat.HEALTHY
    with locked(scene.path()):
        scene.send("this has to wait")
        await until(lambda: "unable to write" in scene.bot.state())
    await until(lambda: scene.bot.state() == heartbeat.HEALTHY)


async def test_a_bot_that_hangs_is_not_healthy(tmp_path):
    beating = asyncio.create_task(heartbeat.keep_beating(tmp_path, lambda: heartbeat.HEALTHY))
    await until(lambda: heartbeat.states(tmp_path) == [heartbeat.HEALTHY])
    (path,) = tmp_path.glob("*.txt")
    os.utime(path, (0, path.stat().st_mtime - 100))
    (state,) = heartbeat.states(tmp_path)
    assert state.startswith("silent for")
    beating.cancel()
    await asyncio.wait([beating])


@posix_only
@pytest.mark.parametrize("is_under_nohup", [False, True])
async def test_sighup_closes_it_cleanly_unless_it_is_under_nohup(site, fake, is_under_nohup):
    channel = fake.add_channel(fake.add_guild())
    handler = signal.signal(signal.SIGHUP, signal.SIG_IGN if is_under_nohup else signal.SIG_DFL)
    try:
        bot = await site.run()
    finally:
        signal.signal(signal.SIGHUP, handler)
    fake.send(channel, "last words")
    await fake.drain()
    bot.send_signal(signal.SIGHUP)
    if is_under_nohup:
        assert "1 message" in (await site.ask(channel, "!chain status")).content
        bot.send_signal(signal.SIGTERM)
    assert (await ending(bot)).code == 0
    assert not list(site.data.rglob("*-wal")) and site.stored(channel) == ["last words"]


@asynccontextmanager
async def at_the_prompt(site):
    """`markovcord run` at a terminal with no token set. Gives the process, the keyboard and all that is shown."""
    keyboard, terminal = os.openpty()
    shown, loop = bytearray(), asyncio.get_running_loop()
    loop.add_reader(keyboard, lambda: shown.extend(os.read(keyboard, 4096)))
    try:
        bot = await site.fake.launch(
            *("-m", "markovcord", "run"),
            env={"DISCORD_TOKEN": "", "MARKOVCORD_DATA_DIR": str(site.data)},
            cwd=site.folder,
            start_new_session=True,  # Away from the terminal that the tests run in.
            **dict.fromkeys(["stdin", "stdout", "stderr"], terminal),
        )
        await until(lambda: b"token" in shown, PATIENCE)
        yield bot, keyboard, shown
    finally:
        loop.remove_reader(keyboard)
        os.close(keyboard)
        os.close(terminal)


@posix_only
async def test_at_a_terminal_it_asks_for_the_token_without_showing_it(site, fake):
    async with at_the_prompt(site) as (bot, keyboard, shown):
        os.write(keyboard, f" {TOKEN} \n".encode())
        await fake.wait_connected(PATIENCE)
        await until(lambda: b"Invite the bot" in shown)
        bot.send_signal(signal.SIGTERM)
        assert await bot.wait() == 0 and TOKEN.encode() not in shown


@posix_only
@pytest.mark.parametrize(("keys", "code"), [(b"\n", Exit.NO_TOKEN), (b"\x04", Exit.NO_TOKEN), (None, Exit.INTERRUPTED)])
async def test_the_prompt_can_be_left(site, keys, code):
    async with at_the_prompt(site) as (bot, keyboard, shown):
        if keys:
            os.write(keyboard, keys)
        else:
            bot.send_signal(signal.SIGINT)
        assert await asyncio.wait_for(bot.wait(), PATIENCE) == code and b"Traceback" not in shown
