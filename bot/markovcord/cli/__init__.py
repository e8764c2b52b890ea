"""The command line. Results go to standard output; progress and errors go to standard error."""

import sys

import typer

from markovcord.cli import asking, bot, data, learning, options, terminal
from markovcord.cli.console import warn
from markovcord.exits import Exit, Failure
from wordchain.errors import WordchainError

app = typer.Typer(
    help="A Discord bot that learns word chains, and the tools for its models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback()(options.before_command)

for command in (
    *(bot.run, terminal.chat, learning.learn, asking.say, asking.poem, asking.next_, asking.odds, asking.who),
    *(asking.graph, learning.evaluate, data.stats, data.export, data.forget, data.backup, data.check, bot.doctor),
):
    app.command(command.__name__.rstrip("_"))(options.as_command(command))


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
