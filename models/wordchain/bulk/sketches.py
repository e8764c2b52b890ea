"""Passing over the texts that a blocklist cannot match.

Working out a text's readings takes ten times as long as making a *sketch* of them, and few sketches hold any entry's
*needle*.
"""

import re
import unicodedata
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from string import ascii_lowercase

from wordchain.bulk.prefilter import WORDS_ONLY
from wordchain.text.readings import (
    GREEK_CAPITALS,
    IN_WORD,
    LEET_LETTERS,
    LEET_SIGNS,
    MARKDOWN,
    VOICING_MARKS,
    WORD,
    plain_letter,
    readings_of,
)
from wordchain.text.tokens import Memo

_LONGEST_NEEDLE = 16
_SKETCH = WORDS_ONLY.translate(bytes.maketrans(f"{LEET_SIGNS}1l".encode(), f"{LEET_LETTERS}ii".encode()))
# A sign that one reading may take for a gap and another for part of a word. A mention's @ is none.
_AMBIGUOUS_SIGN = re.compile(rf"[@$!{re.escape(MARKDOWN)}](?!(?<![@$])(?:\s|$))(?!(?<=<@)\d+>)")
_REPEAT = re.compile(r"(.)(?=\1)")


def sketch_of(text: str) -> str:
    """ASCII that has every word of every reading between spaces, with the letters that leetspeak confuses made one."""
    in_ascii = _in_ascii(text)
    if _AMBIGUOUS_SIGN.search(in_ascii):
        ambiguous = " ".join([chunk for chunk in text.split() if _AMBIGUOUS_SIGN.search(_in_ascii(chunk))])
        in_ascii = " ".join([in_ascii, *map(_in_ascii, readings_of(ambiguous))])
    return _sketched(f" {in_ascii} ")


def may_hold(any_needle: re.Pattern[str], texts: Sequence[str]) -> list[int]:
    """The indices of the texts whose sketches may hold a needle. It searches them all as one."""
    in_ascii = list(map(_in_ascii, texts))
    joined = "  ".join(["", *in_ascii, ""])[1:-1]  # Each between spaces of its own.
    ends = list(accumulate([len(text) + 2 for text in in_ascii]))

    def touched_by(matches: Iterator[re.Match[str]]) -> set[int]:
        """A match that runs on into the next text may hide one of that text's own."""
        spans = ((bisect(ends, match.start()), bisect(ends, match.end())) for match in matches)
        return {at for first, last in spans for at in range(first, min(last + 1, len(ends)))}

    return sorted(touched_by(_AMBIGUOUS_SIGN.finditer(joined)) | touched_by(any_needle.finditer(_sketched(joined))))


def needle_for(pieces: Iterable[str]) -> str:
    """What the sketch of any text holds, repeats aside, if a reading of it has all these pieces."""
    sketches = (_sketched(_in_ascii(piece)) for piece in pieces)
    return max(map(without_repeats, sketches), key=len)[:_LONGEST_NEEDLE]


def stretchable_search(needles: Iterable[str]) -> re.Pattern[str]:
    """A pattern that finds any of the needles, which have no repeats, in a text that may repeat any character.

    It is shaped as a trie, so its speed hardly depends on their number.
    """

    def branches(endings: Iterable[str], repeat: str) -> str:
        by_first: dict[str, list[str]] = {}
        for ending in endings:
            if not ending:
                return ""
            by_first.setdefault(re.escape(ending[0]), []).append(ending[1:])
        choices = (first + repeat.format(first) + branches(rest, "{}*+") for first, rest in by_first.items())
        return f"(?:{'|'.join(choices)})"

    return re.compile(branches(needles, ""))  # A match can begin at the last of its first character's repeats.


def without_repeats(text: str) -> str:
    return _REPEAT.sub("", text)


def _sketched(in_ascii: str) -> str:
    return in_ascii.encode().translate(_SKETCH).decode()


def _in_ascii(text: str) -> str:
    return text if text.isascii() else "".join(map(_ascii_stand_in, text))


def _make_stand_in(character: str) -> str:
    """Any ASCII will do, so long as words begin and end in the same places."""
    stand_in = "$" if character in GREEK_CAPITALS else ""  # An ambiguous sign, since it has two readings.
    for plain in unicodedata.normalize("NFD", plain_letter(character)):
        if plain.isascii():
            stand_in += plain
        elif not IN_WORD.match(plain):
            as_word = "".join(ascii_lowercase[int(digit, 16)] for digit in f"{ord(plain):x}")
            stand_in += f" {as_word} " if WORD.match(plain) else "."
        elif plain not in VOICING_MARKS:
            stand_in += ascii_lowercase[ord(plain) % len(ascii_lowercase)]
    return stand_in


_ascii_stand_in = Memo(_make_stand_in, 8000).__getitem__
