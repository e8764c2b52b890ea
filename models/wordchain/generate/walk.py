"""The plain random walk, and turning any walk back into text as people typed it."""

from random import Random

from wordchain.chain import START, Chain, Step
from wordchain.generate.drafts import Draft, Excerpt
from wordchain.text.tokens import EDGE, TEXT, Phrase, is_word

Walk = list[Step]

FORWARDS, BACKWARDS = 1, -1
MAX_STEPS = 1000
"""A plain walk that has not ended by now is cut short."""

# Brackets, quotation marks and markdown, which a splice may open and never close.
_CLOSERS = dict(zip("([{“«「『（【《", ")]}”»」』）】》", strict=True))
_OPENERS = {closer: opener for opener, closer in _CLOSERS.items()}
_BOTH_WAYS = {'"', "'", "`", "``", "*", "**", "***", "_", "__", "___", "~~"}
_MARKS = {*_CLOSERS, *_OPENERS, *_BOTH_WAYS}


def _keys_of(walk: Walk) -> Phrase:
    return tuple([message.keys[at] for message, at in walk])


def anchor(chain: Chain, phrase: Phrase, rng: Random) -> Walk | None:
    """A walk that is just one occurrence of the phrase."""
    found = chain.draw(phrase, rng)
    return [(found[0], found[1] + n) for n in range(len(phrase))] if found else None


def _state_of(outward: Walk, direction: int, order: int) -> Phrase:
    """The last keys of a walk that is listed in the direction it grows, in reading order."""
    return _keys_of(outward[-order:])[::direction]


def _hop(chain: Chain, state: Phrase, direction: int, rng: Random) -> Step | None:
    """The leading token of a random occurrence of the state."""
    found = chain.draw(state, rng)
    if found and direction == FORWARDS:
        return found[0], found[1] + len(state) - 1
    return found


def _has_ended(outward: Walk) -> bool:
    message, at = outward[-1]
    return message.keys[at] == EDGE and len(outward) > 1


def plain_walk(chain: Chain, seed: Phrase, order: int, rng: Random) -> Walk | None:
    """The Monte Carlo walk: every step is a fresh draw, in proportion to the counts."""
    walk = anchor(chain, seed or START, rng)
    if walk is None:
        return None
    for direction in (FORWARDS, BACKWARDS) if seed else (FORWARDS,):
        outward = walk[::direction]
        while not _has_ended(outward) and len(outward) < MAX_STEPS:
            if (step := _hop(chain, _state_of(outward, direction, order), direction, rng)) is None:
                break
            outward.append((step[0], step[1] + direction))
        walk = outward[::direction]
    return walk


def draft_of_walk(walk: Walk) -> Draft:
    steps = [(message, at) for message, at in walk if message.keys[at] != EDGE]
    return Draft(_keys_of(steps), [Excerpt(n, n + 1, message, at - n) for n, (message, at) in enumerate(steps)], [])


def forms_of(walk: Walk) -> list[str]:
    """The tokens as typed. A message is followed while it agrees, so that case and spacing suit what came before."""
    forms: list[str] = []
    followed = previous = walk[0][0], walk[0][1] - 1
    for step in walk:
        key = step[0].keys[step[1]]
        agreeing = [(message, at + 1) for message, at in (followed, previous) if message.keys[at + 1] == key]
        message, at = followed = agreeing[0] if agreeing else step
        previous = step
        if key != EDGE:
            form = message.forms[at]
            forms.append(" " + form if _lacks_a_space(forms, form, message.forms[at - 1]) else form)
    return forms


def _lacks_a_space(forms: list[str], form: str, form_before: str) -> bool:
    """Whether a word that had no space after `form_before`, in its own message, needs one after these forms."""
    if not forms or form.startswith(" ") or forms[-1] == form_before or not is_word(key := TEXT.key(form)):
        return False
    would_merge = TEXT.keys(forms[-1] + form)[-1] != key  # The "pretty" of "so...pretty", after "is".
    follows_closing_mark = len(forms) > 1 and form_before == " " + forms[-1] and not is_word(forms[-1])
    return would_merge or follows_closing_mark


def text_of(forms: list[str]) -> str:
    return "".join(forms).removeprefix(" ")


def unmatched(forms: list[str]) -> list[int]:
    """The positions of the marks that have no partner."""
    opened: list[tuple[int, str]] = []
    stray = []
    for at, form in enumerate(forms):
        mark = form.lstrip()
        if mark not in _MARKS:
            continue
        follows_space = at == 0 or form != mark
        precedes_space = at + 1 == len(forms) or forms[at + 1].startswith(" ")
        if opened and opened[-1][1] == _OPENERS.get(mark, mark) and mark not in _CLOSERS:
            if mark in _BOTH_WAYS and follows_space and not precedes_space:
                stray.append(opened.pop()[0])  # This one opens again.
                opened.append((at, mark))
            else:
                opened.pop()
        elif mark in _CLOSERS or (mark in _BOTH_WAYS and not precedes_space):
            opened.append((at, mark))
        elif not (mark == "'" and forms[at - 1].endswith("s")):  # As in "the neighbours' cat".
            stray.append(at)
    return stray + [at for at, _ in opened]


def balanced(forms: list[str]) -> list[str]:
    """Without the marks that have no partner."""
    forms = list(forms)
    for at in sorted(unmatched(forms), reverse=True):
        mark = forms.pop(at)
        if at < len(forms) and not forms[at].startswith(" ") and (mark.startswith(" ") or forms[at][0].isalnum()):
            forms[at] = " " + forms[at] if mark.startswith(" ") or forms[at].isascii() else forms[at]
    return forms
