"""The bot in the test's own process, and plain ways to look at what it did."""

import asyncio
import json
import sqlite3
import sys
import time
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from markovcord.config import Config
from markovcord.plugin import components, history, recheck
from markovcord.plugin.standalone import Bot
from markovcord.service import writer
from tests.loopback import OWNER_ID, TOKEN, USER_ID, until
from tests.sample import TEXTS

MEMBERS = [USER_ID + n for n in range(4)]
SECRET = "Quillon"
RUMOUR = f"we ban {SECRET} on friday"

# How tasks' names begin.
_HANDLERS = (
    "discord.py: on_",
    "CommandTree-invoker",
    "discord-ui-view-dispatch",
    "discord-ui-dynamic-item",
    "markovcord: answer",
    "markovcord: chime in",
)
_BACKGROUND = "markovcord: "


def stored(path: Path) -> list[str]:
    """A store's messages in the order they were sent, read with none of the product's code."""
    if not path.exists():
        return []
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=30)) as db:
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            return []
        return [text for (text,) in db.execute("SELECT text FROM messages WHERE text != '' ORDER BY id, seq")]


def settings(folder: Path) -> dict:
    for _ in range(100):
        with suppress(PermissionError):  # On Windows, while the bot replaces the file.
            return json.loads((folder / "settings.json").read_text("utf-8"))
        time.sleep(0.01)
    raise PermissionError(folder)


def exported(blob: bytes) -> dict[int, str]:
    """Each channel's count table, as JSON."""
    with ZipFile(BytesIO(blob)) as archive:
        names = [name for name in archive.namelist() if name != "manifest.json"]
        return {int(name.removesuffix(".json")): archive.read(name).decode() for name in names}


def chat_log(*rows: dict) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


@contextmanager
def locked(path: Path):
    with closing(sqlite3.connect(path, isolation_level=None, timeout=30)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


def take_back(fake, event: str, channel_or_thread: int, id: int) -> None:
    """Edit the message, delete its thread or, for any other event, delete the message."""
    match event:
        case "edit":
            fake.edit(channel_or_thread, id, "never mind")
        case "thread":
            fake.delete_channel(channel_or_thread)
        case _:
            fake.delete(channel_or_thread, id)


def shorten_waits(assign) -> None:
    """`assign` is `setattr`, or pytest's version of it."""
    assign(components, "CHORE_SECONDS", 0.05)
    assign(history, "REQUEST_WINDOW", 0)
    assign(recheck, "PAGE_SECONDS", 0)
    assign(recheck, "ROUND_SECONDS", 0.005)
    assign(writer, "RETRY_DELAY", 0.05)


def _is_running(kinds: tuple[str, ...], but: str | None = None) -> bool:
    names = [task.get_name() for task in asyncio.all_tasks()]
    return any(name.startswith(kinds) and not (but and but in name) for name in names)


class Runner:
    """Starts and stops the bot in this process, and tells when it is idle."""

    def __init__(self, data: Path) -> None:
        self.data, self.bot = data, None

    async def start(self, *, make=None, **config) -> None:
        config = Config(data_dir=self.data, **{"commands_per_minute": 0} | config)
        self.bot = make(config) if make else Bot(config, None, None)
        self.bot._connection.guild_ready_timeout = 0.05
        self.bot.before_identify_hook = lambda *_, **__: asyncio.sleep(0)
        await self.bot.login(TOKEN)
        self._running = asyncio.create_task(self.bot.connect())
        await self.bot.wait_until_ready()

    async def stop(self) -> None:
        if bot := self.bot:
            self.bot = None
            await bot.close()
            await self._running

    @property
    def service(self):
        return self.bot.get_cog("Markovcord").service

    @property
    def rechecker(self):
        return self.bot.get_cog("Markovcord")._components.rechecker

    async def handle_events(self) -> None:
        """Wait for the listeners and commands that have started."""
        await until(lambda: not _is_running(_HANDLERS))

    async def finish_tasks(self, but: str | None = None) -> None:
        """Wait for those, for background tasks other than the endless chores, and for the commit."""
        await until(lambda: not _is_running((*_HANDLERS, _BACKGROUND), but))
        for guild in self.bot.guilds:
            await self.service.writer.flush(guild.id)

    async def finish_work(self) -> None:
        """Wait for the recheck too."""
        await self.finish_tasks()
        await until(lambda: self.rechecker.is_idle)
        await self.finish_tasks()


class Scene(Runner):
    """One server with one channel, as its members and its operator see it."""

    def __init__(self, fake, data: Path) -> None:
        super().__init__(data)
        self.fake = fake
        self.guild = fake.add_guild()
        self.channel = fake.add_channel(self.guild)
        self.expects_errors = False

    # The bot

    async def start(self, *, wait: bool = True, **options) -> None:
        await super().start(**options)
        if wait:
            await self.settle()

    async def stop(self) -> None:
        await super().stop()
        await until(lambda: not self.fake.connections)

    async def restart(self, **config) -> None:
        await self.stop()
        await self.start(**config)

    @asynccontextmanager
    async def downtime(self):
        await self.stop()
        yield
        await self.start()

    async def settle(self, *, but: str | None = None) -> None:
        """Wait until the bot has dealt with everything so far, `but` for work of that name, and has committed it."""
        await self.fake.drain()
        await self.finish_tasks(but)

    @asynccontextmanager
    async def holding(self, request: str, *, skip: int = 0):
        """Hold back the answers to matching requests. Gives an event that is set once one is waiting."""
        is_waiting, is_released = asyncio.Event(), asyncio.Event()

        async def intercept(line, response):
            nonlocal skip
            if request in line and (skip := skip - 1) < 0:
                is_waiting.set()
                await is_released.wait()
            return response

        self.fake.intercept = intercept
        try:
            yield is_waiting
        finally:
            self.fake.intercept = None
            is_released.set()

    # Members

    def send(self, text: str, channel: int | None = None, **fields) -> int:
        return self.fake.send(channel or self.channel, text, **fields)

    def fill(self, texts: list[str], channel: int | None = None, **fields) -> list[int]:
        return [self.send(text, channel, **{"author": MEMBERS[n % 4]} | fields) for n, text in enumerate(texts)]

    async def chat(self, count: int, channel: int | None = None) -> list[int]:
        ids = self.fill(TEXTS[:count], channel)
        await self.settle()
        return ids

    async def posts_after(self, action, *args, but: str | None = None, **options) -> list:
        before = len(self.fake.posts)
        action(*args, **options)
        await self.settle(but=but)
        return self.fake.posts[before:]

    async def ask(self, text: str, channel: int | None = None, **options) -> str:
        """All that the bot says in answer to a message."""
        return "\n".join(post.content for post in await self.posts_after(self.send, text, channel, **options))

    async def admin(self, text: str, channel: int | None = None, **options) -> str:
        return await self.ask(text, channel, author=OWNER_ID, **options)

    async def slash(self, command: str, where: int | None = None, **options) -> list:
        return await self.posts_after(self.fake.slash, where or self.channel, command, **options)

    async def press(self, message: int, label: str, **options) -> list:
        return await self.posts_after(self.fake.press, message, label, **options)

    async def forget(self, target: str, reply_to: int | None = None, **options) -> str:
        await self.admin(f"!chain forget {target}", reply_to=reply_to, **options)
        question = [post for post in self.fake.posts if post.payload.get("components")][-1]
        posts = await self.press(question.id, "Erase", author=OWNER_ID, **options)
        return posts[-1].content

    async def export(self, author: int = OWNER_ID) -> dict[int, str]:
        (post,) = await self.slash("chain export", author=author)
        (blob,) = post.files.values()
        return exported(blob)

    # Files

    def path(self, channel: int | None = None) -> Path:
        return self.data / str(self.guild) / f"{channel or self.channel}.sqlite3"

    def stored(self, channel: int | None = None) -> list[str]:
        return stored(self.path(channel))

    def settings(self) -> dict:
        return settings(self.data / str(self.guild))

    async def is_gone(self, word: str = SECRET) -> bool:
        """Wait until no file under the data folder holds the word."""
        await self.settle()
        # Closing a file drops all of this process's locks on it, the bot's too, so another process has to look.
        async with asyncio.timeout(30):
            while await _holds(self.data, word):
                await asyncio.sleep(0.02)
        return True

    async def is_on_disk(self, word: str = SECRET) -> bool:
        await self.settle()
        return await _holds(self.data, word)

    def history_requests(self, since: int = 0) -> list[str]:
        return [line for line in self.fake.requests[since:] if line.startswith("GET /channels")]


_SEARCH = """
import os, sys
paths = [os.path.join(folder, name) for folder, _, names in os.walk(sys.argv[1]) for name in names]
print(any(sys.argv[2].lower().encode() in open(path, "rb").read().lower() for path in paths))
"""


async def _holds(folder: Path, word: str) -> bool:
    """A file that vanishes during the search counts as holding the word."""
    search = await asyncio.create_subprocess_exec(sys.executable, "-IS", "-c", _SEARCH, folder, word, stdout=PIPE)
    return (await search.communicate())[0].strip() != b"False"
