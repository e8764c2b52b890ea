"""The terminal chat: the bot's own commands, on a scratch model, with no Discord."""

import shutil
import signal
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import click

from markovcord.cli import options
from markovcord.cli.console import show, warn
from markovcord.cli.learning import reading_mode
from markovcord.commands import generate, registry
from markovcord.commands.context import CommandContext, Refusal, Upload
from markovcord.commands.state import ChatState
from markovcord.commands.wording import SMALL, counted
from markovcord.config import Config
from markovcord.folder import LOCAL
from markovcord.service.core import Service
from markovcord.service.importing import import_file
from wordchain import formats
from wordchain.message import Author, Message, author_named
from wordchain.text.cleaning import MAX_LENGTH

SAMPLE = Path(__file__).parents[1] / "sample.jsonl"
CHANNEL = 1


@click.argument("files", nargs=-1, type=Path)
@options.prose
@options.events
@options.rng_seed()
async def chat(config: Config, files: tuple[Path, ...], prose: bool, events: bool, rng_seed: int | None) -> None:
    """Try the bot in the terminal, with no token. It learns the files, or else a sample, and keeps nothing."""
    mode = reading_mode(prose, events) if files else "lines"
    with TemporaryDirectory(prefix="markovcord-") as folder:
        config = replace(
            config, data_dir=Path(folder), imitation="everyone", commands_per_minute=0, retention_days=None
        )
        async with Service(config, Random(rng_seed)) as service:
            learned = 0
            for path in [path for file in files or [SAMPLE] for path in formats.inputs(file)]:
                learned += (await import_file(service, LOCAL, path, lambda _: CHANNEL, mode)).learned
            place = Terminal(ChatState(service))
            place.welcome(learned, is_sample=not files)
            while (line := place.read("> ")) is not None:
                await place.hear(line.strip())


class Terminal(CommandContext):
    server, channel, room, member = LOCAL, CHANNEL, CHANNEL, "you"
    is_admin, has_others = True, False

    def __init__(self, state: ChatState) -> None:
        super().__init__(state)
        self.prefix = self.service.config.prefix
        if sys.stdin.isatty():
            with suppress(ImportError):
                import readline  # noqa: F401  Importing it gives input() its history and editing keys.

    def welcome(self, learned: int, *, is_sample: bool) -> None:
        tries = ["markov goose", "markov @otter soup", "chain poem moon"] if is_sample else ["markov", "chain poem"]
        warn(f"Learned {counted(learned, 'message')}{' of a model-written sample chat' * is_sample}.")
        warn(f"Try {', '.join(self.prefix + words for words in tries)} or {self.prefix}chain help.")
        warn("Anything else you type is learned, and nothing is kept. Ctrl-D ends.")

    def read(self, prompt: str) -> str | None:
        """Nothing else needs the event loop meanwhile, so this just blocks."""
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            return input(prompt if sys.stdin.isatty() else "")
        except (EOFError, KeyboardInterrupt):
            return None
        finally:
            signal.signal(signal.SIGINT, previous)

    async def hear(self, line: str) -> None:
        word, _, rest = line.partition(" ")
        if word.lower() in (self.prefix + "markov", "/markov"):
            await registry.markov(self, rest)
        elif word.lower() in (self.prefix + "chain", "/chain"):
            await registry.chain(self, rest)
        elif word.lower().rstrip(":,") == "@markovcord":
            await registry.perform(self, generate.converse, rest)
        elif self.service.policy.is_command(line):
            warn(f"That looks like a command, so I did not learn it. Try {self.prefix}chain help.")
        elif len(line) > MAX_LENGTH:
            warn(f"A message may have {MAX_LENGTH:,} characters, so I did not learn that.")
        elif line and self.learns_in(CHANNEL):
            self.service.writer.learn(LOCAL, CHANNEL, Message(line, self.member, sent=time.time()))
            await self.service.writer.flush(LOCAL, CHANNEL)
            if generate.may_chime(self.state, self.settings, CHANNEL, self.member):
                await generate.chime(self, line)

    def may_hear(self, channel: int) -> bool:
        return True

    sees = is_open = may_hear

    def readable(self) -> dict[int, str]:
        return {CHANNEL: "chat"}

    def obstacles(self) -> list[str]:
        return []

    def find_member(self, word: str) -> Author | None:
        if not word.startswith("@") or word in ("@", "@everyone", "@here"):
            return None
        return self.member if word == "@me" else author_named(word[1:])

    def find_channel(self, word: str) -> int | None:
        return CHANNEL if word == "#chat" else None

    def member_label(self, member: Author) -> str:
        return f"@{member}"

    def channel_label(self, channel: int) -> str:
        return "#chat"

    def cite(self, channel: int, message: Message) -> str:
        return f"- {'' if message.author is None else f'@{message.author}: '}{message.text}"

    async def send(self, text: str, upload: Upload | None = None) -> None:
        if text:
            show(
                "\n".join(
                    f"({line.removeprefix(SMALL)})" if line.startswith(SMALL) else line for line in text.split("\n")
                )
            )
        if upload:
            name = Path(upload.name)
            names = (name.with_stem(f"{name.stem}-{n}") if n > 1 else name for n in count(1))
            path = next(path for path in names if not path.exists())
            with path.open("xb") as file:
                shutil.copyfileobj(upload.content, file)
            show(f"Saved {path}.")

    send_privately = send

    async def confirm(self, question: str, action: Callable[[], Awaitable[str]]) -> None:
        show(f"{question} Type yes to go ahead.")
        is_agreed = (self.read("> ") or "").strip().lower() in ("y", "yes")
        show(await action() if is_agreed else "Nothing was erased.")

    @asynccontextmanager
    async def attachment(self, word: str) -> AsyncIterator[Path]:
        if not word:
            raise Refusal(f"Name a file, as in `{self.prefix}chain import notes.txt`.")
        yield Path(word).expanduser()

    async def learning_changed(self, channels: list[int]) -> None:
        """There is no downtime here to catch up on."""

    async def train(self, channels: list[int]) -> None:
        raise Refusal(f"There is no history here. `{self.prefix}chain import FILE` learns a file.")

    async def stop_training(self) -> bool:
        return False
