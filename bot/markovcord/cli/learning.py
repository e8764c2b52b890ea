"""Commands that read files."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from random import Random

import click

from markovcord.cli import options
from markovcord.cli.console import show, show_json, table, warn
from markovcord.cli.target import Target
from markovcord.commands.wording import ANONYMOUS, counted, percent, skips
from markovcord.exits import Exit
from markovcord.folder import LOCAL, channel_id
from markovcord.service.exporting import with_texts
from markovcord.service.importing import Progress, Report, import_file
from wordchain import formats
from wordchain.analysis import evaluation
from wordchain.errors import InputError
from wordchain.formats import ExportChannel, Mode, Origin
from wordchain.text.cleaning import clean_all
from wordchain.text.tokens import EVENTS, TEXT


def reading_mode(prose: bool, events: bool) -> Mode:
    if prose and events:
        raise InputError("Choose --prose or --events, not both.")
    return "prose" if prose else "events" if events else "lines"


@click.argument("files", nargs=-1, required=True, type=Path)
@options.prose
@options.events
@options.flag("--by-channel", help="Split a log by its own channels.")
@options.as_json
async def learn(
    target: Target, files: tuple[Path, ...], prose: bool, events: bool, by_channel: bool, as_json: bool
) -> None:
    """Learn text, chat logs, models or folders of them. Learning the same file again changes nothing."""
    mode = reading_mode(prose, events)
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

    failures = 0
    for path in [path for file in files for path in formats.inputs(file)]:
        try:
            with _progress_bar(path) as progress:
                report = await import_file(target.service, target.server, path, route, mode, progress)
        except InputError as error:
            warn(f"markovcord: {'' if path.name in str(error) else f'{path}: '}{error} Nothing was learned from it.")
            failures += 1
        else:
            _show_report(path, report, as_json)
    if failures:
        sys.exit(Exit.FAILED)


def _show_report(path: Path, report: Report, as_json: bool) -> None:
    if as_json:
        show_json({"file": str(path), "import": report.label, "learned": report.learned, "skipped": +report.skipped})
        return
    spread = f" into {len(report.channels):,} channels" if len(report.channels) > 1 else ""
    undo = f" (import {report.label})" if report.learned else ""
    notes = [*skips(report.skipped), *[ANONYMOUS] * (report.is_anonymous and report.learned > 0)]
    show("\n  ".join([f"{path}: learned {counted(report.learned, 'message')}{spread}{undo}.", *notes]))


@contextmanager
def _progress_bar(path: Path) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield Progress()
        return
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bars:
        reading = bars.add_task("Reading", total=path.stat().st_size if path.is_file() else None)
        learning = bars.add_task("Learning", total=None, start=False)

        def staged(total: int) -> None:
            bars.reset(learning, total=total)

        yield Progress(lambda size: bars.advance(reading, size), staged, lambda count: bars.advance(learning, count))


@click.option("--test", type=Path, metavar="FILE", help="Test on this, instead of on a share.")
@click.option("--test-share", default=0.1, show_default=True, help="The share of the model to hold out.")
@options.prose
@options.rng_seed(default=0)
@options.as_json
async def evaluate(
    target: Target, test: Path | None, test_share: float, prose: bool, rng_seed: int, as_json: bool
) -> None:
    """Measure how well each order predicts, and how often it copies."""

    def measure(channels: list[ExportChannel]) -> evaluation.Evaluation:
        events = channels[0].events
        training = (batch for channel in channels if channel.events == events for batch in channel.texts())
        held_out = _test_texts(test, "events" if events else reading_mode(prose, False)) if test else None
        tokeniser = EVENTS if events else TEXT
        return evaluation.evaluate(training, held_out, tokeniser=tokeniser, test_share=test_share, rng=Random(rng_seed))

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
    for _, messages in formats.read(path, mode=mode, skipped=Counter()):
        texts = [message.text for message in messages]
        yield texts if mode == "events" else clean_all(texts)[0]
