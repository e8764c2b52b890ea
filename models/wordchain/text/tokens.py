"""The one tokeniser, for learning, seeding and forgetting.

A token has a *form*, as it was typed, and a *key*, which ignores case. No token spans a space, so text is cut
at its spaces first and each distinct *chunk* is analysed only once.
Keys and their hashes are part of the store's format.
"""

import re
import unicodedata
from collections.abc import Callable, Sized
from itertools import chain
from typing import Any, TypeVar

import regex

from wordchain.message import EVENT_SEPARATOR

K = TypeVar("K", bound=Sized)
T = TypeVar("T")
Phrase = tuple[str, ...]

EDGE = ""
"""The key before a message's first token and after its last."""

HASH_PRIME = 1_073_741_789

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTERS = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]][[\p{{L}}\p{{N}}\p{{M}}\u200c]--[{UNSPACED}]]*"
_EMOTICON = r"(?:>?[:;=][-'^]?(?:\)+|\(+|[\]\[DPpOo3/\\|*Ss])|</?3+|\^_*\^|[-oOT>;]_+[-oOT<;]|\\o/)(?!\w)"


def _token_pattern(letters: str, katakana: str, grapheme: str) -> str:
    return rf"""(?x)
      <(?:a?:\w+:|@[!&]?|\#|t:-?)\d+(?::[a-zA-Z])?> | <id:[\w:-]+>  # Discord's emoji, mentions and timestamps
    | :[a-zA-Z]\w+:                                                 # :shrug:
    | ¯\\*_\(ツ\)_/¯ | {_EMOTICON}
    | (?:(?<!\S)(?:~?/|--?|[@\#$]))?                                # /etc, --force, @name, $5
      {letters} (?:(?:['’./-]|_+|(?<=\d)[:,](?=\d)){letters})*      # can't, apt-get, 8.10, 12:30
      (?:\+\+|%)?
    | [{katakana}ーｰﾞﾟ]+
    | [.!?]+ | \*+ | _+ | ~+ | `+ | [-=]+>?
    | {grapheme}                                                    # One emoji, mark or unspaced letter
    """


_TOKEN = regex.compile(_token_pattern(_LETTERS, r"\p{Katakana}", r"\X"), regex.VERSION1)
_ASCII_TOKEN = re.compile(_token_pattern("[a-zA-Z0-9]+", "", "."))  # The same, in an engine that is twice as fast.
_WORD = regex.compile(rf"[\p{{L}}\p{{N}}\p{{Extended_Pictographic}}\p{{Regional_Indicator}}\u20e3]|{_EMOTICON}")
_FIRST_UNSPACED = "\u0e00"  # Where Thai begins.


class Memo(dict[K, T]):
    """A function's results by argument. A hit costs one dictionary look-up; a full memo starts afresh."""

    def __init__(self, function: Callable[[K], T], size: int = 60_000) -> None:
        """`size` is in words. A long argument, such as a sentence without spaces, counts for several."""
        self._function, self._size, self._free = function, size, size

    def __missing__(self, argument: K) -> T:
        self._free -= 1 + (len(argument) >> 4)
        if self._free < 0:
            self.clear()
            self._free = self._size
        result = self[argument] = self._function(argument)
        return result


def fold(text: str) -> str:
    """The spelling under which text is matched."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFKC", text).casefold()
    return folded.replace("’", "'").replace("\ufe0f", "").replace("\u0307", "") or text


_folded = Memo(fold, 8000).__getitem__  # The characters of an unspaced script come again and again.


def _is_word(key: str) -> bool:
    return key.isalnum() or _WORD.search(key, concurrent=False) is not None


is_word = Memo(_is_word, 20_000).__getitem__
"""Words, numbers, emoji and emoticons count as words. Punctuation does not."""


def _cut(chunk: str) -> list[str]:
    if chunk.isascii():
        return _ASCII_TOKEN.findall(chunk)
    return [chunk] if chunk.isalpha() and max(chunk) < _FIRST_UNSPACED else _TOKEN.findall(chunk, concurrent=False)


class Tokeniser:
    """Cuts chat and prose into words and punctuation marks."""

    name = "text"
    separator: str | None = None

    def __init__(self) -> None:
        self._keys = Memo(self.chunk_keys, 30_000)

    def __reduce__(self) -> str:
        """It is pickled as a reference to TEXT or EVENTS."""
        return self.name.upper()

    def key(self, form: str) -> str:
        return fold(form.removeprefix(" "))

    def chunk_keys(self, chunk: str) -> Phrase:
        if not chunk.isascii():
            return tuple(map(_folded, _cut(chunk)))
        return (chunk.lower(),) if chunk.isalnum() else tuple(map(str.lower, _cut(chunk)))

    def keys(self, text: str) -> Phrase:
        return tuple(chain.from_iterable(map(self._keys.__getitem__, text.split(self.separator))))

    def forms(self, text: str) -> list[str]:
        """The tokens as typed. One that began a chunk has a space in front."""
        forms = []
        for chunk in text.split(self.separator):
            if len(self._keys[chunk]) == 1:
                forms.append(" " + chunk)
            else:
                first, *rest = _cut(chunk)
                forms += [" " + first, *rest]
        return forms


class EventTokeniser(Tokeniser):
    """Takes each event exactly as it is."""

    name = "events"
    separator = EVENT_SEPARATOR

    def key(self, form: str) -> str:
        return form.removeprefix(" ")

    def chunk_keys(self, chunk: str) -> Phrase:
        return (chunk,)


TEXT, EVENTS = Tokeniser(), EventTokeniser()


def _hash(key: str) -> int:
    if key == EDGE:
        return 0
    hashed: int = scattered(int.from_bytes(key.encode(), "little") % HASH_PRIME)
    return hashed | is_word(key)


def scattered(residue: Any) -> Any:
    """Spread a key's bytes, taken as a number modulo the prime, over the hashes. It takes an array of them too."""
    return residue * 663_608_941 % HASH_PRIME << 1 | 4


hash_of = Memo(_hash, 30_000).__getitem__
"""A key as a 31-bit number. EDGE is 0, the next three are kept for the index, and the lowest bit marks a word."""


def positions(phrase: Phrase, keys: Phrase) -> list[int]:
    """Where the phrase starts among the keys."""
    found, at = [], -1
    for _ in range(keys.count(phrase[0])):
        at = keys.index(phrase[0], at + 1)
        if keys[at : at + len(phrase)] == phrase:
            found.append(at)
    return found
