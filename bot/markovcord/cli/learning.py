"""Commands that read files."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from random import Random

import click

from markovcord.cli import options
from markovcord.cli.console import show, show_json, table, warn
from markovcord.cli.options import Target
from markovcord.commands.wording import counted, percent
from markovcord.exits import Exit
from markovcord.folder import LOCAL, channel_id
from markovcord.service.exporting import with_texts
from markovcord.service.importing import Route, import_file
from wordchain import formats
from wordchain.errors import InputError
from wordchain.formats import ExportChannel, Mode, Origin, Reading
from wordchain.importing import ImportOptions, Progress, Report
from wordchain.text.tokens import EVENTS, TEXT


def reading_mode(prose: bool, events: bool, plain: bool = False) -> Mode:
    return ImportOptions.mode_from(prose=prose, events=events, plain=plain)


@click.argument("files", nargs=-1, required=True, type=Path)
@options.prose
@options.events
@options.flag("--plain", help="A line is a message, whatever the file looks like.")
@click.option("--author", "authors", multiple=True, metavar="NAME", help="Learn only this author. Repeatable.")
@click.option("--skip-author", "skip_authors", multiple=True, metavar="NAME", help="Leave this author out. Repeatable.")
@options.flag("--by-channel", help="Split a log by its own channels.")
@options.as_json
async def learn(
    target: Target,
    files: tuple[Path, ...],
    prose: bool,
    events: bool,
    plain: bool,
    authors: tuple[str, ...],
    skip_authors: tuple[str, ...],
    by_channel: bool,
    as_json: bool,
) -> None:
    """Learn text, chat logs, models or folders of them. Learning the same file again changes nothing."""
    how = ImportOptions(reading_mode(prose, events, plain), authors, skip_authors)
    if by_channel and target.channel is not None:
        raise InputError("Choose --by-channel or --channel, not both.")

    def route(origin: Origin) -> int:
        if target.channel is not None:
            return target.channel
        if origin.channel is not None and (by_channel or target.server != LOCAL):
            return channel_id(origin.channel)
        if target.server != LOCAL:
            raise InputError("This text belongs to no channel. Name one with --channel.")
        return LOCAL

    has_failed, unmatched = False, {*authors, *skip_authors}
    for argument in files:
        summary = await _learn_argument(target, argument, route, how, as_json)
        _show_summary(summary, as_json)
        has_failed |= bool(summary.errors) or summary.total.has_failed
        unmatched -= summary.total.matched_authors
    if unmatched:
        warn(f"No author is called {' or '.join(sorted(unmatched))}.")
    if has_failed:
        sys.exit(Exit.FAILED)


@dataclass
class _Summary:
    """What came of one argument, which may be a folder of thousands of files."""

    path: Path
    total: Report
    labels: list[str] = field(default_factory=list)  # Of the imports that learned something.
    files_read: int = 0
    errors: list[str] = field(default_factory=list)


async def _learn_argument(target: Target, argument: Path, route: Route, how: ImportOptions, as_json: bool) -> _Summary:
    summary = _Summary(argument, Report(how.mode))
    try:
        paths = formats.inputs(argument, summary.total)
    except InputError as error:
        summary.errors.append(str(error))
        return summary
    with _progress_bar(paths) as progress:
        for path in paths:
            name = (argument.absolute().name / path.relative_to(argument)).as_posix()
            try:
                report = await import_file(
                    target.service, target.server, path, route, replace(how, name=name, progress=progress)
                )
            except InputError as error:
                problem = str(error)
                located = f"{path}{problem.removeprefix(name)}" if problem.startswith(name) else f"{path}: {problem}"
                summary.errors.append(f"{located} Nothing was learned from it.")
                continue
            summary.total.add(report)
            summary.files_read += 1
            if report.learned:
                summary.labels.append(report.label)
            if as_json:
                skipped = +report.skipped
                show_json({"file": str(path), "import": report.label, "learned": report.learned, "skipped": skipped})
    return summary


def _show_summary(summary: _Summary, as_json: bool) -> None:
    total = summary.total
    for error in summary.errors:
        warn(f"markovcord: {error}")
    if not summary.files_read:
        return
    if total.has_failed:
        warn("\n  ".join([f"markovcord: {summary.path}: nothing was learned.", *total.notes()]))
        return
    if not as_json:
        headline = f"{summary.path}: learned {counted(total.learned, 'message')}"
        if (files := summary.files_read + len(summary.errors)) > 1:
            headline += f" from {len(summary.labels):,} of {files:,} files"
        if len(total.channels) > 1:
            headline += f" into {len(total.channels):,} channels"
        if len(summary.labels) == 1:
            headline += f" (import {summary.labels[0]})"
        if summary.errors:
            headline += f", and {len(summary.errors):,} could not be read"
        show("\n  ".join([f"{headline}.", *total.notes()]))
    if total.learned and (outsize := total.outsize_author()):
        author, share = outsize
        name = next(iter(total.names.get(author, ())), str(author))
        (warn if as_json else show)(
            f"  {name} wrote {share:.0%} of it. If that is a bot or a bridge, undo this with "
            f"`markovcord forget --import` and learn again with --skip-author {shlex.quote(name)}."
        )


@contextmanager
def _progress_bar(paths: list[Path]) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield Progress()
        return
    from rich import console, progress

    size = sum(path.stat().st_size for path in paths) if all(map(Path.is_file, paths)) else None
    with progress.Progress(console=console.Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        reading = bars.add_task("Reading", total=size)
        learning = bars.add_task("Learning", total=None, start=False)

        def staged(total: int) -> None:
            bars.reset(learning, total=total)

        yield Progress(partial(bars.advance, reading), staged, partial(bars.advance, learning))


@click.option("--test", type=Path, metavar="FILE", help="Test on this, instead of on a share.")
@click.option("--test-share", default=0.1, show_default=True, help="The share of the model to hold out.")
@options.prose
@options.rng_seed(default=0)
@options.as_json
async def evaluate(
    target: Target, test: Path | None, test_share: float, prose: bool, rng_seed: int, as_json: bool
) -> None:
    """Measure how well each order predicts, and how often it copies."""
    from wordchain import asking  # These are slow to load, and `learn` needs neither.
    from wordchain.analysis import evaluation

    def measure(channels: list[ExportChannel]) -> evaluation.Evaluation:
        events = channels[0].events
        training = (batch for channel in channels if channel.events == events for batch in channel.texts())
        held_out = _test_texts(test, "events" if events else reading_mode(prose, False)) if test else None
        return asking.evaluate(training, held_out, EVENTS if events else TEXT, Random(rng_seed), test_share)

    found = await with_texts(target.service, target.server, dict.fromkeys(target.existing()), measure)
    if as_json:
        show_json(asdict(found))
        return
    show(f"Trained on {counted(found.training_messages, 'message')} and tested on {found.test_messages:,} others.")
    if found.duplicates or found.unsampled:
        show(f"Left out {counted(found.duplicates, 'duplicate')}, and {found.unsampled:,} at random to bound memory.")
    rows = [
        (str(at.order), f"{at.perplexity:,.1f}", *map(percent, (at.accuracy_at_1, at.accuracy_at_5, at.copy_rate)))
        for at in found.orders
    ]
    table([("order", "perplexity", "right at 1", "right in 5", "walks that copy"), *rows], ">>>>>")
    show(f"{percent(found.unknown_share)} of the test tokens were never seen in training.")
    first, second = found.orders
    if second.perplexity >= first.perplexity or second.copy_rate > 0.5:
        show("This text is small for second order, which predicts it no better or mostly copies it.")


def _test_texts(path: Path, mode: Mode) -> Iterator[list[str]]:
    for _, messages in formats.read(path, Reading(mode)):
        yield messages.text
