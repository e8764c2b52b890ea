"""The words of a count table: markovify's markers for the start and the end, and a number for each other word."""

import re
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from wordchain.formats.logs import fields
from wordchain.storage.spill import WordFile

Numbers = NDArray[np.int64]

BEGIN_MARKER, END_MARKER = "___BEGIN__", "___END__"
BEGIN, END = 0, 1
"""The markers' numbers."""

_LOOKS_LIKE_MARKER = re.compile(rf"\\*(?:{BEGIN_MARKER}|{END_MARKER})")
_CACHED_CHARACTERS = 1_600_000


def escape(word: str) -> str:
    """Put a backslash before a word that somebody typed and that would be taken for a marker."""
    return "\\" + word if _LOOKS_LIKE_MARKER.fullmatch(word) else word


def unescape(word: str) -> str:
    return word[1:] if word.startswith("\\") and _LOOKS_LIKE_MARKER.fullmatch(word) else word


class Vocabulary(dict[str, int]):
    """Indexing gives a word's number, a 64-bit hash. Recent words are in memory, and the others on disk."""

    def __init__(self) -> None:
        self._file = WordFile()
        self._unsaved: dict[int, str] = {}
        self._characters = 0
        self.longest = 1

    def __missing__(self, spelling: str) -> int:
        if not isinstance(spelling, str):
            raise TypeError
        if self._characters > _CACHED_CHARACTERS:
            self._save()
        if spelling in (BEGIN_MARKER, END_MARKER):
            number = BEGIN if spelling == BEGIN_MARKER else END
        else:
            word = unescape(fields.encodable(spelling))
            number = int.from_bytes(blake2b(word.encode(), digest_size=8).digest(), signed=True)
            self._unsaved[number] = word
            self.longest = max(self.longest, len(word))
        self._characters += len(spelling) + 2
        self[spelling] = number
        return number

    def words(self, numbers: Numbers) -> list[str]:
        distinct, positions = np.unique(numbers, return_inverse=True)
        saved = [number for number in distinct.tolist() if number not in self._unsaved]
        on_disk = dict(zip(saved, self._file.words(saved), strict=True))
        found = [on_disk[number] if number in on_disk else self._unsaved[number] for number in distinct.tolist()]
        words: list[str] = np.array(found, object)[positions].tolist()
        return words

    def length(self, numbers: Numbers) -> int:
        """The characters in these words, without loading them."""
        self._save()
        return self._file.length(numbers.tolist())

    def close(self) -> None:
        self._file.close()

    def _save(self) -> None:
        self._file.add(sorted(self._unsaved.items()))
        self._unsaved, self._characters = {}, 0
        self.clear()
