"""Commands that put a question to a model."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, TypeVar

import click

from markovcord.cli import options
from markovcord.cli.console import show, show_json, table, warn
from markovcord.cli.options import Target
from markovcord.commands.wording import counted, one_in, percent
from markovcord.folder import channel_of
from markovcord.service.query import MAX_CHANNELS, Scope, ask, map_stores
from wordchain import asking
from wordchain.analysis import authorship, prediction
from wordchain.chain import Chain
from wordchain.errors import InputError
from wordchain.generate import poems
from wordchain.generate.options import Options
from wordchain.generate.poems import POEM_LINES
from wordchain.generate.replies import Reply
from wordchain.generate.sampling import RecentSources
from wordchain.saving import replacing

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., object])

Words = tuple[str, ...]

_member = click.option("--member", metavar="ID", help="Use only this member's messages.")


def _encodable(argument: str) -> str:
    """Bytes that are not UTF-8 reach the program as surrogates."""
    return argument.encode(errors="replace").decode()


def _shaping(command: F) -> F:
    """The options that become an `Options`, which the command takes as `**shape`."""
    for add_option in (
        options.speaking_order,
        options.number("--max-chars", help="At most this many characters."),
        options.number("--max-words", help="At most this many words."),
        options.number("--min-words", help="At least this many words."),
        click.option("--start", default="", type=_encodable, metavar="TEXT", help="Begin with these words."),
    ):
        command = add_option(command)
    return command


@options.words
@options.number("--count", "-n", default=1, help="How many sentences.")
@_shaping
@options.rng_seed()
@_member
@options.flag("--raw", help="The plain Monte Carlo walk, which may quote.")
@options.stdin
@options.as_json
async def say(
    target: Target,
    words: Words,
    count: int,
    rng_seed: int | None,
    member: str | None,
    raw: bool,
    stdin: bool,
    as_json: bool,
    **shape: Any,
) -> None:
    """Say a new sentence with the words in it."""
    wanted = Options(**shape, recent=RecentSources())
    speak = partial(asking.say, rng=Random(rng_seed), options=wanted, raw=raw)
    scope, said_nothing = _scope(target, member), False
    for prompt in _prompts(words, stdin):
        for number in range(count):
            answer = await _ask(target, scope, speak, prompt, wanted.start)
            said_nothing |= not answer
            _show_reply(answer, as_json, is_placeholder=stdin, is_first=not number)
    if said_nothing and not (stdin or as_json):
        raise InputError(await _why_nothing(target, scope, wanted))


@options.words
@options.number("--lines", "-n", type=click.IntRange(1, 1000), default=POEM_LINES, help="How many lines.")
@_shaping
@options.rng_seed()
@_member
@options.as_json
async def poem(
    target: Target, words: Words, lines: int, rng_seed: int | None, member: str | None, as_json: bool, **shape: Any
) -> None:
    """Write a stanza of different, new lines. Limits hold for each line, and --start for the first."""
    scope, wanted = _scope(target, member), Options(**shape)
    write = partial(poems.poem, rng=Random(rng_seed), options=wanted, lines=lines)
    stanza = await _ask(target, scope, write, _text(words), wanted.start)
    _show_reply(stanza, as_json, is_placeholder=False, is_first=True)
    if not (stanza or as_json):
        raise InputError(await _why_nothing(target, scope, wanted))
    if stanza and (made := len(str(stanza).split("\n"))) < lines:
        warn(f"The model has only enough for {counted(made, 'new line')}.")


@options.words
@options.order(default=2)
@options.number("--top", help="How many, ties included. Default: 10, or all in JSON.")
@options.as_json
async def next_(target: Target, words: Words, order: int, top: int | None, as_json: bool) -> None:
    """Show what follows and what precedes the words. With none, show how messages start."""
    question = partial(prediction.predict, order=order, top=top or (None if as_json else 10))
    found = await _ask(target, _scope(target), question, _text(words))
    if as_json:
        return show_json({"next": list(map(vars, found.next)), "previous": list(map(vars, found.previous))})
    if not (found.next or found.previous):
        advice = " Try --order 1, or fewer words." if len(words) > 1 else ""
        raise InputError(f"The model has never seen that.{advice}")
    rows = [
        (title if n == 0 else "", option.word or edge, f"{option.count:,}", percent(option.probability))
        for title, some, edge in (("next", found.next, "(end)"), ("previous", found.previous, "(start)"))
        for n, option in enumerate(some)
    ]
    return table(rows, "<<>>")


@click.argument("text", nargs=-1)
@options.order(default=2)
@options.as_json
async def odds(target: Target, text: Words, order: int, as_json: bool) -> None:
    """Show the exact chance of a text, step by step from start to end."""
    found = await _ask(target, _scope(target), partial(prediction.odds, order=order), _text(text))
    if as_json:
        return show_json(
            {"probability": found.probability, "log10": found.log10, "steps": list(map(asdict, found.steps))}
        )
    rows = [
        (
            " ".join(word or "(start)" for word in step.after),
            f"→ {step.word or '(end)'}",
            f"{step.count:,} of {step.total:,}",
            percent(step.probability),
        )
        for step in found.steps
    ]
    table(rows, "><>>")
    return show("Probability: " + ("0" if found.log10 is None else f"{found.probability:.6g} ({one_in(found.log10)})"))


@click.argument("text", nargs=-1)
@options.order(default=2)
@options.stdin
@options.as_json
async def who(target: Target, text: Words, order: int, stdin: bool, as_json: bool) -> None:
    """Rank the members, and the channels, that a text sounds like."""
    if not (text or stdin):
        raise InputError("Give a text, or --stdin.")
    scope = _scope(target)
    paths = [target.service.folder.store(target.server, channel) for channel in target.channels()]
    names = await map_stores(target.service, paths, lambda store: store.metadata("name"))
    for prompt in _prompts(text, stdin):
        guess = await _ask(target, scope, partial(authorship.who, order=order), prompt)
        if as_json:
            members = [{"id": str(member), "probability": p} for member, p in guess.members]
            channels = [
                {"id": str(channel_of(path)), "name": names.get(path), "probability": p} for path, p in guess.stores
            ]
            show_json({"members": members, "channels": channels})
        else:
            ranked = [f"{member} {percent(p)}" for member, p in guess.members[:5]]
            where = [f"#{names.get(path) or channel_of(path)} {percent(p)}" for path, p in guess.stores[:5]]
            line = ", ".join(ranked) or "No author is known."
            if len(where) > 1:
                line += f"; {', '.join(where)}"
            show(line if guess.stores else "None of those words is known.")


@options.words
@click.option(
    "--output", "-o", type=Path, default="chain.png", metavar="FILE", help="A .png or .svg. Default: chain.png."
)
@options.order(default=1)
@options.flag("--matrix", help="Draw the scoring matrix.")
async def graph(target: Target, words: Words, output: Path, order: int, matrix: bool) -> None:
    """Draw the chain around the words, or from its start."""
    if output.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"Cannot draw {output}: the name must end in .png or .svg.")
    draw = partial(asking.draw, order=order, matrix=matrix, format="svg" if output.suffix.lower() == ".svg" else "png")
    picture = await _ask(target, _scope(target), draw, _text(words))
    with replacing(output) as file:
        file.write(picture)
    show(f"Drew {output}.")


def _text(words: Words) -> str:
    return _encodable(" ".join(words))


def _prompts(words: Words, stdin: bool) -> Iterable[str]:
    if stdin and words:
        raise InputError("Give words or --stdin, not both.")
    return map(str.strip, sys.stdin) if stdin else [_text(words)]


def _scope(target: Target, member: str | None = None) -> Scope:
    scope = target.scope(member)
    if len(scope.others()) > MAX_CHANNELS:
        warn(f"Using {MAX_CHANNELS} of {len(scope.others()):,} channels: those with the words, then the largest.")
    return scope


async def _ask(target: Target, scope: Scope, question: Callable[[Chain, str], T], text: str, start: str = "") -> T:
    answer = await ask(target.service, scope, f"{start} {text}".strip(), lambda chain: question(chain, text))
    while target.service.health.troubles:
        path, cause = target.service.health.troubles.popitem()
        warn(f"Left out {path}: {cause}")
    return answer


def _show_reply(answer: Reply, as_json: bool, *, is_placeholder: bool, is_first: bool) -> None:
    if as_json:
        fields = {"text": answer.text, "used": answer.used, "unknown": answer.unknown, "order": answer.order}
        show_json({**fields, "corrected": answer.corrected} if answer.corrected else fields)
        return
    if answer or is_placeholder:
        show(str(answer))
    if is_first:
        for typed, known in answer.corrected.items():
            warn(f"Took {typed} for {known}.")
        if answer.unknown:
            warn(f"New to the model: {', '.join(answer.unknown)}")


async def _why_nothing(target: Target, scope: Scope, wanted: Options) -> str:
    size = await ask(target.service, scope, "", Chain.size)
    learned = f"With {counted(size, 'message')} learned" + ("" if scope.member is None else f" from {scope.member}")
    if wanted.start or wanted.min_words or wanted.max_words or wanted.max_chars:
        return f"{learned}, no new sentence has that start and length. Loosen the limits, or learn more."
    return f"{learned}, nothing new can be said. Learn more, or try `say --raw`."
