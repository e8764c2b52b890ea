"""The commands that look inside the chain."""

import asyncio
from io import BytesIO

from markovcord.commands.context import CommandContext, Refusal, Upload
from markovcord.commands.wording import SMALL, code, one_in, percent
from markovcord.folder import channel_of
from markovcord.service.query import Scope, ask
from wordchain.analysis.authorship import who
from wordchain.analysis.prediction import Option, Transition, odds, predict
from wordchain.analysis.surroundings import surroundings

_TOP, _MOST_SHOWN, _MOST_STEPS = 6, 10, 20
_DISCREET = "I leave out whatever only one message says."


async def next_words(place: CommandContext, words: str) -> str:
    order, words = _order(words, 2)
    found = await ask(
        place.service,
        place.scope(),
        words,
        lambda chain: predict(chain, words, order=order, top=_TOP, discreet=place.has_others),
    )
    lines = _options("After that" if words else "Messages start with", found.next, "the end")
    lines += _options("Before it", found.previous, "the start")
    return "\n".join([*(lines or ["I have too little on that to say."]), *[SMALL + _DISCREET] * place.has_others])


async def text_odds(place: CommandContext, text: str) -> str:
    order, text = _order(text, 2)
    _require_text(place, "odds", text)
    found = await ask(
        place.service, place.scope(), text, lambda chain: odds(chain, text, order=order, discreet=place.has_others)
    )
    if found.log10 is not None:
        verdict = f"The chance that I say exactly that is {one_in(found.log10)}."
    elif place.has_others:
        verdict = "I can't put a number on that: some steps are unknown, or too rare to show."
    else:
        verdict = "I would never say that: I have not seen some of its steps."
    steps = [_step(step, place.has_others) for step in found.steps[:_MOST_STEPS]]
    return "\n".join([verdict, *steps, *["…"] * (len(found.steps) > _MOST_STEPS)])


async def who_said(place: CommandContext, text: str) -> str:
    order, text = _order(text, 2)
    _require_text(place, "who", text)
    settings, policy = place.settings, place.service.policy
    guess = await ask(
        place.service,
        Scope(place.server, None, place.audible),
        text,
        lambda chain: who(chain, text, order=order, may_name=lambda it: policy.may_imitate(settings, place.member, it)),
    )
    if not guess.stores:
        return "I don't know any of those words."
    members = ", ".join(f"{place.member_label(member)} {percent(p)}" for member, p in guess.members[:3])
    if len(guess.members) == 1:
        members = f"{place.member_label(guess.members[0][0])}, but I have nobody else to compare with"
    channels = ", ".join(f"{place.channel_label(channel_of(path))} {percent(p)}" for path, p in guess.stores[:3])
    lines = [f"Sounds like: {members or 'nobody I may name'}", f"Would fit in: {channels}"]
    if place.service.config.imitation == "consent":
        lines.append(f"{SMALL}Among you and those who said `{place.prefix}chain mimic on`.")
    return "\n".join(lines)


async def graph(place: CommandContext, words: str) -> None:
    from wordchain.pictures import draw_graph, draw_matrix

    as_matrix = "--matrix" in words.split()
    order, words = _order(" ".join(word for word in words.split() if word != "--matrix"), 1)
    diagram = await ask(
        place.service,
        place.scope(),
        words,
        lambda chain: surroundings(chain, words, order=order, discreet=place.has_others),
    )
    if not diagram.arrows:
        raise Refusal("I have too little on that to draw. Try a commoner word.")
    async with place.service.drawing:
        picture = await asyncio.to_thread(draw_matrix if as_matrix else draw_graph, diagram, "png")
    await place.send(SMALL + _DISCREET if place.has_others else "", Upload("chain.png", BytesIO(picture)))


def _order(words: str, default: int) -> tuple[int, str]:
    """Take `--order 1` or `--order 2` off the front."""
    match words.split(None, 2):
        case ["--order", "1" | "2" as order, *rest]:
            return int(order), "".join(rest)
        case ["--order", *_]:
            raise Refusal("The order is 1 or 2.")
    return default, words


def _require_text(place: CommandContext, command: str, text: str) -> None:
    if not text:
        raise Refusal(f"Give me some text, as in `{place.prefix}chain {command} good morning`.")
    if place.service.policy.blocklist(place.settings).blocks(text):
        raise Refusal("That has a blocked word in it.")


def _options(title: str, options: list[Option], edge: str) -> list[str]:
    lines = [
        f"- {code(option.word) if option.word else edge} {percent(option.probability)} ({option.count:,})"
        for option in options[:_MOST_SHOWN]
    ]
    if len(options) > _MOST_SHOWN:
        lines.append(f"- and {len(options) - _MOST_SHOWN:,} more, tied at {options[-1].count:,}")
    return [f"{title}:", *lines] if lines else []


def _step(step: Transition, is_discreet: bool) -> str:
    words = " ".join(filter(None, step.after))
    result = f"{step.count:,} of {step.total:,} ({percent(step.probability)})"
    if not step.count:
        result = "unknown or too rare" if is_discreet else "never"
    return f"- {code(words) if words else 'start'} → {code(step.word) if step.word else 'end'}: {result}"
