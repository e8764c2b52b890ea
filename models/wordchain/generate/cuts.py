"""Every place where some drafts could be cut, as arrays, so that thousands of splices can be scored at once.

The drafts' tokens stand in one row, with EDGE before each draft and after the last. Cut `n` lies just after token `n`.
Its *head* is the part of the draft before it, and its *tail* the part after.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordchain.generate.drafts import Draft
from wordchain.generate.word_classes import BREAKS, CLASSES, CONJUNCTIONS, SUBJECTS, VERBS, Classifier
from wordchain.text.tokens import EDGE, Phrase, hash_of

Numbers = NDArray[np.intp]
Flags = NDArray[np.bool_]

CONTEXT = (
    "last",  # The class of the head's last token,
    "second last",
    "third last",
    "next",  # and of the tail's first.
    "second next",
    "first",  # What the sentence begins with, after any "well" or "but".
    "ending",
    "opener",  # The mark or conjunction that opens the clause,
    "closer",  # and the one that ends it.
    "role before",  # The nearest subject, verb, mark or conjunction before the last two tokens,
    "role after",  # and in the tail.
    "verbs before",  # The rest are counts. These two are within the clause.
    "verbs after",
    "depth",  # Tokens since the clause opened.
    "conditions",  # How many an "if" in the head has opened.
    "breaks before",
    "breaks after",
    "words before",
    "words after",
)
"""What describes a cut. Each value is the number of a word class, or a count, which is its own number."""


def _lookup_table(names: Iterable[str]) -> Flags:
    return np.isin(CLASSES, list(names))


_IS_BREAK, _IS_VERB, _IS_CONDITION = _lookup_table(BREAKS), _lookup_table(VERBS), _lookup_table(["if"])
_IS_CLAUSE_EDGE = _lookup_table(BREAKS | CONJUNCTIONS)
_HAS_ROLE = _lookup_table(BREAKS | CONJUNCTIONS | VERBS | SUBJECTS)
_CAN_BE_FIRST = ~_lookup_table(BREAKS - {"edge"} | {"yeah", "and", "but"})
_EDGE_CLASS = CLASSES.index("edge")
_MOST_MATCHES = 50


class Cuts:
    def __init__(self, drafts: Sequence[Draft], classify: Classifier) -> None:
        keys = [EDGE]
        for draft in drafts:
            keys += draft.keys
            keys.append(EDGE)
        self.keys = keys
        self.hashes, self.classes = classify(keys)
        self.is_word: Flags = self.hashes & 1 == 1
        self.is_break: Flags = _IS_BREAK[self.classes]
        is_edge = self.hashes == 0
        self.edges = is_edge.nonzero()[0]
        self.numbers = np.arange(len(keys) - 1)
        self.owner = is_edge[:-1].cumsum() - 1
        """The number of each cut's draft."""
        self.start, self.end = self.edges[self.owner], self.edges[self.owner + 1]
        """The EDGE before the draft, and the one after."""
        self.position = self.numbers - self.start
        """How many tokens the head has."""
        self.head_words, self.tail_words = self.sums(self.is_word)

    def sums(self, values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Given a value for each token, the sums over each cut's head and over its tail, with the EDGE that ends it."""
        totals = values.cumsum()
        return totals[:-1] - totals[self.start], totals[self.end] - totals[:-1]

    def back(self, distance: int) -> Numbers:
        """The token that far before each head's last, or the draft's first EDGE."""
        earlier: Numbers = np.maximum(self.numbers - distance, self.start)
        return earlier

    def pivots(self, size: int) -> Numbers:
        """A hash of each head's last tokens. Two drafts can be spliced where these are equal."""
        pivots: Numbers = self.hashes[:-1]
        for distance in range(1, size):
            pivots = pivots * 1_000_003 + self.hashes[self.back(distance)]
        return pivots

    def ends_of(self, phrase: Phrase) -> Flags:
        """Whether each token is the last of an occurrence of the phrase."""
        found: Flags = self.hashes == hash_of(phrase[-1])
        for distance, key in enumerate(reversed(phrase[:-1]), 1):
            found[:-1] &= self.hashes[self.back(distance)] == hash_of(key)
        return found

    @cached_property
    def last_word(self) -> Numbers:
        """The hash of each head's last word."""
        return self.hashes[_latest(self.is_word)]

    @cached_property
    def context(self) -> Numbers:
        """A row for each name in CONTEXT, and a column for each cut."""
        classes, following, second_last, third_last = self.classes, self.numbers + 1, self.back(1), self.back(2)
        is_clause_edge, has_role = _IS_CLAUSE_EDGE[classes], _HAS_ROLE[classes]
        opener, closer = _latest(is_clause_edge)[second_last], _earliest(is_clause_edge)[following]
        verbs = _IS_VERB[classes].cumsum()
        breaks_before, breaks_after = self.sums(self.is_break)
        endings = classes[self.end - 1]
        return np.array(
            [
                classes[:-1],
                classes[second_last],
                classes[third_last],
                classes[following],
                classes[np.minimum(following + 1, self.end)],
                classes[_earliest(_CAN_BE_FIRST[classes])[self.start + 1]],
                np.where(_IS_BREAK[endings], endings, _EDGE_CLASS),
                classes[opener],
                classes[closer],
                classes[_latest(has_role)[third_last]],
                classes[_earliest(has_role)[following]],
                np.minimum(verbs[:-1] - verbs[opener], 2),
                np.minimum(verbs[closer] - verbs[:-1], 2),
                np.minimum(second_last - opener, 5),
                np.minimum(self.sums(_IS_CONDITION[classes])[0], 1),
                np.minimum(breaks_before, 2),
                np.minimum(breaks_after - 1 - _IS_BREAK[endings], 2).clip(0),
                np.minimum(self.head_words, 9),
                np.minimum(self.tail_words, 9),
            ]
        )


def _latest(flags: Flags) -> Numbers:
    """For each token, the nearest flagged one at or before it."""
    return np.maximum.accumulate(np.arange(len(flags)) * flags)


def _earliest(flags: Flags) -> Numbers:
    """For each token, the nearest flagged one at or after it."""
    return len(flags) - 1 - _latest(flags[::-1])[::-1]


def equal_pairs(left: Numbers, right: Numbers) -> tuple[Numbers, Numbers]:
    """The indices of the values that are equal, up to a limit for each on the left."""
    order = right.argsort(kind="stable")
    ordered = right[order]
    first = ordered.searchsorted(left)
    lefts, rights = ranges(first, np.minimum(ordered.searchsorted(left, "right"), first + _MOST_MATCHES))
    return lefts, order[rights]


def ranges(starts: Numbers, stops: Numbers) -> tuple[Numbers, Numbers]:
    """For every number in these ranges: which range it is in, and the number."""
    sizes = stops - starts
    which = np.arange(len(starts)).repeat(sizes)
    return which, np.arange(len(which)) + (stops - sizes.cumsum())[which]


def top(scores: NDArray[np.float64], count: int) -> Numbers:
    """The indices of the highest scores, in no order."""
    return np.argpartition(-scores, count)[:count] if len(scores) > count else np.arange(len(scores))
