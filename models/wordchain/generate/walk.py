"""A walk is a list of steps. It grows at either end, and turns back into text as people typed it."""

from random import Random

from wordchain.chain import START, Chain, Step
from wordchain.text.tokens import EDGE, TEXT, Phrase, is_word

Walk = list[Step]

FORWARDS, BACKWARDS = 1, -1
MAX_STEPS = 1000
"""A plain walk that has not ended by now is cut short."""


def keys_of(walk: Walk) -> Phrase:
    return tuple([line.keys[at] for line, at in walk])


def anchor(chain: Chain, phrase: Phrase, rng: Random) -> Walk | None:
    """A walk that is just one occurrence of the phrase."""
    found = chain.draw(phrase, rng)
    return [(found[0], found[1] + n) for n in range(len(phrase))] if found else None


def state_of(outward: Walk, direction: int, order: int) -> Phrase:
    """The last keys of a walk that is listed in the direction it grows, in reading order."""
    return keys_of(outward[-order:])[::direction]


def hop(chain: Chain, state: Phrase, direction: int, rng: Random) -> Step | None:
    """The leading token of a random occurrence of the state."""
    found = chain.draw(state, rng)
    if found and direction == FORWARDS:
        return found[0], found[1] + len(state) - 1
    return found


def has_ended(outward: Walk) -> bool:
    line, at = outward[-1]
    return line.keys[at] == EDGE and len(outward) > 1


def plain_walk(chain: Chain, seed: Phrase, order: int, rng: Random) -> Walk | None:
    """The Monte Carlo walk: every step is a fresh draw, in proportion to the counts."""
    walk = anchor(chain, seed or START, rng)
    if walk is None:
        return None
    for direction in (FORWARDS, BACKWARDS) if seed else (FORWARDS,):
        outward = walk[::direction]
        while not has_ended(outward) and len(outward) < MAX_STEPS:
            if (step := hop(chain, state_of(outward, direction, order), direction, rng)) is None:
                break
            outward.append((step[0], step[1] + direction))
        walk = outward[::direction]
    return walk


def forms_of(walk: Walk) -> list[str]:
    """The tokens as typed. A message is followed while it agrees, so that case and spacing suit what came before."""
    forms: list[str] = []
    line, at = before = walk[0][0], walk[0][1] - 1
    for step in walk:
        key = step[0].keys[step[1]]
        agreeing = [(one, place + 1) for one, place in ((line, at), before) if one.keys[place + 1] == key]
        (line, at), before = agreeing[0] if agreeing else step, step
        if key != EDGE:
            form = line.forms[at]
            # The "pretty" of "so...pretty" has no space in front, and must not run into another word.
            is_loose = forms and not agreeing and form[0] != " " and is_word(key)
            forms.append(" " + form if is_loose and TEXT.keys(forms[-1] + form)[-1] != key else form)
    return forms


def text_of(forms: list[str]) -> str:
    return "".join(forms).removeprefix(" ")
