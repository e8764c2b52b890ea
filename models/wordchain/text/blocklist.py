"""Words that must not be learned or said."""

from collections.abc import Iterable, Sequence

import regex

from wordchain.bulk.prefilter import WORDS_ONLY, Prefilter
from wordchain.text.tokens import UNSPACED, Phrase, Tokeniser, fold, positions

_SHORT_LIST = 24  # Up to this many, looking for each entry is quicker than cutting up the text.
_PIECE = regex.compile(rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]+|[\p{{L}}\p{{So}}]", regex.VERSION1)


class _Pieces(Tokeniser):
    """Cuts finer than the chain does, so that "snarfle" is found in "snarfle's" and "un-snarfle"."""

    def chunk_keys(self, chunk: str) -> Phrase:
        return tuple(_PIECE.findall(fold(chunk)))


pieces = _Pieces().keys


class Blocklist:
    """Matches whole words and phrases, in any case. A longer word that merely contains one is left alone."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        self.entries = list(entries)
        self._by_first: dict[str, list[Phrase]] = {}
        for phrase in filter(None, map(pieces, self.entries)):
            self._by_first.setdefault(phrase[0], []).append(phrase)
        self._ascii = {first.encode() for first in self._by_first if first.isascii()}

    def __bool__(self) -> bool:
        return bool(self._by_first)

    def blocks(self, text: str) -> bool:
        if not self._by_first:
            return False
        if len(self._by_first) <= _SHORT_LIST and not any(map(fold(text).__contains__, self._by_first)):
            return False
        found = pieces(text)
        suspects = self._by_first.keys() & found
        return bool(suspects) and any(positions(entry, found) for word in suspects for entry in self._by_first[word])

    def blocked(self, texts: Sequence[str]) -> list[int]:
        """The places of the texts that it blocks."""
        if not self:
            return []
        if len(self._ascii) <= _SHORT_LIST:
            prefilter, needles = Prefilter(texts), [b" %b " % word for word in self._ascii]
            suspects = sorted(prefilter.holding(needles, WORDS_ONLY).union(prefilter.beyond_ascii))
        else:
            suspects = [
                at
                for at, text in enumerate(texts)
                if not (text.isascii() and self._ascii.isdisjoint(text.encode().translate(WORDS_ONLY).split()))
            ]
        return [at for at in suspects if self.blocks(texts[at])]

    def allowed(self, texts: list[str]) -> list[str]:
        blocked = set(self.blocked(texts))
        return [text for at, text in enumerate(texts) if at not in blocked] if blocked else texts


NOTHING_BLOCKED = Blocklist()
