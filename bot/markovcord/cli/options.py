"""Options that commands share, and the step from them to a running service."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from markovcord.config import Config, load_config
from markovcord.exits import Exit
from markovcord.folder import LOCAL, channel_id
from markovcord.service.core import Service
from wordchain.errors import InputError
from wordchain.message import author_named

if TYPE_CHECKING:
    from markovcord.service.query import Scope

MAX_ID = 2**63 - 1

flag = partial(click.option, is_flag=True)
number = partial(click.option, type=click.IntRange(1), metavar="N", show_default=True)

config = click.option("--config", type=Path, metavar="FILE", help="Default: ./config.yaml, if any.")
data_dir = click.option("--data-dir", type=Path, metavar="DIR", help="Overrides the config's data folder.")
words = click.argument("words", nargs=-1)
order = partial(number, "--order", type=click.IntRange(1, 2), help="How many tokens of context.")
speaking_order = order(type=click.IntRange(1, 3), default=2)
rng_seed = partial(click.option, "--rng-seed", type=int, metavar="N", help="Makes the result repeatable.")
as_json = flag("--json", "as_json", help="Print JSON.")
stdin = flag("--stdin", help="Answer each line of standard input.")
prose = flag("--prose", help="Text files are paragraphs, to be cut into sentences.")
events = flag("--events", help="Each line is a sequence of exact, space-separated events.")

_server = click.option("--server", type=click.IntRange(0, MAX_ID), metavar="ID", help="Default: the local model.")
_channel = click.option("--channel", metavar="ID", help="An id or a name. Default: all.")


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
        where = "" if self.server == LOCAL else f" for server {self.server}"
        if self.channel is not None:
            where += f" in channel {self.named_channel}"
        servers = [str(server) for server in self.service.folder.servers() if server not in (LOCAL, self.server)]
        hint = f"Try --server {' or '.join(servers[:3])}" if servers else "Start with `markovcord learn FILE`"
        raise InputError(f"Nothing has been learned{where} in {self.service.folder.root}. {hint}.")

    def scope(self, member: str | None = None) -> "Scope":
        from markovcord.service.query import Scope  # It loads the making of replies, which few commands need.

        channels = self.existing()
        return Scope(self.server, None, lambda: channels, None if member is None else author_named(member))


def as_command(work: Callable[..., Awaitable[None]]) -> click.Command:
    """Turn a coroutine into a command. Its first parameter says what it is given: a Config, a Service or a Target."""
    wanted = next(iter(inspect.signature(work).parameters.values())).annotation

    async def run(config: Config, options: dict[str, Any]) -> None:
        if wanted is Config:
            return await work(config, **options)
        logging.getLogger("markovcord").addHandler(logging.NullHandler())  # Commands report their own failures.
        async with Service(config) as service:
            if wanted is Service:
                return await work(service, **options)
            return await work(Target(service, options.pop("server"), options.pop("channel")), **options)

    @wraps(work)
    def start(config: Path | None, data_dir: Path | None, **options: Any) -> None:
        before = click.get_current_context().find_root().params  # Those two may also come before the command's name.
        try:
            asyncio.run(run(load_config(config or before["config"], data_dir or before["data_dir"]), options))
        except KeyboardInterrupt:
            raise SystemExit(Exit.INTERRUPTED) from None

    command = click.command(work.__name__.rstrip("_"))(start)
    shared = [_server, _channel, config, data_dir] if wanted is Target else [config, data_dir]
    for add_option in shared:
        add_option(command)
    return command
