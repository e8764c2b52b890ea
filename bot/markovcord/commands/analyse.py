"""The commands that look inside the chain."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from typing import Annotated, TypeVar

from markovcord.commands.context import CommandContext, Refusal, Upload, Withdrawn
from markovcord.commands.declaration import command, hint
from markovcord.commands.parameters import Flag, Order, Text, Words
from markovcord.commands.wording import SMALL, code, one_in, percent
from markovcord.folder import channel_of
from markovcord.service.erasure import revision
from markovcord.service.query import Scope, ask
from wordchain.analysis.authorship import Guess, who
from wordchain.analysis.prediction import Option, Transition, odds, predict
from wordchain.analysis.surroundings import surroundings
from wordchain.chain import Chain
from wordchain.message import Author

T = TypeVar("T")

_TOP, _MOST_SHOWN, _MOST_STEPS = 6, 10, 20
_MENTION = re.compile(r"<@!?\d+>")
_ORDERS = "`--order 1` or `--order 2`, before the words, sets how many words of context it uses."

Judged = Annotated[str, Text("The text to judge", "text")]


@command("next", "The likeliest words after and before", details=_ORDERS)
async def next_words(ctx: CommandContext, words: Words = "", order: Order = 2) -> str:
    found, caveats = await _ask_of_confirmed(
        ctx,
        words,
        lambda chain: predict(chain, words, order=order, top=_TOP, discreet=ctx.has_others, bounded=True),
    )
    lines = _options("After that" if words else "Messages start with", found.next, "the end", found.estimated)
    lines += _options("Before it", found.previous, "the start", found.estimated)
    return "\n".join(
        [*(lines or ["I have too little on that to say."]), *_small_print(ctx.has_others, found.estimated), *caveats]
    )


@command("odds", "How likely I am to say that", example="good morning", details=_ORDERS)
async def text_odds(ctx: CommandContext, text: Judged = "", order: Order = 2) -> str:
    text = _text_to_judge(ctx, "odds", text)
    found, caveats = await _ask_of_confirmed(
        ctx,
        text,
        lambda chain: odds(chain, text, order=order, discreet=ctx.has_others, bounded=True),
    )
    if found.log10 is not None:
        verdict = f"The chance that I say exactly that is {'about ' if found.estimated else ''}{one_in(found.log10)}."
    elif ctx.has_others or found.estimated:
        verdict = "I can't put a number on that: some steps are unknown, or too rare to show."
    else:
        verdict = "I would never say that: I have not seen some of its steps."
    steps = [_step(step, ctx.has_others, found.estimated) for step in found.steps[:_MOST_STEPS]]
    if len(found.steps) > _MOST_STEPS:
        steps.append("…")
    return "\n".join([verdict, *steps, *_small_print(is_estimate=found.estimated), *caveats])


@command(
    "who",
    "Who it sounds like",
    example="good morning",
    details=f"As a reply, it judges that message. {_ORDERS}",
    menu="Who does it sound like?",
)
async def who_said(ctx: CommandContext, text: Judged = "", order: Order = 2) -> str:
    text, view = _text_to_judge(ctx, "who", text), ctx.view

    def question(chain: Chain) -> Guess:
        settings = ctx.settings

        def may_name(member: Author) -> bool:
            return member == ctx.member or ctx.service.policy.may_imitate(settings, member)

        return who(chain, text, order=order, may_name=may_name, bounded=True)

    guess = await _ask_guarded(ctx, replace(view.scope(), channel=None, mix="on"), text, question)
    if not guess.stores:
        return "I don't know any of those words."
    members = [f"{view.member_label(member)} {percent(chance)}" for member, chance in guess.members[:3]]
    channels = [f"{ctx.source_label(channel_of(path))} {percent(chance)}" for path, chance in guess.stores[:3]]
    lines = [f"Sounds like: {', '.join(members)}" if len(members) > 1 else "I have no two members to compare yet."]
    if len(channels) > 1:
        lines.append(f"Would fit in: {', '.join(channels)}")
    if ctx.service.config.imitation == "consent":
        lines.append(f"{SMALL}I compare you and those who said {hint(ctx, 'mimic on')}.")
    return "\n".join([*lines, *_small_print(is_estimate=guess.estimated)])


@command("graph", "A picture of the chain", details=f"`--matrix` draws a table of probabilities. {_ORDERS}")
async def graph(
    ctx: CommandContext,
    words: Words = "",
    order: Order = 1,
    matrix: Annotated[bool, Flag("Draw a table of probabilities instead", "--matrix")] = False,
) -> None:
    from wordchain.pictures import draw_graph, draw_matrix

    diagram, caveats = await _ask_of_confirmed(
        ctx,
        words,
        lambda chain: surroundings(chain, words, order=order, discreet=ctx.has_others, bounded=True),
    )
    if not diagram.arrows:
        raise Refusal("\n".join(["I have too little on that to draw. Try a commoner word.", *caveats]))
    async with ctx.service.drawing:
        picture = await asyncio.to_thread(draw_matrix if matrix else draw_graph, diagram, "png")
    caption = "\n".join([*_small_print(is_discreet=ctx.has_others), *caveats])
    await ctx.send(caption, Upload("chain.png", BytesIO(picture)))


async def _ask_of_confirmed(ctx: CommandContext, words: str, question: Callable[[Chain], T]) -> tuple[T, list[str]]:
    """The answer without what may have been deleted during a gap, and small print if that left anything out."""
    caveats: list[str] = []

    def answer(chain: Chain) -> T:
        if ctx.view.has_gaps and not all(map(ctx.service.confirmations.is_complete, chain.stores)):
            caveats[:] = [f"{SMALL}I was away, so this counts only what I have rechecked for deletes since."]
        return question(chain)

    return await _ask_guarded(ctx, replace(ctx.view.scope(), confirmed_only=ctx.view.has_gaps), words, answer), caveats


async def _ask_guarded(ctx: CommandContext, scope: Scope, words: str, question: Callable[[Chain], T]) -> T:
    """The answer, which is then sent only if its channels may still be heard and nothing taken back has altered it."""
    asked_at, channels = revision(ctx.service, ctx.server), set[int]()

    def noting_channels(chain: Chain) -> T:
        channels.update(channel_of(store.path) for store in chain.stores)
        return question(chain)

    answer = await ask(ctx.service, scope, words, noting_channels)

    async def guard() -> None:
        nonlocal asked_at
        now = revision(ctx.service, ctx.server)
        stands = now == asked_at or await ask(ctx.service, scope, words, noting_channels) == answer
        if not (ctx.view.may_still_hear(channels) and stands):
            raise Withdrawn
        asked_at = now

    ctx.guard = guard
    return answer


def _text_to_judge(ctx: CommandContext, name: str, typed: str) -> str:
    if not (text := typed or (ctx.cue.text if ctx.cue else "")):
        raise Refusal(f"Give me some text, as in {hint(ctx, f'{name} good morning')}, or reply to a message.")
    if ctx.view.blocklist.blocks(text):
        raise Refusal("That has a blocked word in it.")
    return text


def _small_print(is_discreet: bool = False, is_estimate: bool = False) -> list[str]:
    notes = []
    if is_estimate:
        notes.append("Estimated from a sample.")
    if is_discreet:
        notes.append("I leave out whatever only one message says.")
    return [SMALL + " ".join(notes)] if notes else []


def _count(number: int, is_estimate: bool) -> str:
    return f"≈{number:,}" if is_estimate else f"{number:,}"  # Discord takes two tildes for a strikethrough.


def _shown(word: str | None) -> str | None:
    """As in a sentence or a picture, no bystander is named."""
    return word and code(_MENTION.sub("@member", word))


def _options(title: str, options: list[Option], edge: str, is_estimate: bool) -> list[str]:
    lines = [
        f"- {_shown(each.word) or edge} {percent(each.probability)} ({_count(each.count, is_estimate)})"
        for each in options[:_MOST_SHOWN]
    ]
    if len(options) > _MOST_SHOWN:
        lines.append(f"- and {len(options) - _MOST_SHOWN:,} more, tied at {_count(options[-1].count, is_estimate)}")
    return [f"{title}:", *lines] if lines else []


def _step(step: Transition, is_discreet: bool, is_estimate: bool) -> str:
    words = " ".join(filter(None, step.after))
    result = f"{_count(step.count, is_estimate)} of {_count(step.total, is_estimate)} ({percent(step.probability)})"
    if not step.count:
        result = "unknown or too rare" if is_discreet or is_estimate else "never"
    return f"- {code(words) if words else 'start'} → {code(step.word) if step.word else 'end'}: {result}"
