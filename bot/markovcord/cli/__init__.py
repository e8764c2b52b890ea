"""The command line. Results go to standard output; progress and errors go to standard error."""

import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module

import click

from markovcord.cli import options
from markovcord.cli.console import warn
from markovcord.exits import Exit, Failure
from wordchain.errors import WordchainError

_MODULES = {
    "run": "bot",
    "chat": "terminal",
    "learn": "learning",
    **dict.fromkeys(["say", "poem", "next", "odds", "who", "graph"], "query"),
    "evaluate": "learning",
    **dict.fromkeys(["stats", "export", "forget", "backup", "check"], "data"),
    **dict.fromkeys(["doctor", "health"], "bot"),
}
"""Where each command's function is, in the order of the help."""


@cache
def _command(name: str) -> click.Command:
    module = vars(import_module(f"{__name__}.{_MODULES[name]}"))
    return options.as_command(module.get(name) or module[f"{name}_"])


class _Commands(Mapping[str, click.Command]):
    """Imports a command's module only when that command is wanted, so that the program starts sooner."""

    def __getitem__(self, name: str) -> click.Command:
        return _command(name)

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrder,
    commands=_Commands(),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@options.config
@options.data_dir
@click.version_option(package_name="markovcord", message="%(version)s")
def app(**_: object) -> None:
    """A Discord bot that learns word chains, and the tools for its models."""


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
