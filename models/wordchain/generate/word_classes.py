"""Rough parts of speech, from short lists and from spelling. They tell where two sentences are built alike."""

import re
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from wordchain.text.tokens import EDGE, Memo, Phrase, hash_of, is_word

_ENGLISH_WORDS = {
    "a": "a an another",
    "the": "the my your our their his her every each",
    "some": "some any no more many much all other few",
    "this": "this these those",
    "that": "that",
    "i": "i we they he she",
    "you": "you u",
    "it": "it",
    "me": "me us them him myself yourself",
    "something": "something anything nothing everything someone anyone everyone anybody somebody one",
    "it's": "i'm im it's its he's she's that's thats there's theres here's they're we're you're youre",
    "i'll": "i'll i'd i've ive you'll you'd you've we'll we'd we've it'll he'll they'll they've let's lets",
    "is": "is was am isn't isnt wasn't",
    "are": "are were aren't weren't",
    "be": "be been being",
    "can": "can could will would should might must may shall can't cant cannot won't wont couldn't wouldn't shouldn't",
    "do": "do does did",
    "don't": "don't dont doesn't doesnt didn't didnt",
    "have": "have has had haven't hasn't",
    "to": "to",
    "of": "of",
    "in": "in on at for with from by about into through over under without between via upon",
    "like": "like as than",
    "up": "up out off down back around away",
    "and": "and or &",
    "but": "but so then",
    "if": "if when unless once whether while",
    "because": "because since until although cause before after",
    "what": "what which who what's whats whatever",
    "how": "how why where",
    "not": "not never",
    "just": "just really also still only even always actually probably already very too pretty maybe",
    "now": "now here there again though yet today anymore please",
    "yeah": "yeah yes yea ok okay oh well lol haha hey hi hello thanks hmm ah yep sorry",
    "think": "think guess know hope thought believe mean said say sure wonder seems",
    "want": "want wants wanted need needs going trying try tried able",
    "get": "get got use make made see go take put find run give keep help work look tell",
    "verb": "add ask bring build buy call change check come create eat feel fix follow hear install learn leave let "
    "love mind move open pay play read remember remove send set share show start stay stop talk turn understand wait "
    "watch write",
    "went": "went came saw took gave found felt kept left lost met ran told sent wrote bought built broke knew heard "
    "forgot done seen gone taken given written broken",
    "good": "good bad great nice cool fine new old big small little best better worse hard easy right wrong same "
    "different possible ready happy free real true first last next long",
}
_ENGLISH = {word: name for name, words in _ENGLISH_WORDS.items() for word in words.split()}
_ENGLISH_ENDINGS = "ing", "ed", "ly", "ion", "er", "s"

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
CLASSES = [*"0123456789", *_SHAPES, *_MARKS, *_ENGLISH_WORDS, *(f"-{ending}" for ending in _ENGLISH_ENDINGS)]
"""A class's number is its index here. The digits come first, so that a small count can be used as a class too."""
_NUMBERS = {name: number for number, name in enumerate(CLASSES)}

BREAKS = frozenset({"edge", ".", "?", "!", ",", ";", "emoji"})
"""The classes that stand between clauses."""
CONJUNCTIONS = frozenset({"and", "but", "if", "because", "what", "how", "that"})
VERBS = frozenset({"it's", "i'll", "is", "are", "can", "do", "don't", "have", "think", "want", "get", "went", "-ed"})
SUBJECTS = frozenset({"i", "you", "it", "it's", "i'll"})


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
    if key in _ENGLISH:
        return _ENGLISH[key]
    if (shape := shape_of(key)) not in ("word", "long", "very long"):
        return shape
    return next((f"-{ending}" for ending in _ENGLISH_ENDINGS if key.endswith(ending)), shape)


class Classifier:
    """Gives each token its hash and the number of its class, packed together so that one look-up finds both."""

    def __init__(self, class_of: Callable[[str], str]) -> None:
        self._packed = Memo[str, int](lambda key: hash_of(key) << 8 | _NUMBERS[class_of(key)], 40_000)

    def __call__(self, keys: list[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        packed = np.fromiter(map(self._packed.__getitem__, keys), np.intp, len(keys))
        return packed >> 8, packed & 0xFF


CLASSIFIERS = {"english": Classifier(english_class_of), "general": Classifier(shape_of)}


def is_function_word(key: str) -> bool:
    """Whether it is one of the English words that say nothing about a subject."""
    return key in _ENGLISH and _ENGLISH[key] not in ("verb", "went", "good")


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
    return is_auxiliary and second in ("i", "you", "it", "this", "that", "the", "something", "now")
