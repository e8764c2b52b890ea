"""What comes next, and how likely a text is. Every probability is a ratio of two counts.

`Counts` says what `bounded` and `discreet` do to those.
"""

from collections import Counter
from dataclasses import dataclass
from math import log10, prod

from wordchain.analysis.counting import Counts, commonest_first
from wordchain.chain import START, Chain
from wordchain.errors import InputError
from wordchain.generate.prompts import tokens_of
from wordchain.text.tokens import EDGE, Phrase

MAX_STEPS = 200

_NEXT_SAMPLE = 1000  # Entries, for each of the two contexts.
_CANDIDATES = 16  # Neighbours in a sample whose counts are looked up.
_ODDS_SAMPLE, _LEAST_STEP_SAMPLE = 1500, 8  # Entries, for all the steps together and for each.


@dataclass(frozen=True)
class Option:
    word: str | None  # None for the end, or for the start.
    count: int
    probability: float


@dataclass(frozen=True)
class Prediction:
    next: list[Option]
    previous: list[Option]
    estimated: bool = False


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
    estimated: bool = False


def keys_typed(chain: Chain, text: str) -> Phrase:
    return tuple(key for _, key in tokens_of(chain, text))


def predict(
    chain: Chain, text: str, *, order: int = 2, top: int | None = None, discreet: bool = False, bounded: bool = False
) -> Prediction:
    """What follows the text's last tokens and precedes its first. Those tied with the `top`th are included."""
    counts = Counts(chain, bounded=bounded, discreet=discreet)
    keys = keys_typed(chain, text) or START
    last, first = (counts.neighbours(context, _NEXT_SAMPLE, _CANDIDATES) for context in (keys[-order:], keys[:order]))
    return Prediction(
        _options(last.after, last.total, top), _options(first.before, first.total, top), counts.sampler.has_estimated
    )


def _options(counts: Counter[str], total: int, top: int | None) -> list[Option]:
    keys = commonest_first(counts)
    least = counts[keys[top - 1]] if top and len(keys) > top else 0
    return [Option(key or None, counts[key], counts[key] / total) for key in keys if counts[key] >= least]


def odds(chain: Chain, text: str, *, order: int = 2, discreet: bool = False, bounded: bool = False) -> Odds:
    """The chance that a plain walk says exactly this, from start to end."""
    keys = (EDGE, *keys_typed(chain, text), EDGE)
    if not 2 < len(keys) <= MAX_STEPS + 2:
        raise InputError(f"Odds need a text of 1 to {MAX_STEPS} words and punctuation marks.")
    counts = Counts(chain, bounded=bounded, discreet=discreet)
    sample_size = max(_LEAST_STEP_SAMPLE, _ODDS_SAMPLE // (2 * len(keys)))
    steps = []
    for at in range(1, len(keys)):
        context = keys[max(0, at - order) : at]
        seen = counts.count((*context, keys[at]), sample_size)
        total = 0 if discreet and not seen else max(seen, counts.count(context, sample_size))
        steps.append(Transition([key or None for key in context], keys[at] or None, seen, total, seen / (total or 1)))
    chances = [step.probability for step in steps]
    return Odds(prod(chances), sum(map(log10, chances)) if all(chances) else None, steps, counts.sampler.has_estimated)
