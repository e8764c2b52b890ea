"""Words that must not be learned or said, however they are disguised.

A text has up to three *readings*: its words as written, and with markdown and leetspeak undone, taking `1` for `i`
and for `l`. An entry is a pattern, and blocks a text if it matches whole words in any reading.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import filterfalse, groupby
from string import ascii_lowercase

import regex
from anyascii import anyascii

from wordchain.bulk.prefilter import WORDS_ONLY, stretchable_search
from wordchain.errors import InputError
from wordchain.text.tokens import UNSPACED, Memo, fold

WILDCARD = "*"
_LEAST_BESIDE_WILDCARD = 3  # Letters.
_LEAST_FOR_PLURAL = 3  # Letters: "his" is no plural of "hi".
_MOST_CANDIDATES = 30  # A text that nearly matches more entries than this is blocked, and not worth the time.
_END_OF_ALPHABETS = "\u0800"
_LONGEST_LIGATURE = 4  # Letters. Some characters stand for a whole sentence, which would multiply the work.

# A word is cut finer than a token, so that "snarfle" is found in "snarfle's" and "un-snarfle".
_IN_WORD = regex.compile(rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]", regex.VERSION1)
_WORD = regex.compile(rf"{_IN_WORD.pattern}+|[\p{{L}}\p{{So}}]", regex.VERSION1)
_ENTRY_WORD = regex.compile(rf"[{_IN_WORD.pattern}*]+|[\p{{L}}\p{{So}}]", regex.VERSION1)

_VOICING_MARKS = "\u3099\u309a"  # Unlike an accent, these make a kana another letter.
_ACCENT_OR_INVISIBLE = regex.compile(
    rf"[[\p{{Inherited}}\p{{Default_Ignorable_Code_Point}}\u2800]--[{_VOICING_MARKS}]]", regex.VERSION1
)
_STYLED_LATIN = regex.compile(r"[[\p{Latin}\p{Regional_Indicator}\U0001f150-\U0001f189]--\p{ASCII}]", regex.VERSION1)
_LOOK_ALIKES = {
    **str.maketrans("авгԁеһніјкӏмпорԛѕтуѵԝхсь", "abrdehhijklmnopqstyvwxcb"),  # Cyrillic
    **str.maketrans("αβγεηικνορστυχωօոսհց", "abyenikvopotuxwonuhg"),  # Greek and Armenian
}

_MARKDOWN = "*_~`|\\"
_GREEK_CAPITALS = "ΖΗΜΝΥ"  # These look like other letters than their lower case does. So does an I among small letters.
_DISGUISE = re.compile(rf"[{re.escape(_MARKDOWN)}{_GREEK_CAPITALS}]|(?<=[a-z])I+")
_UNDISGUISED = str.maketrans(_GREEK_CAPITALS + "I", "zhmnyl", _MARKDOWN)

_LEET_SIGNS, _LEET_LETTERS = "0345789@$!", "oeastbgasi"
_LEET = [str.maketrans(_LEET_SIGNS + "1", _LEET_LETTERS + one) for one in "il"]
# A word that may be leetspeak. It has a letter, and is no quantity such as "80mb".
_LEET_WORD = re.compile(r"(?<![a-z\d@$])(?!\d\d)(?=[\d@$]*[a-z])(?:[a-z\d@$]|!(?=[a-z\d]))+")
_ANY_LEET = re.compile(r"[\d@$!]")
_BEYOND_THREE = re.compile(r"(\D)(?=\1\1\1)")


class Blocklist:
    """Matches whole words and phrases. A longer word that merely contains one is left alone."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        self.entries = list(entries)
        self._entries = list(map(_Entry, filter(_has_words, map(normalised, self.entries))))
        self._by_needle = [(needle, entry) for entry in self._entries for needle in entry.needles[0]]

    def __bool__(self) -> bool:
        return bool(self._entries)

    def blocks(self, text: str) -> bool:
        if not self._entries or not (candidates := self._candidates(text)):
            return False
        if len(candidates) > _MOST_CANDIDATES:
            return True
        return any(entry.pattern.search(reading) for reading in _readings(text) for entry in candidates)

    def blocked(self, texts: Sequence[str]) -> list[int]:
        """The indices of the texts that it blocks."""
        return [at for at, text in enumerate(texts) if self.blocks(text)] if self else []

    def allowed(self, texts: list[str]) -> list[str]:
        return list(filterfalse(self.blocks, texts)) if self else texts

    def _candidates(self, text: str) -> list["_Entry"]:
        """The few entries that are worth matching against the text."""
        if not self._any_needle.search(sketch := _sketch(text)):
            return []
        holds = _without_repeats(sketch).__contains__
        suspects = {entry for needle, entry in self._by_needle if holds(needle)}
        return [entry for entry in suspects if all(any(map(holds, needles)) for needles in entry.needles)]

    @cached_property
    def _any_needle(self) -> re.Pattern[str]:
        return stretchable_search(needle for needle, _ in self._by_needle)


def normalised(entry: str) -> str:
    """The spelling under which an entry is matched. Entries that share it are the same."""
    return " ".join(_ENTRY_WORD.findall(re.sub(r"\*+", WILDCARD, _BEYOND_THREE.sub("", _plain_letters(entry)))))


def check_entry(entry: str) -> None:
    """Refuse an entry that would block nothing, or nearly everything."""
    words = normalised(entry)
    if not _has_words(words):
        raise InputError("A blocked word needs a letter, a digit or an emoji in it.")
    if WILDCARD in words and len(words.replace(WILDCARD, "").replace(" ", "")) < _LEAST_BESIDE_WILDCARD:
        raise InputError(
            f"A wildcard needs at least {_LEAST_BESIDE_WILDCARD} letters beside it, or it blocks too much."
        )


def _has_words(entry: str) -> bool:
    return bool(entry.strip(WILDCARD + " "))


class _Entry:
    def __init__(self, text: str) -> None:
        self._words = text.split()
        self.needles = [list(map(_needle, _with_plurals(word))) for word in self._words]
        """For each word, the pieces of which the sketch of any match holds one. The most telling word is first."""
        self.needles.sort(key=lambda needles: -len(needles[0]))

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        *first_words, last_word = self._words
        parts = [*map(_word_pattern, first_words), "|".join(map(_word_pattern, _with_plurals(last_word)))]
        return re.compile(r"(?<!\S)" + " ".join(f"(?:{part})" for part in parts) + r"(?!\S)")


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


# Readings


def _readings(text: str) -> set[str]:
    """Each is plain words with a space between them, in which no letter comes more than three times in a row."""
    unmarked = _plain_letters(text)
    spellings = {unmarked}
    if _DISGUISE.search(text):
        unmarked = _plain_letters(_DISGUISE.sub(lambda found: found[0].translate(_UNDISGUISED), text))
        spellings.add(unmarked)
    if _ANY_LEET.search(unmarked):
        spellings.update([_without_leet(unmarked, table) for table in _LEET])
    return {" ".join(_WORD.findall(_BEYOND_THREE.sub("", spelling), concurrent=False)) for spelling in spellings}


def _without_leet(text: str, table: dict[int, int]) -> str:
    return _LEET_WORD.sub(lambda word: word[0].translate(table), text)


def _plain_letters(text: str) -> str:
    """In lower case, without accents or invisible characters, and with look-alikes as the Latin letters."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", "".join(map(_plain_letter, text)))


def _make_plain(character: str) -> str:
    bare = _ACCENT_OR_INVISIBLE.sub("", unicodedata.normalize("NFKD", character))
    plain = fold(_STYLED_LATIN.sub(lambda letter: anyascii(letter[0]), bare)).translate(_LOOK_ALIKES)
    return plain if len(plain) <= _LONGEST_LIGATURE else character


_plain_letter = Memo(_make_plain, 8000).__getitem__


# Sketches. Reading a text takes ten times as long as sketching it, and few sketches hold any entry's needle.
# A property test holds this short cut to the rule above.

_LONGEST_NEEDLE = 16
_SKETCH = WORDS_ONLY.translate(bytes.maketrans(f"{_LEET_SIGNS}1l".encode(), f"{_LEET_LETTERS}ii".encode()))
# A sign that one reading may take for a gap and another for part of a word. A mention's @ is none.
_AMBIGUOUS_SIGN = re.compile(rf"[@$!{re.escape(_MARKDOWN)}](?!(?<![@$])(?:\s|$))(?!(?<=<@)\d+>)")
_REPEAT = re.compile(r"(.)(?=\1)")


def _sketch(text: str) -> str:
    """ASCII that has every word of every reading between spaces, with the letters that leetspeak confuses made one."""
    in_ascii = _in_ascii(text)
    if _AMBIGUOUS_SIGN.search(in_ascii):
        ambiguous = " ".join([chunk for chunk in text.split() if _AMBIGUOUS_SIGN.search(_in_ascii(chunk))])
        in_ascii = " ".join([in_ascii, *map(_in_ascii, _readings(ambiguous))])
    return f" {in_ascii} ".encode().translate(_SKETCH).decode()


def _needle(word: str) -> str:
    """The longest piece of an entry's word that is in the sketch of whatever matches it, repeats aside."""
    pieces = (_in_ascii(piece).encode().translate(_SKETCH).decode() for piece in f" {word} ".split(WILDCARD))
    return max(map(_without_repeats, pieces), key=len)[:_LONGEST_NEEDLE]


def _without_repeats(text: str) -> str:
    return _REPEAT.sub("", text)


def _in_ascii(text: str) -> str:
    return text if text.isascii() else "".join(map(_ascii_stand_in, text))


def _make_stand_in(character: str) -> str:
    """Any ASCII will do, so long as words begin and end in the same places."""
    stand_in = "$" if character in _GREEK_CAPITALS else ""  # An ambiguous sign, since it has two readings.
    for plain in unicodedata.normalize("NFD", _plain_letter(character)):
        letter = ascii_lowercase[ord(plain) % len(ascii_lowercase)]
        if plain.isascii():
            stand_in += plain
        elif not _IN_WORD.match(plain):
            stand_in += f" {letter} " if _WORD.match(plain) else "."
        elif plain not in _VOICING_MARKS:
            stand_in += letter
    return stand_in


_ascii_stand_in = Memo(_make_stand_in, 8000).__getitem__

NOTHING_BLOCKED = Blocklist()
