"""Near misses: a known spelling or inflection of a word that the chain does not know.

The candidates are made from the word and looked up one by one, so there is no list of known words to keep or erase.
"""

import re
from collections.abc import Iterator
from itertools import islice

from wordchain.chain import Chain

_MOST_LOOKUPS = 500  # For one word, in all stores together.
_ENDINGS = "", "s", "es", "e", "ed", "ing", "y", "ies"
_LETTERS = "eaiotnrslcudpmhgbyfvkwzxjq"  # The commonest first.


def near_miss(chain: Chain, word: str) -> str | None:
    """The commonest known word among the nearest spellings, if there is one."""
    if not word.isalpha() or not 4 <= len(word) <= 30:
        return None
    lookups = max(20, _MOST_LOOKUPS // max(1, len(chain.stores)))
    for spellings in _inflections(word), _slips(word), _wrong_letters(word):
        candidates = list(islice(dict.fromkeys(spellings), lookups))
        lookups -= len(candidates)
        in_index = [candidate for candidate in candidates if len(candidate) >= 3 and chain.frequency((candidate,))]
        for candidate in sorted(in_index, key=lambda candidate: -chain.frequency((candidate,))):
            if chain.knows((candidate,)):
                return candidate
    return None


def _inflections(word: str) -> Iterator[str]:
    """Other endings, and stretched letters at their usual length."""
    yield re.sub(r"(.)\1{2,}", r"\1\1", word)
    yield re.sub(r"(.)\1{2,}", r"\1", word)
    yield word + "s"
    for ending in ("s", "es", "ies", "ed", "ing"):
        if word.endswith(ending) and len(stem := word.removesuffix(ending)) >= 3:
            yield from (stem + other for other in _ENDINGS if ending != "s" or not other)
            if stem[-1] == stem[-2]:
                yield stem[:-1]
    if len(word) > 4:
        yield from (word.removesuffix("e") + ending for ending in ("es", "ed", "ing"))


def _slips(word: str) -> Iterator[str]:
    """Two letters swapped, or one doubled or not. Only a long word is likely to be one letter too long."""
    for at in range(1, len(word)):
        yield word[: at - 1] + word[at] + word[at - 1] + word[at + 1 :]
        yield word[:at] + word[at] + word[at:]
        if len(word) > 5 or word[at] == word[at - 1]:
            yield word[:at] + word[at + 1 :]


def _wrong_letters(word: str) -> Iterator[str]:
    """A letter missed or mistyped. In a short word that mostly makes another word, so those are left alone."""
    if len(word) < 5:
        return
    for letter in _LETTERS if word.isascii() else sorted(set(word)):
        for at in range(1, len(word) + 1):
            yield word[:at] + letter + word[at:]
            if len(word) > 5:
                yield word[:at] + letter + word[at + 1 :]
