"""A draft is a learned sentence, or a splice of several: the start of one and the end of another."""

from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from wordchain.chain import Step, TokenisedMessage
from wordchain.generate.word_classes import shape_of
from wordchain.text.tokens import EDGE, TEXT, Memo, Phrase, is_word

_ABBREVIATIONS = {"mr", "mrs", "ms", "dr", "st", "vs", "e.g", "i.e"}

_is_stop = Memo[str, bool](lambda key: key == EDGE or shape_of(key) in (".", "?", "!"), 20_000).__getitem__


class Excerpt(NamedTuple):
    """A stretch of a draft that one message has too. Neighbouring excerpts overlap by the tokens that they share."""

    start: int
    stop: int
    message: TokenisedMessage
    offset: int  # From a position in the draft to the same token in the message.


class Seam(NamedTuple):
    """Where a draft passes from one message to another."""

    at: int  # The position of the first token after the shared ones.
    shared: int
    score: float


@dataclass(slots=True, eq=False)
class Draft:
    keys: Phrase
    excerpts: list[Excerpt]
    seams: list[Seam]
    keep: range | None = None
    """The seeds' positions, which no splice may cut off. One past either end keeps that end of the draft too."""
    words_before: list[int] = field(init=False)  # At each position, and at the end.

    def __post_init__(self) -> None:
        self.words_before = list(accumulate(map(is_word, self.keys), initial=0))

    @property
    def length(self) -> int:
        """In words."""
        return self.words_before[-1]

    @property
    def order(self) -> int:
        """The fewest tokens that any seam shares."""
        return min([seam.shared for seam in self.seams], default=len(self.keys))

    @property
    def messages(self) -> list[TokenisedMessage]:
        return list(dict.fromkeys(excerpt.message for excerpt in self.excerpts))

    def longest_excerpt(self, start: int, stop: int) -> int:
        """The most words that any one message gives to this part of the draft."""
        words = self.words_before
        return max([words[min(stop, excerpt.stop)] - words[max(start, excerpt.start)] for excerpt in self.excerpts])

    def opens_a_sentence(self) -> bool:
        """Whether its first token was the first of a sentence."""
        _, _, message, offset = self.excerpts[0]
        return sentence_around(message, offset, offset).start == offset

    def walk(self) -> list[Step]:
        """Each token in the first message that has it."""
        steps: list[Step] = []
        for _, stop, message, offset in self.excerpts:
            steps += [(message, at + offset) for at in range(len(steps), stop)]
        return steps


def draft_of(message: TokenisedMessage, positions: range, keep: range | None = None) -> Draft:
    """Some of a message's tokens. Both ranges are positions in the message."""
    start = positions.start
    kept = None if keep is None else range(keep.start - start, keep.stop - start)
    return Draft(message.keys[start : positions.stop], [Excerpt(0, len(positions), message, start)], [], kept)


def sentence_around(message: TokenisedMessage, first: int, last: int) -> range:
    """The positions of the sentence that holds these tokens, without the name that a message may open with."""
    keys = message.keys
    if message.store.tokeniser is not TEXT:
        return range(1, len(keys) - 1)
    start, end = first, last
    while not _is_stop(keys[start - 1]) or _is_abbreviation_dot(keys, start - 1):
        start -= 1
    while not _is_stop(keys[end]) or _is_abbreviation_dot(keys, end):
        end += 1
    if start == 1 < first and keys[2] == ":":
        start = 2
    while start < first and (shape_of(keys[start]) in (",", ";", "(", "emoji") or is_mention(keys[start])):
        start += 1
    return range(start, min(end + 1, len(keys) - 1))


def _is_abbreviation_dot(keys: Phrase, at: int) -> bool:
    return keys[at] == "." and keys[at - 1] in _ABBREVIATIONS


def is_mention(key: str) -> bool:
    """Whether the token names a member or a role, as Discord writes that or as an exported log does."""
    return key.startswith(("<@", "@")) and len(key) > 1


def shared_around(head: Phrase, head_at: int, tail: Phrase, tail_at: int) -> tuple[int, int]:
    """How many tokens two drafts have in common just before these positions, and from them on."""
    before = after = 0
    while before < min(head_at, tail_at) and head[head_at - before - 1] == tail[tail_at - before - 1]:
        before += 1
    while after < min(len(head) - head_at, len(tail) - tail_at) and head[head_at + after] == tail[tail_at + after]:
        after += 1
    return before, after


def splice(head: Draft, head_at: int, tail: Draft, tail_at: int, score: float) -> Draft:
    """The head up to one position, and the tail from another. `score` is that of the new seam."""
    before, after = shared_around(head.keys, head_at, tail.keys, tail_at)
    shift = head_at - tail_at
    excerpts = [
        Excerpt(start, min(stop, head_at + after), message, offset)
        for start, stop, message, offset in head.excerpts
        if start < head_at
    ]
    excerpts += [
        Excerpt(max(start, tail_at - before) + shift, stop + shift, message, offset - shift)
        for start, stop, message, offset in tail.excerpts
        if stop > tail_at
    ]
    seams = [seam for seam in head.seams if seam.at < head_at]
    seams.append(Seam(head_at, before + after, score))
    seams += [seam._replace(at=seam.at + shift) for seam in tail.seams if seam.at > tail_at]
    ends = [] if head.keep is None else [head.keep.start, head.keep.stop]
    ends += [] if tail.keep is None else [tail.keep.start + shift, tail.keep.stop + shift]
    keep = range(min(ends), max(ends)) if ends else None
    return Draft(head.keys[:head_at] + tail.keys[tail_at:], excerpts, seams, keep)
