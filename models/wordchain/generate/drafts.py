"""A draft is a learned sentence, or a splice of several: the start of one and the end of another."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from wordchain.chain import Step, TokenisedMessage
from wordchain.generate.novelty import allowance
from wordchain.generate.word_classes import shape_of
from wordchain.text.tokens import TEXT, Phrase, is_word

_ABBREVIATIONS = {"mr", "mrs", "ms", "dr", "st", "vs", "e.g", "i.e"}

_STOPS = ".?!。？！؟۔।"
_CLAUSE_OPENERS = {"but", "because", "so"}
_REACH = 70  # Tokens either way, beyond which a sentence is cut off.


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


@dataclass(eq=False)
class Draft:
    keys: Phrase
    excerpts: list[Excerpt]
    seams: list[Seam]

    @cached_property
    def words_before(self) -> list[int]:
        """At each position, and at the end."""
        return list(accumulate(map(is_word, self.keys), initial=0))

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

    @property
    def longest_excerpt(self) -> int:
        """The most words that it has from any one message."""
        return max(self.words_before[stop] - self.words_before[start] for start, stop, _, _ in self.excerpts)

    def quotes_too_much(self) -> bool:
        """Of its own messages. It is a quick check before `Novelty`, which has the last word."""
        return self.longest_excerpt > allowance(self.length)

    def opens_a_clause(self) -> bool:
        """Whether its first token began a clause in the message that it came from."""
        _, _, message, offset = self.excerpts[0]
        return not is_word(before := message.keys[offset - 1]) or before in _CLAUSE_OPENERS

    def trimmed(self, start: int, stop: int) -> "Draft":
        """Only a draft without seams can lose any tokens."""
        if stop - start == len(self.keys):
            return self
        _, _, message, offset = self.excerpts[0]
        return draft_of(message, start + offset, stop + offset)

    def walk(self) -> list[Step]:
        """Each token in the first message that has it."""
        steps: list[Step] = []
        for _, stop, message, offset in self.excerpts:
            steps += [(message, at + offset) for at in range(len(steps), stop)]
        return steps


def draft_of(message: TokenisedMessage, start: int, stop: int) -> Draft:
    """The tokens between two positions in a message."""
    return Draft(message.keys[start:stop], [Excerpt(0, stop - start, message, start)], [])


def sentence_around(message: TokenisedMessage, first: int, last: int) -> tuple[int, int]:
    """Where the sentence with these tokens starts and stops, leaving out the name that a message may open with."""
    keys, final = message.keys, len(message.keys) - 1
    start, stop = max(1, first - _REACH), min(final, last + _REACH)
    if message.store.tokeniser is not TEXT:
        return start, stop
    for at in [at for at, key in enumerate(keys[start:stop], start) if key[-1] in _STOPS]:
        if at < first and _ends_a_sentence(keys, at):
            start = at + 1
        elif at >= last and _ends_a_sentence(keys, at):
            stop = at + 1
            break
    if start == 1 < first and keys[2] == ":":
        start = 2
    while start < first and not keys[start][0].isalnum() and _is_lead_in(keys[start]):
        start += 1
    return start, stop


def _is_lead_in(key: str) -> bool:
    return is_mention(key) or shape_of(key) in (",", ";", "(", "emoji")


def _ends_a_sentence(keys: Phrase, at: int) -> bool:
    """Given a token that ends like a stop. An ellipsis often stands within a sentence."""
    return ".." not in keys[at] and not (keys[at] == "." and keys[at - 1] in _ABBREVIATIONS)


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


def joined(first: Draft, link: Phrase, second: Draft) -> Draft:
    """One after the other. The tokens of the link are in no excerpt, so the result can be scored but not walked."""
    shift = len(first.keys) + len(link)
    moved = [Excerpt(start + shift, stop + shift, it, offset - shift) for start, stop, it, offset in second.excerpts]
    return Draft(first.keys + link + second.keys, first.excerpts + moved, [Seam(shift, 0, 0)])


def splice(head: Draft, head_at: int, tail: Draft, tail_at: int, score: float) -> Draft:
    """The head up to one position, and the tail from another. `score` is that of the new seam."""
    before, after = shared_around(head.keys, head_at, tail.keys, tail_at)
    shift = head_at - tail_at
    of_head = [
        Excerpt(start, min(stop, head_at + after), message, offset)
        for start, stop, message, offset in head.excerpts
        if start < head_at
    ]
    of_tail = [
        Excerpt(max(start, tail_at - before) + shift, stop + shift, message, offset - shift)
        for start, stop, message, offset in tail.excerpts
        if stop > tail_at
    ]
    seams = [seam for seam in head.seams if seam.at < head_at]
    # Where the tail had a seam just here, its message may share fewer tokens than the two drafts do.
    seams.append(Seam(head_at, of_head[-1].stop - of_tail[0].start, score))
    seams += [seam._replace(at=seam.at + shift) for seam in tail.seams if seam.at > tail_at]
    return Draft(head.keys[:head_at] + tail.keys[tail_at:], of_head + of_tail, seams)
