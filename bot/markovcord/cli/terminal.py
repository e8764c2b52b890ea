"""The terminal chat: the bot's own commands, on a scratch model, with no Discord."""

import shutil
import signal
import sys
import time
from collections.abc import AsyncIterator, Callable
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
from markovcord.commands.context import Action, CommandContext, Permission, Refusal, Upload
from markovcord.commands.declaration import hint
from markovcord.commands.state import ChatState
from markovcord.commands.view import Channel, ServerView
from markovcord.commands.wording import SMALL, counted
from markovcord.config import Config
from markovcord.folder import LOCAL
from markovcord.service.core import Service
from markovcord.service.importing import import_file
from wordchain import formats
from wordchain.importing import ImportOptions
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
            learned, how = 0, ImportOptions(mode)
            for path in [path for file in files or [SAMPLE] for path in formats.inputs(file)]:
                learned += (await import_file(service, LOCAL, path, lambda _: CHANNEL, how)).learned
            terminal = Terminal(ChatState(service))
            terminal.welcome(learned, is_sample=not files)
            while (line := terminal.read("> ")) is not None:
                await terminal.hear(line.strip())


class TerminalView(ServerView):
    """A server with one channel, which everyone can read."""

    server, here = LOCAL, Channel(CHANNEL, "chat")

    def channels(self) -> dict[int, Channel]:
        return {CHANNEL: self.here}

    def may_hear(self, channel: int) -> bool:
        return True

    def find_member(self, word: str) -> Author | None:
        if not word.startswith("@") or word in ("@", "@everyone", "@here"):
            return None
        return Terminal.member if word == "@me" else author_named(word[1:])

    def find_channel(self, word: str) -> int | None:
        return CHANNEL if word == "#chat" else None

    def member_label(self, member: Author) -> str:
        return f"@{member}"

    def channel_label(self, channel: int) -> str:
        return "#chat"

    def cite(self, channel: int, message: Message) -> str:
        return f"- {'' if message.author is None else f'@{message.author}: '}{message.text}"


class Terminal(CommandContext):
    """One member with every permission. Where Discord has buttons, they type."""

    channel_or_thread, member = CHANNEL, "you"
    is_private, has_others = True, False

    def __init__(self, state: ChatState) -> None:
        super().__init__(state, TerminalView(state.service))
        state.is_standalone = True
        self.prefix = self.service.config.prefix
        self._again: Action | None = None
        if sys.stdin.isatty():
            with suppress(ImportError):
                import readline  # noqa: F401  Importing it gives input() its history and editing keys.

    def welcome(self, learned: int, *, is_sample: bool) -> None:
        tools = self.service.config.tools_name
        tries = (
            ["markov goose", "markov @otter soup", f"{tools} poem moon"] if is_sample else ["markov", f"{tools} poem"]
        )
        warn(f"Learned {counted(learned, 'message')}{' of a model-written sample chat' if is_sample else ''}.")
        warn(f"Try {', '.join(self.prefix + words for words in [*tries, f'{tools} guess'])} or {self.prefix}help.")
        warn(f"{self.prefix}again gives another sentence. Anything else is learned, and nothing is kept. Ctrl-D ends.")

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
        self.prefix = self.settings.prefix or self.service.config.prefix
        word, _, rest = line.partition(" ")
        name = next((word[len(each) :].lower() for each in (self.prefix, "/") if word.startswith(each)), None)
        if name == "markov":
            await registry.typed_markov(self, rest)
        elif name == self.service.config.tools_name:
            await registry.typed_tool(self, rest)
        elif name == "help":
            await registry.typed_tool(self, f"help {rest}")
        elif name == "again" and self._again:
            await registry.perform(self, self._again)
        elif word.lower().rstrip(":,") == "@markovcord":
            await registry.answer_mention(self, rest)
        elif self.service.policy.is_command(line):
            warn(f"That looks like a command, so I did not learn it. Try {self.prefix}help.")
        elif len(line) > MAX_LENGTH:
            warn(f"A message may have {MAX_LENGTH:,} characters, so I did not learn that.")
        elif line:
            await self._chat(line)

    async def _chat(self, line: str) -> None:
        if self.view.learns_in(self.here):
            self.service.writer.learn(LOCAL, CHANNEL, Message(line, self.member, sent=time.time()))
            await self.service.writer.flush(LOCAL, CHANNEL)
        if generate.may_chime(self.state, self.settings, self.here.location, self.member):
            await generate.chime(self, line)

    def has(self, permission: Permission, channel: int | None = None) -> bool:
        return True

    def record(self, event: str) -> None:
        """Nothing is kept, and nobody else could have done it."""

    async def send(self, text: str, upload: Upload | None = None) -> None:
        for line in text.splitlines():
            show(f"({line.removeprefix(SMALL)})" if line.startswith(SMALL) else line)
        if upload:
            name = Path(upload.name)
            names = (name.with_stem(f"{name.stem}-{n}") if n > 1 else name for n in count(1))
            path = next(path for path in names if not path.exists())
            with path.open("xb") as file:
                shutil.copyfileobj(upload.content, file)
            show(f"Saved {path}.")

    send_privately = send

    async def send_sentence(self, text: str, again: Action) -> None:
        self._again = again
        await self.send(text)

    async def confirm(self, question: str, verb: str, action: Action) -> None:
        await self.send(f"{question} Type yes to go ahead.")
        is_agreed = (self.read("> ") or "").strip().lower() in ("y", "yes")
        await self.send((await action(self) or "") if is_agreed else "Nothing was changed.")

    async def vote(
        self, question: str, choices: list[str], seconds: float, result: Callable[[dict[Author, int]], str]
    ) -> None:
        numbered = "   ".join(f"{number}. {choice}" for number, choice in enumerate(choices, 1))
        await self.send(f"{question}\n{numbered}\n{SMALL}Type a number or a name.")
        typed = (self.read("> ") or "").strip(" @.").casefold()
        picked = [at for at, choice in enumerate(choices) if typed in (str(at + 1), choice.casefold())]
        await self.send(result({self.member: picked[0]} if picked else {}))

    @asynccontextmanager
    async def download(self, file: object) -> AsyncIterator[Path]:
        if file is None:
            raise Refusal(f"Name a file, as in {hint(self, 'import notes.txt')}.")
        yield Path(str(file)).expanduser()

    async def train(self, channels: list[int]) -> None:
        raise Refusal(f"There is no history here. {hint(self, 'import FILE')} learns a file.")
