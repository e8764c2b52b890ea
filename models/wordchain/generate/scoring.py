"""How badly a candidate reads. Lower is better; a clean sentence of the wanted length scores about 1."""

from itertools import pairwise
from math import log

from wordchain.chain import Chain, Step
from wordchain.generate.balance import MARKS, unmatched
from wordchain.generate.voices import Voices
from wordchain.generate.walk import Walk, forms_of, keys_of
from wordchain.text.tokens import EDGE, Phrase

_CONNECTING_MARKS = {",", ":", ";", "-", "--", "->", "&", "/", "(", "、", "，", "："}
_STOPS = {".", "?", "!", "。", "？", "！"}
_BREAKS = {EDGE, *_CONNECTING_MARKS, *_STOPS}
_FEW_WORDS = 4
_RARE_END = 50  # A word dangles if it ends fewer than one in this many of its sentences.


def awkwardness(chain: Chain, voices: Voices, walk: Walk, want: int, topic: set[str]) -> float:
    keys = keys_of(walk)[1:-1]
    lines = {line for line, _ in walk}
    seams = [roughness(before, after) for before, after in pairwise(walk) if before[0] is not after[0]]
    pairs = list(pairwise(keys))
    long_words = [key for key in keys if len(key) > 4]
    return (
        2.0 * abs(log(len(keys) / want))
        + sum(seams)
        + 1.2 * (sum(key[0].isalnum() for key in keys) < _FEW_WORDS)
        + 1.5 * (len(pairs) - len(set(pairs)))
        + 0.5 * (len(long_words) - len(set(long_words)))
        + 0.3 * sum(key in _STOPS for key in keys[:-1])
        + 6.0 * (not MARKS.isdisjoint(keys) and bool(unmatched(forms_of(walk))))
        + 1.0 * sum(line.message.cut for line in lines)
        + 4.0 * sum(map(voices.is_loud, lines))
        + 3.0 * (walk[-2][0].message.cut or _dangles(chain, keys))
        - 0.6 * len(topic.intersection(keys))
    )


def roughness(before: Step, after: Step) -> float:
    """How likely the grammar is to break between two steps from different messages.

    It holds best when the tokens that the messages share play the same part in both. "the goose" that opens one
    message is a subject, and "afraid of the goose" + "has booked a room" is no sentence.
    """
    (left, left_end), (right, right_end) = (before[0].keys, before[1] + 1), (after[0].keys, after[1])
    while left[left_end] == right[right_end] != EDGE:
        left_end, right_end = left_end + 1, right_end + 1
    shared = 0
    while left[left_end - shared - 1] == right[right_end - shared - 1] != EDGE:
        shared += 1
    opens = left[left_end - shared - 1] in _BREAKS, right[right_end - shared - 1] in _BREAKS
    closes = left[left_end] in _BREAKS, right[right_end] in _BREAKS
    return (
        (0.15 if shared > 2 else 0.35)
        + 1.1 * (opens[0] != opens[1])
        + 0.6 * (closes[0] != closes[1])
        + 0.25 * (len(left[left_end - 1]) > 4)  # Short words, such as "the" and "to", say more of what may follow.
    )


def _dangles(chain: Chain, keys: Phrase) -> bool:
    """Whether it stops where people hardly ever do, as after "the". That needs no list of words."""
    ending = keys[-2:] if keys[-1] in _STOPS and len(keys) > 1 else keys[-1:]
    stops = sum(chain.frequency((ending[0], stop)) for stop in {EDGE, *ending[1:]})
    return keys[-1] in _CONNECTING_MARKS or stops * _RARE_END < chain.frequency(ending[:1])
