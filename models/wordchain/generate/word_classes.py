"""Rough parts of speech, from short lists and from spelling. They tell where two sentences are built alike."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wordchain.text.tokens import EDGE, Memo, Phrase, hash_of, is_word


def _classes_by_word(lines: str) -> dict[str, str]:
    """A line has a class, which is named after one of its words, and some of those words."""
    return {word: name.removesuffix(":") for name, *words in map(str.split, lines.splitlines()) for word in words}


_FUNCTION_WORDS, _CONTENT_WORDS = map(
    _classes_by_word, Path(__file__).with_name("english_words.txt").read_text("utf-8").split("\n\n")
)
ENGLISH_WORDS = _FUNCTION_WORDS | _CONTENT_WORDS
_WITH_S = {"verb": "verbs", "think": "verbs", "get": "verbs", "act": "acts", "thing": "things", "day": "things"}
_ENDINGS = {
    "-ing": ("ing",),
    "-ed": ("ed",),
    "-ly": ("ly",),
    "-ion": ("ion", "ment", "ity", "ness", "ance", "ence", "ship", "ure"),
    "-ful": ("ful", "ous", "ive", "able", "ible", "less", "ic", "al", "ish"),
    "-er": ("er", "or"),
    "-s": ("s",),
}

_CODE = re.compile(r"[\d./_]")
_MARKS = {
    ".": ".。۔।",
    "?": "?？؟",
    "!": "!！",
    ",": ",，、،",
    ";": ";:-–—；：…",
    "(": "()[]{}\"'“”‘’«»「」『』（）《》*_`",
}

_SHAPES = "edge", "symbol", "number", "code", "emoji", "short", "word", "long", "very long"
CLASSES = [*dict.fromkeys([*"0123456789", *_SHAPES, *_MARKS, *ENGLISH_WORDS.values(), *_WITH_S.values(), *_ENDINGS])]
"""A class's number is its index here. The digits come first, so that a small count can be used as a class too."""
_NUMBERS = {name: number for number, name in enumerate(CLASSES)}

BREAKS = frozenset({"edge", ".", "?", "!", ",", ";", "emoji"})
"""The classes that stand between clauses."""
CONJUNCTIONS = frozenset({"and", "but", "if", "because", "what", "how", "that"})
_SUBJECTS_WITH_VERB = {"it's", "i'm", "i'll", "i've"}
SUBJECTS = frozenset({"i", "he", "you", "it", *_SUBJECTS_WITH_VERB})
_AUXILIARIES = {"is", "are", "can", "do", "don't", "have"}
VERBS = frozenset(
    {"think", "want", "get", "verb", "verbs", "went", "found", "-ed", *_AUXILIARIES, *_SUBJECTS_WITH_VERB}
)
_AFTER_AN_AUXILIARY = {"i", "he", "you", "it", "this", "that", "the", "my", "something", "someone", "now"}


def shape_of(key: str) -> str:
    """The class of a token in any language. Short words are mostly the grammatical ones."""
    if key == EDGE:
        return "edge"
    if not is_word(key):
        if ".." in key:
            return ";"
        return next((name for name, marks in _MARKS.items() if key[-1] in marks), "symbol")
    if key.isdecimal():
        return "number"
    if not key[0].isalnum():
        return "code" if key[0] in "/-~@#$" or key.startswith(("<@", "<#")) else "emoji"
    if _CODE.search(key):
        return "code"
    if len(key) <= 5:
        return "short" if len(key) <= 3 else "word"
    return "long" if len(key) <= 8 else "very long"


def english_class_of(key: str) -> str:
    if key in ENGLISH_WORDS:
        return ENGLISH_WORDS[key]
    if (shape := shape_of(key)) not in ("word", "long", "very long"):
        return shape
    if key.endswith("s"):
        for stem in key[:-1], key.removesuffix("es"), key.removesuffix("ies") + "y":
            if name := _WITH_S.get(ENGLISH_WORDS.get(stem, "")):
                return name
    return next((name for name, endings in _ENDINGS.items() if key.endswith(endings)), shape)


class Classifier:
    """Gives each token its hash and the number of its class, packed together so that one look-up finds both."""

    def __init__(self, class_of: Callable[[str], str]) -> None:
        self.class_of = class_of
        self._packed = Memo[str, int](lambda key: hash_of(key) << 8 | _NUMBERS[class_of(key)], 40_000)

    def __call__(self, keys: list[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        packed = np.fromiter(map(self._packed.__getitem__, keys), np.intp, len(keys))
        return packed >> 8, packed & 0xFF


CLASSIFIERS = {"english": Classifier(english_class_of), "general": Classifier(shape_of)}


def is_function_word(key: str) -> bool:
    """Whether it is one of the English words that say nothing about a subject."""
    return key in _FUNCTION_WORDS


def is_english(keys: Iterable[str]) -> bool:
    """About half the words of English text are listed here, and few of any other language's."""
    words = list(filter(is_word, keys))
    return 4 * sum(map(is_function_word, words)) > len(words)


def is_question(keys: Phrase) -> bool:
    """By its mark or, since chat often leaves that out, by an English question's word order."""
    classes = list(map(english_class_of, keys))
    if "?" in classes:
        return True
    significant = [name for name in classes if name not in BREAKS and name not in ("yeah", "but")]
    first, second = [*significant, "edge", "edge"][:2]
    if first in ("what", "how"):
        return second not in SUBJECTS and second != "a"
    is_auxiliary = first in ("is", "are", "can", "do") or (first, second) == ("have", "you")
    return is_auxiliary and second in _AFTER_AN_AUXILIARY
