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
_CACHED_CHARACTERS = 600_000


def escape(word: str) -> str:
    """Put a backslash before a word that somebody typed and that would be taken for a marker."""
    return "\\" + word if _LOOKS_LIKE_MARKER.fullmatch(word) else word


def unescape(word: str) -> str:
    return word[1:] if word.startswith("\\") and _LOOKS_LIKE_MARKER.fullmatch(word) else word


class Vocabulary(dict[str, int]):
    """Indexing gives a word's number, a 64-bit hash. The dictionary holds recent words; all of them are on disk."""

    def __init__(self) -> None:
        self._file = WordFile()
        self._unsaved: list[tuple[int, str]] = []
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
            self._unsaved.append((number, word))
            self.longest = max(self.longest, len(word))
        self._characters += len(spelling) + 2
        self[spelling] = number
        return number

    def words(self, numbers: Numbers) -> list[str]:
        self._save()
        distinct, positions = np.unique(numbers, return_inverse=True)
        words: list[str] = np.array(self._file.words(distinct.tolist()), object)[positions].tolist()
        return words

    def length(self, numbers: Numbers) -> int:
        """The characters in these words, without loading them."""
        self._save()
        return self._file.length(numbers.tolist())

    def close(self) -> None:
        self._file.close()

    def _save(self) -> None:
        self._file.add(self._unsaved)
        self._unsaved, self._characters = [], 0
        self.clear()
