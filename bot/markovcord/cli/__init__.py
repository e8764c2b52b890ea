"""The command line. Results go to standard output; progress and errors go to standard error."""

import sys
from collections.abc import Awaitable, Callable

import click

from markovcord.cli import bot, data, learning, options, query, terminal
from markovcord.cli.console import warn
from markovcord.exits import Exit, Failure
from wordchain.errors import WordchainError


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InOrder, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@options.config
@options.data_dir
@click.version_option(package_name="markovcord", message="%(version)s")
def app(**_: object) -> None:
    """A Discord bot that learns word chains, and the tools for its models."""


_COMMANDS: list[Callable[..., Awaitable[None]]] = [
    *(bot.run, terminal.chat, learning.learn),
    *(query.say, query.poem, query.next_, query.odds, query.who, query.graph, learning.evaluate),
    *(data.stats, data.export, data.forget, data.backup, data.check, bot.doctor, bot.health),
]
for work in _COMMANDS:
    app.add_command(options.as_command(work))


def run_command(arguments: list[str]) -> None:
    """Always ends in SystemExit."""
    try:
        app(arguments, prog_name="markovcord")
    except WordchainError as error:
        warn(f"markovcord: {error}")
        sys.exit(error.code if isinstance(error, Failure) else Exit.FAILED)
    except OSError as error:
        warn(f"markovcord: {error.filename or 'output'}: {error.strerror}")
        sys.exit(Exit.FAILED)
