"""Seeing through the ways in which people disguise a word.

A text has a few *readings*: its words as written, with markdown undone, and with leetspeak undone as well, taking `1`
for `i` and for `l`.
"""

import re
import unicodedata

import regex
from anyascii import anyascii

from wordchain.text.tokens import UNSPACED, Memo, fold

_LONGEST_LIGATURE = 4  # Letters. Some characters stand for a whole sentence, which would multiply the work.

# A word is cut finer than a token, so that "snarfle" is found in "snarfle's" and "un-snarfle".
IN_WORD = regex.compile(rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]", regex.VERSION1)
WORD = regex.compile(rf"{IN_WORD.pattern}+|[\p{{L}}\p{{So}}]", regex.VERSION1)

VOICING_MARKS = "\u3099\u309a"  # Unlike an accent, these make a kana another letter.
_ACCENT_OR_INVISIBLE = regex.compile(
    rf"[[\p{{Inherited}}\p{{Default_Ignorable_Code_Point}}\u2800]--[{VOICING_MARKS}]]", regex.VERSION1
)
_STYLED_LATIN = regex.compile(r"[[\p{Latin}\p{Regional_Indicator}\U0001f150-\U0001f189]--\p{ASCII}]", regex.VERSION1)
_LOOK_ALIKES = {
    **str.maketrans("авгԁеһніјкӏмпорԛѕтуѵԝхсь", "abrdehhijklmnopqstyvwxcb"),  # Cyrillic
    **str.maketrans("αβγεηικνορστυχωօոսհց", "abyenikvopotuxwonuhg"),  # Greek and Armenian
}

MARKDOWN = "*_~`|\\"
GREEK_CAPITALS = "ΖΗΜΝΥ"  # These look like other letters than their lower case does. So does an I among small letters.
_DISGUISE = re.compile(rf"[{re.escape(MARKDOWN)}{GREEK_CAPITALS}]|(?<=[a-z])I+")
_UNDISGUISED = str.maketrans(GREEK_CAPITALS + "I", "zhmnyl", MARKDOWN)

LEET_SIGNS, LEET_LETTERS = "0345789@$!", "oeastbgasi"
_LEET = [str.maketrans(LEET_SIGNS + "1", LEET_LETTERS + one) for one in "il"]
# A word that may be leetspeak. It has a letter, and is no quantity such as "80mb".
_LEET_WORD = re.compile(r"(?<![a-z\d@$])(?!\d\d)(?=[\d@$]*[a-z])(?:[a-z\d@$]|!(?=[a-z\d]))+")
_ANY_LEET = re.compile(r"[\d@$!]")
_BEYOND_THREE = re.compile(r"(\D)(?=\1\1\1)")


def readings_of(text: str) -> set[str]:
    """Each is plain, unstretched words with a space between them."""
    unmarked = plain_letters(text)
    spellings = {unmarked}
    if _DISGUISE.search(text):
        unmarked = plain_letters(_DISGUISE.sub(lambda found: found[0].translate(_UNDISGUISED), text))
        spellings.add(unmarked)
    if _ANY_LEET.search(unmarked):
        spellings.update([_without_leet(unmarked, table) for table in _LEET])
    return {" ".join(WORD.findall(unstretched(spelling), concurrent=False)) for spelling in spellings}


def unstretched(text: str) -> str:
    """With no letter more than three times in a row."""
    return _BEYOND_THREE.sub("", text)


def _without_leet(text: str, table: dict[int, int]) -> str:
    return _LEET_WORD.sub(lambda word: word[0].translate(table), text)


def plain_letters(text: str) -> str:
    """In lower case, without accents or invisible characters, and with look-alikes as the Latin letters."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", "".join(map(plain_letter, text)))


def _make_plain(character: str) -> str:
    bare = _ACCENT_OR_INVISIBLE.sub("", unicodedata.normalize("NFKD", character))
    plain = fold(_STYLED_LATIN.sub(lambda letter: anyascii(letter[0]), bare)).translate(_LOOK_ALIKES)
    return plain if len(plain) <= _LONGEST_LIGATURE else character


plain_letter = Memo(_make_plain, 8000).__getitem__
