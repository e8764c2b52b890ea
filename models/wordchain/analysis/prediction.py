"""What comes next, and how likely a text is. Every probability is a ratio of two exact counts.

With `discreet`, whatever only one message has is left out, so that nobody can step through that message.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from math import log10, prod

from wordchain.analysis.counting import count, is_shared, neighbours
from wordchain.chain import START, Chain
from wordchain.errors import InputError
from wordchain.generate.prompts import tokens_of
from wordchain.text.tokens import EDGE, Phrase

MAX_STEPS = 200


@dataclass(frozen=True)
class Option:
    word: str | None  # None for the end, or for the start.
    count: int
    probability: float


@dataclass(frozen=True)
class Prediction:
    next: list[Option]
    previous: list[Option]


@dataclass(frozen=True)
class Transition:
    after: list[str | None]
    word: str | None
    count: int
    total: int
    probability: float


@dataclass(frozen=True)
class Odds:
    probability: float
    log10: float | None  # Still exact when the probability is too small for a float. None for zero.
    steps: list[Transition]


def keys_typed(chain: Chain, text: str) -> Phrase:
    return tuple(key for _, key in tokens_of(chain, text))


def predict(chain: Chain, text: str, *, order: int = 2, top: int | None = None, discreet: bool = False) -> Prediction:
    """What follows the text's last tokens and precedes its first. Those tied with the `top`th are included."""
    keys = keys_typed(chain, text) or START
    last, first = keys[-order:], keys[:order]
    around = cache(partial(neighbours, chain))
    return Prediction(
        ranked(around(last).after, top, lambda key: not discreet or is_shared(chain, (*last, key))),
        ranked(around(first).before, top, lambda key: not discreet or is_shared(chain, (key, *first))),
    )


def ranked(counts: Counter[str], top: int | None, may_show: Callable[[str], bool]) -> list[Option]:
    total = counts.total()
    options: list[Option] = []
    refused = 0
    for key in sorted(sorted(counts), key=counts.__getitem__, reverse=True):
        if top is not None and len(options) >= top and counts[key] < options[-1].count:
            break
        if may_show(key):
            options.append(Option(key or None, counts[key], counts[key] / total))
        elif counts[key] == 1 or (refused := refused + 1) > 500:
            break
    return options


def odds(chain: Chain, text: str, *, order: int = 2, discreet: bool = False) -> Odds:
    """The chance that a plain walk says exactly this, from start to end."""
    keys = (EDGE, *keys_typed(chain, text), EDGE)
    if not 2 < len(keys) <= MAX_STEPS + 2:
        raise InputError(f"Odds need a text of 1 to {MAX_STEPS} words and punctuation marks.")
    counted = cache(partial(count, chain))
    steps = []
    for at in range(1, len(keys)):
        context = keys[max(0, at - order) : at]
        phrase = (*context, keys[at])
        seen = 0 if discreet and not is_shared(chain, phrase) else counted(phrase)
        total = 0 if discreet and not seen else counted(context)
        steps.append(Transition([key or None for key in context], keys[at] or None, seen, total, seen / (total or 1)))
    chances = [step.probability for step in steps]
    return Odds(prod(chances), sum(map(log10, chances)) if all(chances) else None, steps)
