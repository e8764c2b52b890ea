"""How likely a splice is to read as one sentence: a logistic regression, whose score is the log-odds.

A splice holds together when the shared tokens play the same part in both sentences. So the features describe the
context of the seam in each, in word classes, and compare the two. `benchmarks/fitting.py` fits the weights.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise, repeat
from pathlib import Path
from typing import NamedTuple

from wordchain.generate.drafts import shared_around
from wordchain.generate.word_classes import (
    BREAKS,
    CONJUNCTIONS,
    END,
    START,
    SUBJECTS,
    VERBS,
    english_class_of,
    shape_of,
)
from wordchain.text.tokens import Phrase

Feature = tuple[str, ...]

WEIGHTS = Path(__file__).with_name("weights")
CLASSIFIERS: dict[str, Callable[[str], str]] = {"english": english_class_of, "general": shape_of}

_CLAUSE_EDGES = BREAKS | CONJUNCTIONS
_LEAD_INS = BREAKS | {"yeah", "and", "but"}
_COUNTS = "0", "1", "2", "3", "4"


class Context(NamedTuple):
    """What surrounds the last two tokens before a seam, in one of the two sentences."""

    first: str  # The class that the sentence really begins with.
    opener: str  # What opens the clause.
    verb_before: str  # The clause's latest verb or subject.
    previous: str
    depth: str  # How far into the clause.
    next: str
    after_next: str
    verb_after: str
    closer: str  # What ends the clause.
    ending: str  # How the sentence ends.


class Cut(NamedTuple):
    """One side of a seam."""

    parse: "Parse"
    at: int
    context: Context


_HEAD_NAMES = [f"head {name}" for name in Context._fields]
_TAIL_NAMES = [f"tail {name}" for name in Context._fields]


class Parse(NamedTuple):
    """A sentence's tokens with their classes."""

    keys: Phrase
    classes: list[str]
    score_before: list[float]  # Of the tokens before each position. The last is that of the whole sentence.


@dataclass(frozen=True)
class Scorer:
    class_of: Callable[[str], str]
    weights: dict[Feature, float]

    def parse(self, keys: Phrase) -> Parse:
        classes = list(map(self.class_of, keys))
        return Parse(keys, classes, list(accumulate(self._weigh(token_features(classes)), initial=0.0)))

    def pivot_score(self, parse: Parse, at: int) -> float:
        return sum(self._weigh(pivot_features(parse, at)))

    def seam_score(self, head: Cut, tail: Cut) -> float:
        return sum(self._weigh(seam_features(head, tail)))

    def _weigh(self, features: Iterable[Feature]) -> Iterator[float]:
        return map(self.weights.get, features, repeat(0.0))


@cache
def load_scorer(language: str) -> Scorer:
    rows = (line.split("\t") for line in (WEIGHTS / f"{language}.tsv").read_text("utf-8").splitlines())
    return Scorer(CLASSIFIERS[language], {tuple(feature): float(weight) for *feature, weight in rows})


def token_features(classes: list[str]) -> Iterable[Feature]:
    """Each class with the one before it. They tell plain sentences from code, stumps and run-ons."""
    return pairwise([START, *classes, END])


def cut_at(parse: Parse, at: int) -> Cut:
    classes = parse.classes
    before, after = [START, START, START, *classes[:at]], [*classes[at:], END, END]
    opener, verb_before, depth = _scan_clause(reversed(before[:-1]))
    closer, verb_after, _ = _scan_clause(after)
    first = next((name for name in classes if name not in _LEAD_INS), END)
    ending = classes[-1] if classes[-1] in BREAKS else END
    context = Context(first, opener, verb_before, before[-3], depth, after[0], after[1], verb_after, closer, ending)
    return Cut(parse, at, context)


def _scan_clause(classes: Iterable[str]) -> tuple[str, str, str]:
    """The nearest edge of a clause, the nearest sign of a verb before that, and the distance to the edge."""
    verb, distance = "none", 0
    for name in classes:
        if name in _CLAUSE_EDGES:
            break
        if verb == "none" and (name in VERBS or name in SUBJECTS):
            verb = "verb" if name in VERBS else "subject"
        distance += 1
    return name, verb, _COUNTS[min(distance, 4)]


def _pivot(parse: Parse, at: int) -> tuple[str, str]:
    """The classes of the last two tokens before a seam."""
    return parse.classes[at - 2] if at > 1 else START, parse.classes[at - 1]


def pivot_features(parse: Parse, at: int) -> list[Feature]:
    """What can be told of a seam from one sentence, before any other has been read."""
    first, second = _pivot(parse, at)
    return [("pivot", first, second), ("pivot", first, ""), ("pivot", "", second)]


def seam_features(head: Cut, tail: Cut) -> list[Feature]:
    ours, theirs = head.context, tail.context
    before, after = shared_around(head.parse.keys, head.at, tail.parse.keys, tail.at)
    first, second = _pivot(head.parse, head.at)
    features = pivot_features(head.parse, head.at)
    features += [
        ("shared", _COUNTS[min(before, 4)], _COUNTS[min(after, 2)]),
        ("before pivot", ours.previous, first),
        ("after pivot", second, theirs.next),
        ("first and ending", ours.first, theirs.ending),
        ("opener and closer", ours.opener, theirs.closer),
        ("verbs", ours.verb_before, theirs.verb_before, ours.verb_after, theirs.verb_after),
    ]
    if before == 1:
        features += [("single", second), ("single", first, _pivot(tail.parse, tail.at)[0])]
    features += zip(_HEAD_NAMES, ours, strict=True)
    features += zip(_TAIL_NAMES, theirs, strict=True)
    features += zip(Context._fields, ours, theirs, strict=True)
    features += [("same", name) for name, one, other in zip(Context._fields, ours, theirs, strict=True) if one == other]
    said = head.parse.keys[: head.at]
    rest = zip(tail.parse.keys[tail.at :], tail.parse.classes[tail.at :], strict=True)
    features += [("repeated", name) for key, name in rest if key in said]
    return features
