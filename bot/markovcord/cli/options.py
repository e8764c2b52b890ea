"""Options that commands share, and the step from them to a running service."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from markovcord.config import Config, load_config
from markovcord.folder import LOCAL, channel_id
from markovcord.service.asking import Scope
from markovcord.service.core import Service
from wordchain.errors import InputError
from wordchain.message import author_named

ConfigFile = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="Default: ./config.yaml, if any.")]
DataDir = Annotated[Path | None, typer.Option("--data-dir", metavar="DIR", help="Overrides the config's data folder.")]
ServerId = Annotated[
    int | None, typer.Option("--server", metavar="ID", min=0, max=2**63 - 1, help="Default: the local model.")
]
ChannelId = Annotated[str | None, typer.Option("--channel", metavar="ID", help="An id or a name. Default: all.")]
Order = Annotated[int, typer.Option(min=1, max=2, help="How many tokens of context.")]
RngSeed = Annotated[int | None, typer.Option(metavar="N", help="Makes the result repeatable.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
FromStdin = Annotated[bool, typer.Option("--stdin", help="Answer each line of standard input.")]
Words = Annotated[list[str] | None, typer.Argument(metavar="[WORDS]...", show_default=False)]
Prose = Annotated[bool, typer.Option("--prose", help="Text files are paragraphs, to be cut into sentences.")]
Events = Annotated[bool, typer.Option("--events", help="Each line is a sequence of exact, space-separated events.")]


@dataclass(frozen=True)
class Target:
    """The model that `--server` and `--channel` name."""

    service: Service
    named_server: int | None
    named_channel: str | None

    @property
    def server(self) -> int:
        return LOCAL if self.named_server is None else self.named_server

    @property
    def channel(self) -> int | None:
        return None if self.named_channel is None else channel_id(self.named_channel)

    def channels(self) -> list[int]:
        """Those of them that have a store."""
        return [id for id in self.service.folder.channels(self.server) if self.channel in (None, id)]

    def existing(self) -> list[int]:
        if channels := self.channels():
            return channels
        where = f" for server {self.server}" * (self.server != LOCAL)
        where += f" in channel {self.named_channel}" * (self.channel is not None)
        servers = [str(server) for server in self.service.folder.servers() if server not in (LOCAL, self.server)]
        hint = f"Try --server {' or '.join(servers[:3])}" if servers else "Start with `markovcord learn FILE`"
        raise InputError(f"Nothing has been learned{where} in {self.service.folder.root}. {hint}.")

    def scope(self, member: str | None = None) -> Scope:
        channels = self.existing()
        return Scope(self.server, None, lambda: channels, None if member is None else author_named(member))


def _version(is_asked: bool) -> None:
    if is_asked:
        from importlib import metadata

        print(metadata.version("markovcord"))
        raise typer.Exit


def before_command(
    context: typer.Context,
    config: ConfigFile = None,
    data_dir: DataDir = None,
    version: Annotated[bool, typer.Option("--version", callback=_version, is_eager=True, help="Print it.")] = False,
) -> None:
    context.obj = config, data_dir


def _shared(
    context: typer.Context,
    server: ServerId = None,
    channel: ChannelId = None,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Its signature is added to every command's."""


def as_command(command: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    """Turn a coroutine into a command. Its first parameter says what it is given: a Config, a Service or a Target."""
    first, *own = inspect.signature(command).parameters.values()
    shared = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in inspect.signature(_shared).parameters.items()
        if first.annotation is Target or name not in ("server", "channel")
    ]

    async def run(config: Config, options: dict[str, Any]) -> None:
        if first.annotation is Config:
            return await command(config, **options)
        logging.getLogger("markovcord").addHandler(logging.NullHandler())  # Commands report their own failures.
        async with Service(config) as service:
            if first.annotation is Service:
                return await command(service, **options)
            return await command(Target(service, options.pop("server"), options.pop("channel")), **options)

    @wraps(command, assigned=("__name__", "__doc__"))
    def wrapper(context: typer.Context, config: Path | None, data_dir: Path | None, **options: Any) -> None:
        asyncio.run(run(load_config(config or context.obj[0], data_dir or context.obj[1]), options))

    wrapper.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
    return wrapper
