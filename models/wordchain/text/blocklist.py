"""Words that must not be learned or said, however they are disguised.

A text has up to three *readings*: its words as written, and with markdown and leetspeak undone, taking `1` for `i`
and for `l`. An entry is a pattern, and blocks a text if it matches whole words in any reading. To find the
few entries worth trying, words are first compared by their *skeletons*, which have no repeated letters.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain, groupby

import regex
from anyascii import anyascii

from wordchain.bulk.prefilter import WORTH_A_PREFILTER, RoughSearch
from wordchain.errors import InputError
from wordchain.text.tokens import UNSPACED, Memo, fold

WILDCARD = "*"
_LEAST_BESIDE_WILDCARD = 3  # Letters.
_LEAST_FOR_PLURAL = 3  # Letters: "his" is no plural of "hi".
_MOST_CANDIDATES = 30  # A text that nearly matches more entries than this is blocked, and not worth the time.
_LONGEST_LIGATURE = 4  # Letters. Some characters stand for a whole sentence, which would multiply the work.

# A word is cut finer than a token, so that "snarfle" is found in "snarfle's" and "un-snarfle".
_WORD = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]"
_words = regex.compile(rf"{_WORD}+|[\p{{L}}\p{{So}}]", regex.VERSION1).findall
_entry_words = regex.compile(rf"[{_WORD}*]+|[\p{{L}}\p{{So}}]", regex.VERSION1).findall

# Invisible characters, and the marks that any script can take. Kana's voicing marks make another letter, and stay.
_IGNORED = regex.compile(r"[[\p{Default_Ignorable_Code_Point}\p{Inherited}\u2800]--[\u3099\u309a]]", regex.VERSION1)
_STYLED_LATIN = regex.compile(r"[[\p{Latin}\p{Regional_Indicator}\U0001f150-\U0001f189]--\p{ASCII}]", regex.VERSION1)
_LOOK_ALIKES = {
    **str.maketrans("авгԁеһніјкӏмпорԛѕтуѵԝхсь", "abrdehhijklmnopqstyvwxcb"),  # Cyrillic
    **str.maketrans("αβγεηικνορστυχωօոսհց", "abyenikvopotuxwonuhg"),  # Greek and Armenian
}
_MARKDOWN = "*_~`|\\"
# Markdown, and the capitals that look like another letter than their lower case does, such as an I among small letters.
_DISGUISE = re.compile(rf"[{re.escape(_MARKDOWN)}ΖΗΜΝΥ]|(?<=[a-z])I+")
_UNDISGUISED = str.maketrans("ΖΗΜΝΥI", "zhmnyl", _MARKDOWN)
_LEET_SIGNS, _LEET_LETTERS = "0345789@$!", "oeastbgasi"
_ANY_LEET = re.compile(r"[\d@$!]")
# A word that may be leetspeak. It has a letter, and is no quantity such as "80mb".
_LEET_WORD = re.compile(r"(?<![a-z\d@$])(?!\d\d)(?=[\d@$]*[a-z])(?:[a-z\d@$]|!(?=[a-z\d]))+")
_LEET = [str.maketrans(_LEET_SIGNS + "1", _LEET_LETTERS + one) for one in "il"]
# For bulk work: a table under which all the readings of an ASCII word are the same, once its NULs are left out.
_ROUGH = bytes.maketrans(f"{_LEET_SIGNS}1l{_MARKDOWN}".encode(), f"{_LEET_LETTERS}ii".encode() + bytes(len(_MARKDOWN)))
_STRETCH = re.compile(r"(\D)(?=\1\1\1)")
_REPEAT = re.compile(r"(.)(?=\1)")


class Blocklist:
    """Matches whole words and phrases. A longer word that merely contains one is left alone."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        self.entries = list(entries)
        self._entries = list(map(_Entry, filter(_has_words, map(normalised, self.entries))))
        self._by_skeleton: dict[str, list[_Entry]] = {}
        self._with_wildcards: list[_Entry] = []
        for entry in self._entries:
            if WILDCARD in entry.longest_word:
                self._with_wildcards.append(entry)
            else:
                for skeleton in set(map(_skeleton, _with_plurals(entry.longest_word))):
                    self._by_skeleton.setdefault(skeleton, []).append(entry)

    def __bool__(self) -> bool:
        return bool(self._entries)

    def blocks(self, text: str) -> bool:
        if not self or not (candidates := self._candidates(text)):
            return False
        if len(candidates) > _MOST_CANDIDATES:
            return True
        return any(entry.pattern.search(reading) for reading in _readings(text) for entry in candidates)

    def blocked(self, texts: Sequence[str]) -> list[int]:
        """The indices of the texts that it blocks."""
        return [at for at in sorted(self.suspects(texts)) if self.blocks(texts[at])]

    def allowed(self, texts: list[str]) -> list[str]:
        blocked = set(self.blocked(texts))
        return [text for at, text in enumerate(texts) if at not in blocked] if blocked else texts

    def suspects(self, texts: Sequence[str]) -> Collection[int]:
        """The indices of the texts that it may block, found in bulk."""
        if not self:
            return ()
        if len(texts) < WORTH_A_PREFILTER:
            return range(len(texts))
        return self._search.suspects(list(map(_rough_reading, texts)))

    @cached_property
    def _search(self) -> RoughSearch:
        return RoughSearch((entry.stems[0] for entry in self._entries), _ROUGH)

    def _candidates(self, text: str) -> list["_Entry"]:
        """The few entries that are worth matching against the text."""
        skeletons = list(chain.from_iterable(map(_chunk_skeletons, text.split())))
        entries = [entry for found in self._by_skeleton.keys() & skeletons for entry in self._by_skeleton[found]]
        if not (entries := entries + self._with_wildcards):
            return []
        holds = " ".join(skeletons).__contains__
        return [entry for entry in entries if holds(entry.stems[0]) and all(map(holds, entry.stems))]


def normalised(entry: str) -> str:
    """The spelling under which an entry is matched. Entries that share it are the same."""
    return " ".join(_entry_words(re.sub(r"\*+", WILDCARD, _unstretched(_plain_letters(entry)))))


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
        self.longest_word = max(self._words, key=lambda word: len(word.replace(WILDCARD, "")))
        parts = map(_skeleton, text.replace(WILDCARD, " ").split())
        self.stems = sorted((part.removesuffix("y") or part for part in parts), key=len, reverse=True)
        """What the skeletons of every match hold, in the plural too. The longest comes first."""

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
    """A pattern in which any letter may come three times. Twice makes another word: "desert", "dessert"."""
    runs = ["".join(run) for _, run in groupby(letters)]
    return "".join(f"(?:{run}|{run[0] * 3})" if run.isalpha() and len(run) < 3 else re.escape(run) for run in runs)


def _readings(text: str) -> set[str]:
    """Each is plain words with a space between them."""
    unmarked = _plain_letters(text)
    spellings = {unmarked}
    if _DISGUISE.search(text):
        unmarked = _plain_letters(_undisguised(text))
        spellings.add(unmarked)
    if _ANY_LEET.search(unmarked):
        spellings.update([_without_leet(unmarked, table) for table in _LEET])
    return {" ".join(_words(_unstretched(spelling), concurrent=False)) for spelling in spellings}


def _without_leet(text: str, table: dict[int, int]) -> str:
    return _LEET_WORD.sub(lambda word: word[0].translate(table), text)


def _rough_reading(text: str) -> str:
    """Read through _ROUGH and without repeats, this holds every word of every reading."""
    if text.isascii() or not _DISGUISE.search(text):
        return _plain_letters(text)
    return f"{_plain_letters(text)} {_plain_letters(_undisguised(text))}"


def _undisguised(text: str) -> str:
    return _DISGUISE.sub(lambda found: found[0].translate(_UNDISGUISED), text)


def _plain_letters(text: str) -> str:
    """In lower case, without accents or invisible characters, and with look-alikes as the Latin letters."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", "".join(map(_plain_letter, text)))


def _make_plain(character: str) -> str:
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", character))
    plain = fold(_STYLED_LATIN.sub(lambda letter: anyascii(letter[0]), bare)).translate(_LOOK_ALIKES)
    return plain if len(plain) <= _LONGEST_LIGATURE else character


_plain_letter = Memo(_make_plain, 8000).__getitem__


def _unstretched(text: str) -> str:
    """With no letter more than three times in a row."""
    return _STRETCH.sub("", text)


def _skeleton(word: str) -> str:
    return _REPEAT.sub("", word)


def _skeletons(chunk: str) -> tuple[str, ...]:
    if (word := chunk.strip(",.?:")).isalpha() and word.isascii() and not _DISGUISE.search(word):
        return (_skeleton(word.lower()),)  # Most chunks are one word with one reading.
    return tuple({word for reading in _readings(chunk) for word in _skeleton(reading).split()})


_chunk_skeletons = Memo(_skeletons, 30_000).__getitem__

NOTHING_BLOCKED = Blocklist()
