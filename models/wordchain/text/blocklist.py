"""Words that must not be learned or said. An entry blocks a text if it matches whole words in any of its readings."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby

import regex

from wordchain.bulk.sketches import may_hold, needle_for, sketch_of, stretchable_search, without_repeats
from wordchain.errors import InputError
from wordchain.text.readings import IN_WORD, WORD, plain_letters, readings_of, unstretched

WILDCARD = "*"
_LEAST_BESIDE_WILDCARD = 3  # Letters.
_LEAST_FOR_PLURAL = 3  # Letters: "his" is no plural of "hi".
_LEAST_FOR_SPACING = 4  # Letters. Three are spaced out by chance, as in an abbreviation or a list of options.
_MOST_WILDCARDS = 30  # They are slow to match, so a text that nearly matches more such entries is simply blocked.
_END_OF_ALPHABETS = "\u0800"
_ENTRY_WORD = regex.compile(rf"[{IN_WORD.pattern}*]+|{WORD.pattern}", regex.VERSION1)


class Blocklist:
    """Matches whole words and phrases. A longer word that merely contains one is left alone."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        self._entries = [_Entry(words) for words in map(_words_of, entries) if words]
        self._by_needle = [(needle, entry) for entry in self._entries for needle in entry.needles[0]]

    def __bool__(self) -> bool:
        return bool(self._entries)

    def blocks(self, text: str) -> bool:
        if not self._entries or not (candidates := self._candidates(text)):
            return False
        if sum(entry.has_wildcard for entry in candidates) > _MOST_WILDCARDS:
            return True
        return any(entry.pattern.search(reading) for reading in readings_of(text) for entry in candidates)

    def blocked(self, texts: Sequence[str]) -> list[int]:
        """The indices of the texts that it blocks."""
        return [at for at in may_hold(self._any_needle, texts) if self.blocks(texts[at])] if self else []

    def allowed(self, texts: list[str]) -> list[str]:
        blocked = set(self.blocked(texts))
        return [text for at, text in enumerate(texts) if at not in blocked] if blocked else texts

    def _candidates(self, text: str) -> list["_Entry"]:
        """The few entries that are worth matching against the text."""
        if not self._any_needle.search(sketch := sketch_of(text)):
            return []
        holds = without_repeats(sketch).__contains__
        suspects = {entry for needle, entry in self._by_needle if holds(needle)}
        return [entry for entry in suspects if all(any(map(holds, needles)) for needles in entry.needles)]

    @cached_property
    def _any_needle(self) -> re.Pattern[str]:
        return stretchable_search(needle for needle, _ in self._by_needle)


def normalised(entry: str) -> str:
    """The spelling under which an entry is matched. Entries that share it are the same."""
    return " ".join(_ENTRY_WORD.findall(re.sub(r"\*+", WILDCARD, unstretched(plain_letters(entry)))))


def check_entry(entry: str) -> None:
    """Refuse an entry that would block nothing, or nearly everything."""
    words = normalised(entry)
    if not words.strip(WILDCARD + " "):
        raise InputError("A blocked word needs a letter, a digit or an emoji in it.")
    if _is_too_broad(words):
        raise InputError(f"A wildcard needs {_LEAST_BESIDE_WILDCARD} letters or more beside it, or it blocks too much.")


def _is_too_broad(words: str) -> bool:
    return WILDCARD in words and len(words.replace(WILDCARD, "").replace(" ", "")) < _LEAST_BESIDE_WILDCARD


def _words_of(entry: str) -> list[str]:
    """Nobody has checked an entry from a file. Where a `*` would block nearly everything, it is only punctuation."""
    words = normalised(entry)
    return (words.replace(WILDCARD, " ") if _is_too_broad(words) else words).split()


class _Entry:
    def __init__(self, words: list[str]) -> None:
        self._words = words
        self.has_wildcard = any(WILDCARD in word for word in words)
        needles = [[needle_for(f" {form} ".split(WILDCARD)) for form in _with_plurals(word)] for word in words]
        self._spaced = _spaced_out(words)
        if self._spaced:
            needles[0].append(needle_for([f" {self._spaced} "]))
        self.needles = sorted(needles, key=lambda of_word: -len(of_word[0]))
        """For each word, the needles of its forms. The longest word comes first."""

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        *first_words, last_word = self._words
        parts = [*map(_word_pattern, first_words), "|".join(map(_word_pattern, _with_plurals(last_word)))]
        phrase = " ".join(f"(?:{part})" for part in parts)
        if self._spaced:  # Further letters would spell another word, but "a" and "I" are words themselves.
            phrase += rf"|(?<!(?<!\S)[^ai] ){self._spaced}(?: s(?!\S))?+(?! [^ai](?!\S))"
        return re.compile(rf"(?<!\S)(?:{phrase})(?!\S)")


def _spaced_out(words: list[str]) -> str | None:
    """For an entry of one word, its letters with spaces between them."""
    word, *others = words
    can_space = not others and word.isalpha() and len(word) >= _LEAST_FOR_SPACING and max(word) < _END_OF_ALPHABETS
    return " ".join(word) if can_space else None


def _with_plurals(word: str) -> list[str]:
    if len(word) < _LEAST_FOR_PLURAL or not "a" <= word[-1] <= "z":
        return [word]
    if word.endswith(("s", "x", "z", "ch", "sh")):
        return [word, word + "es"]
    if word.endswith("o"):
        return [word, word + "s", word + "es"]
    if word.endswith("y"):
        return [word, word + "s", word[:-1] + "ies"]
    return [word, word + "s", word + "z"]


def _word_pattern(word: str) -> str:
    first, *others = map(_stretchable, word.split(WILDCARD))
    if not others:
        return first
    # Each middle part takes its first match and keeps it, or a long word could take for ever to fail.
    return first + "".join(rf"(?>\S*?{part})" for part in others[:-1]) + rf"\S*{others[-1]}"


def _stretchable(letters: str) -> str:
    """A pattern in which a letter of an alphabet may come three times. Twice makes another word: desert, dessert."""
    pattern = ""
    for letter, repeats in groupby(letters):
        written = "".join(repeats)
        can_stretch = letter.isalpha() and letter < _END_OF_ALPHABETS and len(written) < 3
        pattern += f"(?:{written}|{letter * 3})" if can_stretch else re.escape(written)
    return pattern


NOTHING_BLOCKED = Blocklist()

SLURS = (
    "beaner",
    "ching chong",
    "darkie",
    "faggot",
    "golliwog",
    "gook",
    "jigaboo",
    "jungle bunny",
    "kike",
    "nigga",
    "niggah",
    "nigger",
    "paki",
    "porch monkey",
    "raghead",
    "sandnigger",
    "shemale",
    "towelhead",
    "wetback",
    "zipperhead",
)
"""English slurs. It leaves out swearing, and any word that also has an everyday meaning."""
