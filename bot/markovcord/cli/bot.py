"""The commands that run the bot and check on it."""

import logging
import os
import re
import shutil
import signal
import sys
from getpass import getpass
from tempfile import TemporaryFile

import click

from markovcord.cli import options
from markovcord.cli.console import show
from markovcord.config import Config
from markovcord.exits import Exit, Failure
from markovcord.folder import DataFolder
from wordchain.storage.schema import reporting


@click.option("--shards", metavar="IDS", help="This process's shards, as in 0,1 or 0-3.")
@options.number("--shard-count", help="Shards in all. Default: Discord's advice.")
async def run(config: Config, shards: str | None, shard_count: int | None) -> None:
    """Run the bot. The token comes from DISCORD_TOKEN, or is asked for."""
    ids, token = _shard_ids(shards, shard_count), _token()
    from markovcord.plugin.standalone import serve

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("markovcord").setLevel(config.log_level.upper())
    # The libraries stay at warnings, since their debug logs hold messages. The bot has no use for voice.
    logging.getLogger("discord.client").addFilter(lambda record: "voice will NOT" not in record.getMessage())
    # A write gives up the GIL hundreds of times, and beside a busy event loop it waits this long to get it back.
    sys.setswitchinterval(0.0001)
    await serve(config, token, ids, shard_count)


async def doctor(config: Config) -> None:
    """Test the set-up: config, data folder, token and intent."""
    show("Config: fine.")
    folder = DataFolder(config.data_dir)
    folder.prepare()
    with reporting(folder.root), TemporaryFile(dir=folder.root):
        free = shutil.disk_usage(folder.root).free
    show(f"Data folder: {folder.root} is writable, with {free / 1e9:,.1f} GB free.")
    if os.name == "posix" and folder.root.stat().st_mode & 0o077:
        show("  Other users can see which servers it holds. `chmod 700` on it stops that.")
    token = _token()
    from markovcord.plugin.standalone import examine

    logging.getLogger("discord").setLevel(logging.ERROR)
    show(f"Token and Message Content intent: fine.\nInvite the bot: {await examine(token)}")


async def health(config: Config) -> None:
    """Succeed only if the bot on this data folder is connected and writing."""
    from markovcord import heartbeat

    if not (states := heartbeat.states(config.data_dir)):
        raise Failure(Exit.FAILED, f"No bot is running on {config.data_dir}, or it cannot write there.")
    for state in states:
        if state != heartbeat.HEALTHY:
            raise Failure(Exit.FAILED, f"The bot is {state}.")
    show(f"The bot is {heartbeat.HEALTHY}.")


def _token() -> str:
    given = os.environ.get("DISCORD_TOKEN", "").strip() or _ask_for_token()
    token = given.strip().strip("\"'").removeprefix("Bot ")
    if not token:
        raise Failure(
            Exit.NO_TOKEN,
            "DISCORD_TOKEN is not set. Set it to the token under Bot at https://discord.com/developers/applications.",
        )
    if not re.fullmatch(r"[!-~]+", token):
        raise Failure(Exit.BAD_TOKEN, "That is more than a token. Copy it again, with nothing around it.")
    return token


def _ask_for_token() -> str:
    """Empty unless somebody is at a terminal to answer."""
    try:
        os.get_terminal_size(sys.stderr.fileno())  # On Windows, `isatty` is also true of NUL.
    except (AttributeError, OSError):
        return ""
    if not (sys.stdin and sys.stdin.isatty()):
        return ""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's would wait for the prompt to end.
    try:
        return getpass("Paste the bot's token and press Enter. It is not shown or saved: ")
    except EOFError:
        return ""
    finally:
        signal.signal(signal.SIGINT, handler)


def _shard_ids(text: str | None, count: int | None) -> list[int] | None:
    if text is None:
        return None
    if count is None:
        raise Failure(Exit.USAGE, "--shards needs --shard-count, the number of shards in all processes.")
    ids: set[int] = set()
    for part in text.split(","):
        found = re.fullmatch(r"\s*(\d{1,6})(?:-(\d{1,6}))?\s*", part)
        if not found or not int(found[1]) <= int(found[2] or found[1]) < count:
            raise Failure(Exit.USAGE, f"--shards takes numbers from 0 to {count - 1}, as in 0,1 or 0-3.")
        ids.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return sorted(ids)
