"""How badly a candidate reads. Lower is better; a clean sentence of the wanted length scores about 1."""

from itertools import pairwise
from math import log

from wordchain.chain import Chain
from wordchain.speech.voices import Voices
from wordchain.speech.walk import Walk, keys_of
from wordchain.tokens import EDGE, Phrase

_CONNECTING_MARKS = {",", ":", ";", "-", "--", "->", "&", "/", "(", "、", "，", "："}
_STOPS = {".", "?", "!", "。", "？", "！"}


def awkwardness(chain: Chain, voices: Voices, walk: Walk, want: int, topic: set[str]) -> float:
    keys = keys_of(walk)[1:-1]
    lines = {line for line, _ in walk}
    seams = sum(before[0] is not after[0] for before, after in pairwise(walk))
    pairs = list(pairwise(keys))
    long_words = [key for key in keys if len(key) > 4]
    return (
        2.0 * abs(log(len(keys) / want))
        + 0.35 * seams
        + 1.5 * (len(pairs) - len(set(pairs)))
        + 0.5 * (len(long_words) - len(set(long_words)))
        + 0.3 * sum(key in _STOPS for key in keys[:-1])
        + 1.0 * sum(line.message.cut for line in lines)
        + 4.0 * sum(map(voices.is_loud, lines))
        + 3.0 * (walk[-2][0].message.cut or _dangles(chain, keys))
        - 0.6 * len(topic.intersection(keys))
    )


def _dangles(chain: Chain, keys: Phrase) -> bool:
    """Whether it stops where people hardly ever do, as after "the". That needs no list of words."""
    last = keys[-1:]
    return last[0] in _CONNECTING_MARKS or chain.frequency((*last, EDGE)) * 60 < chain.frequency(last)
